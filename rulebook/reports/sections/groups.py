"""Results for each value of one column."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.edit.event import with_event
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation, evaluate_totals
from rulebook.evaluation.totals import row_totals
from rulebook.ir.model import Model
from rulebook.language.words import literal
from rulebook.options import option_name
from rulebook.reports.scored_table import ScoredTable
from rulebook.scoring.predict import predictor_of
from rulebook.tables.table import Column

MOST_GROUPS = 100
_MOST_NUMBERS = 12  # a column with more distinct numbers or dates is cut into quarters


class Group(NamedTuple):
    name: str
    evaluation: Evaluation


def groups_by(model: Model, sample: ScoredTable, name: str) -> list[Group]:
    column = sample.grouped_by.columns[name]
    if len(column.declared.labels) > MOST_GROUPS:
        raise RulebookError(
            f"{option_name('by')} `{name}` has {len(column.declared.labels):,} labels, and the "
            f"limit is {MOST_GROUPS}. Group them in a column of their own."
        )
    model, groups = with_event(model, sample.evaluation.rules.event), []
    for title, rows in _members(column):
        if rows.any():
            table = sample.table.take(rows)
            totals = row_totals(model, table, predictor_of(model).score(table))
            groups.append(Group(title, evaluate_totals(model, totals)))
    return groups


def _members(column: Column) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    declared, values = column.declared, column.values

    def shown(position: float) -> str:
        return literal(declared.decode(float(position)))

    blank = column.is_missing()
    distinct = np.unique(values[~blank])
    if declared.kind.has_labels or len(distinct) <= _MOST_NUMBERS:
        yield from ((shown(value), values == value) for value in distinct)
    else:
        edges = np.unique(np.quantile(values[~blank], [0.25, 0.5, 0.75], method="lower"))
        yield f"up to {shown(edges[0])}", values <= edges[0]
        for low, high in pairwise(edges):
            yield f"above {shown(low)}, up to {shown(high)}", (values > low) & (values <= high)
        yield f"above {shown(edges[-1])}", values > edges[-1]
    yield "(missing)", blank
