"""Conditions for readers who do not know the rule language, with names and labels as they are."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from rulebook.ir import conditions as written
from rulebook.ir.conditions import Expression
from rulebook.ir.rules import Member, Outcome
from rulebook.ir.schema import Target, Value
from rulebook.language.literals import print_value
from rulebook.language.printer import print_expression

_WORDS = {
    "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least",
    "=": "is", "!=": "is not",
}  # fmt: skip
_TIME_WORDS = _WORDS | {
    "<": "is before", "<=": "is no later than", ">": "is after", ">=": "is no earlier than",
}  # fmt: skip


def literal(value: Value) -> str:
    """A name or a label with no quotes or escapes; only what cannot be seen is spelled out."""
    if not isinstance(value, str):
        return print_value(value)
    return _visible(value) if value and value == value.strip() else quoted(value)


def quoted(value: Value | None) -> str:
    """A value inside a sentence: text in quotation marks, the rest bare."""
    if value is None:
        return "missing"
    return f'"{_visible(value)}"' if isinstance(value, str) else print_value(value)


def row_in_words(cells: Iterable[tuple[str, Value | None]]) -> str:
    return ", ".join(f"{literal(name)} = {quoted(value)}" for name, value in cells)


def stated_share(outcome: Outcome, target: Target) -> str | None:
    """The share of the decided class as a percentage, with every digit that the file has."""
    if outcome.shares is None:
        return None
    share = Decimal(repr(outcome.shares[target.classes.index(outcome.value)]))
    return f"{(share * 100).normalize():f}%"


def member_heading(member: Member) -> str:
    weight = "" if member.weight == 1 else f", weight {print_value(member.weight)}"
    score = "" if member.for_class is None else f", adds to {quoted(member.for_class)}"
    return f"Member {literal(member.name)}{weight}{score}"


def in_words(condition: Expression) -> str:
    """`Income is at most 100 or missing`."""
    return _Voice(signs=False, subject=True).say(condition)


def in_signs(condition: Expression, subject: bool = True) -> str:
    """`Income <= 100 or missing`; without the subject, `<= 100 or missing`."""
    return _Voice(signs=True, subject=subject).say(condition)


class _Voice(NamedTuple):
    signs: bool
    subject: bool

    def say(self, condition: Expression) -> str:
        match condition:
            case written.Compare(left, operator, right):
                return self._about(left, self._comparison(operator, right))
            case written.In(operand, options, negated):
                return self._about(operand, self._membership(options, negated))
            case written.IsMissing(operand, negated):
                return self._about(operand, f"{'is ' * self.subject}{'not ' * negated}missing")
            case written.Or((written.Compare(left) | written.In(left) as test, blank)) if (
                blank == written.IsMissing(left)
            ):
                plain = self.signs or (isinstance(test, written.Compare) and test.operator != "!=")
                return self.say(test) + (" or missing" if plain else ", or is missing")
            case written.And(parts) | written.Or(parts):
                joiner = " and " if isinstance(condition, written.And) else " or "
                return joiner.join(map(self._enclosed, parts))
            case written.Not(written.Name() as name):
                return self._about(name, f"{'is ' * self.subject}false")
            case written.Not(operand):
                return f"not ({self.say(operand)})"
            case written.Name():
                return self._about(condition, f"{'is ' * self.subject}true")
        return _operand(condition)

    def _about(self, subject: Expression, predicate: str) -> str:
        return f"{_operand(subject)} {predicate}" if self.subject else predicate

    def _comparison(self, operator: str, right: Expression) -> str:
        if self.signs:
            return f"{operator} {_operand(right)}"
        is_time = isinstance(right, written.Constant) and isinstance(right.value, date)
        return f"{(_TIME_WORDS if is_time else _WORDS)[operator]} {_operand(right)}"

    def _membership(self, options: tuple[Expression, ...], negated: bool) -> str:
        *others, last = map(_operand, options)
        if self.signs:
            return f"{'not ' * negated}in ({', '.join([*others, last])})"
        return f"is {'not ' * negated}" + (f"{', '.join(others)} or {last}" if others else last)

    def _enclosed(self, part: Expression) -> str:
        return (
            f"({self.say(part)})" if isinstance(part, written.And | written.Or) else self.say(part)
        )


def _operand(expression: Expression) -> str:
    if isinstance(expression, written.Name):
        return literal(expression.name)
    if isinstance(expression, written.Constant):
        return quoted(expression.value)
    return print_expression(expression)


def _visible(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else print_value(c)[1:-1] for c in text)
