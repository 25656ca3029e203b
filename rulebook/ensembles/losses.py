"""The losses of gradient boosting. Scores are arrays of scores x rows."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np

from rulebook.arrays import Floats
from rulebook.evaluation.error_curves import SQUARED_ERROR
from rulebook.ir.rules import Link
from rulebook.tables.sample import Sample
from rulebook.training.dataset import Dataset

_LEAST_SHARE = 1e-12
_LARGEST_SCORE = 300.0  # its exponential is far from overflowing


class Loss(ABC):
    measure: str
    link: Link | None = None
    largest_step = 10.0  # where the Hessian all but vanishes, Newton's step overshoots

    def __init__(self, sample: Sample) -> None:
        self.y = sample.y

    @abstractmethod
    def start(self, weight: Floats) -> Floats:
        """The best constant scores."""

    @abstractmethod
    def at(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's loss, then for each score its negative gradient and its Hessian."""


class Squared(Loss):
    measure, largest_step = SQUARED_ERROR, math.inf

    def start(self, weight: Floats) -> Floats:
        return np.array([np.average(self.y, weights=weight)])

    def at(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        residual = self.y - scores
        return residual[0] ** 2, residual, np.ones_like(scores)


class Logistic(Loss):
    """One score: the log-odds of the second class."""

    measure, link = "log loss", Link.LOGISTIC

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self._sign = 2 * sample.y - 1

    def start(self, weight: Floats) -> Floats:
        return np.diff(_log_shares(self.y, weight, 2))

    def at(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        odds_against = np.exp(np.minimum(-self._sign * scores, _LARGEST_SCORE))
        right = 1 / (1 + odds_against)
        wrong = odds_against * right
        return -np.log(right[0]), self._sign * wrong, wrong * right


class Softmax(Loss):
    measure, link = "log loss", Link.SOFTMAX

    def __init__(self, sample: Sample, n_classes: int) -> None:
        super().__init__(sample)
        self._n_classes = n_classes
        self._own = sample.y.astype(int), np.arange(len(sample.y))

    def start(self, weight: Floats) -> Floats:
        return _log_shares(self.y, weight, self._n_classes)

    def at(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        shares = np.exp(np.maximum(scores - scores.max(axis=0), -_LARGEST_SCORE))
        shares /= shares.sum(axis=0)
        negative_gradient = -shares
        negative_gradient[self._own] += 1
        # All scores move at once, though only their differences count; the factor allows for it.
        factor = self._n_classes / max(self._n_classes - 1, 1)
        return -np.log(shares[self._own]), negative_gradient, factor * shares * (1 - shares)


class Poisson(Loss):
    """One score: the logarithm of the rate."""

    measure, link, largest_step = "mean deviance", Link.EXP, 1.0

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self._exposure = sample.exposure

    def start(self, weight: Floats) -> Floats:
        events = max((weight * self.y).sum(), _LEAST_SHARE)
        return np.log([events / (weight * self._exposure).sum()])

    def at(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        expected = self._exposure * np.exp(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE))
        negative_gradient = self.y - expected
        log_ratio = np.log(np.where(self.y > 0, self.y / expected[0], 1))
        return 2 * (self.y * log_ratio - negative_gradient[0]), negative_gradient, expected


def loss_for(dataset: Dataset, sample: Sample) -> Loss:
    n_classes = len(dataset.target.classes)
    if n_classes:
        return Logistic(sample) if n_classes == 2 else Softmax(sample, n_classes)
    return Poisson(sample) if dataset.task.name == "poisson" else Squared(sample)


def _log_shares(y: Floats, weight: Floats, n_classes: int) -> Floats:
    shares = np.bincount(y.astype(int), weight, n_classes) / weight.sum()
    logarithms: Floats = np.log(np.maximum(shares, _LEAST_SHARE))
    return logarithms
