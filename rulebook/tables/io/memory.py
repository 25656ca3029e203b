"""Tables that are already in memory: pandas, Polars, Arrow, numpy and plain Python."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulebook.errors import RulebookError
from rulebook.ir.schema import Kind
from rulebook.tables.arrow import Arrow, Cells, Factorized, factorize, from_texts, to_arrow
from rulebook.tables.encoding import decode_cells
from rulebook.tables.raw_table import Origin, RawTable
from rulebook.tables.spelling import text_of
from rulebook.tables.table import Column, Table


def memory_source(data: Any, origin: Origin) -> RawTable:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        names = [_joined(name) for name in data.columns.tolist()]
        # A private method, for which pandas is capped: the public ways build a Series for each
        # column, which takes longer than scoring a small frame.
        return RawTable(origin, names, len(data), lambda i: _cells(data._get_column_array(i)))
    if isinstance(data, np.ndarray):
        return _array_source(data, origin)
    if isinstance(data, Table):
        typed = list(data.columns.values())
        return RawTable(origin, list(data.columns), data.n_rows, lambda i: _untyped(typed[i]))
    if isinstance(data, Mapping):
        return _columns_source(data, origin)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return arrow_source(pa.table(data), origin)
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        return _columns_source(columns_of_records(data), origin)
    if isinstance(data, list | tuple):
        return _array_source(np.array(data, object), origin)
    raise RulebookError(
        f"A {type(data).__name__} is not a table. Pass a pandas, Polars or Arrow table, "
        "a 2-D array, or the path of a file."
    )


def arrow_source(
    table: pa.Table, origin: Origin, rows: NDArray[Any] | range | None = None
) -> RawTable:
    names = table.column_names
    return RawTable(
        origin, names, table.num_rows, lambda i: cells_from_arrow(table.column(i)), rows, table
    )


def columns_of_records(records: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def from_objects(values: Any) -> Arrow:
    """Python values as one type; a mixture becomes text, to be read as a file's would be."""
    from pandas import isna
    from pandas.api.types import infer_dtype

    found = infer_dtype(values)
    if found == "date":
        is_uniform = not any(isinstance(value, datetime) for value in values)
    elif found in ("mixed", "mixed-integer"):  # Arrow drops parts of these, or crashes on them
        is_uniform = all(isinstance(v, list | dict | np.ndarray) or isna(v) is True for v in values)
    else:
        is_uniform = True
    if is_uniform:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            return pa.array(values, from_pandas=True)
    return from_texts([None if isna(value) is True else text_of(value) for value in values])


def _joined(name: Any) -> str:
    if type(name) is str:
        return name
    return " ".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _array_source(array: NDArray[Any], origin: Origin) -> RawTable:
    if array.dtype.names and array.ndim == 1:
        return _columns_source({name: array[name] for name in array.dtype.names}, origin)
    if array.ndim != 2:
        raise RulebookError(
            f"A table has rows of equal length, but this array has the shape {array.shape}."
        )
    grid = np.asarray(array) if isinstance(array, np.matrix) else array
    names = [f"x{place}" for place in range(grid.shape[1])]
    return RawTable(origin, names, len(grid), lambda i: _cells(grid[:, i]))


def _columns_source(columns: Mapping[Any, Any], origin: Origin) -> RawTable:
    given = list(columns.values())
    try:
        (n_rows,) = {len(None if isinstance(one, str) else one) for one in given} or {0}  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise RulebookError("A table given as a mapping needs columns of one length.") from None
    return RawTable(origin, list(map(str, columns)), n_rows, lambda i: _cells(given[i]))


def _cells(values: Any) -> Cells:
    if type(values) is np.ndarray and values.dtype.kind in "fiub" and values.ndim == 1:
        return values
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return cells_from_arrow(values)
    if hasattr(values, "iloc"):  # a Series
        return _cells(values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array)
    if hasattr(values, "categories"):
        categories = to_arrow(_cells(values.categories.to_series()))
        return Factorized(categories, values.codes, bool(values.ordered))
    if hasattr(values, "sp_values"):
        return _cells(values.to_dense())
    if getattr(getattr(values, "dtype", None), "type", type).__name__ in ("Interval", "Period"):
        return from_objects(
            [None if gone else str(one) for one, gone in zip(values, values.isna(), strict=True)]
        )
    if hasattr(values, "__arrow_array__"):
        return cells_from_arrow(values.__arrow_array__())
    return cells_from_arrow(from_objects(values))


def cells_from_arrow(array: Arrow) -> Cells:
    """The same values in the few Arrow types that the readers know."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        found = factorize(array)
        return Factorized(to_arrow(cells_from_arrow(found.values)), found.codes, found.ordered)
    if pa.types.is_null(kind):
        return np.full(len(array), np.nan)
    if pa.types.is_string_view(kind) or pa.types.is_time(kind):
        return array.cast(pa.large_string())
    if pa.types.is_decimal(kind):  # through text, since the direct cast can be off by one digit
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        try:
            return array.cast(pa.large_string())
        except pa.ArrowInvalid:
            return array
    return array


def _untyped(column: Column) -> Cells:
    declared, values = column.declared, column.values
    if declared.kind.has_labels:
        labels = from_objects([*declared.labels, *column.unlisted])
        return Factorized(labels, values, declared.kind is Kind.ORDERED)
    if declared.kind is Kind.NUMBER:
        return values
    return decode_cells(values, declared.kind)
