"""The tables that a report is measured on, each read and scored once."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.ir.model import Model
from rulebook.scoring.evaluation import Evaluation, evaluate_scores
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.scoring.totals import read_answered
from rulebook.tables.columns import Table
from rulebook.tables.hashing import table_hash
from rulebook.tables.options import ReadOptions
from rulebook.tables.source import Source
from rulebook.tables.sources import source_of


@dataclass(frozen=True, eq=False)
class Sample:
    title: str  # "Training" or "Test"
    path: str | None
    source: Source
    table: Table
    scores: Scores
    evaluation: Evaluation

    @cached_property
    def fingerprint(self) -> str:
        """Of the columns that the report reads."""
        return table_hash(self.table)

    def spaced_rows(self, most: int) -> NDArray[np.int64]:
        """The positions of all rows, or of `most` at even steps through the table."""
        rows = self.table.n_rows
        return np.linspace(0, rows - 1, min(most, rows)).round().astype(np.int64)


def read_sample(model: Model, title: str, data: Any, reading: ReadOptions | None) -> Sample:
    source = source_of(data, reading)
    table = read_answered(model, source)
    scores = predictor_of(model).score(table)
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    return Sample(title, path, source, table, scores, evaluate_scores(model, table, scores))
