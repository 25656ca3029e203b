"""One row, given as a mapping, read by the declared kinds. Nothing heavy is imported."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

from rulebook.errors import RulebookError
from rulebook.ir.evaluation import Row
from rulebook.ir.schema import Input, Kind, Value
from rulebook.tables.labels import BOOLEAN_SPELLINGS, Spellings, text_of
from rulebook.tables.moments import readings_of
from rulebook.tables.options import DEFAULTS, ReadOptions
from rulebook.tables.spelling import MISSING_MARKERS, find_names, shown

_NUMBER = Kind.NUMBER
_spellings_of = lru_cache(maxsize=256)(Spellings)


def conform_row(
    row: Mapping[str, Any], inputs: Sequence[Input], reading: ReadOptions | None = None
) -> Row:
    """Each input's value, None where it is missing. A key that is absent is an error."""
    conformed: dict[str, Value | None] = {}
    plain = reading is None or not reading.na_values
    for declared in inputs:
        name = declared.name
        value = row[name] if name in row else _under_another_name(name, row, inputs)
        if type(value) is float and declared.kind is _NUMBER:
            conformed[name] = value if value == value else None
        elif type(value) is int and declared.kind is _NUMBER and value.bit_length() < 1024:
            conformed[name] = float(value)
        elif value is None or (type(value) is str and plain and value in declared.codes):
            conformed[name] = value
        else:
            conformed[name] = _converted(value, declared, reading or DEFAULTS)
    return conformed


def _under_another_name(name: str, row: Mapping[str, Any], inputs: Sequence[Input]) -> Any:
    keys = {str(key): key for key in row.keys()}  # noqa: SIM118 (a Series iterates over values)
    return row[keys[find_names((declared.name for declared in inputs), keys, "The row")[name]]]


def _converted(value: Any, declared: Input, reading: ReadOptions) -> Value | None:
    if getattr(value, "shape", None) == ():  # a numpy scalar
        value = (value.astype("M8[us]") if value.dtype.kind == "M" else value).item()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float) and value != value:
        return None
    if isinstance(value, str) and value.strip() in reading.na_values:
        return None
    kind = declared.value_kind
    if kind.has_labels:
        return _text_label(value, declared, reading)
    if isinstance(value, str) and value.strip().lower() in MISSING_MARKERS:
        return None
    try:
        if kind is Kind.BOOLEAN:
            return BOOLEAN_SPELLINGS[text_of(value).strip().lower()]
        if kind is Kind.NUMBER:
            return _number(value, exact=bool(declared.labels))
        return _moment(value, kind, reading)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise RulebookError(
            f"The row's {shown(declared.name)} is {shown(value)}, which is not clearly a {kind}. "
            "Pass one, or None if it is missing."
        ) from None


def _text_label(value: Any, declared: Input, reading: ReadOptions) -> str:
    spellings = _spellings_of(declared)
    text = spellings.text_of(value)
    if text in declared.codes or reading.allow_near_labels:
        return text
    if problem := spellings.near_miss(text):
        raise RulebookError(f"The row's {shown(declared.name)}: {problem}")
    return text


def _number(value: Any, exact: bool) -> int | float | None:
    if isinstance(value, str) and "_" in value:  # only Python reads 1_0 as ten
        raise ValueError(value)
    if exact and text_of(value).strip().lstrip("-").isdecimal():
        return int(value)
    number = float(value.total_seconds() if hasattr(value, "total_seconds") else value)
    return number if number == number else None


def _moment(value: Any, kind: Kind, reading: ReadOptions) -> date:
    if isinstance(value, str):
        (value,) = set(readings_of(value.strip(), reading.date_order).values())
    if not isinstance(value, date):
        raise TypeError(value)
    moment = Input("", Kind.TIMESTAMP)
    in_utc = moment.value_at(moment.position(value))
    assert isinstance(in_utc, datetime)
    if kind is Kind.DATE and in_utc.time() != time():
        raise ValueError(value)
    return in_utc.date() if kind is Kind.DATE else in_utc
