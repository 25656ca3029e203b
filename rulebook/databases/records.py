"""Rows as drivers give and take them, and the same rows as Arrow columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from rulebook.errors import RulebookError
from rulebook.exporters.storage import Storage

Fetched = Sequence[Any]
Schema = Mapping[str, Storage]

_ARROW_TYPES = {
    Storage.NUMBER: pa.float64(), Storage.WHOLE: pa.int64(), Storage.TEXT: pa.string(),
    Storage.BOOLEAN: pa.bool_(), Storage.DATE: pa.date32(), Storage.TIMESTAMP: pa.timestamp("us"),
}  # fmt: skip


def arrow_table(schema: Schema, records: Sequence[Fetched]) -> pa.Table:
    columns = list(zip(*records, strict=True)) or [()] * len(schema)
    types = (_ARROW_TYPES[storage] for storage in schema.values())
    try:
        return pa.table(list(map(pa.array, columns, types)), names=list(schema))
    except OverflowError:
        raise RulebookError(
            "A label is a whole number of more than 64 bits, which SQL cannot compare exactly."
            " Declare the input's labels as text."
        ) from None


def arrow_records(table: pa.Table) -> list[Fetched]:
    try:
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    except OverflowError:
        raise RulebookError(
            "The table holds a date outside the years 1 to 9999, such as infinity. Make it NULL."
        ) from None


def plain(value: Any) -> Any:
    """A fetched value without the driver's own types."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value() and abs(value) < 2**63
        return int(value) if is_whole else float(value)
    return value


def fetched_array(cells: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds & {bytes, Decimal}:
        return fetched_array(list(map(plain, cells)))
    if kinds == {int, float} or (kinds == {int} and max(abs(c or 0) for c in cells) >= 2**63):
        cells = [None if cell is None else float(cell) for cell in cells]
    elif len(kinds) > 1:  # MySQL hands over an invalid date as text
        cells = [None if cell is None else str(cell) for cell in cells]
    return pa.array(cells)
