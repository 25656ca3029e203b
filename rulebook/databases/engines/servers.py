"""PostgreSQL, and MySQL or MariaDB. Nothing is ever committed."""

from __future__ import annotations

import os
import random
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

from rulebook.databases.engines.engine import SCRATCH, Engine, driver
from rulebook.databases.engines.urls import Address
from rulebook.databases.records import Fetched, Schema
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialects import MYSQL, POSTGRES
from rulebook.exporters.sql.names import with_line_breaks

_CONNECT_SECONDS = 10
_MYSQL_OPTIONS = ("unix_socket", "user", "password", "ssl_ca", "ssl_cert", "ssl_key")


def _arguments(address: Address, database_key: str) -> dict[str, Any]:
    given = {
        "host": address.host, "port": address.port, "user": address.user,
        "password": address.password, database_key: address.path,
        "connect_timeout": _CONNECT_SECONDS,
    }  # fmt: skip
    return {key: value for key, value in given.items() if value} | address.options


class Postgres(Engine):
    dialect = POSTGRES
    all_threads, explode = "RESET max_parallel_workers_per_gather", "unnest(ARRAY[{}])"

    def __init__(self, address: Address) -> None:
        arguments = _arguments(address, "dbname") | {"client_encoding": "utf8"}
        conninfo = driver("psycopg.conninfo", "db").make_conninfo(**arguments)
        super().__init__(driver("psycopg", "db").connect(conninfo))
        self.fetch("SET jit = off; SET extra_float_digits = 3")

    @property
    def title(self) -> str:
        return f"PostgreSQL {self.fetch('SHOW server_version')[0][0].split()[0]}"

    def column_types(self, table: str) -> dict[str, str]:
        cursor = self.connection.execute(with_line_breaks(f"SELECT * FROM {table} AS t LIMIT 0"))
        codes = {column.name: int(column.type_code) for column in cursor.description}
        named = self.fetch(
            "SELECT oid, CASE typtype WHEN 'e' THEN 'enum' ELSE format_type(oid, NULL) END"
            f" FROM pg_type WHERE oid IN ({', '.join(map(str, [0, *codes.values()]))})"
        )
        words = {record[0]: record[1] for record in named}
        return {name: words[code] for name, code in codes.items()}

    def _random_number(self, seed: int) -> str:
        self.fetch("SET max_parallel_workers_per_gather = 0; SET synchronize_seqscans = off")
        self.fetch(f"SELECT setseed({random.Random(seed).random()})")
        return "random()"

    def _insert(self, schema: Schema, records: Sequence[Fetched]) -> None:
        with self.connection.cursor().copy(f"COPY pg_temp.{SCRATCH} FROM STDIN") as copy:
            for record in records:
                copy.write_row(record)

    def _drop_scratch(self) -> None:
        self.fetch(f"DROP TABLE pg_temp.{SCRATCH}")


class MySql(Engine):
    dialect = MYSQL

    def __init__(self, address: Address) -> None:
        if not set(address.options) <= set(_MYSQL_OPTIONS):
            raise RulebookError(f"A MySQL URL takes only the options {', '.join(_MYSQL_OPTIONS)}.")
        arguments = {"password": os.environ.get("MYSQL_PWD", "")} | _arguments(address, "database")
        if "ssl_ca" in arguments:
            arguments |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
        self._connect = partial(driver("pymysql", "db").connect, **arguments, charset="utf8mb4")
        super().__init__(self._connect())
        self.fetch("SET time_zone = '+00:00'")

    def fetch(self, query: str) -> list[Fetched]:
        try:
            return super().fetch(query)
        except KeyboardInterrupt:  # the server would go on with the query
            with closing(self._connect()) as second:
                second.cursor().execute(f"KILL QUERY {self.connection.thread_id()}")
            raise

    @property
    def title(self) -> str:
        version = self.fetch("SELECT VERSION()")[0][0]
        return f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.partition('-')[0]}"

    def column_types(self, table: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.fetch(f"SHOW COLUMNS FROM {table}")}

    def _random_number(self, seed: int) -> str:
        return f"RAND({random.Random(seed).getrandbits(30)})"

    def _insert(self, schema: Schema, records: Sequence[Fetched]) -> None:
        marks = ", ".join(["%s"] * len(schema))
        self.connection.cursor().executemany(f"INSERT INTO {SCRATCH} VALUES ({marks})", records)

    def _drop_scratch(self) -> None:
        self.fetch(f"DROP TEMPORARY TABLE {SCRATCH}")
