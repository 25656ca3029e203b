"""How far two tables' rows differ over the same bins, and whether chance could explain it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats

MODERATE, LARGE = 0.1, 0.25
_BINS = 10
_EMPTY_BIN_ROWS = 0.5  # keeps the index finite
_LEAST_EXPECTED = 5


def stability_index(before: NDArray[Any], after: NDArray[Any]) -> float:
    used = before + after > 0
    old, new = (np.where(n[used] > 0, n[used], _EMPTY_BIN_ROWS) / n.sum() for n in (before, after))
    return float(((new - old) * np.log(new / old)).sum())


def deciles(values: Floats) -> Floats:
    """The distinct upper edges of the first nine tenths of the values that are present."""
    present = np.sort(values[values == values])
    return np.unique(
        present[(len(present) - 1) * np.arange(1, _BINS) // _BINS] if len(present) else present
    )


def surprise(before: Floats, after: Floats) -> float:
    """The likelihood-ratio test of one population, in standard deviations of a normal variable.

    Thin bins are pooled, since the test is too eager on them.
    """
    counts = np.array([before, after])
    sizes = counts.sum(axis=1)
    if not sizes.all():
        return 0.0
    is_thin = counts.sum(axis=0) * sizes.min() / sizes.sum() < _LEAST_EXPECTED
    if len(is_thin) > 2:
        counts = np.column_stack([counts[:, ~is_thin], counts[:, is_thin].sum(axis=1)])
    counts = counts[:, counts.any(axis=0)]
    expected, seen = np.outer(sizes, counts.sum(axis=0)) / sizes.sum(), counts > 0
    statistic = max(2 * float((counts[seen] * np.log(counts[seen] / expected[seen])).sum()), 0)
    return in_deviations(statistic, counts.shape[1] - 1)


def in_deviations(statistic: float, freedom: int) -> float:
    """A chi-squared statistic as the value of a normal variable that is about as rare."""
    if freedom <= 1:
        return math.sqrt(statistic)
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's cube root
    return float(((statistic / freedom) ** (1 / 3) - 1 + spread) / math.sqrt(spread))
