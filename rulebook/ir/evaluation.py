"""The meaning of variables and guards on a single row, in plain Python."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from rulebook.ir.functions import SCALAR_MATHS, applied
from rulebook.ir.guards import AllOf, Atom, Calculation, Guard, NamedCondition, Variable
from rulebook.ir.schema import Input, Value

# Values of the declared kinds by input name. Absent and None both mean missing.
Row = Mapping[str, Value | None]
EncodedValues = dict[Variable, float]


def encode_row(variables: Iterable[Variable], row: Row) -> EncodedValues:
    """Each variable's encoded value on the row. Variables come after those they derive from."""
    encoded_values: EncodedValues = {}
    for variable in variables:
        if variable.derivation is None:
            value = row.get(variable.name)
            declared = variable.declared
            is_blank = value is None or (declared.missing_codes and declared.is_missing_code(value))
            encoded_values[variable] = (
                math.nan if value is None or is_blank else declared.encode(value)
            )
        else:
            encoded_values[variable] = _derived(variable, encoded_values, row)
    return encoded_values


def matches(guard: Guard, encoded_values: EncodedValues) -> bool:
    if isinstance(guard, Atom):
        return guard.values.holds(encoded_values[guard.variable])
    results = (matches(part, encoded_values) for part in guard.parts)
    return all(results) if isinstance(guard, AllOf) else any(results)


def seen_label(declared: Input, value: Value | None) -> Value | None:
    """The label that comparisons see in place of a raw one."""
    if value is None or value in declared.missing_codes:
        return declared.missing_as
    if value in declared.codes:
        return declared.labels[declared.codes[value]]
    return value if declared.other_as is None else declared.other_as


def _derived(variable: Variable, encoded_values: EncodedValues, row: Row) -> float:
    source = variable.derivation
    assert source is not None
    if isinstance(source, NamedCondition):
        if matches(source.holds, encoded_values):
            return 1.0
        return 0.0 if matches(source.fails, encoded_values) else math.nan
    left, right = (_seen(side, encoded_values, row) for side in (source.left, source.right))
    if left is None or right is None:
        return math.nan
    if isinstance(source, Calculation) and source.operator == "/" and right == 0:
        return math.nan
    return float(applied(source, left, right, SCALAR_MATHS))


def _seen(operand: Variable | float | str, encoded_values: EncodedValues, row: Row) -> Value | None:
    if not isinstance(operand, Variable):
        return operand
    declared = operand.declared
    if declared.labels:
        return seen_label(declared, row.get(declared.name))
    if not math.isnan(encoded_values[operand]):
        return encoded_values[operand]
    return None if declared.missing_as is None else declared.encoded_missing
