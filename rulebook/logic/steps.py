"""A rule list as a series of two-way steps, which is all that a scorer has to follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rulebook.ir.flat import FlatTree, TreeRules
from rulebook.ir.guards import AllOf, Atom, Guard, Variable
from rulebook.ir.meaning import Meaning
from rulebook.ir.rules import Rule
from rulebook.ir.valuesets import ValueSet
from rulebook.logic.plan import Cases, Plan, nodes_of, plan_rules


@dataclass
class Steps:
    """One entry per step, in lists or arrays; a step chooses its side as in `FlatTree`.

    `start`, `left` and `right` name a later step, or as ~n the rule numbered n. Steps may be
    shared, so a list that is no tree still takes one step per condition.
    """

    variables: Sequence[Variable | None] = field(default_factory=list)  # what `column` indexes
    start: int = 0
    column: Any = field(default_factory=list)
    cut: Any = field(default_factory=list)
    missing_left: Any = field(default_factory=list)
    label_start: Any = field(default_factory=list)
    label_left: Any = field(default_factory=list)
    left: Any = field(default_factory=list)
    right: Any = field(default_factory=list)


def steps_of(rules: Sequence[Rule], meaning: Meaning) -> Steps:
    """The number of rules stands for "none matched"."""
    if isinstance(rules, TreeRules) and (steps := _tree_steps(rules.tree, meaning)):
        return steps
    return _Builder(meaning).build(plan_rules(rules, meaning))


def _tree_steps(tree: FlatTree, meaning: Meaning) -> Steps | None:
    """The tree's own splits, without building its rules."""
    terms = [meaning.terms.get(c if isinstance(c, str) else c.name) for c in tree.columns]
    if not all(term is None or isinstance(term, Variable) for term in terms):
        return None  # a let about one input has no variable of its own
    is_split = tree.column >= 0
    splits = is_split.nonzero()[0]
    names = is_split.cumsum() - 1
    names[tree.leaves] = -(~is_split).cumsum()[tree.leaves]
    return Steps(
        [term if isinstance(term, Variable) else None for term in terms],
        int(names[0]),
        tree.column[splits],
        tree.cut[splits],
        tree.missing_left[splits],
        tree.label_start[splits],
        tree.label_left,
        names[splits + 1],
        names[tree.right[splits]],
    )


class _Builder:
    def __init__(self, meaning: Meaning) -> None:
        self._steps = Steps(meaning.variables)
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
        steps, last = self._steps, len(self._steps.cut) - 1
        for entries in (steps.column, steps.cut, steps.missing_left, steps.label_start):
            entries.reverse()
        steps.left, steps.right, (steps.start,) = (
            [last - name if name >= 0 else name for name in reversed(names)]
            for names in (steps.left, steps.right, [start])
        )
        return steps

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
            self._label_starts[atom] = len(self._steps.label_left)
            self._steps.label_left += map(atom.values.holds, range(atom.variable.declared.n_codes))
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
        steps = self._steps
        steps.column.append(variable.index)
        steps.cut.append(cut)
        steps.missing_left.append(missing_left)
        steps.label_start.append(label_start)
        steps.left.append(left)
        steps.right.append(right)
        return len(steps.cut) - 1
