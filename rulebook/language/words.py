"""Conditions for readers who do not know the rule language, with names and labels as they are."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from rulebook.ir import conditions as written
from rulebook.ir.conditions import Expression
from rulebook.ir.rules import Member, Outcome
from rulebook.ir.schema import Label, Target, Value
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


def exact_percent(share: float) -> str:
    """With every digit that the rule file has."""
    return f"{(Decimal(repr(share)) * 100).normalize():f}%"


def stated_share(outcome: Outcome, target: Target, event: Label | None = None) -> str | None:
    """The share of the event or, without one, of the decided class; None if there are no shares."""
    if outcome.shares is None:
        return None
    share = exact_percent(
        outcome.shares[target.classes.index(outcome.value if event is None else event)]
    )
    return share if event is None else f"{share} {quoted(event)}"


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


def in_lines(condition: Expression, signs: bool = False) -> list[str]:
    """The parts that `and` joins, one to a line; the two ends of a range share theirs."""
    if not isinstance(condition, written.And):
        return [_Voice(signs, subject=True).say(condition)]
    return _Voice(signs, subject=True).lines(condition.parts)


def in_turn(condition: Expression, signs: bool = False) -> list[str]:
    """`a or (b and (c or ...))`, the form of a split with surrogates, as one line per fallback."""
    voice, lines, lead = _Voice(signs, subject=True), [], ""
    while True:
        match condition:
            case written.Or((first, written.And((gap, *rest)))) if _holds_blanks(gap):
                lines.append(lead + voice.say(first))
                lead = f"or, where {'also ' * bool(lead)}{voice.say(gap)}: "
                condition = written.conjunction(rest)
            case _:
                return [*lines, lead + voice.say(condition)]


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
                return self._about(operand, f"is {'not ' * negated}missing")
            case written.IsUnlisted(operand, negated):
                return self._about(operand, f"is {'not ' * negated}unlisted")
            case written.Between(operand, low, high, negated):
                ends = f"{_operand(low)} to {_operand(high)}"
                return self._about(operand, f"is {'not ' * negated}from {ends}")
            case written.Matches(left, operator, right):
                return self._about(left, f"{operator} {_operand(right)}")
            case written.Or((test, written.IsMissing(blank, False))) if _subject(test) == blank:
                plain = self.signs or (isinstance(test, written.Compare) and test.operator != "!=")
                return self.say(test) + (" or missing" if plain else ", or is missing")
            case written.And(parts):
                return " and ".join(self.lines(parts))
            case written.Or(parts):
                return " or ".join(map(self._enclosed, parts))
            case written.Not(written.Name() as name):
                return self._about(name, "is false")
            case written.Not(operand):
                return f"not ({self.say(operand)})"
            case written.Name():
                return self._about(condition, "is true")
        return _operand(condition)

    def lines(self, parts: tuple[Expression, ...]) -> list[str]:
        lines: list[str] = []
        for earlier, part in zip((None, *parts), parts, strict=False):
            if _subject(part) is not None and _subject(part) == _subject(earlier):
                lines[-1] += f" and {self._replace(subject=False).say(part)}"
            else:
                lines.append(self._enclosed(part))
        return lines

    def _about(self, subject: Expression, predicate: str) -> str:
        return f"{_operand(subject)} {predicate}" if self.subject else predicate.removeprefix("is ")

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
        text = self.say(part)
        return f"({text})" if isinstance(part, written.And | written.Or) else text


def _subject(condition: Expression | None) -> Expression | None:
    """What a single test is about."""
    if isinstance(condition, written.Compare):
        return condition.left
    return condition.operand if isinstance(condition, written.In | written.IsMissing) else None


def _holds_blanks(condition: Expression) -> bool:
    last = condition.parts[-1] if isinstance(condition, written.Or) else condition
    return isinstance(last, written.IsMissing) and not last.negated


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
