"""Rows that are copies of one another, as oversampling or a weight written out in full makes them.

A copy in another fold would be predicted from itself, and pruning would then keep every split.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Integers
from rulebook.tables.sample import Sample
from rulebook.training.dataset import Dataset

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 8192  # rows, so that a table stored row by row is read from memory once
_FEWEST_ORIGINALS = 8  # fewer distinct rows are a list of cases, not a sample of them


def shuffled_originals(dataset: Dataset, sample: Sample, seed: int) -> tuple[Integers, Integers]:
    """The places of the sample's originals, in an order that depends on the seed and on what the
    rows hold, and for each place that of its original."""
    keys = sample.of_rows(_keys([sample.y, *(c.values for c in dataset.features.columns)], seed))
    order, original = keys.argsort(), np.arange(len(keys))
    is_first = np.append(True, np.diff(keys[order]) != 0)
    if is_first.all():
        return order, original
    order = keys.argsort(kind="stable")
    if is_first.sum() < _FEWEST_ORIGINALS or _telling_columns(dataset) is None:
        return order, original
    original[order] = order[is_first][is_first.cumsum() - 1]
    return order[is_first], original


def hashed_folds(dataset: Dataset, sample: Sample, seed: int, n_folds: int) -> Integers:
    """A fold for each of the sample's rows, from a hash that copies share. Nothing is sorted."""
    columns = _telling_columns(dataset) or [np.arange(dataset.n_rows)]
    keys = sample.of_rows(_keys(columns, seed))
    return np.asarray((keys >> np.uint64(32)) * np.uint64(n_folds) >> np.uint64(32)).view(np.int64)


def _keys(columns: Sequence[NDArray[Any]], seed: int) -> NDArray[np.uint64]:
    keys = np.full(len(columns[0]), seed % 2**64, np.uint64)
    for start in range(0, len(keys), _BLOCK):
        part = keys[start : start + _BLOCK]
        for values in columns:
            part ^= (values[start : start + _BLOCK] + 0.0).view(np.uint64)
            part ^= part >> np.uint64(32)
            part *= _ODD
    return keys


def _telling_columns(dataset: Dataset) -> list[NDArray[Any]] | None:
    """Columns so varied that two different cases would hardly ever be alike in them all."""
    surprise, columns = 0.0, []
    for column, values in zip(dataset.features.columns, dataset.features.samples, strict=True):
        shares = np.unique(values, return_counts=True)[1] / max(len(values), 1)
        surprise -= math.log(float((shares**2).sum()) or 1.0)
        columns.append(column.values)
        if surprise > 2 * math.log(dataset.n_rows):
            return columns
    return None
