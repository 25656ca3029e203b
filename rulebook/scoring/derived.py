"""Variables and guards over whole columns; `ir.evaluation` says the same of one row."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rulebook.ir.evaluation import seen_label
from rulebook.ir.functions import applied
from rulebook.ir.guards import AllOf, Atom, Guard, NamedCondition, Variable
from rulebook.ir.schema import Input, Value
from rulebook.tables.table import Column, Table

EncodedValues = dict[Variable, NDArray[np.float64]]


def encode_columns(variables: Iterable[Variable], table: Table) -> EncodedValues:
    """Each variable's encoded value on each row. Variables come after those they derive from."""
    encoded_values: EncodedValues = {}
    for variable in variables:
        if variable.derivation is None:
            encoded_values[variable] = _encoded_input(table.columns[variable.name])
        else:
            encoded_values[variable] = _derived(variable, encoded_values, table)
    return encoded_values


def guard_mask(guard: Guard, encoded_values: EncodedValues, n_rows: int) -> NDArray[np.bool_]:
    """The rows that the guard matches."""
    if not isinstance(guard, Atom):
        join = np.logical_and if isinstance(guard, AllOf) else np.logical_or
        mask = np.full(n_rows, isinstance(guard, AllOf))
        for part in guard.parts:
            join(mask, guard_mask(part, encoded_values, n_rows), out=mask)
        return mask
    column, (low, cuts, missing) = encoded_values[guard.variable], guard.values
    flipped = column > cuts[0] if len(cuts) == 1 else np.searchsorted(cuts, column) % 2 == 1
    mask = ~flipped if low else flipped
    blank = np.isnan(column)
    return mask | blank if missing else mask & ~blank


def _encoded_input(column: Column) -> NDArray[np.float64]:
    if not column.declared.kind.has_labels:
        return column.values
    codes = np.minimum(column.values, column.declared.other_code)
    return np.where(codes < 0, np.nan, codes)


def _derived(
    variable: Variable, encoded_values: EncodedValues, table: Table
) -> NDArray[np.float64]:
    source = variable.derivation
    assert source is not None
    if isinstance(source, NamedCondition):
        holds, fails = (
            guard_mask(g, encoded_values, table.n_rows) for g in (source.holds, source.fails)
        )
        return np.where(holds | fails, holds, np.nan)
    if isinstance(source.right, str):
        assert isinstance(source.left, Variable)
        found = partial(applied, source, right=source.right, maths=np)
        return _by_label(table.columns[source.left.name], source.left.declared, found)
    numbering: dict[Value, int] = {}
    left, right = (
        _seen(side, encoded_values, table, numbering) for side in (source.left, source.right)
    )
    unknown = np.isnan(left) | np.isnan(right)
    if source.operator == "/":
        unknown |= right == 0
    with np.errstate(all="ignore"):
        return np.where(unknown, np.nan, applied(source, left, right, np))


def _seen(
    operand: Variable | float,
    encoded_values: EncodedValues,
    table: Table,
    numbering: dict[Value, int],
) -> NDArray[np.float64]:
    """An operand through its stand-ins. Labels get a number each, shared by both sides."""
    if not isinstance(operand, Variable):
        return np.asarray(operand)
    declared = operand.declared
    if declared.labels:
        column = table.columns[declared.name]
        return _by_label(column, declared, lambda seen: numbering.setdefault(seen, len(numbering)))
    values = encoded_values[operand]
    if declared.missing_as is None:
        return values
    return np.where(np.isnan(values), declared.encoded_missing, values)


def _by_label(
    column: Column, declared: Input, number_of: Callable[[Value], float]
) -> NDArray[np.float64]:
    """A number for each row, from its label as comparisons see it."""
    seen = (seen_label(declared, raw) for raw in (*declared.labels, *column.unlisted, None))
    numbers = [np.nan if label is None else number_of(label) for label in seen]
    return np.asarray(np.array(numbers, np.float64)[column.values])
