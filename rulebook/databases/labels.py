"""The labels that a table in a database holds and a rule file does not list."""

from __future__ import annotations

from collections.abc import Iterable

from rulebook.databases.columns import Family, TableColumn
from rulebook.databases.engines.engine import Engine
from rulebook.databases.records import plain
from rulebook.databases.sampling import EngineTable
from rulebook.errors import RulebookError
from rulebook.exporters.sql.literals import comparand
from rulebook.exporters.storage import storage_of
from rulebook.ir.schema import Input, Kind, Label
from rulebook.tables.parse.labels import Spellings

_MOST_FETCHED = 200


def commonest(engine: Engine, source: str, value: str, where: str) -> list[tuple[Label, int]]:
    """The commonest values among the rows that pass a test, counted inside the engine."""
    found = engine.fetch(
        f"SELECT v.rb_value, COUNT(*) FROM (SELECT {value} AS rb_value FROM {source} AS t"
        f" WHERE {where}) AS v GROUP BY v.rb_value ORDER BY 2 DESC, 1 LIMIT {_MOST_FETCHED}"
    )
    return [(plain(value), count) for value, count in found]


def unlisted_labels(
    engine: Engine, source: str, declared: Input, column: TableColumn
) -> list[tuple[Label, int]]:
    dialect = engine.dialect
    value = dialect.reader(storage_of(declared)).format(f"t.{engine.quoted(column.name)}")
    known = ", ".join(
        comparand(label, dialect) for label in (*declared.codes, *declared.own_missing_codes)
    )
    return commonest(engine, source, value, f"{value} NOT IN ({known})")


def refuse_near_labels(table: EngineTable, inputs: Iterable[Input]) -> None:
    """As where the rows are read, a label that is most likely a listed one, misspelt."""
    for declared in inputs:
        is_listed = declared.labels and declared.value_kind is Kind.LABELS and not declared.is_text
        if is_listed and (column := table.column(declared.name)).family is Family.TEXT:
            for label, _ in unlisted_labels(table.engine, table.sql, declared, column):
                if problem := Spellings(declared).near_miss(str(label)):
                    raise RulebookError(f"Table {table.name}, column `{column.name}`: {problem}")
