"""What a reviewer demands of a model: monotone inputs, its first split, events under each rule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind, Target
from rulebook.ir.valuesets import ValueSet
from rulebook.options import option_name
from rulebook.tables.directions import monotone_directions
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.tables.spelling import find_names, quoted_names, shown
from rulebook.training.options import DatasetOptions


class FirstSplit(NamedTuple):
    """`left` holds the encoded values on one side, if the user chose them."""

    column: int
    left: ValueSet | None = None


@dataclass(frozen=True)
class Limits:
    monotone: Mapping[str, int] = field(default_factory=dict)  # +1 or -1, of the event's rate
    first_split: FirstSplit | None = None
    min_events: int = 0


def read_limits(
    options: DatasetOptions, inputs: Sequence[Input], target: Target, reading: ReadOptions | None
) -> Limits:
    limits = Limits(
        monotone_directions(options.monotone, inputs),
        read_split(options.first_split, inputs, "first_split", reading)
        if options.first_split
        else None,
        options.min_events_leaf or 0,
    )
    if len(target.classes) > 2 and (limits.monotone or limits.min_events):
        raise RulebookError(
            f"{option_name('monotone' if limits.monotone else 'min_events_leaf')} needs two "
            f"classes, and {shown(target.name)} has {len(target.classes):,}. Group them into an "
            "event and the rest."
        )
    return limits


def read_split(
    given: str, inputs: Sequence[Input], option: str, reading: ReadOptions | None = None
) -> FirstSplit:
    """From `COL`, `COL=CUT` or `COL=LABEL,LABEL`."""
    names = [declared.name for declared in inputs]
    name, _, cut = (given, "", "") if given in names else given.partition("=")
    column = names.index(
        find_names([name], names, f"{option_name(option)} names no input. The table")[name]
    )
    declared = inputs[column]
    if not cut:
        return FirstSplit(column)
    cells = (
        [cut]
        if cut in declared.codes or declared.kind is not Kind.LABELS
        else [one.strip() for one in cut.split(",")]
    )
    try:
        read = conform({declared.name: cells}, [declared], reading).columns[declared.name]
    except RulebookError:
        read = None
    if read is None or (read.is_missing() | read.is_unlisted()).any():
        holds = (
            f"one of {quoted_names(declared.labels)}" if declared.labels else f"a {declared.kind}"
        )
        raise RulebookError(
            f"{option_name(option)} cannot cut {shown(name)} at {shown(cut)}. Give {holds}."
        )
    if declared.kind is Kind.LABELS:
        return FirstSplit(column, ValueSet.of_codes(read.values.tolist(), declared.n_codes))
    return FirstSplit(
        column, ValueSet(True, (0.0 if declared.kind is Kind.BOOLEAN else float(read.values[0]),))
    )
