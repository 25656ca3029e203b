"""What fitting an ensemble found out beside its rules."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.scoring.display import Grid, amount, counted, percent
from rulebook.trees.records import Floats, Integers

ERROR_RATE, SQUARED_ERROR = "error", "mean squared error"


class NodeErrors(NamedTuple):
    """One member's nodes, depth first, on the rows that it did not see."""

    rows: Integers
    error: Floats  # of the node's own prediction; NaN without rows
    is_leaf: NDArray[np.bool_]  # the leaves are the member's rules, then its else


@dataclass(frozen=True, eq=False, repr=False)
class OutOfBag:
    """Each training row judged by the members that did not see it."""

    error: float  # the share of wrong classes, or the mean squared error
    rows: Integers  # the positions in the table of the rows that some member did not see
    predictions: NDArray[Any]  # for each of `rows`
    probabilities: Floats | None  # rows x classes
    node_errors: tuple[NodeErrors, ...]  # for each member

    def __repr__(self) -> str:
        return f"Out-of-bag error {amount(self.error)} on {counted(len(self.rows), 'row')}"


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCurve:
    """`errors[i]` is the error of the first `trees[i]` members."""

    rows: str  # on which it was measured
    measure: str
    trees: Integers
    errors: Floats

    @staticmethod
    def of(rows: str, measure: str, errors: Any, trees_per_step: int = 1) -> ErrorCurve:
        trees = np.arange(1, len(errors) + 1) * trees_per_step
        return ErrorCurve(rows, measure, trees, np.array(errors, float))

    def __repr__(self) -> str:
        last = len(self.errors)
        steps = [lead * 10**power for power in range(len(str(last))) for lead in (1, 2, 5)]
        shown = [step - 1 for step in steps if step < last] + [last - 1] * (last > 0)
        figure = percent if self.measure == ERROR_RATE else amount
        lines = [[f"{self.trees[i]:,}", figure(float(self.errors[i]))] for i in shown]
        return str(Grid(("Trees", f"{self.rows} {self.measure}".capitalize()), lines, "rr"))


@dataclass(frozen=True, eq=False, repr=False)
class EnsembleTraining:
    method: str
    n_trees: int
    n_leaves: int
    importance: dict[str, float]  # each column's gain in the average member
    error_curve: ErrorCurve | None
    out_of_bag: OutOfBag | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        size = f"{counted(self.n_trees, 'tree')}, {counted(self.n_leaves, 'leaf', 'leaves')}"
        curve = ["", str(self.error_curve)] if self.error_curve else []
        return "\n".join([f"{self.method}: {size}.", *self.notes, *curve])
