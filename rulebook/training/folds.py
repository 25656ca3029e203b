"""Dividing rows into folds."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from rulebook.arrays import Integers
from rulebook.errors import RulebookError
from rulebook.options import option_name
from rulebook.tables.sample import Sample
from rulebook.training.dataset import Dataset
from rulebook.training.duplicates import shuffled_originals

DEFAULT_FOLDS = 10
LEAVE_ONE_OUT = "loo"
MOST_FOLDS = 5_000

Folds = int | str | Sequence[Any]


def fold_column(folds: Folds | None) -> list[str]:
    """The column that the option names, if it names one."""
    return [folds] if isinstance(folds, str) and folds != LEAVE_ONE_OUT else []


def assign_folds(folds: Folds, dataset: Dataset, sample: Sample, seed: int) -> Integers:
    """A fold from 0 on for each of the sample's rows. Classes are spread evenly over the folds."""
    return folds_and_originals(folds, dataset, sample, seed)[0]


def folds_and_originals(
    folds: Folds, dataset: Dataset, sample: Sample, seed: int
) -> tuple[Integers, Integers]:
    """The folds, and each row's original: the row that it follows as a copy, or itself."""
    fold = original = np.arange(len(sample.rows))
    if isinstance(folds, Integral):
        if int(folds) < 2:
            raise RulebookError(
                f"{option_name('folds')} cannot be {folds}: there must be at least 2."
            )
        order, original = shuffled_originals(dataset, sample, seed)
        if dataset.target.classes:
            order = order[sample.of_rows(sample.y)[order].astype(np.int16).argsort(kind="stable")]
        dealt = np.empty_like(fold)
        dealt[order] = np.arange(len(order)) % min(int(folds), len(order))
        fold = dealt[original]
    elif not (isinstance(folds, str) and folds == LEAVE_ONE_OUT):
        fold = _labelled(folds, dataset, sample)
    if fold.max() >= MOST_FOLDS:
        raise RulebookError(
            f"That makes {fold.max() + 1:,} folds, each with a fit of its own, and the limit is "
            f"{MOST_FOLDS:,}. Use fewer, such as {option_name('folds', 10)}."
        )
    return fold, original


def _labelled(folds: Any, dataset: Dataset, sample: Sample) -> Integers:
    if isinstance(folds, str):
        column = dataset.table.columns[folds]
        labels = column.values
        blank = labels < 0 if column.declared.kind.has_labels else np.isnan(labels)
    else:
        labels = dataset.per_row(folds, "folds")
        blank = (labels != labels) | (labels == None)  # noqa: E711 (compares each item)
    if blank.any():
        raise RulebookError(
            f"Some rows have no fold. Give every row one, or give {option_name('folds')} a count."
        )
    labels = labels.astype(str) if labels.dtype == object else labels
    found, fold = np.unique(sample.of_rows(labels), return_inverse=True)
    if len(found) < 2:
        raise RulebookError("All rows are in the same fold. There must be at least 2 folds.")
    return fold
