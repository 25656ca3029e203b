"""What all metrics share: their names and meanings, and how they are shown."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.display import Grid, amount, decimals, percent

Metrics = dict[str, float | None]
CALIBRATION_BINS = 10


class Metric(NamedTuple):
    title: str
    show: Callable[[float | None], str]
    meaning: str


METRICS = {
    "gini": Metric("Gini", decimals, "ranking of the event, 2 × AUC − 1; 0 is chance"),
    "auc": Metric("AUC", decimals, "ranking of a class against the rest; 0.5 is chance"),
    "ks": Metric("KS", decimals, "widest gap between true and false positive rates"),
    "average_precision": Metric(
        "Average precision", decimals, "event rate among the riskiest, averaged over the events"
    ),
    "log_loss": Metric("Log loss", decimals, "error of the probabilities; lower is better"),
    "brier": Metric("Brier score", decimals, "their squared error; lower is better"),
    "calibration_error": Metric(
        "Calibration error", decimals, "mean gap between stated and observed shares"
    ),
    "accuracy": Metric("Accuracy", percent, "share of rows decided rightly"),
    "balanced_accuracy": Metric("Balanced accuracy", percent, "mean recall over the classes"),
    "macro_f1": Metric("Macro F1", decimals, "mean F1 over the classes"),
    "kappa": Metric("Kappa", decimals, "agreement beyond chance; 1 is perfect"),
    "rmse": Metric("RMSE", amount, "root of the mean squared error"),
    "mae": Metric("MAE", amount, "mean absolute error"),
    "r2": Metric("R²", decimals, "share of the variance explained"),
    "mean_predicted": Metric("Mean predicted", amount, "equals the next line if there is no bias"),
    "mean_actual": Metric("Mean actual", amount, "mean of the target"),
    "concordance": Metric("Concordance", decimals, "Harrell's C; 0.5 is chance"),
    "deviance": Metric("Mean deviance", amount, "Poisson deviance; lower is better"),
    "deviance_explained": Metric(
        "Deviance explained", decimals, "share of the trivial answer's deviance"
    ),
    "actual_to_expected": Metric(
        "Actual / expected", decimals, "events seen over events predicted; 1 is best"
    ),
}


class Bin(NamedTuple):
    """Rows with a like prediction: what was stated for them on average, and what was seen."""

    rows: int
    stated: float
    observed: float
    weight: float


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def bands_of(levels: Floats, weight: Floats, most_apart: int = 2 * CALIBRATION_BINS) -> Integers:
    """A band for each level if they are few, else tenths by weight. Equal levels share a band."""
    distinct, rank = np.unique(levels, return_inverse=True)
    if len(distinct) <= most_apart:
        return rank
    weights = np.bincount(rank, weight)
    middle = (weights.cumsum() - weights / 2) / weights.sum()
    tenth = np.minimum(middle * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)
    return np.unique(tenth, return_inverse=True)[1][rank]


def metrics_grid(columns: dict[str, Metrics]) -> Grid:
    """A column for each set of metrics, with what each line means."""
    rows = [
        [metric.title, *(metric.show(one.get(key)) for one in columns.values()), metric.meaning]
        for key, metric in METRICS.items()
        if any(key in one for one in columns.values())
    ]
    return Grid(["Measure", *columns, "Meaning"], rows, f"l{'r' * len(columns)}l")
