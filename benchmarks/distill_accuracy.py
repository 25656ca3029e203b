"""Distilled lists against our pruned CART, by cross-validation on the folds in tests/data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import rulebook
from tests import datasets

Score = Callable[[pd.Series, pd.Series], float]


def accuracy(actual: pd.Series, predicted: pd.Series) -> float:
    return 100 * (actual == predicted).mean()


def balanced_accuracy(actual: pd.Series, predicted: pd.Series) -> float:
    return 100 * (actual == predicted).groupby(actual).mean().mean()


def rmse(actual: pd.Series, predicted: pd.Series) -> float:
    return ((actual - predicted) ** 2).mean() ** 0.5


def cross_validated(name: str, learn: Any, score: Score, **options: Any) -> tuple[float, float]:
    """The score over all held-out rows, and the mean number of conditions."""
    table, folds = datasets.load(name), datasets.folds_of(name)
    options |= datasets.task_options(name)
    books = {fold: learn(table[folds != fold], **options) for fold in np.unique(folds)}
    predicted = pd.concat(book.predict(table[folds == fold]) for fold, book in books.items())
    conditions = np.mean([book.n_conditions for book in books.values()])
    return score(table[options["target"]], predicted.sort_index()), conditions


def compare(names: list[str], score: Score, **options: Any) -> np.ndarray:
    print(f"\n{score.__name__:<20}{'distill':>10}{'conditions':>12}{'CART':>10}{'conditions':>12}")
    lines = []
    for name in names:
        learners = rulebook.distill, rulebook.fit
        lines.append([cross_validated(name, learn, score, **options) for learn in learners])
        show(name, lines[-1])
    return np.mean(lines, axis=0)


def show(name: str, line: Any) -> None:
    cells = (f"{score:>10.2f}{conditions:>12.1f}" for score, conditions in line)
    print(f"{name:<20}", *cells, sep="", flush=True)


def main() -> None:
    show("mean", compare(datasets.SCORED, accuracy))
    compare(["mlc_churn", "credit_data"], balanced_accuracy, class_weight="balanced")
    compare(["cpu", "cu_summary"], rmse)


if __name__ == "__main__":
    main()
