"""Rewording conditions so that they match the same rows after some inputs are declared anew."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from rulebook.ir.conditions import (
    And,
    Constant,
    Expression,
    IsMissing,
    Name,
    Not,
    Or,
    conjunction,
    conjuncts,
    names_in,
)
from rulebook.ir.guards import ALWAYS, NEVER, Atom, Variable
from rulebook.ir.model import Let
from rulebook.ir.phrasing import phrase
from rulebook.ir.rules import Rule, RuleList
from rulebook.ir.schema import Input
from rulebook.ir.semantics import SymbolTable
from rulebook.solver.align import restated


class Redeclaring:
    """`symbols` is that of the conditions as they stand, and `changed` the new declarations."""

    def __init__(self, symbols: SymbolTable, changed: Mapping[str, Input]) -> None:
        self._symbols, self._changed = symbols, changed

    def rule_list(self, listed: RuleList) -> RuleList:
        return (
            replace(listed, rules=tuple(map(self.rule, listed.rules))) if self._changed else listed
        )

    def rule(self, rule: Rule) -> Rule:
        return replace(rule, condition=self._reworded(rule.condition, may_be_negated=False))

    def let(self, let: Let) -> Let:
        if not self._symbols.is_condition(let.name):
            return let
        return replace(let, expression=self._reworded(let.expression, may_be_negated=True))

    def _reworded(self, condition: Expression, may_be_negated: bool) -> Expression:
        if self._changed.keys().isdisjoint(names_in(condition)):
            return condition
        if (guard := self._symbols.guard(condition)) in (ALWAYS, NEVER):
            return Constant(guard == ALWAYS)
        if test := self._test_in(condition):
            return self._reworded_test(condition, test, may_be_negated)
        if isinstance(condition, Not):
            return Not(self._reworded(condition.operand, may_be_negated=True))
        if isinstance(condition, Or):
            return Or(tuple(self._reworded(part, may_be_negated) for part in condition.parts))
        if not isinstance(condition, And):
            return condition
        groups: dict[Variable | int, list[Expression]] = {}
        for position, part in enumerate(condition.parts):
            test = self._test_in(part)
            groups.setdefault(test.variable if test else position, []).append(part)
        parts = (self._reworded(conjunction(group), may_be_negated) for group in groups.values())
        return conjunction([inner for part in parts for inner in conjuncts(part)])

    def _test_in(self, condition: Expression) -> Atom | None:
        """The condition's guard, if it tests one changed input and nothing else."""
        guard = self._symbols.guard(condition)
        if not isinstance(guard, Atom) or guard.variable.derivation is not None:
            return None
        return guard if guard.variable.name in self._changed else None

    def _reworded_test(self, condition: Expression, test: Atom, may_be_negated: bool) -> Expression:
        own = test.variable.declared
        declared = self._changed[own.name]
        # A label that was only ever seen under another spelling goes where that spelling went.
        seen_as = tuple(
            (label, found)
            for found, label in declared.spellings
            if label not in own.codes and found in own.labels
        )
        own = replace(own, spellings=own.spellings + seen_as)
        parts = phrase(declared, restated(test.values, own, declared))
        present = IsMissing(Name(own.name), negated=True)
        if may_be_negated and declared.missing_as is None and present not in parts:
            fails = self._symbols.guard(condition, truth=False)
            if isinstance(fails, Atom) and fails.values.missing:  # false on a blank, not unknown
                parts.append(present)
        return conjunction(parts)
