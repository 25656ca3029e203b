"""The input columns as kernels read them, in place, and what is known of each."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.intrinsics import addresses, code_at, float_at
from rulebook.ir.schema import Kind
from rulebook.kernels import inline
from rulebook.tables.table import Column
from rulebook.threads import in_parallel

_MOST_UNSAMPLED, _FEWEST_SAMPLED = 20_000, 4_096
_ADDRESS, _STRIDE, _CODED = range(3)

LARGEST = sys.float_info.max  # kernels read an infinite value as this


@inline
def value_at(place: tuple[int, int, int], row: int) -> float:
    """A row's encoded value in the column at this `place_of`: finite, or NaN if missing."""
    address, offset = place[_ADDRESS], np.int64(row) * place[_STRIDE]
    if place[_CODED]:
        code = code_at(address, offset)
        return float(code) if code >= 0 else math.nan
    value = float_at(address, offset)
    return LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value


@inline
def place_of(places: Integers, column: Any) -> tuple[int, int, int]:
    return places[column, _ADDRESS], places[column, _STRIDE], places[column, _CODED]


def places_of_matrix(values: Floats) -> Integers:
    """Where each line of a matrix lies in memory, to be read as a column."""
    places = np.zeros((len(values), 3), np.int64)
    places[:, _ADDRESS] = values.ctypes.data + values.strides[0] * np.arange(len(values))
    places[:, _STRIDE] = values.strides[1]
    return places


class Features:
    """The input columns of one table."""

    def __init__(self, columns: Sequence[Column], n_rows: int, threads: int) -> None:
        self.columns, self.n_rows, self.threads = list(columns), n_rows, threads
        coded = np.array([column.values.dtype == np.int32 for column in columns], np.int64)
        self.places = np.column_stack([addresses([column.values for column in columns]), coded])
        declared = [column.declared for column in columns]
        self.n_labels = np.array([len(d.labels) * (d.kind is Kind.LABELS) for d in declared], int)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def has_missing(self) -> NDArray[np.bool_]:
        """Binning finds this out on its way, and sets it."""
        return np.array([column.is_missing().any() for column in self.columns], bool)

    @cached_property
    def samples(self) -> list[Floats]:
        """Each column's present values, sorted; in a large table, those of a fixed sample."""
        if self.n_rows <= _MOST_UNSAMPLED:
            return [_sorted_sample(column, slice(None)) for column in self.columns]
        size = min(max(self.n_rows // 64, _FEWEST_SAMPLED), _MOST_UNSAMPLED)
        rows = np.sort(np.random.default_rng(0).integers(self.n_rows, size=size))
        threads = self.threads if size > _FEWEST_SAMPLED else 1
        return in_parallel(lambda column: _sorted_sample(column, rows), self.columns, threads)

    @cached_property
    def whole(self) -> NDArray[np.bool_]:
        """Whether each column seems to hold only whole numbers."""
        return np.array([(values == np.floor(values)).all() for values in self.samples], bool)


def _sorted_sample(column: Column, rows: slice | Integers) -> Floats:
    values = np.sort(column.values[rows])
    if values.dtype == np.int32:
        return values[values.searchsorted(0) :].astype(float)
    return values[: values.searchsorted(np.nan)].clip(-LARGEST, LARGEST)
