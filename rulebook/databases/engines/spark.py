"""Spark, as an engine to verify on and as a DataFrame to score."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from rulebook.databases.columns import match_columns, refuse_wrong_types
from rulebook.databases.engines.engine import SCRATCH, ArrowEngine, driver
from rulebook.databases.engines.urls import Address
from rulebook.databases.records import Fetched, Schema, arrow_table
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialects import SPARK
from rulebook.exporters.sql.names import check_outputs_differ, with_line_breaks
from rulebook.exporters.sql.query import Query
from rulebook.ir.model import Model

_LOCAL = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
# None of these changes a result.
_WHILE_QUERYING = {
    "spark.sql.codegen.hugeMethodLimit": "8000",  # Java leaves a longer method uncompiled
    "spark.sql.codegen.aggregate.map.vectorized.enable": "true",
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": "19",
    "spark.sql.files.maxPartitionBytes": "1g",  # each task hands on all the groups that it met
}


def score_spark(
    model: Model,
    frame: Any,
    columns: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
) -> Any:
    """The DataFrame with the outputs added. It is a query over `frame`: nothing runs yet."""
    query = Query(model, SPARK, columns or {}, names or {})
    found = match_columns(query, dict(frame.dtypes), "The DataFrame")
    refuse_wrong_types(query, found)
    check_outputs_differ(query.output_names, frame.columns, SPARK)
    text = query.as_template("{frame}", lambda sql: sql.replace("{", "{{").replace("}", "}}"))
    return frame.sparkSession.sql(text, frame=frame)


class Spark(ArrowEngine):
    """`spark://local` is the running session or a new local one; `sc://` is Spark Connect."""

    dialect = SPARK

    def __init__(self, address: Address, session: Any = None) -> None:
        self._is_borrowed = True
        if session is not None:
            super().__init__(session)
            return
        sessions = driver("pyspark.sql", "spark").SparkSession
        self._is_borrowed = sessions.getActiveSession() is not None
        builder, server = sessions.builder, address.host + f":{address.port}" * bool(address.port)
        if address.scheme == "sc":
            builder = builder.remote(f"sc://{server}/{address.path}")
        elif server not in ("", "local"):
            builder = builder.master(f"spark://{server}")
        elif not self._is_borrowed:
            builder = builder.config(map=_LOCAL)
        try:
            super().__init__(builder.config(map=address.options).getOrCreate())
        except ImportError as error:
            raise RulebookError(f"Spark needs another package: {error}") from None

    @property
    def title(self) -> str:
        return f"Spark {self.connection.version}"

    def _fetch_table(self, query: str) -> pa.Table:
        settings = self.connection.conf
        before = {name: settings.get(name) for name in _WHILE_QUERYING}
        try:
            for name, value in _WHILE_QUERYING.items():
                settings.set(name, value)
            return self.connection.sql(query).toArrow()
        finally:
            for name, value in before.items():
                settings.set(name, value)

    def column_types(self, table: str) -> dict[str, str]:
        return dict(self.connection.sql(with_line_breaks(f"SELECT * FROM {table}")).dtypes)

    def _random_number(self, seed: int) -> str:
        return f"rand({seed % 2**31})"

    @contextmanager
    def scratch_table(self, schema: Schema, records: Sequence[Fetched]) -> Iterator[str]:
        self._insert(schema, records)
        try:
            yield SCRATCH
        finally:
            self.connection.catalog.dropTempView(SCRATCH)

    def _insert(self, schema: Schema, records: Sequence[Fetched]) -> None:
        numbered = {f"c{i}": storage for i, storage in enumerate(schema.values())}
        declared = ", ".join(f"{name} {SPARK.types[kept]}" for name, kept in numbered.items())
        frame = self.connection.createDataFrame(arrow_table(numbered, records), declared)
        frame.toDF(*schema).createTempView(SCRATCH)

    def close(self) -> None:
        if not self._is_borrowed:
            self.connection.stop()
