"""Finding a table in its database, in Spark, or in files that DuckDB reads."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from rulebook.errors import RulebookError
from rulebook.options import OptionGroup, option, option_name
from rulebook.tables.options import ReadOptions

if TYPE_CHECKING:
    from rulebook.databases.sampling import EngineTable
    from rulebook.ir.model import Model

MOST_FETCHED_ROWS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class SourceOptions(OptionGroup):
    db: str | None = option("Learn from a database, in place of DATA.", metavar="URL", text=True)
    table: str | None = option("The table in that database.", metavar="NAME", text=True)
    where: str | None = option(
        "Only the rows on which this holds, in the engine's SQL.", metavar="SQL", text=True
    )
    sample_rows: int | None = option(
        "Learn from a uniform sample of this many of its rows.", whole=1
    )


@contextmanager
def opened(data: Any, source: SourceOptions, reading: ReadOptions) -> Iterator[EngineTable | None]:
    """None for data that is simply read."""
    if (data is None) == (source.table is None) or (source.table and not source.db):
        raise RulebookError(
            f"Give either the data, or {option_name('db')} with {option_name('table')}."
        )
    files = None if source.db or is_spark(data) else _files_for_duckdb(data, source, reading)
    if not (source.db or files or is_spark(data)):
        yield None
        return
    from rulebook.databases.engines.connect import connect
    from rulebook.databases.sampling import EngineTable

    if not is_spark(data):
        with connect(source.db or "duckdb://") as engine:
            yield EngineTable(engine, str(source.table or data), source.where, files)
        return
    data.createTempView(view := f"rb_{uuid.uuid4().hex}")
    try:
        with connect("spark://local", data.sparkSession) as engine:
            yield EngineTable(engine, "the DataFrame", source.where, view)
    finally:
        data.sparkSession.catalog.dropTempView(view)


@contextmanager
def located(data: Any, db: str | None, reading: ReadOptions, *models: Model) -> Iterator[Any]:
    """A `DatabaseTable` for a table in `db`, a Spark DataFrame or a folder; other data as it is.

    The `models` are those that the engine is to run.
    """
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(data)
    is_elsewhere = data is not None and (db or is_folder or is_spark(data))
    with opened(data, SourceOptions(db=db), reading) if is_elsewhere else nullcontext() as table:
        if table is None:
            yield data
            return
        from rulebook.databases.labels import refuse_near_labels
        from rulebook.databases.sampling import DatabaseTable

        if reading.na_values:
            table.blank_out(reading.na_values)
        if not reading.allow_near_labels:
            refuse_near_labels(table, dict.fromkeys(i for m in models for i in m.used_inputs))
        yield DatabaseTable(table, MOST_FETCHED_ROWS)


def fetched(data: Any, db: str | None, reading: ReadOptions) -> tuple[Any, list[str]]:
    """For a job that needs the rows: all or, of a large table, a uniform sample; and notes."""
    with located(data, db, reading) as found:
        if found is data:
            return data, []
        return found.rows, [f"{found.sample} The figures are those of the sample."] * found.is_large


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql.")


def _files_for_duckdb(data: Any, source: SourceOptions, reading: ReadOptions) -> str | None:
    """The SQL that reads a folder, or a file that is too large for memory or is to be filtered."""
    from rulebook.databases.large_files import fit_in_memory, readable_files, reading_sql

    files, is_plain = readable_files(data), replace(reading, na_values=()) == ReadOptions()
    if not (source.where or source.sample_rows):
        is_needed = files and is_plain and (os.path.isdir(data) or not fit_in_memory(files))
        return reading_sql(files) if is_needed else None
    if not (files and is_plain):
        raise RulebookError(
            f"{option_name('where' if source.where else 'sample_rows')} needs {option_name('db')}, "
            "or a Parquet or CSV file that is read with no options."
        )
    return reading_sql(files)
