"""SQLite and DuckDB. A database file is opened read-only."""

from __future__ import annotations

import random
import re
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pyarrow as pa

from rulebook.databases.engines.engine import SCRATCH, ArrowEngine, Engine, driver
from rulebook.databases.engines.urls import Address
from rulebook.databases.records import Fetched, Schema, arrow_table
from rulebook.exporters.sql.dialects import DUCKDB, SQLITE
from rulebook.exporters.sql.names import with_line_breaks

_SQLITE_TYPES = ("integer", "real", "text", "blob")


class Sqlite(Engine):
    dialect = SQLITE

    def __init__(self, address: Address) -> None:
        path = address.file()
        # SQLite takes no host, so that of a network share goes into the path.
        uri = (
            re.sub("^file://(?!/)", "file:////", f"{path.resolve().as_uri()}?mode=ro")
            if path
            else ":memory:"
        )
        super().__init__(sqlite3.connect(uri, uri=True))
        self.connection.set_progress_handler(lambda: 0, 1_000_000)  # lets Ctrl-C through

    @property
    def title(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def column_types(self, table: str) -> dict[str, str]:
        """The types of the values held, since a declared type binds nothing here."""
        cursor = self.connection.execute(with_line_breaks(f"SELECT * FROM {table} LIMIT 0"))
        names = [column[0] for column in cursor.description]
        held = ", ".join(f"group_concat(DISTINCT typeof(t.{self.quoted(name)}))" for name in names)
        (found,) = self.fetch(f"SELECT {held} FROM {table} AS t")
        return {
            name: " and ".join(kind for kind in _SQLITE_TYPES if kind in (kinds or "")) or "null"
            for name, kinds in zip(names, found, strict=True)
        }

    def _random_number(self, seed: int) -> str:
        self.connection.create_function("rb_random", 0, random.Random(seed).random)
        return "rb_random()"  # SQLite's own takes no seed

    def _insert(self, schema: Schema, records: Sequence[Fetched]) -> None:
        stored = ([str(v) if isinstance(v, date) else v for v in record] for record in records)
        marks = ", ".join("?" * len(schema))
        self.connection.executemany(f"INSERT INTO temp.{SCRATCH} VALUES ({marks})", stored)


class DuckDb(ArrowEngine):
    dialect = DUCKDB
    all_threads, explode = "RESET threads", "unnest([{}])"

    def __init__(self, address: Address) -> None:
        path, settings = address.file(), {"autoinstall_known_extensions": False}
        name = str(path.resolve()) if path else ":memory:"
        super().__init__(driver("duckdb", "db").connect(name, bool(path), settings))
        self.fetch("SET enable_progress_bar = false")

    @property
    def title(self) -> str:
        return f"DuckDB {self.fetch('SELECT version()')[0][0].removeprefix('v')}"

    def _fetch_table(self, query: str) -> pa.Table:
        """On another thread, since DuckDB does not hear Ctrl-C while it fills an Arrow table."""

        def run() -> pa.Table:
            result = self.connection.sql(query)
            return pa.table({} if result is None else result)

        with ThreadPoolExecutor(1) as pool:
            try:
                return pool.submit(run).result()
            except KeyboardInterrupt:
                self.connection.interrupt()
                raise

    def column_types(self, table: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.fetch(f"DESCRIBE SELECT * FROM {table}")}

    def _random_number(self, seed: int) -> str:
        self.fetch("SET threads = 1")  # threads would draw in no fixed order
        self.fetch(f"SELECT setseed({random.Random(seed).random()})")
        return "random()"

    def _insert(self, schema: Schema, records: Sequence[Fetched]) -> None:
        numbered = {f"c{i}": storage for i, storage in enumerate(schema.values())}
        self.connection.from_arrow(arrow_table(numbered, records)).insert_into(SCRATCH)
