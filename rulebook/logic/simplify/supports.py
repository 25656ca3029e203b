"""The training rows behind a member's rules, once those rules have merged or moved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rulebook.ir.rewrite import with_outcomes
from rulebook.ir.rules import RuleList
from rulebook.ir.semantics import SymbolTable
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.equivalence import GuardList, ListPair
from rulebook.solver.search import Search


def with_supports(old: RuleList, new: RuleList, symbols: SymbolTable, search: Search) -> RuleList:
    """Each new rule has the sum of the old ones whose rows it takes.

    If an old rule's rows may be shared out, nothing says how, and the list gets no supports.
    """
    stated = [outcome.support for outcome in old.outcomes]
    if all(support is None for support in stated):
        return new
    sums: Sequence[float | None] = [None] * len(new.outcomes)
    if None not in stated and (heirs := _heirs(old, new, symbols, search)) is not None:
        sums = totals = [0.0] * len(sums)
        for rule, heir in heirs.items():
            totals[heir] += stated[rule] or 0.0
    outcomes = [replace(one, support=own) for one, own in zip(new.outcomes, sums, strict=True)]
    return with_outcomes(new, outcomes)


def _heirs(
    old: RuleList, new: RuleList, symbols: SymbolTable, search: Search
) -> dict[int, int] | None:
    """The new rule that takes all rows of each old one that has any, if there is just one."""

    def with_unique_results(listed: RuleList) -> GuardList:
        """So that any two rules that share a row clash."""
        guards = [symbols.guard(rule.condition) for rule in listed.rules]
        return GuardList(guards, [object() for _ in listed.outcomes])

    heirs: dict[int, int] = {}
    try:
        for clash in ListPair(with_unique_results(old), with_unique_results(new), search).clashes():
            if isinstance(clash, int):
                return None
            if clash.region.is_empty():
                continue
            if heirs.setdefault(clash.old_rule, clash.new_rule) != clash.new_rule:
                return None
    except OutOfBudgetError:
        return None
    return heirs
