"""Scores for predicted classes and their probabilities, on real, unweighted rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.evaluation.metrics import CALIBRATION_BINS, Bin, Metrics, ratio
from rulebook.evaluation.totals import ClassTotals
from rulebook.ir.schema import Label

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


def confusion_matrix(totals: ClassTotals) -> Integers:
    """Rows by true class (down) and predicted class (across)."""
    size, known = len(totals.labels), totals.actual >= 0
    cells = (totals.actual * size + totals.decision)[known]
    return np.bincount(cells, totals.count[known], size * size).astype(np.int64).reshape(size, size)


def with_shares(totals: ClassTotals) -> ClassTotals:
    """The groups that have both a target and probabilities, with a column for every label."""
    given = totals.probabilities
    if given is None:
        given = np.full((len(totals.count), 1), np.nan)
    keep = (totals.actual >= 0) & ~np.isnan(given[:, 0])
    shares = np.pad(given[keep], ((0, 0), (0, len(totals.labels) - given.shape[1])))
    kept = (part[keep] for part in (totals.rule, totals.decision, totals.actual, totals.count))
    rule, decision, actual, count = kept
    return ClassTotals(totals.labels, rule, decision, actual, count, shares)


def roc_curve(scored: ClassTotals, code: int) -> Roc | None:
    """One class against the rest, on groups `with_shares`; None unless both sides have rows."""
    assert scored.probabilities is not None
    _, level = np.unique(-scored.probabilities[:, code], return_inverse=True)
    hits = scored.count * (scored.actual == code)
    true, false = (np.cumsum(np.bincount(level + 1, n, 1)) for n in (hits, scored.count - hits))
    return Roc(false / false[-1], true / true[-1]) if true[-1] and false[-1] else None


def calibration(scored: ClassTotals, code: int | None = None) -> list[Bin]:
    """Equal steps of one class's probability or, without a code, of the decided class's."""
    assert scored.probabilities is not None
    codes = scored.decision if code is None else np.full(len(scored.count), code)
    stated = scored.probabilities[np.arange(len(codes)), codes]
    step = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], stated)
    amounts = (1.0, stated, scored.actual == codes)
    sums = zip(*(np.bincount(step, scored.count * amount) for amount in amounts), strict=True)
    return [Bin(int(n), float(said / n), float(seen / n)) for n, said, seen in sums if n]


def class_scores(totals: ClassTotals) -> list[ClassScore]:
    confusion, scored = confusion_matrix(totals), with_shares(totals)
    scores = []
    for code, label in enumerate(totals.labels):
        rows, predicted = int(confusion[code].sum()), int(confusion[:, code].sum())
        right, roc = int(confusion[code, code]), roc_curve(scored, code)
        rates = ratio(right, predicted), ratio(right, rows), ratio(2 * right, rows + predicted)
        scores.append(ClassScore(label, rows, predicted, *rates, roc and roc.auc, roc and roc.ks))
    return scores


def class_metrics(totals: ClassTotals, scores: list[ClassScore]) -> Metrics:
    rows = sum(score.rows for score in scores)
    right = int(totals.count[totals.actual == totals.decision].sum())
    by_chance = sum(score.rows * score.predicted for score in scores)
    metrics = {
        "accuracy": ratio(right, rows),
        "balanced_accuracy": _mean([score.recall for score in scores]),
        "macro_f1": _mean([score.f1 for score in scores]),
        "kappa": ratio(right * rows - by_chance, rows * rows - by_chance),
    }
    scored = with_shares(totals)
    if not len(scored.count):
        return metrics
    ranking = {"auc": _mean([s.auc for s in scores]), "ks": _mean([s.ks for s in scores])}
    return metrics | ranking | _probability_metrics(scored)


def trivial_totals(totals: ClassTotals) -> ClassTotals:
    """The totals of always answering with the table's commonest class and its class shares.

    Probabilities cover the same rows as the model's do, so that the two compare.
    """
    size, scored = len(totals.labels), with_shares(totals)
    rows = confusion_matrix(totals).sum(axis=1)
    covered = np.bincount(scored.actual, scored.count, size).astype(np.int64)
    count, actual = np.concatenate([covered, rows - covered]), np.tile(np.arange(size), 2)
    shares = np.full((2 * size, size), np.nan)
    shares[:size] = covered / max(covered.sum(), 1)
    present = np.flatnonzero(count)
    return replace(
        totals,
        rule=np.zeros_like(present),
        decision=np.full_like(present, rows.argmax()),
        actual=actual[present],
        count=count[present],
        probabilities=shares[present],
    )


def _probability_metrics(scored: ClassTotals) -> Metrics:
    shares, two_classes = scored.probabilities, len(scored.labels) == 2
    assert shares is not None
    of_truth = shares[np.arange(len(shares)), scored.actual]
    surprise = -np.log(np.clip(of_truth, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    squared_error = np.maximum((shares**2).sum(axis=1) - 2 * of_truth + 1, 0)
    bins = calibration(scored, 1 if two_classes else None)
    gaps = sum(step.rows * abs(step.stated - step.observed) for step in bins)
    return {
        "log_loss": float(np.average(surprise, weights=scored.count)),
        "brier": float(np.average(squared_error, weights=scored.count)) / (1 + two_classes),
        "calibration_error": gaps / int(scored.count.sum()),
    }


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return ratio(sum(defined), len(defined))
