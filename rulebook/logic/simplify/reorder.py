"""The order of a tree's rules that needs the fewest conditions.

Once all rows of one branch are taken, its sibling need not say that it is the other branch; and
leaves with the same result can fall through together to one later rule, or to the else. A
dynamic programme over the tree chooses, at each split, which branch goes last and which result
falls through.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rulebook.compile.plan import Cases, Plan
from rulebook.ir.guards import ALWAYS, Atom, Guard, Variable, all_of, any_of, atoms_in
from rulebook.ir.valuesets import EVERYTHING, ValueSet

_DEEPEST = 6  # past this many conditions above a node, more would hardly change its best order
_RESULTS_KEPT = 6
_MOST_BRANCHES = 32
_RULE_PRICE = 0.25  # in conditions


class _Layout(NamedTuple):
    """A subtree as a list: its branches, each under a guard, then perhaps a rule for the rest."""

    cost: float
    branches: tuple[tuple[Guard, _Layout], ...]
    rest: int  # a rule among those whose rows no branch takes
    closed: bool = False


class _Choices(NamedTuple):
    """The best layouts under a given number of conditions."""

    falling: dict[Hashable, _Layout]  # by the result of the rows that fall through
    closed: _Layout


@dataclass(eq=False)
class _Node:
    """A leaf has a rule and no branches."""

    rule: int = -1
    branches: list[tuple[Guard, _Node]] = field(default_factory=list)
    depth: int = 0
    choices: list[_Choices] = field(default_factory=list)


def best_order(
    plan: Plan, results: Sequence[Hashable], possible: Callable[[Variable], ValueSet]
) -> list[tuple[Guard, int]]:
    """A list that means the same as the plan: guards, each with the rule that it stems from.

    The last entry is the else.
    """
    nodes = _tree(plan, results, possible)
    for node in reversed(nodes):
        node.choices = [_choose(node, above, results) for above in range(node.depth + 1)]
        for _, child in node.branches:
            child.choices = []
    return list(_entries(nodes[0].choices[0].closed))


def _tree(
    plan: Plan, results: Sequence[Hashable], possible: Callable[[Variable], ValueSet]
) -> list[_Node]:
    """The plan as splits whose branches exclude each other; parents come before children."""
    nodes = [root := _Node()]
    pending = [(root, plan, 0)]
    while pending:
        node, plan, start = pending.pop()
        if not isinstance(plan, Cases):
            node.rule = plan
            continue
        for guard, inner, inner_start in _join_leaves(_split(plan, start, possible), results):
            nodes.append(child := _Node(depth=_deeper(node.depth, guard)))
            node.branches.append((guard, child))
            pending.append((child, inner, inner_start))
    return nodes


# A guard, and the plan that follows from one of its cases on.
_Branch = tuple[Guard, Plan, int]


def _split(plan: Cases, start: int, possible: Callable[[Variable], ValueSet]) -> list[_Branch]:
    """The next cases, as many as test the same variable, and the branch for all other rows."""
    first, inner = plan.cases[start]
    if not isinstance(first, Atom):
        return [(first, inner, 0), _remainder(plan, start + 1, ALWAYS)]
    variable, left = first.variable, EVERYTHING
    branches: list[_Branch] = []
    for guard, inner in plan.cases[start : start + _MOST_BRANCHES]:
        if not isinstance(guard, Atom) or guard.variable is not variable:
            break
        branches.append((Atom(variable, guard.values & left), inner, 0))
        left -= guard.values
        start += 1
    if not (left & possible(variable)).is_empty:
        branches.append(_remainder(plan, start, Atom(variable, left)))
    return branches


def _remainder(plan: Cases, start: int, guard: Guard) -> _Branch:
    return (guard, plan, start) if start < len(plan.cases) else (guard, plan.otherwise, 0)


def _join_leaves(branches: list[_Branch], results: Sequence[Hashable]) -> list[_Branch]:
    joined: dict[Hashable, _Branch] = {}
    for position, (guard, plan, start) in enumerate(branches):
        key = position if isinstance(plan, Cases) else (results[plan],)
        if key in joined:
            guard, plan = any_of([joined[key][0], guard]), joined[key][1]
        joined[key] = guard, plan, start
    return list(joined.values())


def _deeper(above: int, guard: Guard) -> int:
    size = 1 if isinstance(guard, Atom) else sum(1 for _ in atoms_in(guard))
    return min(above + size, _DEEPEST)


def _choose(node: _Node, above: int, results: Sequence[Hashable]) -> _Choices:
    if node.branches:
        options = _falling(node, above)
    else:
        options = [(results[node.rule], _Layout(0, (), node.rule))]
    falling: dict[Hashable, _Layout] = {}
    for result, layout in sorted(options, key=lambda option: option[1].cost):
        if len(falling) < _RESULTS_KEPT:
            falling.setdefault(result, layout)
    best = next(iter(falling.values()))
    return _Choices(
        falling, _Layout(best.cost + above + _RULE_PRICE, best.branches, best.rest, True)
    )


def _falling(node: _Node, above: int) -> list[tuple[Hashable, _Layout]]:
    """The ways to lay out a split so that rows of one result fall through."""
    guarded = [(guard, child.choices[_deeper(above, guard)]) for guard, child in node.branches]
    closed = tuple((guard, choices.closed) for guard, choices in guarded)
    closed_cost = sum(layout.cost for _, layout in closed)
    options = []
    # A first branch of several tests is not worth negating, so it cannot go last.
    is_fixed = len(closed) == 2 and closed[1][0] == ALWAYS
    # One branch goes last, without its guard. The later ones come first, to win ties.
    for last in reversed(range(1 if is_fixed else 0, len(closed))):
        others, cost = closed[:last] + closed[last + 1 :], closed_cost - closed[last][1].cost
        for result, layout in node.branches[last][1].choices[above].falling.items():
            whole = _Layout(cost + layout.cost, (*others, (ALWAYS, layout)), layout.rest)
            options.append((result, whole))
    if is_fixed:
        return options
    # Or all keep their guards, and rows fall through from several.
    sharing: dict[Hashable, list[_Layout]] = {}
    for _, choices in guarded:
        for result, layout in choices.falling.items():
            if layout.cost < choices.closed.cost:
                sharing.setdefault(result, []).append(layout)
    for result, layouts in sharing.items():
        if len(layouts) > 1:
            branches = tuple((guard, _cheaper(choices, result)) for guard, choices in guarded)
            cost = sum(layout.cost for _, layout in branches)
            options.append((result, _Layout(cost, branches, layouts[0].rest)))
    return options


def _cheaper(choices: _Choices, result: Hashable) -> _Layout:
    layout = choices.falling.get(result, choices.closed)
    return layout if layout.cost < choices.closed.cost else choices.closed


def _entries(root: _Layout) -> Iterator[tuple[Guard, int]]:
    pending: list[tuple[Guard, _Layout | int]] = [(ALWAYS, root)]
    while pending:
        path, layout = pending.pop()
        if isinstance(layout, int):
            yield path, layout
            continue
        if layout.closed:
            pending.append((path, layout.rest))
        pending += ((all_of([path, guard]), inner) for guard, inner in reversed(layout.branches))
