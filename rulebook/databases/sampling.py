"""The rows of a table in its database, and samples that are drawn there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rulebook.arrays import Floats
from rulebook.databases.columns import Family, TableColumn, find_column
from rulebook.databases.engines.engine import Engine
from rulebook.databases.records import plain
from rulebook.display import counted, percent
from rulebook.errors import RulebookError
from rulebook.exporters.sql.literals import comparand
from rulebook.exporters.sql.names import table_reference
from rulebook.exporters.storage import Storage
from rulebook.ir.schema import Kind
from rulebook.tables.sample import LARGEST_AMOUNT
from rulebook.tables.schema.missing_codes import typed_codes

_MOST_STRATA = 20


class TableSample(NamedTuple):
    data: pa.Table
    table: str
    table_rows: int
    weights: Floats | None = None  # how many of the table's rows each stands for, if they differ

    def __str__(self) -> str:
        taken, whole = self.data.num_rows, counted(self.table_rows, "row")
        if taken >= self.table_rows:
            return f"Read all {whole} of {self.table}."
        share = percent(taken / self.table_rows)
        how = " It keeps the rare classes, with weights." * (self.weights is not None)
        return (
            f"Sampled {taken:,} of the {whole} of {self.table} ({share}) inside the database.{how}"
        )


class EngineTable:
    """`reference` is the SQL for the table if that is not its name, and `where` a condition in the
    engine's own words.
    """

    def __init__(
        self, engine: Engine, name: str, where: str | None = None, reference: str | None = None
    ) -> None:
        reference = reference or table_reference(name, engine.dialect)
        self.engine, self.name, self.types = engine, name, engine.column_types(reference)
        self.sql = (
            reference if where is None else f"(SELECT * FROM {reference} WHERE (\n{where}\n))"
        )
        self.columns = [TableColumn(*pair) for pair in self.types.items()]

    @cached_property
    def n_rows(self) -> int:
        ((count,),) = self.engine.fetch(f"SELECT COUNT(*) FROM {self.sql} AS t")
        if not count:
            raise RulebookError(f"Table {self.name} has no rows.")
        return int(count)

    def column(self, name: str) -> TableColumn:
        return find_column(name, self.types, self.engine.dialect, f"Table {self.name}")

    def check_amounts(self, name: str, role: str) -> None:
        """Weights, gains and losses are there on every row, and none is negative."""
        amount = self.number(name)
        is_wrong = f"{amount} IS NULL OR {amount} < 0 OR {amount} > {LARGEST_AMOUNT:e}"
        if self.engine.fetch(f"SELECT 1 FROM {self.sql} AS t WHERE {is_wrong} LIMIT 1"):
            raise RulebookError(
                f"Column `{name}` is {role}, so it must be finite and 0 or more on every row."
            )

    def number(self, name: str, table: str = "t") -> str:
        if not (column := self.column(name)).holds_numbers:
            raise RulebookError(f"Column `{column.name}` is {column.type}, not a number.")
        reader = self.engine.dialect.reader(Storage.NUMBER)
        return reader.format(f"{table}.{self.engine.quoted(column.name)}")

    def blank_out(self, na_values: Sequence[str]) -> None:
        """From now on these values read as NULL."""
        dialect, columns = self.engine.dialect, []
        for column in self.columns:
            own = tested = f"t.{(name := self.engine.quoted(column.name))}"
            codes: Sequence[Any] = ()
            if column.family is Family.TEXT:
                tested, codes = column.exact(dialect), na_values
            elif column.holds_numbers:
                codes = typed_codes(na_values, Kind.NUMBER)
            elif column.family is Family.MOMENT:
                tested = dialect.reader(Storage.TIMESTAMP).format(own)
                codes = typed_codes(na_values, Kind.TIMESTAMP)
            listed = ", ".join(comparand(code, dialect) for code in codes)
            columns.append(
                f"CASE WHEN {tested} IN ({listed}) THEN NULL ELSE {own} END AS {name}"
                if codes
                else own
            )
        self.sql = f"(SELECT {', '.join(columns)} FROM {self.sql} AS t)"

    def sample(self, rows: int, seed: int | None = 0) -> TableSample:
        """Up to `rows` rows, each as likely as any other. Only they leave the database.

        The same seed gives the same rows while the table stays as it is.
        """
        if rows < 1:
            raise RulebookError("A sample needs 1 row or more.")
        return TableSample(self._drawn("1 = 1", rows, self.n_rows, seed), self.name, self.n_rows)

    def sample_by_class(self, target: str, rows: int, seed: int | None) -> TableSample:
        """As many rows of each class as of any other, as far as it has them."""
        dialect = self.engine.dialect
        column = self.column(target).exact(dialect)
        counts = self.engine.fetch(
            f"SELECT g.c, COUNT(*) FROM (SELECT {column} AS c FROM {self.sql} AS t) AS g WHERE "
            f"g.c IS NOT NULL GROUP BY g.c LIMIT {_MOST_STRATA + 1}"
        )
        counts = [pair for pair in counts if pair[0] == pair[0]]  # NaN is no class either
        if not 1 < len(counts) <= _MOST_STRATA:
            return self.sample(rows, seed)
        parts, weights = list[Any](), []
        for label, count in sorted(counts, key=lambda pair: (pair[1], str(pair[0]))):
            quota = max((rows - sum(map(len, parts))) // (len(counts) - len(parts)), 1)
            parts.append(
                part := self._drawn(
                    f"{column} = {comparand(plain(label), dialect)}", quota, count, seed
                )
            )
            weights.append(np.full(len(part), count / len(part)))
        order = np.random.default_rng(seed or 0).permutation(sum(map(len, parts)))
        data = pa.concat_tables(parts, promote_options="permissive").take(order)
        return TableSample(data, self.name, self.n_rows, np.concatenate(weights)[order])

    def _drawn(self, condition: str, rows: int, of: int, seed: int | None) -> pa.Table:
        engine = self.engine
        wanted = ", ".join(
            f"{c.exact(engine.dialect)} AS rb_{i}" for i, c in enumerate(self.columns)
        )
        query = f"SELECT {wanted} FROM {self.sql} AS t WHERE {condition}"
        if of <= rows:
            arrays = engine.fetch_columns(f"{query} LIMIT {int(rows)}")
        else:
            # Few more rows than are needed get sorted; too few would take a fluke of 8 sigma.
            share = (rows + 8 * math.sqrt(rows) + 64) / of
            with engine.drawing(seed or 0) as number:
                arrays = engine.fetch_columns(
                    f"{query} AND {number} < {share:e} ORDER BY {number} LIMIT {int(rows)}"
                )
        if not arrays or len(arrays[0]) != min(rows, of):
            raise self.changed()
        return pa.table(arrays, names=list(self.types))

    def changed(self) -> RulebookError:
        return RulebookError(
            f"The rows of {self.name} changed while they were read, so nothing was learned. Use a "
            "table or snapshot that stays as it is."
        )


@dataclass(frozen=True, eq=False)
class DatabaseTable:
    """For a job in which the engine counts what it can, and `rows` serve for the rest."""

    table: EngineTable
    most_rows: int

    @property
    def is_large(self) -> bool:
        return self.table.n_rows > self.most_rows

    @cached_property
    def sample(self) -> TableSample:
        """All the rows or, if it is large, a uniform sample."""
        return self.table.sample(self.most_rows)

    @property
    def rows(self) -> pa.Table:
        return self.sample.data
