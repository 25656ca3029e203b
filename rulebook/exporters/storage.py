"""The types in which a database or Python holds the values of an input."""

from __future__ import annotations

from enum import StrEnum

from rulebook.ir.guards import atoms_in
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind, Value
from rulebook.language.identity import recorded_setting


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


def flags_of(model: Model) -> set[str]:
    """Numeric inputs that are only ever parted between 0 and 1, whose columns may be boolean."""
    if recorded_setting(model, "imported_from", "") == "":
        return set()
    flags = {one.name for one in model.used_inputs if one.kind is Kind.NUMBER}
    guards = (model.symbols.guard(rule.condition) for one in model.lists for rule in one.rules)
    for part in (part for guard in guards for part in atoms_in(guard)):
        if not all(map(_parts_a_flag, part.values.cuts)):
            flags.discard(part.variable.name)
        if not flags:
            break
    return flags


def _parts_a_flag(cut: float) -> bool:
    """Libraries part 0 from 1 at 0, at 0.5 or just below 1, give or take their rounding."""
    is_at_zero = 0 <= cut < 1e-30
    return is_at_zero or abs(cut - 0.5) < 1e-7 or 0 < 1 - cut < 1e-7
