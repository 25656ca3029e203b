"""The bins that an engine counts in: even steps between knots, which are quick to work out."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats
from rulebook.ir.schema import Input

_QUANTILES = (0, 0.002, 0.02, *(i / 14 for i in range(1, 14)), 0.98, 0.998, 1)
_BINS, _CROWDED = 255, 0.02  # the share of distinct values in one bin
_LARGEST, _NARROWEST = 1e300, 1e-290


class ColumnBins(NamedTuple):
    """A value is moved to within the knots. Its bin never falls as it rises."""

    knots: list[float]
    steps: int  # between two knots
    novelty: float  # the chance that one more row brings a new value
    is_coded: bool = False

    @property
    def size(self) -> int:
        """Without the bin for blanks."""
        return self.steps * (len(self.knots) - 1)

    @property
    def scales(self) -> list[float]:
        """Steps for a unit of value, after each knot. No rounding can pass the last step."""
        widths = np.maximum(np.diff(self.knots), _NARROWEST)
        return [1.0] if self.is_coded else ((self.steps - 1) / widths * (1 - 1e-9)).tolist()


def bins_for(declared: Input, sample: Floats) -> ColumnBins:
    """Two knots if even bins leave none crowded, since they need no search; else quantiles."""
    if declared.is_coded:
        return ColumnBins([0.0, float(declared.n_codes)], declared.n_codes, 0.0, True)
    usual = sample[np.abs(sample) < _LARGEST]
    distinct, counts = np.unique(usual, return_counts=True)
    novelty = (np.sum(counts == 1) + 1) / (len(usual) + 1)
    if len(distinct) < 2:
        only = float(distinct.sum())
        return ColumnBins([only, math.nextafter(only, math.inf)], 2, novelty)
    even = ColumnBins(distinct[[0, -1]].tolist(), _BINS, novelty)
    filled = np.bincount(((distinct - distinct[0]) * even.scales[0]).astype(int))
    if filled.max() <= max(_CROWDED * len(distinct), 1):
        return even
    knots = np.unique(np.quantile(usual, _QUANTILES, method="lower")).tolist()
    return ColumnBins(knots, _BINS // (len(knots) - 1), novelty)
