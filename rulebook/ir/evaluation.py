"""The meaning of variables and guards on a single row, in plain Python."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from rulebook.ir.guards import AllOf, Atom, Calculation, Guard, NamedCondition, Variable
from rulebook.ir.meaning import OPERATIONS
from rulebook.ir.schema import Input, Value

# Values of the declared kinds by input name. Absent and None both mean missing.
Row = Mapping[str, Value | None]
Positions = dict[Variable, float]


def positions_of(variables: Iterable[Variable], row: Row) -> Positions:
    """Each variable's position on the row. Variables come after those they derive from."""
    positions: Positions = {}
    for variable in variables:
        if variable.derivation is None:
            value = row.get(variable.name)
            positions[variable] = math.nan if value is None else variable.declared.position(value)
        else:
            positions[variable] = _derived(variable, positions, row)
    return positions


def matches(guard: Guard, positions: Positions) -> bool:
    if isinstance(guard, Atom):
        return guard.values.holds(positions[guard.variable])
    results = (matches(part, positions) for part in guard.parts)
    return all(results) if isinstance(guard, AllOf) else any(results)


def seen_label(declared: Input, value: Value | None) -> Value | None:
    """The label that comparisons see in place of a raw one."""
    if value is None:
        return declared.missing_as
    if value in declared.codes:
        return declared.labels[declared.codes[value]]
    return value if declared.other_as is None else declared.other_as


def _derived(variable: Variable, positions: Positions, row: Row) -> float:
    source = variable.derivation
    assert source is not None
    if isinstance(source, NamedCondition):
        if matches(source.holds, positions):
            return 1.0
        return 0.0 if matches(source.fails, positions) else math.nan
    left, right = (_seen(side, positions, row) for side in (source.left, source.right))
    if left is None or right is None:
        return math.nan
    if isinstance(source, Calculation) and source.operator == "/" and right == 0:
        return math.nan
    return float(OPERATIONS[source.operator](left, right))


def _seen(operand: Variable | float, positions: Positions, row: Row) -> Value | None:
    if not isinstance(operand, Variable):
        return operand
    declared = operand.declared
    if declared.labels:
        return seen_label(declared, row.get(declared.name))
    if not math.isnan(positions[operand]):
        return positions[operand]
    return None if declared.missing_as is None else declared.missing_position
