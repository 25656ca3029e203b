"""Any table as typed columns: inferred for learning, or as a rule file declares them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind, Target, TargetKind
from rulebook.options import option_name
from rulebook.tables.arrow import Cells, factorize
from rulebook.tables.io.memory import memory_source
from rulebook.tables.io.open import open_table
from rulebook.tables.options import DEFAULTS, ReadOptions
from rulebook.tables.raw_table import Origin, RawTable
from rulebook.tables.schema.cast import conform_column
from rulebook.tables.schema.infer import (
    COUNTER,
    NO_OVERRIDE,
    ColumnOverride,
    learn_as_declared,
    learn_column,
)
from rulebook.tables.spelling import find_names, name_key, shown
from rulebook.tables.table import Column, Table

MAX_CLASSES = 1_000


def typed_table(
    data: Any,
    *,
    categorical: Iterable[str] = (),
    ordered: Iterable[str] | Mapping[str, Sequence[Any]] = (),
    exclude: Iterable[str] = (),
    include: Iterable[str] = (),
    keep: Iterable[str] = (),
    reading: ReadOptions | None = None,
) -> Table:
    """Infer each column's kind. Columns in `keep` are never left out, and go by the name given.

    `ordered` may give a column's order, as a mapping or as in `size=low<mid<high`.
    """
    source = open_table(data, reading)
    kept = {found: name for name, found in _found(keep, source).items()}
    overrides = {name: ColumnOverride(keep=True) for name in kept}
    for name in _found(_split(categorical, source), source).values():
        overrides[name] = replace(overrides.get(name, NO_OVERRIDE), categorical=True)
    for name in _found(_split(include, source), source).values():
        overrides[name] = replace(overrides.get(name, NO_OVERRIDE), include=True)
    orders = read_orders(ordered, source)
    for given, name in _found(orders, source).items():
        overrides[name] = replace(overrides.get(name, NO_OVERRIDE), order=orders[given])
    excluded = set(_found(_split(exclude, source), source).values()) - set(kept)

    typed = data.columns if isinstance(data, Table) else {}

    def learn(name: str, cells: Cells) -> Column | str:
        override, new_name = overrides.get(name, NO_OVERRIDE), kept.get(name, name)
        if name in typed and name == new_name and not override.labels:
            return typed[name]
        if name in source.declared:
            return learn_as_declared(cells, source.declared[name], source.origin)
        return learn_column(cells, new_name, source.origin, override)

    names = [name for name in source.names if name not in excluded]
    inputs = [name for name in names if name not in kept]
    learned = dict(zip(names, source.each(learn, names, set(inputs)), strict=True))
    if len(inputs) == 1 and learned[inputs[0]] == COUNTER:  # there is nothing else to learn from
        overrides[inputs[0]] = ColumnOverride(include=True)
        (learned[inputs[0]],) = source.each(learn, inputs)
    columns = {one.declared.name: one for one in learned.values() if isinstance(one, Column)}
    left_out = {name: reason for name, reason in learned.items() if isinstance(reason, str)}
    return Table(columns, source.n_rows, left_out, source.origin.notes)


def conform(
    data: Any,
    inputs: Sequence[Input],
    reading: ReadOptions | None = None,
    *,
    target: Target | None = None,
    optional: Iterable[str] = (),
) -> Table:
    """Read just these inputs by their declared kinds, and the true answers if `target` is given.

    Names in `optional` are absent from the result if the table lacks them.
    """
    source = open_table(data, reading)
    wanted = {declared.name: declared for declared in inputs}
    if target is not None:
        wanted[target.name] = target.as_input()
    is_unnamed = all(name == str(place) for place, name in enumerate(source.names))
    if is_unnamed and wanted.keys().isdisjoint(source.names):
        # A frame made from an array stands for that array.
        source = replace(source, names=[f"x{name}" for name in source.names])
    found = find_names(wanted, source.names, source.origin.title, set(optional))
    given = {column: wanted[name] for name, column in found.items()}
    typed = data.columns if isinstance(data, Table) else {}

    def read(name: str, cells: Cells) -> Column:
        declared = given[name]
        if name in typed and _same_positions(typed[name], declared):
            return replace(typed[name], declared=declared)
        is_target = target is not None and declared.name == target.name
        if target is not None and is_target and target.kind is TargetKind.HAZARD:
            events = conform_column(cells, Input(name, Kind.BOOLEAN), source.origin)
            return replace(events, declared=declared)
        return conform_column(cells, declared, source.origin, is_target)

    columns = dict(zip(found, source.each(read, list(given)), strict=True))
    return Table(columns, source.n_rows, notes=source.origin.notes)


def as_labels(column: Column) -> Column:
    """A column as the classes to predict. Whole numbers become integers."""
    name = column.declared.name
    if not column.declared.kind.has_labels:
        source = memory_source(Table({name: column}, len(column.values)), Origin(DEFAULTS))
        factorized = factorize(source.cells(name))
        _check_classes(name, len(factorized.values))
        learned = learn_column(factorized, name, source.origin, ColumnOverride(categorical=True))
        assert isinstance(learned, Column)
        if not learned.declared.labels:
            return Column(Input(name, Kind.LABELS), np.full(len(column.values), -1, np.int32))
        column = replace(
            learned, declared=replace(learned.declared, missing_codes=column.declared.missing_codes)
        )
    _check_classes(name, len(column.declared.labels))
    return column


def _found(names: Iterable[str], source: RawTable) -> dict[str, str]:
    wanted = [names] if isinstance(names, str) else [str(name) for name in names]
    return find_names(wanted, source.names, source.origin.title) if wanted else {}


def _split(items: Iterable[str], source: RawTable) -> list[str]:
    """`id,name` is two names, unless it is a column's own name or gives an order."""
    names = []
    for item in [items] if isinstance(items, str) else map(str, items):
        is_one = "," not in item or "=" in item or name_key(item) in map(name_key, source.names)
        names += [item] if is_one else [name.strip() for name in item.split(",") if name.strip()]
    return names


def read_orders(
    ordered: Iterable[str] | Mapping[str, Sequence[Any]], source: RawTable
) -> dict[str, Sequence[Any]]:
    if isinstance(ordered, Mapping):
        return {str(name): list(order) for name, order in ordered.items()}
    orders: dict[str, Sequence[Any]] = {}
    for item in _split(ordered, source):
        name, _, order = (item, "", "") if item in source.names else item.partition("=")
        orders[name] = [label.strip() for label in order.split("<")] if order else ()
    return orders


def _same_positions(column: Column, declared: Input) -> bool:
    had = column.declared
    return (
        (had.kind, had.labels) == (declared.kind, declared.labels)
        and set(declared.missing_codes) <= set(had.missing_codes)
        and not any(label in declared.codes for label in column.unlisted)
    )


def _check_classes(name: str, count: int) -> None:
    if count > MAX_CLASSES:
        raise RulebookError(
            f"Column {shown(name)} has {count:,} different classes, and the limit is "
            f"{MAX_CLASSES:,}. Group them, or pass {option_name('task', 'regression')} if it "
            "holds quantities."
        )
