"""What a fit says about the table that it was given."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rulebook.display import counted, percent
from rulebook.ir.model import Model
from rulebook.ir.schema import Kind
from rulebook.options import option_name
from rulebook.tables.schema.ranks import looks_ranked
from rulebook.tables.spelling import MISSING_MARKERS, name_key, quoted_names, shown
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.leaks import leaking
from rulebook.training.options import DatasetOptions

_NO_ANSWER = MISSING_MARKERS - {"none", "nil"}  # those two are often real classes
_KIND_NAMES = {
    Kind.NUMBER: "Numbers",
    Kind.LABELS: "Labels",
    Kind.ORDERED: "Ordered labels",
    Kind.BOOLEAN: "Booleans",
    Kind.DATE: "Dates",
    Kind.TIMESTAMP: "Timestamps",
}


def description_of(dataset: Dataset, options: DatasetOptions) -> list[str]:
    target, table = dataset.target, dataset.table
    what = f"one of {quoted_names(target.classes)}" if target.classes else f"a {target.kind}"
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
            lines.append(f"{title}: {quoted_names(names)}.")
    if ranked := [n for n in dataset.input_names if looks_ranked(table.columns[n].declared)]:
        lines.append(
            f"The labels of {quoted_names(ranked)} look ranked. If they are, name them in "
            f"{option_name('ordered')}, for rules that read as ranges."
        )
    if isinstance(options.sample_weight, str):
        lines.append(weight_note(options.sample_weight))
    return lines


def weight_note(column: str) -> str:
    return f"Left out {shown(column)}: it is the weight. To learn from it too, copy the column."


def calendar_cautions(model: Model, options: DatasetOptions) -> list[str]:
    """`model` has its derived inputs as inputs, so a date that it uses is cut as it is."""
    return [
        f"The rules cut {shown(one.name)} on the calendar, so all later rows fall on one side. "
        f"If it is when a row happened, name it in {option_name('exclude')}; to keep it without "
        f"this note, in {option_name('include')}."
        for one in model.used_inputs
        if one.kind in (Kind.DATE, Kind.TIMESTAMP)
        and name_key(one.name) not in map(name_key, options.include)
    ]


def cautions_of(dataset: Dataset) -> Iterator[str]:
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
