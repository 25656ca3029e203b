"""What a table or a database says of the columns that a policy names."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulebook.ir.schema import Kind, Label, Target, TargetKind, Value, kind_of
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import typed_table
from rulebook.tables.schema.infer import TooManyLabelsError
from rulebook.tables.spelling import name_key
from rulebook.tables.table import Column

_MOST_WHOLE_CLASSES = 20


@dataclass(frozen=True)
class Known:
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # LABELS stands for text
    integers: Collection[str] = ()  # of the numbers, those of an integer type
    columns: Collection[str] = ()
    orders: Mapping[str, Sequence[Label]] = field(default_factory=dict)  # of ranked labels

    def name_of(self, written: str, others: Collection[str] = ()) -> str:
        """The column that a name means, in whatever case it is written."""
        if written in self.columns or written in others:
            return written
        alike = [name for name in (*others, *self.columns) if name_key(name) == name_key(written)]
        return alike[0] if alike else written


def known_from(data: Any, reading: ReadOptions | None, mentioned: str = "") -> Known:
    """Only the columns that the policy's text mentions are read, if that is given."""
    source = open_table(data, reading)
    names = [
        name
        for name in source.names
        if name and (not mentioned or name.casefold() in mentioned.casefold())
    ]
    columns, kinds = dict[str, Column](), {}
    for name in names:
        others = [other for other in source.names if other != name]
        try:
            columns |= typed_table(source, include=[name], exclude=others).columns
        except TooManyLabelsError:  # such as an identifier, which a policy may well list
            kinds[name] = Kind.LABELS
    kinds |= {
        name: one.declared.value_kind for name, one in columns.items() if not one.is_missing().all()
    }

    def is_integer(name: str) -> bool:
        values, cells = columns[name].values, source.cells(name)
        kind = str(getattr(cells, "dtype", None) or getattr(cells, "type", ""))
        is_typed = not source.origin.is_sheet
        return "int" in kind if is_typed else bool((np.nan_to_num(values) % 1 == 0).all())

    return Known(
        kinds,
        {name for name, kind in kinds.items() if kind is Kind.NUMBER and is_integer(name)},
        source.names,
        {n: one.declared.labels for n, one in columns.items() if one.declared.kind is Kind.ORDERED},
    )


def target_for(name: str, answers: Sequence[Value]) -> Target:
    """Text, booleans and a few whole numbers are classes."""
    distinct: tuple[Any, ...] = tuple(dict.fromkeys(answers))
    is_few = len(distinct) <= _MOST_WHOLE_CLASSES and all(type(one) is int for one in distinct)
    if is_few or any(kind_of(one) is not Kind.NUMBER for one in distinct):
        return Target(name, TargetKind.CLASS, distinct)
    return Target(name, TargetKind.NUMBER)
