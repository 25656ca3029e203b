"""Reading and checking a table, to make a `Dataset` of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from rulebook.display import counted
from rulebook.errors import RulebookError
from rulebook.ir.conditions import names_in
from rulebook.ir.model import Let
from rulebook.ir.schema import Kind, Target, TargetKind
from rulebook.options import given_fields, option_name, require_applicable
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import check_row_order, read_sample, unusable_rows
from rulebook.tables.schema.convert import as_labels, typed_table
from rulebook.tables.spelling import shown
from rulebook.tables.table import Column, Table
from rulebook.threads import thread_count
from rulebook.training.class_weights import class_task, event_class
from rulebook.training.constraints import read_limits
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.derived import read_derivations
from rulebook.training.notes import cautions_of, description_of
from rulebook.training.options import DatasetOptions
from rulebook.training.targets import infer_task
from rulebook.training.tasks import Numbers, task_for

TARGET_KINDS = {
    "class": TargetKind.CLASS,
    "regression": TargetKind.NUMBER,
    "poisson": TargetKind.RATE,
    "survival": TargetKind.HAZARD,
}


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
        TARGET_KINDS[task],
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
    cautions = (*cautions_of(dataset), *dropped)
    return replace(dataset, notes=(*description_of(dataset, options), *cautions), cautions=cautions)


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


def _without_unusable_rows(dataset: Dataset) -> tuple[Dataset, list[str]]:
    reasons = unusable_rows(dataset.sample, dataset.target)
    blanks = (dataset.table.columns[name].is_missing() for name in dataset.input_names)
    if dataset.missing == "drop" and dataset.input_names:
        reasons["with a missing input"] = reduce(np.logical_or, blanks)
    elif dataset.missing == "surrogate" and dataset.input_names:
        reasons["with no input"] = reduce(np.logical_and, blanks)
    dropped, notes = np.zeros(dataset.n_rows, bool), []
    for reason, unusable in reasons.items():
        if count := int(np.count_nonzero(unusable & ~dropped)):
            notes.append(f"Dropped {counted(count, 'row')} {reason}.")
            dropped |= unusable
    if dropped.all():
        raise RulebookError(" ".join(["No rows are left to learn from.", *notes]))
    return (dataset.take(~dropped) if notes else dataset), notes
