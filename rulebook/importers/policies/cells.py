"""The condition in one cell of a decision table."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rulebook.exporters.workbook import ANYTHING_CELLS
from rulebook.ir import conditions as c
from rulebook.ir.schema import Kind, Value
from rulebook.language import literals
from rulebook.tables.parse.labels import BOOLEAN_SPELLINGS, BOOLEANS
from rulebook.tables.spelling import text_of

_MISSING = r"(?:is +)?(not +)?(?:missing|blank|null)"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_MOMENT = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]+)?"
_GROUPED = r"[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?"
_END = rf"(?:{_MOMENT}|{_GROUPED}|{_NUMBER})%?"
_RANGE = re.compile(
    rf"(?:between +)?({_END}) *(?:-|–|—|\.\.|to|(?<= )and(?= )) *({_END})", re.IGNORECASE
)
_SIGNS = {"≥": ">=", "≤": "<=", "=>": ">=", "=<": "<=", "≠": "!=", "<>": "!=", "==": "="}


class CellError(Exception):
    """Its argument says what is wrong."""


def is_anything(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in ANYTHING_CELLS


def condition_in(cell: Any, name: str, value_of: Callable[[Any], Value]) -> c.Expression:
    """`value_of` reads one value of the column."""
    subject = c.Name(name)

    def constant(text: Any) -> c.Constant:
        return c.Constant(value_of(text))

    def test(text: str) -> c.Expression:
        if blank := re.fullmatch(_MISSING, text, re.IGNORECASE):
            return c.IsMissing(subject, bool(blank[1]))
        if ends := _RANGE.fullmatch(text):
            low, high = map(constant, ends.groups())
            if type(low.value) is not str and not _is_ordered(low.value, high.value):
                raise CellError("A range runs from its lower end to its upper one.")
            return c.Between(subject, low, high)
        sign, rest = re.fullmatch(
            r"(?is)(>=|<=|=>|=<|<>|!=|==|[<>=≥≤≠]|not(?: +in)?\b|in\b(?= *\())? *(.*)", text
        ).groups()  # type: ignore[union-attr]
        sign = _SIGNS.get(sign, (sign or "=").lower())
        if sign[0] in "<>":
            return c.Compare(subject, sign, constant(rest))
        if re.fullmatch(rf"{_NUMBER} *\+", rest) and sign == "=":
            return c.Compare(subject, ">=", constant(rest[:-1]))
        if re.fullmatch(_GROUPED, rest):
            raise CellError(
                "The comma may part thousands or two values. Leave it out, or put a space after it."
            )
        options = [*map(constant, _split(re.sub(r"(?s)^\((.*)\)$", r"\1", rest), "[,;]"))]
        negated = sign[0] in "!n"
        return (
            c.In(subject, tuple(options), negated)
            if len(options) > 1
            else c.Compare(subject, "!=" if negated else "=", options[0])
        )

    if not isinstance(cell, str):
        return c.Compare(subject, "=", constant(cell))
    return c.disjunction(
        [
            test(part)
            if _RANGE.fullmatch(part)
            else c.conjunction(
                [*map(test, _split(part, r"\band(?= *(?:[<>=!≥≤≠]|not\b|missing\b))"))]
            )
            for part in _split(cell, r"\bor\b")
        ]
    )


def _is_ordered(low: Any, high: Any) -> bool:
    """Ends of different kinds have been refused by now, but a date may pair with a time."""
    return str(low) <= str(high) if isinstance(low, date) else bool(low <= high)


def _split(text: str, mark: str) -> list[str]:
    """At each mark that is not in quotes."""
    parts, start = [], 0
    for found in re.finditer(f"{_QUOTED}|({mark})", text):
        if found[1]:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    if "" in (parts := [*parts, text[start:].strip()]):
        raise CellError("A value is missing here.")
    return parts


def value_in(cell: Any, kind: Kind | None = None) -> Value:
    """As its looks suggest, unless the kind of the column is known."""
    if isinstance(cell, datetime | date | bool):
        return cell if kind is not Kind.LABELS else text_of(cell)
    if isinstance(cell, int | float):
        return (
            text_of(cell)
            if kind is Kind.LABELS
            else int(cell)
            if abs(cell) < 1e15 and cell == int(cell)
            else cell
        )
    text = str(cell).strip()
    try:
        if re.fullmatch(_QUOTED, text):
            return literals.read_quoted(text)
        if kind is Kind.LABELS:
            return text
        if re.fullmatch(_MOMENT, text):
            return literals.read_datetime(text)
        if re.fullmatch(f"(?:{_GROUPED}|{_NUMBER})%?", text) and (
            kind is Kind.NUMBER or not re.match("0[0-9]", text)
        ):
            number = literals.read_number(text.strip("+-%").replace(",", "")) * (
                -1 if text[0] == "-" else 1
            )
            return float(Decimal(text[:-1].replace(",", "")) / 100) if text[-1] == "%" else number
    except literals.LiteralError as unreadable:
        raise CellError(" ".join(unreadable.args)) from None
    return (BOOLEAN_SPELLINGS if kind is Kind.BOOLEAN else BOOLEANS).get(text.lower(), text)
