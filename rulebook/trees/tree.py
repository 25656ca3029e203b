"""A grown tree, and the way a row takes through it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.kernels import helper, lean_kernel
from rulebook.trees.features import Features, place_of, value_at
from rulebook.trees.records import (
    CUT,
    LEAF,
    SUBSET,
    UNDECIDED,
    Floats,
    Integers,
    Record,
    Records,
    Rows,
)


class Tests(NamedTuple):
    """What each node asks of a row."""

    splits: Records
    surrogates: Records  # a row for each node, best first; those of the form LEAF are unused
    label_branch: NDArray[np.int8]

    @property
    def branches(self) -> Integers:
        return np.where(self.splits["form"] == LEAF, 0, self.splits["branches"]).astype(np.int64)

    def take(self, nodes: Integers) -> Tests:
        return Tests(self.splits.take(nodes), self.surrogates.take(nodes, 0), self.label_branch)


def spans(starts: Integers, sizes: Integers) -> Integers:
    """The ranges with these starts and sizes, end to end."""
    ends = sizes.cumsum()
    offsets: Integers = np.repeat(starts - (ends - sizes), sizes)
    return offsets + np.arange(len(offsets))


@helper
def branch_of_value(split: Record, value: float, label_branch: NDArray[np.int8]) -> int:
    if math.isnan(value):
        return UNDECIDED
    if split.form == CUT:
        return int((value > split.cut) != split.flipped)
    return int(label_branch[split.labels + int(value)]) if split.form == SUBSET else int(value)


@helper
def branch_of_row(tests: Tests, node: int, places: Integers, row: int, narrow: bool) -> int:
    """By the split, else by its surrogates in turn, else the fallback.

    With `narrow`, the gap around the deciding cut shrinks to keep the row's value out.
    """
    test = tests.splits[node]
    for turn in range(tests.surrogates.shape[1] + 1):
        if turn:
            test = tests.surrogates[node, turn - 1]
            if test.form == LEAF:
                break
        value = value_at(place_of(places, test.column), row)
        branch = branch_of_value(test, value, tests.label_branch)
        if branch != UNDECIDED:
            if narrow and value > test.cut:
                test.above = min(test.above, value)
            elif narrow:
                test.below = max(test.below, value)
            return branch
    return int(tests.splits[node].fallback)


class Tree:
    """Nodes in arrays. The root is first, and a node's children are consecutive and after it."""

    def __init__(self, parent: Integers, first_child: Integers, tests: Tests) -> None:
        self.parent, self.first_child, self.tests = parent, first_child, tests
        self.splits = tests.splits
        self.is_leaf: NDArray[np.bool_] = tests.splits["form"] == LEAF

    @staticmethod
    def reachable(first_child: Integers, tests: Tests) -> tuple[Tree, Integers]:
        """The tree of the nodes that can still be reached from the root, and which they were."""
        branches = tests.branches
        kept = np.concatenate(_levels(first_child, branches))
        branches = branches[kept]
        parent = np.append(-1, np.repeat(np.arange(len(kept)), branches))
        first = np.where(branches > 0, 1 + branches.cumsum() - branches, 0)
        return Tree(parent, first, tests.take(kept)), kept

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    def levels(self) -> list[Integers]:
        return _levels(self.first_child, self.tests.branches)

    def add_upwards(self, values: Floats) -> Floats:
        """For each node, the sum of the values, or rows of values, in its subtree."""
        return self._passed_on(values, True)

    def add_downwards(self, values: Floats) -> Floats:
        """For each node, the sum of the values on the path to it, its own included."""
        return self._passed_on(values, False)

    def _passed_on(self, values: Floats, upwards: bool) -> Floats:
        sums = np.array(values, float, order="C")
        _pass_on(self.parent, sums.reshape(self.n_nodes, -1), upwards)
        return sums

    def positions(self, own: Floats, lead: Floats | float = 0.0) -> tuple[Integers, Integers]:
        """(start, size) of each subtree when they are laid out depth first.

        A node takes `own` places ahead of its children, and is itself preceded by `lead` places.
        """
        size = self.add_upwards(own + lead)
        earlier = np.cumsum(size) - size
        parent = self.parent[1:]
        step = np.zeros(self.n_nodes)
        step[1:] = own[parent] + earlier[1:] - earlier[self.first_child[parent]]
        return self.add_downwards(step + lead).astype(int), (size - lead).astype(int)

    def depth_first(self) -> Integers:
        """The nodes in reading order, in which the leaves are in the order of their rules."""
        order = np.empty(self.n_nodes, int)
        order[self.positions(np.ones(self.n_nodes))[0]] = np.arange(self.n_nodes)
        return order

    def route(
        self, features: Features, rows: Rows, start: Integers | int = 0, narrow: bool = False
    ) -> Integers:
        """The leaf that each row reaches from `start`, or the node that has no branch for it."""
        nodes = np.full(len(rows), start)
        _route(self.tests, self.first_child, features.places, rows, nodes, narrow)
        return nodes

    def collapsed(self, to_leaf: NDArray[np.bool_]) -> tuple[Tree, Integers, Integers]:
        """The tree with these nodes as leaves, the nodes kept, and each old node's new place."""
        gone = self.add_downwards(to_leaf.astype(float)) > to_leaf
        kept = np.flatnonzero(~gone)
        renumbered = np.cumsum(~gone) - 1
        tests = self.tests.take(kept)
        tests.splits["form"][to_leaf[kept]] = LEAF
        parent = np.append(-1, renumbered[self.parent[kept[1:]]])
        place = self.add_downwards(renumbered * (~gone & (to_leaf | self.is_leaf))).astype(int)
        return Tree(parent, renumbered[self.first_child[kept]], tests), kept, place

    def importance(self, n_columns: int) -> Floats:
        """The gains of each column's splits, and its share in those where it is a surrogate."""
        gains, inner = np.zeros(n_columns), np.flatnonzero(~self.is_leaf)
        for tests in (self.splits, *self.tests.surrogates.T):  # an unused surrogate gains 0
            gains += np.bincount(tests["column"][inner], tests["gain"][inner], n_columns)
        return gains


def _levels(first_child: Integers, branches: Integers) -> list[Integers]:
    """The nodes at each depth."""
    levels = [np.zeros(1, np.int64)]
    while len(below := spans(first_child[levels[-1]], branches[levels[-1]])):
        levels.append(below)
    return levels


@lean_kernel
def _pass_on(parent: Integers, values: Floats, upwards: bool) -> None:
    for step in range(1, len(parent)):
        node = len(parent) - step if upwards else step
        source, target = (node, parent[node]) if upwards else (parent[node], node)
        for k in range(values.shape[1]):
            values[target, k] += values[source, k]


@lean_kernel
def _route(
    tests: Tests, first_child: Integers, places: Integers, rows: Rows, nodes: Integers, narrow: bool
) -> None:
    """Rows step down in blocks, a level at a time, so that their reads from memory overlap."""
    for first in range(0, len(rows), 64):
        moving = True
        while moving:
            moving = False
            for i in range(first, min(first + 64, len(rows))):
                if tests.splits[nodes[i]].form != LEAF:
                    branch = branch_of_row(tests, nodes[i], places, rows[i], narrow)
                    if branch != UNDECIDED:
                        nodes[i], moving = first_child[nodes[i]] + branch, True
