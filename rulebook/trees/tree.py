"""A grown tree, and the way a row takes through it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Record, Records, Rows
from rulebook.intrinsics import prefetch, trailing_zeros
from rulebook.kernels import inline, lean_kernel
from rulebook.references import by_reference
from rulebook.training.hierarchy import Hierarchy
from rulebook.training.inputs.columns import Features, place_of, value_at
from rulebook.trees.structs import CUT, LEAF, SUBSET, UNDECIDED


@by_reference
class SplitTable(NamedTuple):
    """What each node asks of a row."""

    splits: Records
    surrogates: Records  # a row for each node, best first; those of the form LEAF are unused
    label_branch: NDArray[np.int8]

    @property
    def branches(self) -> Integers:
        return np.where(self.splits["form"] == LEAF, 0, self.splits["branches"]).astype(np.int64)

    def take(self, nodes: Integers) -> SplitTable:
        return SplitTable(
            self.splits.take(nodes), self.surrogates.take(nodes, 0), self.label_branch
        )


def spans(starts: Integers, sizes: Integers) -> Integers:
    """The ranges with these starts and sizes, end to end."""
    ends = sizes.cumsum()
    offsets: Integers = np.repeat(starts - (ends - sizes), sizes)
    return offsets + np.arange(len(offsets))


@inline
def branch_of_value(split: Record, value: float, label_branch: NDArray[np.int8]) -> int:
    if math.isnan(value):
        return UNDECIDED
    if split.form == CUT:
        return int((value > split.cut) != split.flipped)
    return int(label_branch[split.labels + int(value)]) if split.form == SUBSET else int(value)


@inline
def branch_of_row(
    split_table: SplitTable, node: Any, places: Integers, row: int, narrow: bool
) -> int:
    """By the split, else by its surrogates in turn, else the default branch.

    With `narrow`, the gap around the deciding cut shrinks to keep the row's value out.
    """
    test, surrogates, turn = split_table.splits[node], split_table.surrogates, 0
    branch, value = _asked(test, split_table, places, row)
    while branch == UNDECIDED:
        if turn == surrogates.shape[1] or surrogates[node, turn].form == LEAF:
            return int(split_table.splits[node].default_branch)
        test, turn = surrogates[node, turn], turn + 1
        branch, value = _asked(test, split_table, places, row)
    if narrow:
        test.below = max(test.below, -math.inf if value > test.cut else value)
        test.above = min(test.above, value if value > test.cut else math.inf)
    return branch


@inline
def _asked(test: Record, split_table: SplitTable, places: Integers, row: int) -> tuple[int, float]:
    value = value_at(place_of(places, np.uint64(test.column)), row)
    return branch_of_value(test, value, split_table.label_branch), value


class Tree(Hierarchy):
    """Nodes in arrays. A node's children are consecutive."""

    def __init__(self, parent: Integers, first_child: Integers, split_table: SplitTable) -> None:
        super().__init__(parent, split_table.splits["form"] == LEAF)
        self.first_child, self.split_table = first_child, split_table
        self.splits = split_table.splits

    @staticmethod
    def reachable(first_child: Integers, split_table: SplitTable) -> tuple[Tree, Integers]:
        """The tree of the nodes that can still be reached from the root, and which they were."""
        branches = split_table.branches
        kept = np.concatenate(_levels(first_child, branches))
        branches = branches[kept]
        parent = np.append(-1, np.repeat(np.arange(len(kept)), branches))
        first = np.where(branches > 0, 1 + branches.cumsum() - branches, 0)
        return Tree(parent, first, split_table.take(kept)), kept

    def levels(self) -> list[Integers]:
        return _levels(self.first_child, self.split_table.branches)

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
        _route(self.split_table, self.first_child, features.places, rows, nodes, narrow)
        return nodes

    def collapsed(self, to_leaf: NDArray[np.bool_]) -> tuple[Tree, Integers, Integers]:
        """The tree with these nodes as leaves, the nodes kept, and each old node's new place."""
        gone = self.add_downwards(to_leaf.astype(float)) > to_leaf
        kept = np.flatnonzero(~gone)
        renumbered = np.cumsum(~gone) - 1
        split_table = self.split_table.take(kept)
        split_table.splits["form"][to_leaf[kept]] = LEAF
        parent = np.append(-1, renumbered[self.parent[kept[1:]]])
        place = self.add_downwards(renumbered * (~gone & (to_leaf | self.is_leaf))).astype(int)
        return Tree(parent, renumbered[self.first_child[kept]], split_table), kept, place

    def importance(self, n_columns: int) -> Floats:
        """The gains of each column's splits, and its share in those where it is a surrogate."""
        gains, inner = np.zeros(n_columns), np.flatnonzero(~self.is_leaf)
        for splits in (self.splits, *self.split_table.surrogates.T):  # an unused surrogate gains 0
            gains += np.bincount(splits["column"][inner], splits["gain"][inner], n_columns)
        return gains


def _levels(first_child: Integers, branches: Integers) -> list[Integers]:
    """The nodes at each depth."""
    levels = [np.zeros(1, np.int64)]
    while len(below := spans(first_child[levels[-1]], branches[levels[-1]])):
        levels.append(below)
    return levels


@lean_kernel
def _route(
    split_table: SplitTable,
    first_child: Integers,
    places: Integers,
    rows: Rows,
    nodes: Integers,
    narrow: bool,
) -> None:
    """Rows step down in blocks, a level at a time, so that their reads from memory overlap."""
    for first in range(0, len(rows), 64):
        moving = ~np.uint64(0) >> np.uint64(max(first + 64 - len(rows), 0))  # a bit for each row
        while moving:
            waiting = moving
            while waiting:
                place = trailing_zeros(waiting)
                i, bit = np.uint64(first) + place, np.uint64(1) << place
                node, branch, waiting = np.uint64(nodes[i]), UNDECIDED, waiting ^ bit
                if split_table.splits[node].form != LEAF:
                    branch = branch_of_row(split_table, node, places, rows[i], narrow)
                if branch == UNDECIDED:
                    moving ^= bit
                else:
                    nodes[i] = first_child[node] + branch
                    prefetch(split_table.splits, nodes[i])
                    prefetch(first_child, nodes[i])
