"""Joining conditions, where SQL's unknown counts as not true."""

from __future__ import annotations

from rulebook.ir import conditions as c
from rulebook.ir.conditions import Constant, Expression
from rulebook.solver.to_condition import negated

TRUE, FALSE = Constant(True), Constant(False)


def both(*parts: Expression) -> Expression:
    kept = [one for part in parts for one in c.conjuncts(part) if one is not TRUE]
    if any(one is FALSE for one in kept):
        return FALSE
    return c.conjunction([*dict.fromkeys(kept)]) if kept else TRUE


def either(*parts: Expression) -> Expression:
    kept = [
        one
        for part in parts
        for one in (part.parts if isinstance(part, c.Or) else [part])
        if one is not FALSE
    ]
    if any(one is TRUE for one in kept):
        return TRUE
    return c.disjunction([*dict.fromkeys(kept)]) if kept else FALSE


def truth_of(holds: bool) -> Expression:
    return TRUE if holds else FALSE


def is_null(value: Expression | None, negated: bool = False) -> Expression:
    if value is None or isinstance(value, Constant):
        return truth_of((value is None) != negated)
    return c.IsMissing(value, negated)


def not_true(condition: Expression) -> Expression:
    """False or unknown, which is when a CASE goes on to its next WHEN."""
    if isinstance(condition, Constant):
        return truth_of(not condition.value)
    if isinstance(condition, c.And | c.Or):
        return (either if isinstance(condition, c.And) else both)(*map(not_true, condition.parts))
    if isinstance(condition, c.IsMissing):
        return c.IsMissing(condition.operand, not condition.negated)
    test = condition.operand if isinstance(condition, c.Not) else condition
    blanks = map(is_null, c.children(test) or [test])
    return either(negated(condition), *blanks)
