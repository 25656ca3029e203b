"""The rows of a table in its database, counted by their score, for gains and cut-offs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rulebook.databases.sampling import DatabaseTable
from rulebook.databases.tallies import EngineRows, pooled, rule_numbers
from rulebook.edit.cutoffs import risk_score
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.tally import ROWS, Tally
from rulebook.ir.model import Model
from rulebook.ir.outputs import predicted_outputs
from rulebook.strategy.gains import GAIN_OR_LOSS, Ranked, levels_among
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform


class ScoredInEngine:
    notes = ()

    def __init__(
        self,
        model: Model,
        data: DatabaseTable,
        reading: ReadOptions | None,
        judging: JudgingOptions,
        optional: bool,
    ) -> None:
        self._model, self._data, self._reading = model, data, reading
        self._rows = EngineRows(data.table, model, judging, optional)

    def ranked(self, model: Model, columns: Sequence[str] = ()) -> Ranked:
        rows, name = self._rows, risk_score(model)
        for column in columns:
            rows.table.check_amounts(column, GAIN_OR_LOSS)
        scored, outputs = rows.scored(model)
        score, rule = (
            outputs[predicted_outputs(model)[name]],
            rows.answer_keys(model.final, outputs)[0],
        )
        is_stepped = model.ensemble is not None and not model.scale
        groups, outcomes = rows.outcomes_by(
            scored,
            [rule, rows.in_steps(score) if is_stepped else score],
            [score, *(f"{rows.number(column)} * {rows.weight}" for column in columns)],
        )
        rules, *numbers = zip(*groups, strict=True)
        scores, means, *amounts = np.array(numbers, float)
        sizes = np.asarray(outcomes.sums[ROWS])
        return Ranked(
            levels_among(model, pooled(scores, means, sizes) if is_stepped else scores),
            rule_numbers(model.final, rules),
            outcomes,
            {column: mean * sizes for column, mean in zip(columns, amounts, strict=True)},
        )

    def tally(self, policy: Model) -> Tally:
        return self._rows.tally(policy)

    def inputs_with_gaps(self) -> list[str]:
        columns = conform(self._data.rows, self._model.used_inputs, self._reading).columns
        return [name for name, column in columns.items() if column.is_missing().any()]
