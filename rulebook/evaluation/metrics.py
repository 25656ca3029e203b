"""What all metrics share: their names and meanings, and how they are shown."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rulebook.display import Grid, amount, decimals, percent

Metrics = dict[str, float | None]
CALIBRATION_BINS = 10


class Metric(NamedTuple):
    title: str
    show: Callable[[float | None], str]
    meaning: str


METRICS = {
    "accuracy": Metric("Accuracy", percent, "share of rows decided rightly"),
    "balanced_accuracy": Metric("Balanced accuracy", percent, "mean recall over the classes"),
    "macro_f1": Metric("Macro F1", decimals, "mean F1 over the classes"),
    "kappa": Metric("Kappa", decimals, "agreement beyond chance; 1 is perfect"),
    "auc": Metric("AUC", decimals, "ranking of a class against the rest; 0.5 is chance"),
    "ks": Metric("KS", decimals, "widest gap between true and false positive rates"),
    "log_loss": Metric("Log loss", decimals, "error of the probabilities; lower is better"),
    "brier": Metric("Brier score", decimals, "their squared error; lower is better"),
    "calibration_error": Metric(
        "Calibration error", decimals, "mean gap between stated and observed shares"
    ),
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


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def metrics_grid(columns: dict[str, Metrics]) -> Grid:
    """A column for each set of metrics, with what each line means."""
    rows = [
        [metric.title, *(metric.show(one.get(key)) for one in columns.values()), metric.meaning]
        for key, metric in METRICS.items()
        if any(key in one for one in columns.values())
    ]
    return Grid(["Measure", *columns, "Meaning"], rows, f"l{'r' * len(columns)}l")
