"""A database table's columns: which hold the inputs, whether their types fit, how to fetch them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from rulebook.display import suggestion
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.dialects import SQLITE
from rulebook.exporters.sql.names import check_columns_differ, quoted
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage, flags_of, storage_of
from rulebook.ir.schema import Input


class Family(StrEnum):
    """Column types that behave alike. Each value is a pattern for the engines' words."""

    OTHER = r"(?!enum).*[\[<]|interval|.*blob|.*binary"
    TEXT = r".*text|(var|n|bp)?char|string|enum|uuid|name$"
    FLOAT = r".*real|float|double"
    DECIMAL = r"decimal|numeric"
    BOOLEAN = r"bool"
    BIT = r"bit\(1\)"
    INTEGER = r"u?(tiny|small|medium|big|huge)?int|year"
    MOMENT = r"date|timestamp"
    EMPTY = r"null|void"


_NUMBERS = {Family.FLOAT, Family.DECIMAL, Family.INTEGER}
_FITTING = {
    Storage.NUMBER: _NUMBERS,
    Storage.WHOLE: _NUMBERS,
    Storage.TEXT: {Family.TEXT},
    Storage.BOOLEAN: {Family.BOOLEAN, Family.BIT, Family.INTEGER},
    Storage.DATE: {Family.MOMENT},
    Storage.TIMESTAMP: {Family.MOMENT},
}
# SQLite has no types for these, and the SQL reads their usual stand-ins.
_FITTING_IN_SQLITE = {
    Storage.BOOLEAN: {Family.TEXT, Family.FLOAT},
    Storage.DATE: {Family.TEXT},
    Storage.TIMESTAMP: {Family.TEXT},
}
_WANTED = {
    Storage.NUMBER: "numbers", Storage.WHOLE: "whole numbers", Storage.TEXT: "text",
    Storage.BOOLEAN: "true or false", Storage.DATE: "dates", Storage.TIMESTAMP: "timestamps",
}  # fmt: skip


class TableColumn(NamedTuple):
    name: str
    type: str

    @property
    def family(self) -> Family:
        return next((f for f in Family if re.match(f, self.type.lower())), Family.OTHER)

    @property
    def holds_numbers(self) -> bool:
        return self.family in _NUMBERS or self.family is Family.EMPTY

    def exact(self, dialect: Dialect, table: str = "t") -> str:
        """SQL for the values, in a form that drivers hand over whole and GROUP BY keeps apart."""
        column, family = f"{table}.{quoted(self.name, dialect)}", self.family
        if family in (Family.TEXT, Family.OTHER):
            return dialect.reader(Storage.TEXT).format(column)
        if family is Family.FLOAT:  # drivers print a single-precision value short
            return f"CAST({column} AS {dialect.types[Storage.NUMBER]})"
        return f"{column} + 0" if family is Family.BIT else column


def find_column(name: str, types: Mapping[str, str], dialect: Dialect, where: str) -> TableColumn:
    """The column that the engine takes this name for."""
    alike = [column for column in types if dialect.fold(column) == dialect.fold(name)]
    if not alike:
        advice = suggestion(name, types, f"It has: {', '.join(list(types)[:30])}.")
        raise RulebookError(f"{where} has no column `{name}`. {advice}")
    check_columns_differ(alike, alike, dialect)
    return TableColumn(alike[0], types[alike[0]])


def match_columns(query: Query, types: Mapping[str, str], where: str) -> dict[str, TableColumn]:
    """The table's column for each input that the rules use."""
    wanted = query.column_names
    return {
        declared.name: find_column(wanted[declared.name], types, query.dialect, where)
        for declared in query.model.used_inputs
    }


def wrong_types(query: Query, columns: Mapping[str, TableColumn]) -> list[str]:
    return [
        f"Column `{column.name}` is {column.type}, but the rules read it as"
        f" {_WANTED[storage_of(declared)]}. Convert it in a view, or correct the input's kind."
        for declared in query.model.used_inputs
        if not _fits(declared, (column := columns[declared.name]).family, query.dialect)
        and not (column.family is Family.BOOLEAN and declared.name in query.model.view(flags_of))
    ]


def refuse_wrong_types(query: Query, columns: Mapping[str, TableColumn]) -> None:
    if problems := wrong_types(query, columns):
        raise RulebookError("\n".join(problems))


def _fits(declared: Input, family: Family, dialect: Dialect) -> bool:
    storage = storage_of(declared)
    if family is Family.EMPTY or family in _FITTING[storage]:
        return True
    if storage is Storage.TEXT and family is Family.INTEGER:
        return any(re.fullmatch("0|-?[1-9][0-9]*", str(label)) for label in declared.labels)
    return dialect is SQLITE and family in _FITTING_IN_SQLITE.get(storage, ())
