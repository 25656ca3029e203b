"""A table made ready for learning: the usable rows, the target, the inputs and their stand-ins."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.display import counted
from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind, Target, TargetKind
from rulebook.tables.columns import Column, Table
from rulebook.tables.options import ReadOptions
from rulebook.tables.spelling import MISSING_MARKERS, listing, shown
from rulebook.tables.typed import as_labels, typed_table
from rulebook.threads import thread_count
from rulebook.trees.applicability import check_task
from rulebook.trees.features import Features
from rulebook.trees.option_checks import check_values
from rulebook.trees.options import ProblemOptions
from rulebook.trees.records import Floats, Integers
from rulebook.trees.standins import declare_inputs, imputed
from rulebook.trees.targets import (
    amounts_of,
    checked_amounts,
    expected_events,
    infer_task,
    refuse,
)
from rulebook.trees.tasks import Numbers, Rates, Sample, Task
from rulebook.trees.weighting import class_task

_TARGET_KINDS = {
    "class": TargetKind.CLASS,
    "regression": TargetKind.NUMBER,
    "poisson": TargetKind.RATE,
    "survival": TargetKind.HAZARD,
}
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
class Problem:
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

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @cached_property
    def _as_read(self) -> Features:
        columns = [self.table.columns[name] for name in self.input_names]
        return Features(columns, self.n_rows, self.threads)

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        return declare_inputs(self._as_read, self.missing)

    @cached_property
    def features(self) -> Features:
        read = self._as_read
        if self.missing != "impute":
            return read
        parts = zip(read.columns, self.inputs, read.has_gaps, strict=True)
        columns = [
            imputed(column, declared) if gaps else column for column, declared, gaps in parts
        ]
        return Features(columns, self.n_rows, self.threads)

    def take(self, rows: NDArray[Any]) -> Problem:
        """The problem on some of its rows, given by position or by a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        sample = self.sample
        exposure = sample.exposure[rows] if len(sample.exposure) else sample.exposure
        sample = Sample(_all_rows(len(rows)), sample.y[rows], sample.weight[rows], exposure)
        kept = rows if self.kept is None else self.kept[rows]
        return replace(self, kept=kept, table=self.table.take(rows), sample=sample)

    def per_row(self, values: Any, option: str) -> NDArray[Any]:
        """Of values given for each row as read, those for the rows that are here."""
        given = _one_per_row(values, option, self.whole_table.n_rows)
        return given if self.kept is None else given[self.kept]


def prepare(
    data: Any,
    target: str,
    options: ProblemOptions,
    reading: ReadOptions | None = None,
    *,
    missing: str = "learn",
    aside: Iterable[str] = (),
) -> Problem:
    """Read and check a table. Columns in `aside` are read, but are not inputs."""
    check_values(options)
    check_row_order(data, options.sample_weight, "sample_weight")
    table, input_names = _read(data, target, options, reading, aside)
    task = infer_task(table.columns[target], options)
    check_task(options, task)
    if task == "class":
        table = replace(table, columns=table.columns | {target: _classes(table.columns[target])})
    column, extent = table.columns[target], options.exposure or options.time
    declared = Target(target, _TARGET_KINDS[task], column.declared.labels, extent)
    sample = _sample(table, declared, options)
    threads = thread_count(options.n_jobs)
    problem = Problem(
        table, None, table, declared, input_names, Numbers(), sample, missing, threads
    )
    problem, dropped = _without_unusable_rows(problem)
    sample = problem.sample
    if task == "survival" and sample.y.any():
        sample = replace(sample, exposure=expected_events(sample.exposure, sample.y, sample.weight))
    if task == "class":
        problem = replace(problem, task=class_task(declared.classes, sample, options))
    elif task != "regression":
        problem = replace(problem, task=Rates(task), sample=sample)
    return replace(problem, notes=(*_description(problem, options), *dropped))


def _read(
    data: Any,
    target: str,
    options: ProblemOptions,
    reading: ReadOptions | None,
    aside: Iterable[str],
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
        keep=dict.fromkeys([target, *roles]),
        reading=reading,
    )
    if not table.n_rows:
        raise RulebookError("The table has no rows to learn from.")
    return table, tuple(name for name in table.columns if name != target and name not in roles)


def _classes(column: Column) -> Column:
    if column.declared.kind in (Kind.DATE, Kind.TIMESTAMP):
        raise RulebookError(
            f"The target {shown(column.declared.name)} holds dates. "
            "Predict a number of days, or a label, instead."
        )
    return as_labels(column)


