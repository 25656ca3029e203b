"""What we ask of a database. Nothing here writes to a table that outlives the connection."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from rulebook.databases.records import Fetched, Schema, arrow_records, fetched_array
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.names import quoted, with_line_breaks

SCRATCH = "rb_probes"


class Engine(ABC):
    """An open connection. Its methods raise the driver's errors, which `connect` translates."""

    dialect: Dialect
    all_threads = ""
    explode = ""  # a column that has a row for each of some values, if the engine has one

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    @property
    @abstractmethod
    def title(self) -> str:
        """The product and its version."""

    @abstractmethod
    def column_types(self, table: str) -> dict[str, str]:
        """The engine's word for the type of each column of a quoted table."""

    @abstractmethod
    def _random_number(self, seed: int) -> str:
        """SQL for a number from 0 to 1. The next query draws the same ones for the same seed."""

    @contextmanager
    def drawing(self, seed: int) -> Iterator[str]:
        """A `_random_number`. Then the threads return that repeatable draws had to do without."""
        yield self._random_number(seed)
        if self.all_threads:
            self.fetch(self.all_threads)

    @abstractmethod
    def _insert(self, schema: Schema, records: Sequence[Fetched]) -> None:
        """Fills the scratch table through the driver, so that no literal of ours is involved."""

    def fetch(self, query: str) -> list[Fetched]:
        cursor = self.connection.cursor()
        cursor.execute(with_line_breaks(query))
        return list(cursor.fetchall()) if cursor.description else []

    def fetch_columns(self, query: str) -> list[pa.Array]:
        """Nothing if there are no rows."""
        return [fetched_array(cells) for cells in zip(*self.fetch(query), strict=True)]

    def quoted(self, name: str) -> str:
        return quoted(name, self.dialect)

    @contextmanager
    def scratch_table(self, schema: Schema, records: Sequence[Fetched]) -> Iterator[str]:
        """The name of a temporary table of these rows."""
        types = self.dialect.types
        columns = ", ".join(f"{self.quoted(name)} {types[kept]}" for name, kept in schema.items())
        self.fetch(f"CREATE TEMPORARY TABLE {SCRATCH} ({columns})")
        self._insert(schema, records)
        yield SCRATCH
        self._drop_scratch()

    def _drop_scratch(self) -> None:
        self.fetch(f"DROP TABLE {SCRATCH}")

    def close(self) -> None:
        self.connection.close()


class ArrowEngine(Engine):
    """An engine that hands over whole columns, which keeps zoned times right and is quick."""

    @abstractmethod
    def _fetch_table(self, query: str) -> pa.Table: ...

    def fetch(self, query: str) -> list[Fetched]:
        return arrow_records(self._fetch_table(with_line_breaks(query)))

    def fetch_columns(self, query: str) -> list[pa.Array]:
        return [
            fetched_array(column.to_pylist()) if pa.types.is_decimal(column.type) else column
            for column in self._fetch_table(with_line_breaks(query)).columns
        ]


def driver(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise RulebookError(
            f"This database needs the driver {module.partition('.')[0]}, which is not installed."
            f' In a clone of rulebook, run: pip install ".[{extra}]"'
        ) from None
