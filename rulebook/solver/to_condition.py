"""From a guard back to a condition that means it."""

from __future__ import annotations

from dataclasses import replace

from rulebook.ir.conditions import (
    Arithmetic,
    Between,
    Call,
    Compare,
    Constant,
    Expression,
    In,
    IsMissing,
    Matches,
    Name,
    Not,
    conjunction,
    conjuncts,
    disjunction,
)
from rulebook.ir.functions import DAY, FUNCTIONS, PATTERNS, UNARY
from rulebook.ir.guards import (
    AllOf,
    Atom,
    Calculation,
    Comparison,
    Guard,
    NamedCondition,
    Variable,
    any_of,
)
from rulebook.ir.phrasing import phrase
from rulebook.ir.schema import Input, Kind
from rulebook.ir.semantics import OPPOSITE
from rulebook.ir.valuesets import PRESENT, ValueSet
from rulebook.solver.definitions import cases_of, may_be_missing


def condition_of(guard: Guard) -> Expression:
    if isinstance(guard, Atom):
        return conjunction(_phrase_atom(guard.variable, guard.values))
    parts = [condition_of(part) for part in guard.parts]
    if isinstance(guard, AllOf):
        return conjunction([inner for part in parts for inner in conjuncts(part)])
    return disjunction(parts)


def subject_of(operand: Variable | float | str) -> Expression:
    """The name of a variable or, if it has none, the expression that it stands for."""
    if not isinstance(operand, Variable):
        return Constant(operand)
    source = operand.derivation
    if source is None or operand.name:
        return Name(operand.name)
    if isinstance(source, NamedCondition):
        return condition_of(source.holds)
    left, operator, right = subject_of(source.left), source.operator, subject_of(source.right)
    if operator == "days":
        return Call(operator, (Arithmetic(_as_moment(left), "-", _as_moment(right)),))
    if operator in FUNCTIONS:
        return Call(operator, (left,) if operator in UNARY else (left, right))
    if operator in PATTERNS:
        return Matches(left, operator, right)
    return (Arithmetic if isinstance(source, Calculation) else Compare)(left, operator, right)


def _as_moment(side: Expression) -> Expression:
    if not (isinstance(side, Constant) and isinstance(side.value, float)):
        return side
    kind, unit = (Kind.TIMESTAMP, 1) if side.value % DAY else (Kind.DATE, DAY)
    return Constant(Input("", kind).decode(side.value / unit))


def _phrase_atom(variable: Variable, values: ValueSet) -> list[Expression]:
    subject, source = subject_of(variable), variable.derivation
    if source is None or isinstance(source, Calculation):
        return phrase(variable.declared, values, subject)
    if isinstance(source, NamedCondition) and not variable.name:
        return [
            condition_of(
                any_of(guard for case, guard in cases_of(source).items() if case.within(values))
            )
        ]
    # The language cannot ask whether a comparison is missing, only whether its sides are.
    sides = may_be_missing(source) if isinstance(source, Comparison) else [variable]
    if values == PRESENT:
        return [IsMissing(subject_of(side), negated=True) for side in sides]
    tests = [test for truth, test in ((1, subject), (0, negated(subject))) if values.holds(truth)]
    return [disjunction(tests + [IsMissing(subject_of(side)) for side in sides if values.missing])]


def negated(test: Expression) -> Expression:
    """True where the test is false, and unknown where it is unknown."""
    if isinstance(test, Compare):
        return Compare(test.left, OPPOSITE[test.operator], test.right)
    if isinstance(test, In | Between):
        return replace(test, negated=not test.negated)
    return test.operand if isinstance(test, Not) else Not(test)
