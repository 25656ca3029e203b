"""JSON Lines: one object a line."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa
import pyarrow.json

from rulebook.errors import RulebookError
from rulebook.tables.io.memory import columns_of_records, from_objects
from rulebook.tables.raw_table import Origin


def read_records(text: str, origin: Origin) -> pa.Table:
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise RulebookError(f"{origin.title} is empty.")
    content = text.encode()
    try:
        table = pa.json.read_json(pa.BufferReader(content))
    except pa.ArrowException:  # a column of mixed types, or a fault that needs its line named
        lines = enumerate(text.split("\n"), 1)
        records = [_record(line, number, origin) for number, line in lines if line.strip()]
        columns = columns_of_records(records)
        return pa.table({name: from_objects(values) for name, values in columns.items()})
    # Arrow takes text that looks like a time for one, which would rewrite labels.
    timed = [
        (field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)
    ]
    if not timed:
        return table
    options = pa.json.ParseOptions(explicit_schema=pa.schema(timed))
    return pa.json.read_json(pa.BufferReader(content), parse_options=options).select(
        table.column_names
    )


def _record(line: str, number: int, origin: Origin) -> dict[str, Any]:
    try:
        record = json.loads(line, object_pairs_hook=_without_duplicates)
    except (ValueError, RecursionError) as error:
        problem = str(getattr(error, "msg", error))
    else:
        if isinstance(record, dict):
            return record
        problem = "not an object"
    raise RulebookError(
        f"{origin.title}, line {number}: {problem}. JSON Lines holds one whole object on each line."
    )


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a name occurs twice")
    return record
