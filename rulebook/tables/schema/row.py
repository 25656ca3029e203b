"""One row, given as a mapping, read by the declared kinds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

from rulebook.ir.evaluation import Row
from rulebook.ir.schema import Input, Kind, Value, kind_of
from rulebook.tables.options import ReadOptions
from rulebook.tables.spelling import find_names


def conform_row(
    row: Mapping[str, Any], inputs: Sequence[Input], reading: ReadOptions | None = None
) -> Row:
    """Each input's value, None where it is missing. A key that is absent is an error.

    Values that are already of their kind are taken as they are, with nothing heavy imported. The
    others are read as a table's cells would be.
    """
    keys = {str(key): key for key in row.keys()}  # noqa: SIM118 (a Series iterates over values)
    found = find_names((declared.name for declared in inputs), keys, "The row")
    values = {name: row[keys[key]] for name, key in found.items()}
    odd = [
        one
        for one in inputs
        if (reading and reading.na_values) or not _is_typed(values[one.name], one)
    ]
    conformed = {one.name: _plain(values[one.name]) for one in inputs if one not in odd}
    if not odd:
        return conformed
    from rulebook.tables.schema.convert import conform

    cells = {declared.name: [values[declared.name]] for declared in odd}
    return conformed | dict(conform(cells, odd, reading).rows()[0])


def _is_typed(value: Any, declared: Input) -> bool:
    if declared.labels:
        return value is None or (type(value) is str and value in declared.codes)
    if type(value) is int:
        return declared.kind is Kind.NUMBER and abs(value) < 2**53
    return value is None or (
        type(value) in (float, bool, date, datetime)
        and kind_of(value) is declared.kind
        and not getattr(value, "tzinfo", None)
    )


def _plain(value: Any) -> Value | None:
    return float(value) if type(value) is int else value if value == value else None
