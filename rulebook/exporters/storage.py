"""The types in which a database or Python holds the values of an input."""

from __future__ import annotations

from enum import StrEnum

from rulebook.ir.schema import Input, Kind, Value


class Storage(StrEnum):
    """How the values of an input are held in a database or in Python."""

    NUMBER = "number"
    WHOLE = "whole"  # labels that a double cannot tell apart
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"


def storage_of(declared: Input) -> Storage:
    if not declared.labels:
        return Storage(declared.kind.value)
    kind = declared.value_kind
    if kind is Kind.NUMBER and any(_is_huge(label) for label in declared.codes):
        return Storage.WHOLE
    return Storage.TEXT if kind is Kind.LABELS else Storage(kind.value)


def _is_huge(label: Value) -> bool:
    return isinstance(label, int) and abs(label) >= 2**53


def stand_in_for_missing(declared: Input) -> Value | None:
    """`missing as` in the input's own type: a timestamp's may be written as a date."""
    given = declared.missing_as
    return None if given is None else declared.decode(declared.encode(given))
