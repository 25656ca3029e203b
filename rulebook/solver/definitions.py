"""What logic knows of a derived variable: all of a named condition, of arithmetic its blanks."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from rulebook.ir.functions import DATE_PARTS, FUNCTIONS, PATTERNS
from rulebook.ir.guards import (
    AllOf,
    AnyOf,
    Atom,
    Calculation,
    Comparison,
    Guard,
    NamedCondition,
    Variable,
    all_of,
    any_of,
    atom,
    atoms_in,
    complement,
    with_sources,
)
from rulebook.ir.schema import Kind
from rulebook.ir.semantics import through_stand_ins
from rulebook.ir.valuesets import EVERYTHING, MISSING, PRESENT, ValueSet, compared, union

_TRUE, _FALSE = ValueSet.of_codes([1], 2), ValueSet.of_codes([0], 2)


def variables_in(guards: Iterable[Guard]) -> list[Variable]:
    """The variables that the guards test, each after those that it derives from."""
    return with_sources(part.variable for guard in guards for part in atoms_in(guard))


def input_names(variables: Iterable[Variable]) -> frozenset[str]:
    """The inputs that these variables are, or are computed from."""
    return frozenset(v.name for v in with_sources(variables) if v.derivation is None)


def definition_of(variable: Variable) -> Guard:
    """A guard that every row matches, and that ties the variable to its sources."""
    source = variable.derivation
    assert source is not None
    if isinstance(source, NamedCondition):
        cases = cases_of(source).items()
        return AnyOf(tuple(AllOf((Atom(variable, values), guard)) for values, guard in cases))
    operands = all_of(Atom(side, PRESENT) for side in may_be_missing(source))
    missing, present = Atom(variable, MISSING), Atom(variable, PRESENT)
    if isinstance(source, Calculation) and source.operator not in FUNCTIONS:  # as after x / 0
        return any_of([operands, missing])
    if isinstance(source.right, str):
        return _pattern_definition(variable, source)
    return any_of([all_of([operands, present]), all_of([complement(operands), missing])])


def _pattern_definition(variable: Variable, source: Comparison) -> Guard:
    """Each listed label settles a pattern. An unlisted one may go either way."""
    declared, found = source.left.declared, PATTERNS[source.operator]
    cases = []
    for truth, values in ((True, _TRUE), (False, _FALSE)):
        codes = [
            i for i, label in enumerate(declared.labels) if found(label, source.right) == truth
        ]
        labels = ValueSet.of_codes([*codes, declared.other_code], declared.n_codes)
        cases.append((values, atom(source.left, through_stand_ins(declared, labels))))
    cases += ((MISSING, Atom(side, MISSING)) for side in may_be_missing(source))
    return any_of(all_of([Atom(variable, values), guard]) for values, guard in cases)


@cache
def values_of(function: str) -> ValueSet:
    """All that an operator or a function can give."""
    if function == "abs":
        return compared(">=", 0.0, Kind.NUMBER) | MISSING
    if function not in DATE_PARTS or function == "year":
        return EVERYTHING
    return union(compared("=", float(one), Kind.NUMBER) for one in DATE_PARTS[function]) | MISSING


def cases_of(condition: NamedCondition) -> dict[ValueSet, Guard]:
    """Each value of a named condition, with the rows on which it has that value."""
    neither = all_of([complement(condition.holds), complement(condition.fails)])
    return {_TRUE: condition.holds, _FALSE: condition.fails, MISSING: neither}


def may_be_missing(source: Calculation | Comparison) -> list[Variable]:
    """The operands that have no stand-in for a blank."""
    sides = dict.fromkeys((source.left, source.right))
    return [s for s in sides if isinstance(s, Variable) and s.declared.missing_as is None]
