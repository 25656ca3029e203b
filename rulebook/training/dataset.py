"""A table made ready for learning: the usable rows, the target, the inputs and their stand-ins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.ir.model import Let, Model
from rulebook.ir.rewrite import free_name
from rulebook.ir.rules import Ensemble, RuleList
from rulebook.ir.schema import Event, Input, Kind, Target
from rulebook.tables.sample import Sample, one_per_row
from rulebook.tables.table import Column, Table
from rulebook.training.constraints import Limits
from rulebook.training.inputs.columns import Features
from rulebook.training.inputs.derived import with_derived, with_lets
from rulebook.training.inputs.stand_ins import (
    declare_inputs,
    imputed,
    label_rarity,
    without_unnamed_labels,
)
from rulebook.training.tasks import Task

_OF_COLUMNS = ("_as_read", "inputs", "rarity", "features")


@dataclass(frozen=True, eq=False)
class Dataset:
    whole_table: Table  # as it was read, before any row was dropped
    kept: Integers | None  # which of its rows are here, if not all
    table: Table
    target: Target
    input_names: tuple[str, ...]
    task: Task
    sample: Sample
    missing: str
    threads: int
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()  # those notes that a caller should not miss
    event: int | None = None  # an index into the classes
    limits: Limits = field(default_factory=Limits)
    lets: tuple[Let, ...] = ()  # of the derived inputs

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @cached_property
    def mean_weight(self) -> float:
        return float(self.sample.weight.mean())

    @property
    def weighted_table(self) -> Table:
        """The table with the sample's weights, for measuring rules on it."""
        weight = self.sample.weight
        if weight.min() == 1 == weight.max():
            return self.table
        name = free_name("weight", self.table.columns)
        columns = self.table.columns | {name: Column(Input(name, Kind.NUMBER), weight)}
        return replace(self.table, columns=columns, weights=name)

    @cached_property
    def _as_read(self) -> Features:
        columns = [self.table.columns[name] for name in self.input_names]
        return Features(columns, self.n_rows, self.threads)

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        derived = {let.name for let in self.lets}  # a let can have no stand-in
        declared = declare_inputs(self._as_read, self.missing)
        return tuple(replace(d, missing_as=None) if d.name in derived else d for d in declared)

    def deriving(self, lets: Sequence[Let]) -> Dataset:
        """With these lets as further inputs."""
        if not lets:
            return self
        declared = {name: column.declared for name, column in self.table.columns.items()}
        declared.pop(self.target.name)
        declared |= {one.name: one for one in self.inputs}
        for let in self.lets:
            del declared[let.name]
        table = with_derived(self.table, list(declared.values()), (*self.lets, *lets))
        names = (*self.input_names, *(let.name for let in lets))
        return replace(self, table=table, input_names=names, lets=(*self.lets, *lets))

    def on_raw_columns(self, model: Model) -> Model:
        """A model of these inputs, as a file that works the derived ones out itself."""
        sources = [column.declared for column in self.whole_table.columns.values()]
        return without_unnamed_labels(with_lets(model, self.lets, sources))

    @cached_property
    def rarity(self) -> list[Floats]:
        """For each input, how rare each of its labels is."""
        return [label_rarity(column) for column in self._as_read.columns]

    @cached_property
    def features(self) -> Features:
        read = self._as_read
        if self.missing != "impute":
            return read
        parts = zip(read.columns, self.inputs, read.has_missing, strict=True)
        columns = [
            imputed(column, declared) if incomplete else column
            for column, declared, incomplete in parts
        ]
        return Features(columns, self.n_rows, self.threads)

    def take(self, rows: NDArray[Any]) -> Dataset:
        """The data set on some of its rows, given by position or by a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        kept = rows if self.kept is None else self.kept[rows]
        return replace(self, kept=kept, table=self.table.take(rows), sample=self.sample.take(rows))

    def changed(self, **parts: Any) -> Dataset:
        """As `replace`, for parts other than the table. What is known of its columns is kept."""
        changed = replace(self, **parts)
        changed.__dict__.update(
            {name: self.__dict__[name] for name in _OF_COLUMNS if name in self.__dict__}
        )
        return changed

    def model(self, body: RuleList | Ensemble, lets: tuple[Let, ...] = ()) -> Model:
        """The rule file that says this of the data set's target and inputs."""
        event = (
            None if self.event is None else Event(self.target.name, self.target.classes[self.event])
        )
        return Model(self.target, self.inputs, body, lets, event=event)

    @property
    def directions(self) -> Integers:
        """For each input, +1 or -1 if the last class's share, or the number, is monotone in it."""
        sign = -1 if self.event == 0 else 1
        return sign * np.array([self.limits.monotone.get(n, 0) for n in self.input_names], np.int64)

    @property
    def events(self) -> NDArray[Any]:
        """How many each row holds."""
        return self.sample.y if self.event is None else self.sample.y == self.event

    @cached_property
    def least_event_weight(self) -> float:
        """A weight of events, as growth counts it, that no fewer than `min_events` can make up."""
        if not self.limits.min_events:
            return 0.0
        weight = self.task.growth_weight(self.sample)
        return (self.limits.min_events - 1e-6) * float(weight[self.events > 0].max(initial=0))

    def per_row(self, values: Any, option: str) -> NDArray[Any]:
        """Of values given for each row as read, those for the rows that are here."""
        given = one_per_row(values, option, self.whole_table.n_rows)
        return given if self.kept is None else given[self.kept]
