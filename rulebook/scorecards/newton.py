"""The weights of a sum of terms: logistic or least squares, with a small ridge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats

_MOST_STEPS, _SETTLED = 25, 1e-2
_LONGEST_STEP = 2.0  # in log-odds; with a rare class a full step can diverge


class Fit(NamedTuple):
    weights: Floats
    residual: Floats  # for each row, weighted
    curvature: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """`y` may be a probability. The first term is the constant, which has no ridge."""

    y: Floats
    weight: Floats
    is_logistic: bool
    ridge: float
    offset: Floats | float = 0.0

    def fit(self, terms: NDArray[Any], weights: Floats, steps: int = _MOST_STEPS) -> Fit:
        """`terms` is terms x rows."""
        fit = self.at(terms, weights)
        for _ in range(steps):
            gradient = terms @ fit.residual.astype(terms.dtype) - self._ridges(terms) * fit.weights
            step = np.linalg.solve(fit.hessian, gradient)
            if step @ gradient < _SETTLED**2:
                break
            if self.is_logistic:
                step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
            fit = self.at(terms, fit.weights + step)
            if step @ gradient < _SETTLED * 10:
                break
        return fit

    def at(self, terms: NDArray[Any], weights: Floats) -> Fit:
        score, ridges = weights.astype(terms.dtype) @ terms + self.offset, self._ridges(terms)
        if self.is_logistic:
            odds = np.exp(score.clip(-50, 50), dtype=float)
            stated = odds / (1 + odds)
            curvature = self.weight * np.maximum(stated * (1 - stated), 1e-9)
        else:
            stated, curvature = score, self.weight
        scaled = terms * np.sqrt(curvature, dtype=terms.dtype)
        hessian = scaled @ scaled.T + np.diag(ridges + 1e-9)
        return Fit(weights, self.weight * (self.y - stated), curvature, hessian)

    def _ridges(self, terms: NDArray[Any]) -> Floats:
        return np.append(0.0, np.full(len(terms) - 1, self.ridge))
