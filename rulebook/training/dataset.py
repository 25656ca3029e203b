"""A table made ready for learning: the usable rows, the target, the inputs and their stand-ins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.display import counted, percent
from rulebook.errors import RulebookError
from rulebook.ir.conditions import names_in
from rulebook.ir.model import Let, Model
from rulebook.ir.rewrite import free_name
from rulebook.ir.rules import Ensemble, RuleList
from rulebook.ir.schema import Event, Input, Kind, Target, TargetKind
from rulebook.options import given_fields, option_name, require_applicable
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import Sample, one_per_row, read_sample, unusable_rows
from rulebook.tables.schema.convert import as_labels, typed_table
from rulebook.tables.schema.ranks import looks_ranked
from rulebook.tables.spelling import MISSING_MARKERS, listing, shown
from rulebook.tables.table import Column, Table
from rulebook.threads import thread_count
from rulebook.training.class_weights import class_task, event_class
from rulebook.training.constraints import Limits, read_limits
from rulebook.training.inputs.columns import Features
from rulebook.training.inputs.derived import read_derivations, with_derived, with_lets
from rulebook.training.inputs.leaks import leaking
from rulebook.training.inputs.stand_ins import (
    declare_inputs,
    imputed,
    label_rarity,
    without_unnamed_labels,
)
from rulebook.training.options import DatasetOptions
from rulebook.training.targets import infer_task
from rulebook.training.tasks import Numbers, Task, task_for

_TARGET_KINDS = {
    "class": TargetKind.CLASS,
    "regression": TargetKind.NUMBER,
    "poisson": TargetKind.RATE,
    "survival": TargetKind.HAZARD,
}
_OF_COLUMNS = ("_as_read", "inputs", "rarity", "features")
_NO_ANSWER = MISSING_MARKERS - {"none", "nil"}  # those two are often real classes
_KIND_NAMES = {
    Kind.NUMBER: "Numbers",
    Kind.LABELS: "Labels",
    Kind.ORDERED: "Ordered labels",
    Kind.BOOLEAN: "Booleans",
    Kind.DATE: "Dates",
    Kind.TIMESTAMP: "Timestamps",
}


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


def prepare(
    data: Any,
    target: str,
    options: DatasetOptions,
    reading: ReadOptions | None = None,
    *,
    missing: str = "learn",
    aside: Iterable[str] = (),
) -> Dataset:
    """Read and check a table. Columns in `aside` are read, but are not inputs."""
    check_row_order(data, options.sample_weight, "sample_weight")
    lets: tuple[Let, ...] = ()
    if options.derive:
        data = open_table(data, reading)
        lets = read_derivations(options.derive, data.names)
    table, input_names = _read(data, target, options, reading, aside, lets)
    task = infer_task(table.columns[target], options)
    for name, _, limits in given_fields(options):
        require_applicable(option_name(name), "the task", task, limits.get("tasks", (task,)))
    if task == "class":
        table = replace(table, columns=table.columns | {target: _classes(table.columns[target])})
    column, extent = table.columns[target], options.exposure or options.time
    read = column.declared
    declared = Target(
        target,
        _TARGET_KINDS[task],
        read.labels,
        extent,
        spellings=read.spellings,
        missing_codes=read.missing_codes,
    )
    sample = read_sample(table, declared, options.sample_weight)
    threads = thread_count(options.n_jobs)
    dataset = Dataset(
        table, None, table, declared, input_names, Numbers(), sample, missing, threads
    )
    dataset, dropped = _without_unusable_rows(dataset)
    if task == "class":
        event = event_class(declared.classes, dataset.sample, options.event)
        dataset = replace(
            dataset, task=class_task(declared.classes, dataset.sample, options), event=event
        )
    else:
        number_task, sample = task_for(declared, dataset.sample)
        dataset = replace(dataset, task=number_task, sample=sample)
    dataset = dataset.deriving(lets)
    inputs = [dataset.table.columns[name].declared for name in dataset.input_names]
    dataset = replace(dataset, limits=read_limits(options, inputs, declared, reading))
    if (least := dataset.limits.min_events) and dataset.events.sum() < least:
        raise RulebookError(
            f"{option_name('min_events_leaf', least)} cannot hold: the whole table has only "
            f"{counted(int(dataset.events.sum()), 'event')}. Lower it."
        )
    cautions = (*_cautions(dataset), *dropped)
    return replace(dataset, notes=(*_description(dataset, options), *cautions), cautions=cautions)


def _read(
    data: Any,
    target: str,
    options: DatasetOptions,
    reading: ReadOptions | None,
    aside: Iterable[str],
    lets: Sequence[Let],
) -> tuple[Table, tuple[str, ...]]:
    if not isinstance(target, str):
        raise RulebookError("target must be the name of a column, as text.")
    weights = options.sample_weight if isinstance(options.sample_weight, str) else None
    roles = [name for name in (options.exposure, options.time, weights, *aside) if name]
    if target in roles:
        raise RulebookError(f"Column {shown(target)} is the target, so it can have no other role.")
    table = typed_table(
        data,
        categorical=options.categorical,
        ordered=options.ordered,
        exclude=options.exclude,
        include=options.include,
        keep=dict.fromkeys([target, *roles]),
        reading=reading,
    )
    if not table.n_rows:
        raise RulebookError("The table has no rows to learn from.")
    inputs = tuple(name for name in table.columns if name != target and name not in roles)
    read = {name for let in lets for name in names_in(let.expression)}
    if target in read:
        raise RulebookError(f"{option_name('derive')} cannot read the target {shown(target)}.")
    if lacking := [
        name for name in (data.names if lets else ()) if name in read - set(table.columns)
    ]:
        more = typed_table(data, keep=lacking, exclude=data.names)
        table = replace(table, columns=table.columns | more.columns)
    return table, inputs


def _classes(column: Column) -> Column:
    if column.declared.kind in (Kind.DATE, Kind.TIMESTAMP):
        raise RulebookError(
            f"The target {shown(column.declared.name)} holds dates. "
            "Predict a number of days, or a label, instead."
        )
    return as_labels(column)


def check_row_order(data: Any, values: Any, option: str) -> None:
    """A Series with the frame's index in another order could be meant by position or by label."""
    if hasattr(data, "iloc") and hasattr(values, "iloc"):
        own, given = data.index, values.index
        if len(own) == len(given) and not own.equals(given) and own.isin(given).all():
            raise RulebookError(
                f"{option_name(option)} has the table's index in another order. Use "
                "`.loc[table.index]` to match rows by it, or `.to_numpy()` to match them by "
                "position."
            )


