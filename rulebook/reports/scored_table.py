"""The tables that a report is measured on, each read and scored once."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.databases.sampling import DatabaseTable
from rulebook.databases.swaps import swaps_on
from rulebook.databases.tallies import EngineRows
from rulebook.databases.totals import evaluation_of, is_told_by_totals
from rulebook.evaluation.evaluate import Evaluation, evaluate_scores
from rulebook.evaluation.groups import column_and_period
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.totals import NumberTotals, read_answered
from rulebook.ir.model import Model
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.strategy.swaps import Swaps
from rulebook.tables.hashing import table_hash
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import typed_table
from rulebook.tables.table import Table


class Source(NamedTuple):
    """A table as it was given. `whole` is set if `rows` are only a sample of it."""

    name: str | None
    rows: RawTable
    whole: DatabaseTable | None = None
    is_in_database: bool = False

    @staticmethod
    def of(data: Any, reading: ReadOptions | None) -> Source:
        if isinstance(data, DatabaseTable):
            whole = data if data.is_large else None
            return Source(data.table.name, open_table(data.rows, reading), whole, True)
        name = os.fspath(data) if isinstance(data, str | os.PathLike) else None
        return Source(name, open_table(data, reading))

    @property
    def n_rows(self) -> int:
        return self.whole.table.n_rows if self.whole else self.rows.n_rows

    def swaps(self, old: Model, new: Model, judging: JudgingOptions) -> Swaps:
        return swaps_on(
            old, new, self.whole or self.rows, None, replace(judging, by=judging.by[:1])
        )


@dataclass(frozen=True, eq=False)
class ScoredTable:
    title: str  # "Training" or "Test"
    source: Source
    table: Table
    scores: Scores
    evaluation: Evaluation
    grouped_by: Table  # the columns that results are shown by

    @cached_property
    def fingerprint(self) -> str:
        """Of the columns that the report reads."""
        return table_hash(replace(self.table, columns=self.grouped_by.columns | self.table.columns))


def read_scored(
    model: Model, title: str, source: Source, sample_weight: str | None, by: Sequence[str] = ()
) -> ScoredTable:
    table = read_answered(model, rows := source.rows, sample_weight=sample_weight)
    scores = predictor_of(model).score(table)
    kept = [column_and_period(one, rows.names)[0] for one in by]
    evaluation = evaluate_scores(model, table, scores)
    if source.whole and is_told_by_totals(model):
        judging = JudgingOptions(sample_weight=sample_weight)
        counted = evaluation_of(EngineRows(source.whole.table, model, judging, False), model)
        if isinstance(counted.totals, NumberTotals) and isinstance(evaluation.totals, NumberTotals):
            pairs = evaluation.totals.pairs  # for the pictures
            counted = replace(counted, totals=replace(counted.totals, pairs=pairs))
        evaluation = counted
    grouped_by = typed_table(rows, keep=kept, exclude=rows.names)
    return ScoredTable(title, source, table, scores, evaluation, grouped_by)


def spaced_rows(table: Table, most: int) -> NDArray[np.int64]:
    """The positions of all rows, or of `most` at even steps through the table."""
    return np.linspace(0, table.n_rows - 1, min(most, table.n_rows)).round().astype(np.int64)
