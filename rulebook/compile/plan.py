"""A first-match list as nested cases: the one compilation behind prediction, exports and pictures.

Rules that came from a tree always have a cut that divides none of them, so the tree is recovered
from the text. Where no such cut exists the rules are tried in turn. No rule is ever copied, so a
plan is no larger than its list.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rulebook.compile.grouping import overlapping_groups, plainest_within
from rulebook.ir.flat import FlatTree, TreeRules
from rulebook.ir.guards import AllOf, Atom, Guard, Variable, all_of
from rulebook.ir.rules import Rule
from rulebook.ir.schema import Input
from rulebook.ir.semantics import SymbolTable
from rulebook.ir.valuesets import ValueSet, union
from rulebook.memory import bulk_allocation
from rulebook.solver.search import Search

# Past this many branches on one variable, halving them is quicker than trying each.
_MOST_RANGES, _MOST_LABEL_SETS = 3, 32
_SHORT_LIST = 64


@dataclass(eq=False, slots=True)
class Cases:
    """Like SQL's CASE: the first guard that matches leads on, and nothing falls back out.

    A guard may rely on the path to it: it can differ from its rule on rows that cannot get there.
    Plans may be thousands of levels deep, so walk them without recursion.
    """

    cases: list[tuple[Guard, Plan]] = field(default_factory=list)
    otherwise: Plan = 0


# A number is the index of the rule that decides; the number of rules stands for "none matched".
Plan = Cases | int


def nodes_of(plan: Plan) -> list[Cases]:
    """Every node, each before those that it leads to."""
    nodes = [plan] if isinstance(plan, Cases) else []
    for node in nodes:
        inner = (*(then for _, then in node.cases), node.otherwise)
        nodes += (then for then in inner if isinstance(then, Cases))
    return nodes


def flat_plan(rules: Sequence[Rule], symbols: SymbolTable) -> Plan:
    """One case per rule, with all its conditions."""
    cases: list[tuple[Guard, Plan]] = [(symbols.guard(r.condition), i) for i, r in enumerate(rules)]
    return Cases(cases, len(rules)) if rules else 0


class _Open(NamedTuple):
    """A rule, less the conditions that the path so far has settled."""

    number: int
    sets: dict[Variable, ValueSet]
    others: tuple[Guard, ...]


class _Region(dict[Variable, ValueSet]):
    """The values that can reach a point of the plan."""

    def __init__(self, search: Search) -> None:
        self._search = search

    def __missing__(self, variable: Variable) -> ValueSet:
        return self._search.possible(variable)

    def narrowed(self, variable: Variable, values: ValueSet) -> _Region:
        inner = _Region(self._search)
        inner.update(self)
        inner[variable] = self[variable] & values
        return inner


_Branch = tuple[ValueSet, list[_Open]]


def plan_rules(rules: Sequence[Rule], symbols: SymbolTable) -> Plan:
    """The list nested as far as its shared conditions allow."""
    with bulk_allocation():
        # A member's last leaf is its else, whereas a partition has a rule for every leaf.
        if isinstance(rules, TreeRules) and len(rules) < len(rules.tree.leaves):
            return _member_plan(rules.tree, symbols)
        opened = [_open(number, symbols.guard(rule.condition)) for number, rule in enumerate(rules)]
        planner = _Planner(len(rules))
        plan = planner.plan(opened, _Region(Search()))
        while planner.pending:
            planner.fill(*planner.pending.pop())
    return plan if isinstance(plan, int) or plan.cases else plan.otherwise


def _member_plan(tree: FlatTree, symbols: SymbolTable) -> Plan:
    """The tree's own splits, without building its rules."""
    column, right = tree.branches.column.tolist(), tree.branches.right.tolist()
    plans: dict[int, Plan] = {leaf: rule for rule, leaf in enumerate(tree.leaves.tolist())}
    for node in (node for node in reversed(range(len(column))) if column[node] >= 0):
        read = tree.columns[column[node]]
        variable = symbols.terms[read.name] if isinstance(read, Input) else None
        if isinstance(variable, Variable) and variable.declared == read:
            test: Guard = Atom(variable, tree.left_values(node))
        else:
            test = symbols.guard(tree.left_condition(node))
        case, rest = (test, plans.pop(node + 1)), plans.pop(right[node])
        plans[node] = (
            Cases([case], rest)
            if isinstance(rest, int)
            else Cases([case, *rest.cases], rest.otherwise)
        )
    return plans[0]


