"""What fitting an ensemble found out beside its rules."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.display import amount, counted
from rulebook.evaluation.error_curves import ErrorCurve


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
class EnsembleSummary:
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

    def as_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "n_trees": self.n_trees,
            "notes": list(self.notes),
            "out_of_bag_error": self.out_of_bag and self.out_of_bag.error,
            "error_curve": self.error_curve and self.error_curve.as_json(),
        }
