"""Scores for predicted numbers, rates and relative hazards."""

from __future__ import annotations

import math

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.evaluation.metrics import CALIBRATION_BINS, Bin, Metrics, ratio
from rulebook.evaluation.survival import concordance
from rulebook.evaluation.totals import NumberTotals, Pairs
from rulebook.ir.schema import TargetKind


def number_metrics(kind: TargetKind, totals: NumberTotals) -> tuple[Metrics, Metrics]:
    """The model's scores, and those of always answering with the table's own average."""
    weight, actual, pairs = float(totals.weight.sum()), float(totals.actual.sum()), totals.pairs
    if not weight:
        return {}, {}
    model: Metrics = {}
    trivial: Metrics = {}
    if pairs is not None:
        average = ratio(actual, totals.exposure.sum()) or 0.0
        constant = pairs._replace(predicted=np.full(len(pairs.actual), average))
        model, trivial = _row_metrics(kind, pairs), _row_metrics(kind, constant)
    if kind is not TargetKind.NUMBER:
        if "deviance" in model:
            left = ratio(model["deviance"] or 0.0, trivial["deviance"] or 0.0)
            model["deviance_explained"] = None if left is None else 1 - left
            trivial["deviance_explained"] = 0.0
        balance = ratio(actual, totals.expected.sum())
        return model | {"actual_to_expected": balance}, trivial | {"actual_to_expected": 1.0}
    means = totals.actual / np.where(totals.weight > 0, totals.weight, 1)
    scatter = float((totals.scatter + totals.weight * (means - actual / weight) ** 2).sum())
    squared_error = float(totals.squared_error.sum())
    model = {
        "rmse": math.sqrt(squared_error / weight),
        "mae": float(totals.absolute_error.sum()) / weight,
        "r2": 1 - squared_error / scatter if scatter else None,
        "mean_predicted": float(totals.expected.sum()) / weight,
        "mean_actual": actual / weight,
    }
    rmse = math.sqrt(scatter / weight)
    levels = dict.fromkeys(("mean_predicted", "mean_actual"), actual / weight)
    return model, {"rmse": rmse, "mae": trivial.get("mae"), "r2": 0.0, **levels}


def poisson_deviance(actual: Floats, expected: Floats, weight: Floats) -> float:
    """The mean deviance. It is infinite if an event happened where none was expected."""
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = np.where(actual > 0, actual * np.log(actual / expected), 0.0)
    return float(2 * np.average(surprise - actual + expected, weights=weight))


def prediction_bands(predicted: Floats, count: int) -> Integers:
    """Each row's band, from the lowest predictions up. Equal predictions share a band."""
    edges = np.unique(np.quantile(predicted, np.arange(1, count) / count, method="lower"))
    return np.searchsorted(edges, predicted).astype(np.int64)


def number_calibration(pairs: Pairs) -> list[Bin]:
    """The predicted and the observed average in tenths of the rows, by prediction."""
    if not len(pairs.actual):
        return []
    band = prediction_bands(pairs.predicted, CALIBRATION_BINS)
    extent = pairs.weight * pairs.exposure
    amounts = (None, pairs.predicted * extent, pairs.weight * pairs.actual, extent)
    sums = zip(*(np.bincount(band, amount) for amount in amounts), strict=True)
    return [Bin(int(n), float(said / by), float(seen / by), by) for n, said, seen, by in sums if by]


def _row_metrics(kind: TargetKind, pairs: Pairs) -> Metrics:
    if kind is TargetKind.NUMBER:
        return {
            "mae": float(np.average(np.abs(pairs.actual - pairs.predicted), weights=pairs.weight))
        }
    metrics: Metrics = {}
    if pairs.time is not None:
        metrics["concordance"] = concordance(pairs.time, pairs.actual, pairs.predicted)
    return metrics | {
        "deviance": poisson_deviance(pairs.actual, pairs.predicted * pairs.exposure, pairs.weight)
    }