def _open(number: int, guard: Guard) -> _Open:
    parts = guard.parts if isinstance(guard, AllOf) else (guard,)
    sets = {part.variable: part.values for part in parts if isinstance(part, Atom)}
    return _Open(number, sets, tuple(part for part in parts if not isinstance(part, Atom)))


class _Planner:
    def __init__(self, no_match: int) -> None:
        self._no_match = no_match
        self.pending: list[tuple[Cases, list[_Open], _Region]] = []

    def plan(self, rules: list[_Open], region: _Region) -> Plan:
        """The plan for these rules; its cases are filled in later."""
        if (decided := self._decided(rules)) is not None:
            return decided
        self.pending.append((node := Cases(), rules, region))
        return node

    def _decided(self, rules: list[_Open]) -> int | None:
        if not rules:
            return self._no_match
        return None if rules[0].sets or rules[0].others else rules[0].number

    def fill(self, node: Cases, rules: list[_Open], region: _Region) -> None:
        batch = 1
        while (decided := self._decided(rules)) is None:
            if split := _clean_split(rules, region) or _closed_prefix(rules):
                variable, (values, inside), outside = split
                inner = region.narrowed(variable, values)
                inner_plan = self.plan(_settle(inside, variable, inner[variable]), inner)
                node.cases.append((_atom(variable, values, region), inner_plan))
                region = region.narrowed(variable, ~values)
                rules, batch = _settle(outside, variable, region[variable]), 1
                continue
            for number, sets, others in rules[:batch]:
                atoms = [_atom(variable, values, region) for variable, values in sets.items()]
                node.cases.append((all_of([*atoms, *others]), number))
            rules = rules[batch:]
            # Looking for a split reads every rule, so a long list is asked ever less often.
            batch = min(2 * batch, len(rules) - _SHORT_LIST) if len(rules) > _SHORT_LIST else 1
        node.otherwise = decided


def _atom(variable: Variable, values: ValueSet, region: _Region) -> Atom:
    return Atom(variable, plainest_within(values, region[variable], variable.declared))


def _settle(rules: list[_Open], variable: Variable, reaching: ValueSet) -> list[_Open]:
    """The rules that can still match, without their tests of the variable that now must hold."""
    common = {
        values: values & reaching for values in {r.sets.get(variable) for r in rules} if values
    }
    kept = []
    for rule in rules:
        if (values := rule.sets.get(variable)) is not None:
            if common[values].is_empty:
                continue
            if common[values] == reaching:
                del rule.sets[variable]
        kept.append(rule)
    return kept


def _clean_split(
    rules: list[_Open], region: _Region
) -> tuple[Variable, _Branch, list[_Open]] | None:
    """A set of one variable's values that divides no rule, and the rules in and out of it."""
    if len(rules) == 1:
        return None
    for variable in rules[0].sets:
        if not all(variable in rule.sets for rule in rules):
            continue
        reaching = region[variable]
        clipped = {v: v & reaching for v in dict.fromkeys(rule.sets[variable] for rule in rules)}
        groups = overlapping_groups(list(dict.fromkeys(clipped.values())))
        if len(groups) > (_MOST_LABEL_SETS if variable.declared.labels else _MOST_RANGES):
            groups.sort(key=lambda group: min((not v.low, v.cuts) for v in group))
            chosen = {values for group in groups[: len(groups) // 2] for values in group}
            # Values that no rule matches may go either way, so one cut can divide a look-up list.
            divider = plainest_within(union(chosen), union(clipped.values()), variable.declared)
        else:
            chosen = set(groups[0])
            divider = union(chosen)
        if len(groups) > 1 or divider != reaching:
            inside = [rule for rule in rules if clipped[rule.sets[variable]] in chosen]
            outside = [rule for rule in rules if clipped[rule.sets[variable]] not in chosen]
            return variable, (divider, inside), outside
    return None


def _closed_prefix(rules: list[_Open]) -> tuple[Variable, _Branch, list[_Open]] | None:
    """Leading rules that all lie within the single condition of the last of them."""
    shared = set(rules[0].sets)
    for end, rule in enumerate(rules, 1):
        shared.intersection_update(rule.sets)
        if not shared:
            return None
        if len(rule.sets) == 1 and not rule.others:
            ((variable, values),) = rule.sets.items()
            # Narrowing the rest after each rule of a long list would take quadratic time.
            is_worth_it = end > 1 or len(rules) <= _SHORT_LIST
            if is_worth_it and all(r.sets[variable].within(values) for r in rules[:end]):
                return variable, (values, rules[:end]), rules[end:]
            return None
    return None
