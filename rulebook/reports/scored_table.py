"""The tables that a report is measured on, each read and scored once."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.evaluation.evaluate import Evaluation, evaluate_scores
from rulebook.evaluation.groups import column_and_period
from rulebook.evaluation.totals import read_answered
from rulebook.ir.model import Model
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.hashing import table_hash
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import typed_table
from rulebook.tables.table import Table


@dataclass(frozen=True, eq=False)
class ScoredTable:
    title: str  # "Training" or "Test"
    path: str | None
    source: RawTable
    table: Table
    scores: Scores
    evaluation: Evaluation
    grouped_by: Table  # the columns that results are shown by

    @cached_property
    def fingerprint(self) -> str:
        """Of the columns that the report reads."""
        return table_hash(replace(self.table, columns=self.grouped_by.columns | self.table.columns))


def read_scored(
    model: Model,
    title: str,
    data: Any,
    source: RawTable,
    sample_weight: str | None,
    by: Sequence[str] = (),
) -> ScoredTable:
    table = read_answered(model, source, sample_weight=sample_weight)
    scores = predictor_of(model).score(table)
    grouped_by = typed_table(
        source, keep=[column_and_period(one, source.names)[0] for one in by], exclude=source.names
    )
    return ScoredTable(
        title,
        path_of(data),
        source,
        table,
        scores,
        evaluate_scores(model, table, scores),
        grouped_by,
    )


def path_of(data: Any) -> str | None:
    return os.fspath(data) if isinstance(data, str | os.PathLike) else None


def spaced_rows(table: Table, most: int) -> NDArray[np.int64]:
    """The positions of all rows, or of `most` at even steps through the table."""
    return np.linspace(0, table.n_rows - 1, min(most, table.n_rows)).round().astype(np.int64)
