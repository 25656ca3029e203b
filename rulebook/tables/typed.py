"""Any table as typed columns: inferred for learning, or as a rule file declares them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind
from rulebook.tables.columns import Column, Table
from rulebook.tables.options import ReadOptions
from rulebook.tables.reading import read_table


def _frame(data: Any) -> Any:
    if isinstance(data, str | os.PathLike):
        return read_table(data)
    if isinstance(data, np.ndarray):
        return pd.DataFrame(data, columns=[f"x{i}" for i in range(data.shape[1])])
    return data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)


def _conformed(series: Any, declared: Input) -> Column:
    if declared.kind.has_labels:
        codes, found = pd.factorize(series)
        unlisted = [label for label in found.tolist() if label not in declared.codes]
        known = {label: declared.other_code + i for i, label in enumerate(unlisted)}
        known |= declared.codes
        lookup = np.array([known[label] for label in found.tolist()] + [-1], np.int32)
        return Column(declared, lookup[codes], tuple(unlisted))
    if declared.kind in (Kind.DATE, Kind.TIMESTAMP):
        values = [np.nan if pd.isna(value) else declared.position(value) for value in series]
        return Column(declared, np.array(values, float))
    return Column(declared, series.to_numpy(np.float64, na_value=np.nan))


def typed_table(
    data: Any,
    *,
    categorical: Iterable[str] = (),
    ordered: Iterable[str] = (),
    exclude: Iterable[str] = (),
    keep: Iterable[str] = (),
    reading: ReadOptions | None = None,
) -> Table:
    if isinstance(data, Table):
        return data
    frame, columns = _frame(data), {}
    for name in (*categorical, *ordered, *exclude, *keep):
        if name not in frame:
            raise RulebookError(f"There is no column `{name}`.")
    for name, series in frame.items():
        if name in exclude and name not in keep:
            continue
        if name in categorical or name in ordered or series.dtype.kind == "O":
            labels = tuple(sorted(series.dropna().drop_duplicates().tolist()))
            declared = Input(name, Kind.ORDERED if name in ordered else Kind.LABELS, labels)
        else:
            kinds = {"b": Kind.BOOLEAN, "M": Kind.TIMESTAMP}
            declared = Input(name, kinds.get(series.dtype.kind, Kind.NUMBER))
        columns[name] = _conformed(series, declared)
    return Table(columns, len(frame))


def as_labels(column: Column) -> Column:
    """A column of numbers or booleans as labels; whole numbers become integers."""
    if column.declared.kind.has_labels:
        return column
    series = pd.Series(column.values)
    whole = "Int64" if (series.dropna() % 1 == 0).all() else float
    series = series.astype("boolean" if column.declared.kind is Kind.BOOLEAN else whole)
    labels = tuple(sorted(series.dropna().drop_duplicates().tolist()))
    return _conformed(series, Input(column.declared.name, Kind.LABELS, labels))


def conform(
    data: Any, inputs: Sequence[Input], reading: ReadOptions | None = None, *, target: Any = None
) -> Table:
    inputs = [*inputs, *([target.as_input()] if target else [])]
    if isinstance(data, Table):
        data = {
            name: np.array([*c.declared.labels, *c.unlisted, None], object)[c.values]
            if c.declared.kind.has_labels
            else c.values
            for name, c in data.columns.items()
        }
    frame = _frame(data)
    for declared in inputs:
        if declared.name not in frame:
            raise RulebookError(f"There is no column `{declared.name}`.")
    return Table({one.name: _conformed(frame[one.name], one) for one in inputs}, len(frame))


def table_hash(table: Table) -> str:
    digest = xxhash.xxh3_64()
    for column in table.columns.values():
        digest.update(np.ascontiguousarray(column.values))
    return digest.hexdigest()
