"""A rule list as a series of two-way steps, which is all that a scorer has to follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rulebook.compile.plan import Cases, Plan, nodes_of, plan_rules
from rulebook.ir.conditions import conjunction
from rulebook.ir.flat import Branches, FlatTree, TreeRules
from rulebook.ir.guards import AllOf, Atom, Guard, Variable
from rulebook.ir.rules import Group, Rule, RuleList
from rulebook.ir.semantics import SymbolTable
from rulebook.ir.valuesets import ValueSet


class Steps(NamedTuple):
    """`start`, and each branch's children, name a later step or, as ~n, the rule numbered n.

    Steps may be shared, so a list that is no tree still takes one step per condition. Their
    entries are lists if they were built without numpy.
    """

    variables: Sequence[Variable | None]  # what `column` indexes
    start: int
    branches: Any  # `Branches`


def steps_of(rules: Sequence[Rule], symbols: SymbolTable) -> Steps:
    """The number of rules stands for "none matched"."""
    if isinstance(rules, TreeRules) and (steps := _tree_steps(rules.tree, symbols)):
        return steps
    return _Builder(symbols).build(plan_rules(rules, symbols))


def steps_as_written(listed: RuleList, symbols: SymbolTable) -> Steps:
    """A nested tree keeps its own splits, which planning might order otherwise."""
    root = Cases(otherwise=len(listed.rules))
    opened: list[tuple[Group | None, Cases]] = [(None, root)]
    for number, rule in enumerate(listed.rules if listed.is_nested else ()):
        groups, own = rule.as_written()
        if [group for group, _ in opened[1:]] != list(groups[: len(opened) - 1]):
            break
        for group in groups[len(opened) - 1 :]:
            opened[-1][1].cases.append((symbols.guard(group.condition), inner := Cases()))
            opened.append((group, inner))
        if own or not groups:
            opened[-1][1].cases.append((symbols.guard(conjunction(own)), number))
        else:
            opened.pop()[1].otherwise = number
    if len(opened) > 1 or not listed.is_nested:
        return steps_of(listed.rules, symbols)
    return _Builder(symbols).build(root)


def _tree_steps(tree: FlatTree, symbols: SymbolTable) -> Steps | None:
    """The tree's own splits, without building its rules."""
    terms = [symbols.terms.get(c if isinstance(c, str) else c.name) for c in tree.columns]
    if not all(term is None or isinstance(term, Variable) for term in terms):
        return None  # a let about one input has no variable of its own
    branches = tree.branches
    is_split = branches.column >= 0
    splits = is_split.nonzero()[0]
    names = is_split.cumsum() - 1
    names[tree.leaves] = -(~is_split).cumsum()[tree.leaves]
    return Steps(
        [term if isinstance(term, Variable) else None for term in terms],
        int(names[0]),
        branches.take(splits, names[branches.left[splits]], names[branches.right[splits]]),
    )


class _Builder:
    def __init__(self, symbols: SymbolTable) -> None:
        self._variables = symbols.variables
        self._steps: list[tuple[int, float, bool, int, int, int]] = []  # as in `Branches`
        self._label_left: list[bool] = []
        self._label_starts: dict[Atom, int] = {}

    def build(self, plan: Plan) -> Steps:
        entries: dict[Cases, int] = {}

        def entry(then: Plan) -> int:
            return entries[then] if isinstance(then, Cases) else ~then

        for node in reversed(nodes_of(plan)):
            target = entry(node.otherwise)
            for guard, then in reversed(node.cases):
                target = self._guard(guard, entry(then), target)
            entries[node] = target
        return self._reversed(entry(plan))

    def _reversed(self, start: int) -> Steps:
        """Steps are made after those they lead to, and must come before them."""

        def renamed(name: int) -> int:
            return len(self._steps) - 1 - name if name >= 0 else name

        steps = [(*test, renamed(left), renamed(right)) for *test, left, right in self._steps[::-1]]
        parts = [[step[field] for step in steps] for field in range(6)]
        return Steps(self._variables, renamed(start), Branches._make([*parts, self._label_left]))

    def _guard(self, guard: Guard, yes: int, no: int) -> int:
        if isinstance(guard, Atom):
            if guard.variable.declared.labels:
                return self._step(
                    guard.variable, 0.0, guard.values.missing, yes, no, self._label_start(guard)
                )
            return self._ranges(guard.variable, guard.values, yes, no)
        for part in reversed(guard.parts):
            if isinstance(guard, AllOf):
                yes = self._guard(part, yes, no)
            else:
                no = self._guard(part, yes, no)
        return yes if isinstance(guard, AllOf) else no

    def _label_start(self, atom: Atom) -> int:
        if atom not in self._label_starts:
            self._label_starts[atom] = len(self._label_left)
            self._label_left += map(atom.values.holds, range(atom.variable.declared.n_codes))
        return self._label_starts[atom]

    def _ranges(self, variable: Variable, values: ValueSet, yes: int, no: int) -> int:
        """A binary search over the cuts, in which missing values keep left."""
        low, cuts, missing = values
        first, second = (yes, no) if low else (no, yes)
        if not cuts and missing == low:
            return first
        if len(cuts) < 2:
            return self._step(
                variable, cuts[0] if cuts else math.inf, missing == low, first, second
            )
        half = len(cuts) // 2
        resumes = low == bool(half % 2)
        left = self._ranges(variable, ValueSet(low, cuts[:half], missing), yes, no)
        right = self._ranges(variable, ValueSet(resumes, cuts[half + 1 :], resumes), yes, no)
        return self._step(variable, cuts[half], True, left, right)

    def _step(
        self,
        variable: Variable,
        cut: float,
        missing_left: bool,
        left: int,
        right: int,
        label_start: int = -1,
    ) -> int:
        self._steps.append((variable.index, cut, missing_left, label_start, left, right))
        return len(self._steps) - 1
