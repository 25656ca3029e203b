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
from rulebook.evaluation.totals import read_answered
from rulebook.ir.model import Model
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.hashing import table_hash
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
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

    def spaced_rows(self, most: int) -> NDArray[np.int64]:
        """The positions of all rows, or of `most` at even steps through the table."""
        rows = self.table.n_rows
        return np.linspace(0, rows - 1, min(most, rows)).round().astype(np.int64)


def read_scored(
    model: Model,
    title: str,
    data: Any,
    reading: ReadOptions | None,
    sample_weight: str | None,
    by: Sequence[str] = (),
) -> ScoredTable:
    source = open_table(data, reading)
    table = read_answered(model, source, sample_weight=sample_weight)
    scores = predictor_of(model).score(table)
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    grouped_by = typed_table(source, keep=by, exclude=source.names)
    return ScoredTable(
        title, path, source, table, scores, evaluate_scores(model, table, scores), grouped_by
    )
