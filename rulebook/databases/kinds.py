"""The kinds of a database table's columns."""

from __future__ import annotations

from rulebook.databases.columns import Family
from rulebook.databases.engines.connect import connect
from rulebook.databases.sampling import EngineTable
from rulebook.ir.schema import Kind

_KINDS = {
    Family.TEXT: Kind.LABELS, Family.FLOAT: Kind.NUMBER, Family.DECIMAL: Kind.NUMBER,
    Family.INTEGER: Kind.NUMBER, Family.BOOLEAN: Kind.BOOLEAN, Family.BIT: Kind.BOOLEAN,
    Family.MOMENT: Kind.TIMESTAMP,
}  # fmt: skip


def kinds_in(url: str, table: str) -> tuple[dict[str, Kind], set[str], list[str]]:
    """Each column's kind where its type shows one, the columns of integers, and all columns."""
    with connect(url) as engine:
        columns = EngineTable(engine, table).columns
    kinds = {
        one.name: Kind.DATE if one.type.lower() == "date" else _KINDS[one.family]
        for one in columns
        if one.family in _KINDS
    }
    integers = {one.name for one in columns if one.family is Family.INTEGER}
    return kinds, integers, [one.name for one in columns]
