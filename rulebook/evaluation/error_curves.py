"""An ensemble's error as its members are added."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.display import Grid, amount, percent
from rulebook.errors import RulebookError
from rulebook.evaluation.totals import read_answered
from rulebook.ir.model import Model
from rulebook.ir.rules import Ensemble
from rulebook.scoring.predict import Predictor
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import read_weights

ERROR_RATE, SQUARED_ERROR = "error", "mean squared error"


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCurve:
    """`errors[i]` is the error of the first `trees[i]` members; NaN if no row could judge them."""

    rows: str  # on which it was measured
    measure: str
    trees: Integers
    errors: Floats

    @staticmethod
    def of(rows: str, measure: str, errors: Sequence[float], trees_a_round: int = 1) -> ErrorCurve:
        """From the error after each round."""
        trees = np.arange(1, len(errors) + 1) * trees_a_round
        return ErrorCurve(rows, measure, trees, np.array(errors, float))

    def as_json(self) -> dict[str, Any]:
        errors = [None if math.isnan(error) else error for error in self.errors.tolist()]
        trees = self.trees.tolist()
        return {"rows": self.rows, "measure": self.measure, "trees": trees, "errors": errors}

    def __repr__(self) -> str:
        figure = percent if self.measure == ERROR_RATE else amount
        shown = np.isin(self.trees, _landmarks(self.trees[0], self.trees[-1]))
        shown &= ~np.isnan(self.errors)
        points = zip(self.trees[shown].tolist(), self.errors[shown].tolist(), strict=True)
        lines = [[f"{trees:,}", figure(error)] for trees, error in points]
        return str(Grid(("Trees", f"{self.rows} {self.measure}".strip().capitalize()), lines, "rr"))


def _landmarks(trees_a_round: int, n_trees: int) -> list[int]:
    """The number of trees after 1, 2, 5, 10, 20, ... rounds, and in all."""
    powers = range(len(str(n_trees)))
    counts = [trees_a_round * lead * 10**power for power in powers for lead in (1, 2, 5)]
    return [*(count for count in counts if count < n_trees), n_trees]


def error_curve(model: Model, data: Any, reading: ReadOptions | None = None) -> ErrorCurve:
    """The error on a table with the true answers, after 1, 2, 5, 10, ... rounds and after all."""
    body, target = model.body, model.target
    if not isinstance(body, Ensemble):
        raise RulebookError("Only an ensemble has an error curve. For one list, use `evaluate`.")
    table = read_answered(model, data, reading)
    truth = table.columns[target.name].values
    exposure = table.columns[target.exposure].values if target.exposure else 1.0
    known = truth >= 0 if target.classes else ~np.isnan(truth * exposure)
    weight = read_weights(table, table.weights)
    known &= weight > 0
    if not known.any():
        raise RulebookError(f"No row has a value in `{target.name}`. Give the true answers.")
    counts = _landmarks(len({member.for_class for member in body.members}), len(body.members))
    errors = []
    for count in counts:
        first = replace(model, body=replace(body, members=body.members[:count]))
        decided = Predictor(first).score(table).decision
        loss = decided != truth if target.classes else (decided * exposure - truth) ** 2
        errors.append(np.average(loss[known], weights=weight[known]))
    measure = ERROR_RATE if target.classes else SQUARED_ERROR
    return ErrorCurve("", measure, np.array(counts), np.array(errors))