def _without_unusable_rows(dataset: Dataset) -> tuple[Dataset, list[str]]:
    reasons = unusable_rows(dataset.sample, dataset.target)
    if dataset.missing in ("drop", "surrogate") and dataset.input_names:
        join = np.logical_or if dataset.missing == "drop" else np.logical_and
        incomplete = np.full(dataset.n_rows, join is np.logical_and)
        for name in dataset.input_names:
            join(incomplete, dataset.table.columns[name].is_missing(), out=incomplete)
        reasons["with a missing input" if join is np.logical_or else "with no input"] = incomplete
    dropped, notes = np.zeros(dataset.n_rows, bool), []
    for reason, unusable in reasons.items():
        if count := int(np.count_nonzero(unusable & ~dropped)):
            notes.append(f"Dropped {counted(count, 'row')} {reason}.")
            dropped |= unusable
    if dropped.all():
        raise RulebookError(" ".join(["No rows are left to learn from.", *notes]))
    return (dataset.take(~dropped) if notes else dataset), notes


def _description(dataset: Dataset, options: DatasetOptions) -> list[str]:
    target, table = dataset.target, dataset.table
    what = f"one of {listing(target.classes)}" if target.classes else f"a {target.kind}"
    lines = [
        f"Task: {dataset.task.name}. Predicting {shown(target.name)}, {what}, "
        f"from {counted(dataset.n_rows, 'row')}."
    ]
    if dataset.event is not None:
        rate = np.average(dataset.sample.y == dataset.event, weights=dataset.sample.weight)
        lines.append(
            f"The event is {shown(target.classes[dataset.event])}, at a rate of "
            f"{percent(float(rate))}."
        )
    if options.task is None and len(target.classes) > 2 and not isinstance(target.classes[0], str):
        lines.append(f"If these numbers are quantities, pass {option_name('task', 'regression')}.")
    if len(target.classes) == 1:
        lines.append("With one class there is nothing to tell apart. A blank is no class.")
    if marker := next((c for c in target.classes if str(c).lower() in _NO_ANSWER), None):
        lines.append(
            f"If the class {shown(marker)} means no answer, pass it to {option_name('na_values')}."
        )
    for kind, title in _KIND_NAMES.items():
        if names := [n for n in dataset.input_names if table.columns[n].declared.kind is kind]:
            lines.append(f"{title}: {listing(names)}.")
    if ranked := [n for n in dataset.input_names if looks_ranked(table.columns[n].declared)]:
        lines.append(
            f"The labels of {listing(ranked)} look ranked. If they are, name them in "
            f"{option_name('ordered')}, for rules that read as ranges."
        )
    if isinstance(options.sample_weight, str):
        advice = "To learn from it too, copy the column"
        lines.append(f"Left out {shown(options.sample_weight)}: it is the weight. {advice}.")
    return lines


def _cautions(dataset: Dataset) -> Iterator[str]:
    table = dataset.table
    for name, reason in table.left_out.items():
        yield f"Left out {shown(name)}: {reason}."
    if table.left_out:
        yield f"To learn from such a column all the same, name it in {option_name('include')}."
    columns = [table.columns[name] for name in dataset.input_names]
    for name in leaking(columns, dataset.sample, len(dataset.target.classes)):
        yield (
            f"{shown(name)} alone predicts the target perfectly, which looks like a leak. If it "
            f"is not known before the outcome, name it in {option_name('exclude')}."
        )
    yield from table.notes
