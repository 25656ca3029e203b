"""The running vote or mean of an ensemble on its training rows, and its error."""

from __future__ import annotations

import math

import numpy as np

from rulebook.arrays import Floats, Integers, Rows
from rulebook.kernels import kernel
from rulebook.tables.sample import Sample


class Tally:
    """`errors` has the error after each member, on the rows that have had a vote by then."""

    def __init__(self, sample: Sample, n_classes: int) -> None:
        self._sample, self._classes = sample, n_classes > 0
        self._scores = np.zeros((len(sample.y), max(n_classes, 1)))
        self._total, self._loss = np.zeros((2, len(sample.y)))
        self.errors: list[float] = []

    def add(self, rows: Rows, leaves: Integers, amounts: Floats, weight: float = 1.0) -> None:
        """Add a member's `amounts` (nodes x scores) for the rows, which reach these leaves."""
        state = self._scores, self._total, self._loss, self._sample.y, self._sample.weight
        self.errors.append(_add(rows, leaves, amounts, weight, self._classes, *state))

    def means(self) -> tuple[Rows, Floats]:
        """The rows that have had a vote, and their shares of each class or their number."""
        rows = np.flatnonzero(self._total).astype(np.uint32)
        return rows, self._scores[rows] / self._total[rows, None]


def votes_of(decided: Floats, n_classes: int) -> Floats:
    """The amounts of nodes that each vote for one class."""
    return np.asarray(decided[:, None] == np.arange(n_classes), float)


@kernel
def _add(
    rows: Rows,
    leaves: Integers,
    amounts: Floats,
    estimator_weight: float,
    classes: bool,
    scores: Floats,
    total: Floats,
    loss: Floats,
    y: Floats,
    weight: Floats,
) -> float:
    for i in range(len(rows)):
        row, leaf, best, most = rows[i], np.uint64(leaves[i]), 0, -math.inf
        total[row] += estimator_weight
        for k in range(scores.shape[1]):
            score = scores[row, k] + estimator_weight * amounts[leaf, k]
            scores[row, k], best, most = score, k if score > most else best, max(score, most)
        loss[row] = 1.0 * (best != y[row]) if classes else (most / total[row] - y[row]) ** 2
    lost = judged = 0.0
    for at in range(len(y)):
        lost += weight[at] * loss[at]
        judged += weight[at] * (total[at] > 0)
    return lost / judged if judged else math.nan
