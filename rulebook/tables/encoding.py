"""Typed cells as encoded values (see `Input`)."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulebook.ir.schema import Kind
from rulebook.tables.arrow import Arrow, Cells, Factorized, from_numpy, is_text, to_mask, to_numpy

MICROSECONDS_A_DAY = 86_400_000_000
_MOMENT_TYPES = {Kind.DATE: pa.date32(), Kind.TIMESTAMP: pa.timestamp("us")}
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def kind_held(cells: Cells) -> Kind | None:
    """None for what no rule can compare, such as lists."""
    if isinstance(cells, np.ndarray):
        return Kind.BOOLEAN if cells.dtype == bool else Kind.NUMBER
    if isinstance(cells, Factorized):
        return kind_held(cells.values) and (Kind.ORDERED if cells.ordered else Kind.LABELS)
    held = cells.type
    if is_text(cells):
        return Kind.LABELS
    if pa.types.is_floating(held) or pa.types.is_integer(held) or pa.types.is_duration(held):
        return Kind.NUMBER
    if pa.types.is_boolean(held):
        return Kind.BOOLEAN
    if pa.types.is_timestamp(held):
        return Kind.TIMESTAMP
    return Kind.DATE if pa.types.is_date(held) else None


def encode_cells(cells: NDArray[Any] | Arrow) -> NDArray[np.float64]:
    """Numbers, booleans, dates or timestamps as doubles. A duration counts seconds."""
    if isinstance(cells, np.ndarray):
        return cells.astype(np.float64, copy=False)
    held = cells.type
    if pa.types.is_date(held):
        cells = cells.cast(pa.date32()).cast(pa.int32())
    elif pa.types.is_duration(held):
        return encode_cells(cells.cast(pa.int64())) / _TICKS_A_SECOND[held.unit]
    elif pa.types.is_timestamp(held):  # Arrow stores zoned times in UTC
        return _microseconds(cells, _TICKS_A_SECOND[held.unit])
    return to_numpy(cells.cast(pa.float64(), safe=False), np.float64, np.nan)


def decode_cells(encoded_values: NDArray[np.float64], kind: Kind) -> Arrow:
    """The booleans, dates or timestamps at these encoded values."""
    missing = np.isnan(encoded_values)
    stored = {Kind.BOOLEAN: np.bool_, Kind.DATE: np.int32, Kind.TIMESTAMP: np.int64}[kind]
    array = from_numpy(np.where(missing, 0, encoded_values).astype(stored), missing)
    return array.view(_MOMENT_TYPES[kind]) if kind in _MOMENT_TYPES else array


def _microseconds(moments: Arrow, ticks_a_second: int) -> NDArray[np.float64]:
    ticks = to_numpy(moments, np.int64)
    finer, coarser = max(1, ticks_a_second // 10**6), max(1, 10**6 // ticks_a_second)
    encoded_values: NDArray[np.float64] = (ticks // finer) * float(coarser)
    if moments.null_count:
        encoded_values[to_mask(pc.is_null(moments))] = np.nan
    return encoded_values
