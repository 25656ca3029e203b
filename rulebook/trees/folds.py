"""Dividing rows into folds."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from rulebook.errors import RulebookError
from rulebook.trees.problem import Problem
from rulebook.trees.records import Integers
from rulebook.trees.tasks import Sample

DEFAULT_FOLDS = 10
LEAVE_ONE_OUT = "loo"
MOST_FOLDS = 5_000

Folds = int | str | Sequence[Any]


def fold_column(folds: Folds | None) -> list[str]:
    """The column that the option names, if it names one."""
    return [folds] if isinstance(folds, str) and folds != LEAVE_ONE_OUT else []


def assign_folds(folds: Folds, problem: Problem, sample: Sample, seed: int) -> Integers:
    """A fold from 0 on for each of the sample's rows. Classes are spread evenly over the folds."""
    n_rows = len(sample.rows)
    if isinstance(folds, str) and folds == LEAVE_ONE_OUT:
        folds = max(n_rows, 2)
    if not isinstance(folds, Integral):
        fold = _labelled(folds, problem, sample)
    elif int(folds) < 2:
        raise RulebookError(f"folds cannot be {folds}: there must be at least 2.")
    else:
        order = np.random.default_rng(seed).permutation(n_rows)
        if problem.target.classes:
            order = order[sample.of_rows(sample.y)[order].astype(np.int16).argsort(kind="stable")]
        fold = np.empty(n_rows, np.int64)
        fold[order] = np.arange(n_rows) % min(int(folds), n_rows)
    if fold.max() >= MOST_FOLDS:
        raise RulebookError(
            f"That makes {fold.max() + 1:,} folds, each with a fit of its own, and the limit is "
            f"{MOST_FOLDS:,}. Use fewer, such as folds=10."
        )
    return fold


def _labelled(folds: Any, problem: Problem, sample: Sample) -> Integers:
    if isinstance(folds, str):
        column = problem.table.columns[folds]
        labels = column.values
        blank = labels < 0 if column.declared.kind.has_labels else np.isnan(labels)
    else:
        labels = problem.per_row(folds, "folds")
        blank = (labels != labels) | (labels == None)  # noqa: E711 (compares each item)
    if blank.any():
        raise RulebookError("Some rows have no fold. Give every row one, or give folds a count.")
    labels = labels.astype(str) if labels.dtype == object else labels
    found, fold = np.unique(sample.of_rows(labels), return_inverse=True)
    if len(found) < 2:
        raise RulebookError("All rows are in the same fold. There must be at least 2 folds.")
    return fold
