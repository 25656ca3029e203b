"""Scores for predicted classes and their probabilities. Rates follow any weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.evaluation.metrics import Bin, Metrics, bands_of, ratio
from rulebook.evaluation.totals import ClassTotals
from rulebook.ir.schema import Label
from rulebook.options import given

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # keeps log loss finite, as scikit-learn does


@dataclass(frozen=True)
class ClassScore:
    """One class against the rest. A figure is None where no row defines it."""

    label: Label
    rows: int
    predicted: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    ks: float | None


class Roc(NamedTuple):
    false_rate: Floats
    true_rate: Floats

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.true_rate, self.false_rate))

    @property
    def ks(self) -> float:
        return float(np.abs(self.true_rate - self.false_rate).max())

    def average_precision(self, event_rate: float) -> float:
        found = self.true_rate[1:] * event_rate
        precision = found / np.maximum(found + self.false_rate[1:] * (1 - event_rate), 1e-300)
        return float((np.diff(self.true_rate) * precision).sum())


def confusion_matrix(totals: ClassTotals, by: NDArray[Any]) -> Floats:
    """The sum of `by`, such as rows or weight, by true class (down) and predicted (across)."""
    size, known = len(totals.labels), totals.actual >= 0
    cells = (totals.actual * size + totals.decision)[known]
    return np.bincount(cells, by[known], size * size).astype(float).reshape(size, size)


def surprise_of(probabilities: Floats) -> Floats:
    """The log loss of stating these for what then happened."""
    return np.asarray(-np.log(np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def with_shares(totals: ClassTotals) -> ClassTotals:
    """The groups that have both a target and probabilities, with a column for every label."""
    stated = totals.probabilities
    if stated is None:
        stated = np.full((len(totals.count), 1), np.nan)
    keep = (totals.actual >= 0) & ~np.isnan(stated[:, 0]) & (totals.weight > 0)
    shares = np.pad(stated[keep], ((0, 0), (0, len(totals.labels) - stated.shape[1])))
    return replace(totals.take(keep), probabilities=shares)


def roc_curve(scored: ClassTotals, code: int) -> Roc | None:
    """One class against the rest, on groups `with_shares`; None unless both sides have rows."""
    assert scored.probabilities is not None
    _, level = np.unique(-scored.probabilities[:, code], return_inverse=True)
    hits = scored.weight * (scored.actual == code)
    true, false = (np.cumsum(np.bincount(level + 1, n, 1)) for n in (hits, scored.weight - hits))
    return Roc(false / false[-1], true / true[-1]) if true[-1] and false[-1] else None


def calibration(scored: ClassTotals, code: int | None = None) -> list[Bin]:
    """Bands of one class's probability or, without a code, of the decided class's."""
    assert scored.probabilities is not None
    codes = scored.decision if code is None else np.full(len(scored.count), code)
    stated = scored.probabilities[np.arange(len(codes)), codes]
    band, weight = bands_of(stated, scored.weight), scored.weight
    amounts = (scored.count, weight, weight * stated, weight * (scored.actual == codes))
    sums = zip(*(np.bincount(band, amount).tolist() for amount in amounts), strict=True)
    return [Bin(int(rows), said / whole, seen / whole, whole) for rows, whole, said, seen in sums]


class Gain(NamedTuple):
    """A band of rows, and with it all that are riskier."""

    rows: int
    stated: float
    event_rate: float
    lift: float | None
    share_of_rows: float
    share_of_events: float | None


def gains(totals: ClassTotals) -> list[Gain]:
    """From the riskiest band to the safest. Empty without an event or probabilities."""
    scored = with_shares(totals)
    if totals.event is None or not len(scored.count):
        return []
    bands = calibration(scored, totals.event)[::-1]
    weight = np.cumsum([band.weight for band in bands])
    events = np.cumsum([band.weight * band.observed for band in bands])
    return [
        Gain(
            band.rows,
            band.stated,
            band.observed,
            ratio(band.observed * weight[-1], events[-1]),
            float(so_far / weight[-1]),
            ratio(found, events[-1]),
        )
        for band, so_far, found in zip(bands, weight, events, strict=True)
    ]


def class_scores(totals: ClassTotals) -> list[ClassScore]:
    rows, weights = (confusion_matrix(totals, by) for by in (totals.count, totals.weight))
    scores, scored = [], with_shares(totals)
    for code, label in enumerate(totals.labels):
        actual, predicted = weights[code].sum(), weights[:, code].sum()
        right, roc = weights[code, code], roc_curve(scored, code)
        counts = int(rows[code].sum()), int(rows[:, code].sum())
        rates = ratio(right, predicted), ratio(right, actual), ratio(2 * right, actual + predicted)
        scores.append(ClassScore(label, *counts, *rates, roc and roc.auc, roc and roc.ks))
    return scores


def class_metrics(totals: ClassTotals, scores: list[ClassScore]) -> Metrics:
    confusion = confusion_matrix(totals, totals.weight)
    whole, right = confusion.sum(), confusion.trace()
    by_chance = (confusion.sum(axis=0) * confusion.sum(axis=1)).sum()
    metrics = {
        "accuracy": ratio(right, whole),
        "balanced_accuracy": _mean([score.recall for score in scores]),
        "macro_f1": _mean([score.f1 for score in scores]),
        "kappa": ratio(right * whole - by_chance, whole * whole - by_chance),
    }
    scored = with_shares(totals)
    if not len(scored.count):
        return metrics
    return _ranking_metrics(scored, scores) | _probability_metrics(scored) | metrics


def _ranking_metrics(scored: ClassTotals, scores: list[ClassScore]) -> Metrics:
    """Of the event or, without one, the means over the classes."""
    if scored.event is None:
        return {"auc": _mean([s.auc for s in scores]), "ks": _mean([s.ks for s in scores])}
    if (roc := roc_curve(scored, scored.event)) is None:
        return dict.fromkeys(("gini", "auc", "ks", "average_precision"))
    rate = float(np.average(scored.actual == scored.event, weights=scored.weight))
    return {
        "gini": 2 * roc.auc - 1,
        "auc": roc.auc,
        "ks": roc.ks,
        "average_precision": roc.average_precision(rate),
    }


def trivial_totals(totals: ClassTotals) -> ClassTotals:
    """The totals of always answering with the table's commonest class and its class shares.

    Probabilities cover the same rows as the model's do, so that the two compare.
    """
    size, known, scored = len(totals.labels), totals.take(totals.actual >= 0), with_shares(totals)

    def split(name: str) -> Floats:
        """By class: the rows with probabilities, then the others."""
        covered, whole = (
            np.bincount(one.actual, getattr(one, name), size) for one in (scored, known)
        )
        return np.concatenate([covered, whole - covered]).astype(float)

    count, weight, squares = map(split, ("count", "weight", "squares"))
    shares = np.full((2 * size, size), np.nan)
    shares[:size] = weight[:size] / (weight[:size].sum() or 1)
    commonest, actual = (weight[:size] + weight[size:]).argmax(), np.tile(np.arange(size), 2)
    groups = (
        0 * actual,
        0 * actual + commonest,
        actual,
        count.astype(np.int64),
        shares,
        weight,
        squares,
    )
    return ClassTotals(totals.labels, *groups, totals.event).take(count > 0)


def _probability_metrics(scored: ClassTotals) -> Metrics:
    shares, weight = scored.probabilities, scored.weight
    assert shares is not None
    in_use = np.union1d(scored.actual, np.flatnonzero(shares.any(axis=0)))
    two_classes = len(in_use) <= 2
    of_truth = shares[np.arange(len(shares)), scored.actual]
    squared_error = np.maximum((shares**2).sum(axis=1) - 2 * of_truth + 1, 0)
    bins = calibration(scored, given(scored.event, int(in_use[-1]) if two_classes else None))
    gaps = sum(band.weight * abs(band.stated - band.observed) for band in bins)
    return {
        "log_loss": float(np.average(surprise_of(of_truth), weights=weight)),
        "brier": float(np.average(squared_error, weights=weight)) / (1 + two_classes),
        "calibration_error": gaps / float(weight.sum()),
    }


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return ratio(sum(defined), len(defined))
