"""From a guard back to a condition that means it."""

from __future__ import annotations

from rulebook.ir.conditions import (
    Arithmetic,
    Compare,
    Constant,
    Expression,
    IsMissing,
    Name,
    Not,
    conjunction,
    conjuncts,
    disjunction,
)
from rulebook.ir.guards import AllOf, Atom, Calculation, Guard, NamedCondition, Variable
from rulebook.ir.phrasing import phrase
from rulebook.ir.schema import Kind
from rulebook.ir.valuesets import ValueSet


OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


def condition_of(guard: Guard) -> Expression:
    if isinstance(guard, Atom):
        return conjunction(_phrase_atom(guard.variable, guard.values))
    parts = [condition_of(part) for part in guard.parts]
    if isinstance(guard, AllOf):
        return conjunction([inner for part in parts for inner in conjuncts(part)])
    return disjunction(parts)


def subject_of(operand: Variable | float) -> Expression:
    """The name of a variable or, if it has none, the expression that it stands for."""
    if not isinstance(operand, Variable):
        return Constant(operand)
    source = operand.derivation
    if source is None or operand.name:
        return Name(operand.name)
    if isinstance(source, NamedCondition):
        return condition_of(source.holds)
    form = Arithmetic if isinstance(source, Calculation) else Compare
    return form(subject_of(source.left), source.operator, subject_of(source.right))


def _phrase_atom(variable: Variable, values: ValueSet) -> list[Expression]:
    subject = subject_of(variable)
    if variable.derivation is None or variable.kind is not Kind.BOOLEAN or not values.cuts:
        return phrase(variable.declared, values, subject)
    test = subject if values.holds(1.0) else negated(subject)
    return [disjunction([test, IsMissing(subject)]) if values.missing else test]


def negated(condition: Expression) -> Expression:
    if isinstance(condition, Compare):
        return Compare(condition.left, OPPOSITE[condition.operator], condition.right)
    return Not(condition)