def _sample(table: Table, target: Target, options: ProblemOptions) -> Sample:
    """All rows, with NaN for what is missing."""
    column, n_rows = table.columns[target.name], table.n_rows
    if target.kind is TargetKind.CLASS:
        y = column.values.astype(float)
        y[column.values < 0] = np.nan
    else:
        signed = target.kind is TargetKind.NUMBER
        y = np.array(amounts_of(column, "the target", signed))
    if target.kind is TargetKind.HAZARD:
        if target.exposure is None:
            raise RulebookError("The task `survival` needs `time`: the column of follow-up times.")
        refuse((y != 0) & (y != 1) & (y == y), f"Column {shown(target.name)}", "an event is 1 or 0")
    exposure = np.ones(n_rows * (target.kind is TargetKind.RATE))
    if target.exposure is not None:
        role = "the time" if options.time else "the exposure"
        exposure = np.array(amounts_of(table.columns[target.exposure], role))
    return Sample(_all_rows(n_rows), y, _weights(table, options.sample_weight), exposure)


def _weights(table: Table, given: Any) -> Floats:
    if given is None:
        return np.ones(table.n_rows)
    if isinstance(given, str):
        where, weights = f"Column {shown(given)}", amounts_of(table.columns[given], "the weight")
    else:
        where, weights = "sample_weight", _one_per_row(given, "sample_weight", table.n_rows)
        try:
            weights = checked_amounts(weights.astype(float), where, "a weight")
        except (TypeError, ValueError) as error:
            raise RulebookError(f"sample_weight must hold numbers of 0 or more. {error}") from None
    refuse(np.isnan(weights), where, "a weight cannot be missing")
    return np.array(weights)


def check_row_order(data: Any, values: Any, option: str) -> None:
    """A Series with the frame's index in another order could be meant by position or by label."""
    if hasattr(data, "iloc") and hasattr(values, "iloc"):
        own, given = data.index, values.index
        if len(own) == len(given) and not own.equals(given) and own.isin(given).all():
            raise RulebookError(
                f"{option} has the table's index in another order. Use `.loc[table.index]` to "
                "match rows by it, or `.to_numpy()` to match them by position."
            )


def _one_per_row(values: Any, option: str, n_rows: int) -> NDArray[Any]:
    given = np.asarray(values)
    if given.shape != (n_rows,):
        raise RulebookError(
            f"{option} must have one value for each of the {n_rows:,} rows, "
            f"and it has the shape {given.shape}."
        )
    return given


def _all_rows(n_rows: int) -> NDArray[np.uint32]:
    return np.arange(n_rows, dtype=np.uint32)


def _without_unusable_rows(problem: Problem) -> tuple[Problem, list[str]]:
    sample, target = problem.sample, problem.target
    reasons = {
        f"with no value in {shown(target.name)}": np.isnan(sample.y),
        "with a weight of zero": sample.weight == 0,
    }
    if target.exposure is not None:
        reasons[f"with {shown(target.exposure)} missing or 0"] = ~(sample.exposure > 0)
    if problem.missing in ("drop", "surrogate") and problem.input_names:
        join = np.logical_or if problem.missing == "drop" else np.logical_and
        gaps = np.full(problem.n_rows, join is np.logical_and)
        for name in problem.input_names:
            join(gaps, problem.table.columns[name].is_missing(), out=gaps)
        reasons["with a missing input" if join is np.logical_or else "with no input"] = gaps
    dropped, notes = np.zeros(problem.n_rows, bool), []
    for reason, unusable in reasons.items():
        if count := int(np.count_nonzero(unusable & ~dropped)):
            notes.append(f"Dropped {counted(count, 'row')} {reason}.")
            dropped |= unusable
    if dropped.all():
        raise RulebookError(" ".join(["No rows are left to learn from.", *notes]))
    return (problem.take(~dropped) if notes else problem), notes


def _description(problem: Problem, options: ProblemOptions) -> list[str]:
    target, table = problem.target, problem.table
    what = f"one of {listing(target.classes)}" if target.classes else f"a {target.kind}"
    lines = [
        f"Task: {problem.task.name}. Predicting {shown(target.name)}, {what}, "
        f"from {counted(problem.n_rows, 'row')}."
    ]
    if options.task is None and len(target.classes) > 2 and not isinstance(target.classes[0], str):
        lines.append("If these numbers are quantities, pass --task regression.")
    if len(target.classes) == 1:
        lines.append("With one class there is nothing to tell apart. A blank is no class.")
    if marker := next((c for c in target.classes if str(c).lower() in _NO_ANSWER), None):
        lines.append(f"If the class {shown(marker)} means no answer, pass it to --na-values.")
    for kind, title in _KIND_NAMES.items():
        if names := [n for n in problem.input_names if table.columns[n].declared.kind is kind]:
            lines.append(f"{title}: {listing(names)}.")
    lines += (f"Left out {shown(name)}: {reason}." for name, reason in table.left_out.items())
    if isinstance(options.sample_weight, str):
        advice = "To learn from it too, copy the column"
        lines.append(f"Left out {shown(options.sample_weight)}: it is the weight. {advice}.")
    return [*lines, *table.notes]
