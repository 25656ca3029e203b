"""The swaps between two books on a table in memory, and the rows that flip."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulebook.arrays import Mask
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation, evaluate_scores
from rulebook.evaluation.options import UNSTATED, JudgingOptions
from rulebook.evaluation.tally import basis_of, read_outcomes
from rulebook.evaluation.totals import has_answer_columns, read_answered
from rulebook.ir.guards import atoms_in, with_sources
from rulebook.ir.model import Model
from rulebook.logic.diff.result import Change
from rulebook.scoring.derived import EncodedValues, encode_columns, guard_mask
from rulebook.scoring.outputs import output_columns
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.strategy.swaps import Answers, Swaps, decisions_in_terms_of, to_compare
from rulebook.tables.arrow import from_numpy
from rulebook.tables.io.open import open_table
from rulebook.tables.io.write import with_outputs
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Flips(Swaps):
    whole_scores: tuple[Scores, Scores]
    source: RawTable

    @cached_property
    def flipped(self) -> NDArray[np.intp]:
        """The positions of the rows whose answer changes."""
        return np.flatnonzero(self.is_flipped)

    def _rows_among(self, entries: NDArray[np.intp], change: Change, n_regions: int) -> int | None:
        if change.guard is None or not len(entries):
            return 0
        values = {}
        for variable in {part.variable for part in atoms_in(change.guard)}:
            if variable not in self._encoded:
                chain = with_sources([variable])
                inputs = [one.declared for one in chain if one.derivation is None]
                columns = encode_columns(chain, conform(self.source, inputs))
                self._encoded[variable] = columns[variable]
            values[variable] = self._encoded[variable][entries]
        return int(guard_mask(change.guard, values, len(entries)).sum())

    @cached_property
    def _encoded(self) -> EncodedValues:
        return {}

    def rows(self) -> pa.Table:
        """The flipped rows as they were read, with each book's outputs."""
        outputs = {
            f"{side}_{name}": column
            for side, model, scores in zip(
                ("old", "new"), self.whole, self.whole_scores, strict=True
            )
            for name, column in output_columns(model, scores).items()
        }
        return with_outputs(self.source, outputs).take(from_numpy(self.flipped))


def compare_on_data(
    old: Model,
    new: Model,
    data: Any,
    reading: ReadOptions | None = None,
    judging: JudgingOptions = UNSTATED,
) -> Flips:
    """Each book reads the table by its own declarations."""
    source = open_table(data, reading)
    books, judge, judging = to_compare(old, new, judging, source.names)
    if source.n_rows == 0:
        raise RulebookError(f"{source.origin.title} has no rows to compare.")
    tables = [
        conform(source, model.used_inputs)
        if model.target.is_action
        else read_answered(model, source, optional=True, sample_weight=judging.sample_weight)
        for model in books
    ]
    scores = before, after = tuple(
        predictor_of(m).score(t) for m, t in zip(books, tables, strict=True)
    )
    was, now = (Answers(one.final.rule, one.final.decision) for one in scores)
    is_flipped = was.decision != decisions_in_terms_of(old.final, new.final, now.decision)
    evaluations: tuple[Evaluation, ...] = ()
    if all(map(_has_answers, books, tables)):
        evaluations = tuple(map(evaluate_scores, books, tables, scores, [_covered(*scores)] * 2))
    basis = basis_of(judge, judging, source.names)
    outcomes = read_outcomes(judge, source, basis, optional=judging.outcome is None)
    return Flips(books, (was, now), is_flipped, evaluations, outcomes, (before, after), source)


def _has_answers(model: Model, table: Table) -> bool:
    if model.target.is_action or not has_answer_columns(model, table):
        return False
    return not table.columns[model.target.name].is_missing().all()


def _covered(*scores: Scores) -> Mask | None:
    """The rows to which both books give probabilities, if those are not the same for each."""
    old, new = (
        None if one.probabilities is None else ~np.isnan(one.probabilities[:, 0]) for one in scores
    )
    return None if old is None or new is None or (old == new).all() else old & new
