"""A random sample of a table, drawn inside its database."""

from __future__ import annotations

from typing import NamedTuple

import pyarrow as pa

from rulebook.databases.columns import TableColumn
from rulebook.databases.engines.connect import connect
from rulebook.display import counted, percent
from rulebook.errors import RulebookError
from rulebook.exporters.sql.names import table_reference


class TableSample(NamedTuple):
    data: pa.Table
    table: str
    table_rows: int

    def __str__(self) -> str:
        taken, whole = self.data.num_rows, counted(self.table_rows, "row")
        if taken >= self.table_rows:
            return f"Read all {whole} of {self.table}."
        share = percent(taken / self.table_rows)
        return f"Sampled {taken:,} of the {whole} of {self.table} ({share}) inside the database."


def sample_table(url: str, table: str, rows: int, seed: int | None = 0) -> TableSample:
    """Up to `rows` rows, each as likely as any other. Only they leave the database.

    The same seed gives the same rows while the table stays as it is.
    """
    if rows < 1:
        raise RulebookError("A sample needs 1 row or more.")
    with connect(url) as engine:
        source = table_reference(table, engine.dialect)
        columns = [TableColumn(*pair) for pair in engine.column_types(source).items()]
        ((table_rows,),) = engine.fetch(f"SELECT COUNT(*) FROM {source}")
        if not table_rows:
            raise RulebookError(f"Table {table} has no rows.")
        wanted = ", ".join(f"{c.exact(engine.dialect)} AS rb_{i}" for i, c in enumerate(columns))
        order = f"ORDER BY {engine.random_order(seed or 0)}" if table_rows > rows else ""
        arrays = engine.fetch_columns(
            f"SELECT {wanted} FROM {source} AS t {order} LIMIT {int(rows)}"
        )
    return TableSample(
        pa.table(arrays, names=[column.name for column in columns]), table, table_rows
    )
