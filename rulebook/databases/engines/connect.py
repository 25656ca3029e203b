"""From a URL to an open engine, and from a driver's failures to our own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from rulebook.databases.engines.embedded import DuckDb, Sqlite
from rulebook.databases.engines.engine import Engine
from rulebook.databases.engines.servers import MySql, Postgres
from rulebook.databases.engines.spark import Spark
from rulebook.databases.engines.urls import FORMS, Address, read_url
from rulebook.errors import RulebookError
from rulebook.options import option_name

_ENGINES: dict[str, Callable[[Address], Engine]] = {
    "sqlite": Sqlite, "duckdb": DuckDb, "postgresql": Postgres, "postgres": Postgres,
    "mysql": MySql, "mariadb": MySql, "spark": Spark, "sc": Spark,
}  # fmt: skip
_DRIVERS = {"sqlite3", "duckdb", "_duckdb", "psycopg", "pymysql", "pyspark", "py4j", "grpc"}
_LONGEST_MESSAGE = 400


@contextmanager
def connect(url: str, spark_session: Any = None) -> Iterator[Engine]:
    address = read_url(url)
    if address.scheme not in _ENGINES:
        raise RulebookError(
            f"Cannot connect to `{address.scheme}`. {option_name('db')} takes {FORMS}. For "
            "another engine, `verify --dialect NAME` writes a query that checks the SQL when you "
            "run it there."
        )
    with _explained(address, "Cannot connect to the database", "Check the URL and the server."):
        engine = (
            Spark(address, spark_session) if spark_session else _ENGINES[address.scheme](address)
        )
    with _explained(address, f"{engine.dialect.title} refused a query", ""), closing(engine):
        yield engine


@contextmanager
def _explained(address: Address, trouble: str, advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if _is_from_ctrl_c(error):
            raise KeyboardInterrupt from None
        if type(error).__module__.partition(".")[0] not in _DRIVERS:
            raise
        # pymysql's arguments are a code and a message. Later lines quote the query.
        said = str(
            error.args[-1] if len(error.args) == 2 and "mysql" in repr(type(error)) else error
        )
        if hasattr(error, "java_exception"):  # py4j's first line says nothing
            said = said.partition("\nCaused by: ")[2] or said.partition("\n: ")[2] or said
        first_line = address.without_secrets(said).strip().partition("\n")[0][:_LONGEST_MESSAGE]
        raise RulebookError(f"{trouble}: {first_line.rstrip('.')}. {advice}".rstrip()) from None


def _is_from_ctrl_c(error: BaseException | None) -> bool:
    """SQLite has a word for it. Spark fails as it tidies up after one."""
    if error is None:
        return False
    is_one = isinstance(error, KeyboardInterrupt) or str(error) == "interrupted"
    return is_one or _is_from_ctrl_c(error.__context__)
