"""The one loop that grows trees: search a node, and in its turn divide it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rulebook.kernels import helper, inner, lean_kernel
from rulebook.trees.binned_search import search_binned
from rulebook.trees.cuts import midway
from rulebook.trees.histograms import (
    Binned,
    divide_binned,
    hand_down,
    is_impure,
    open_binned,
    release,
)
from rulebook.trees.records import (
    CUT,
    DEFERRED,
    DONE,
    LEAF,
    NEW,
    SEARCHED,
    SUBSET,
    UNLIMITED,
    Integers,
    Record,
    Records,
    Rows,
    Rules,
    Search,
)
from rulebook.trees.sorted_search import (
    Lists,
    assign_branches,
    divide_sorted,
    open_sorted,
    search_sorted,
)
from rulebook.trees.surrogates import find_surrogates
from rulebook.trees.tree import Tests

# How much of each array is in use. `floor` is the end of the lists' places that may not be reused.
USED = np.dtype([(name, "i8") for name in ("nodes", "labels", "pending", "leaves", "floor", "top")])
FINISHED, NEEDS_NODES, NEEDS_PLACES = range(3)
_FEWEST_ROWS_FOR_A_JOB = 500  # a smaller node that is already sorted is finished on the spot


class Growing(NamedTuple):
    nodes: Records
    tests: Tests
    pending: Integers  # a stack of nodes; the best is on top when leaves are limited
    used: Records
    marker_of_row: Rows
    most_branches: int
    label_room: int  # the most label space that one node can need


@lean_kernel
def grow(
    growing: Growing,
    search: Search,
    rules: Rules,
    defer_up_to: int,
    lists: Lists | None,
    binned: Binned | None,
    with_surrogates: bool | None,
) -> int:
    """Grow the pending nodes, by sorted lists or by histograms, and defer those with few rows.

    It can stop for want of room, and be called again. What is passed as None is never compiled.
    """
    nodes, tests, used = growing.nodes, growing.tests, growing.used[0]
    while used.pending:
        if used.nodes + growing.most_branches > len(nodes):
            return NEEDS_NODES
        if used.labels + growing.label_room > len(tests.label_branch):
            return NEEDS_NODES
        index = growing.pending[used.pending - 1]
        node, split = nodes[index], tests.splits[index]
        size, branch = node.end - node.start, tests.label_branch[used.labels :]

        if node.state == NEW:
            best, is_open, defers = -1, _may_split(node, used, rules), size <= defer_up_to
            if lists is not None:
                is_open = is_open and open_sorted(node, lists, search, rules)
                defers = defers and size >= _FEWEST_ROWS_FOR_A_JOB
            if binned is not None:
                is_open = is_open and is_impure(node, binned)
            if is_open and defers:
                node.state, used.floor = DEFERRED, max(used.floor, node.end)
            elif is_open:
                if lists is not None:
                    best = search_sorted(node, lists, search, rules, branch)
                if binned is not None:
                    slot = open_binned(node, nodes, defer_up_to, binned, search, rules)
                    best = search_binned(node, slot, binned, search, rules, branch)
            if best >= 0 and search.found[best].gain >= rules.min_gain:
                _adopt(index, best, growing, search, rules)
                if with_surrogates is not None and lists is not None:
                    end = find_surrogates(index, node, tests, lists, search, rules, used.labels)
                    used.labels = end
                continue

        if node.state != SEARCHED or used.leaves + split.branches - 1 > rules.max_leaves:
            split.form = LEAF
            used.pending -= 1
            if node.state != DEFERRED:
                node.state = DONE
                if lists is not None:
                    members = lists.order[-1, node.start : node.end]
                    _mark_copied(node, members, lists.source, growing.marker_of_row)
                if binned is not None:
                    _mark(node, binned.members[node.start : node.end], growing.marker_of_row)
            if binned is not None:
                release(node, binned)
            continue

        children = nodes[used.nodes : used.nodes + split.branches]
        if lists is not None:
            _place_cut(split, rules)
            shared, places = assign_branches(index, node, tests, lists)
            start = _room_for(node, places, used, rules)
            if start + places > len(lists.carried):
                return NEEDS_PLACES
            used.top = max(used.top, start + places)
            divide_sorted(node, children, start, shared, lists, rules)
        if binned is not None:
            divide_binned(node, split, children, tests.label_branch, binned)
            _place_cut(split, rules)
        _add_children(index, growing)
        if binned is not None and hand_down(node, nodes) == node.first_child:
            growing.pending[used.pending - 2] = node.first_child + 1
            growing.pending[used.pending - 1] = node.first_child
    return FINISHED


@helper
def _may_split(node: Record, used: Record, rules: Rules) -> bool:
    enough_rows = node.end - node.start >= max(rules.min_split_rows, 2 * rules.min_leaf_rows)
    return bool(enough_rows and node.depth < rules.max_depth and used.leaves < rules.max_leaves)


@inner
def _adopt(index: int, column: int, growing: Growing, search: Search, rules: Rules) -> None:
    """Give the top node this column's split, and let it wait behind better ones."""
    nodes, pending, used = growing.nodes, growing.pending, growing.used[0]
    growing.tests.splits[index] = search.found[column]
    split = growing.tests.splits[index]
    _place_cut(split, rules)
    if split.form == SUBSET:
        split.labels = used.labels
        used.labels += search.n_labels[column]
    nodes[index].state = SEARCHED
    if rules.max_leaves < UNLIMITED:
        nodes[index].priority, at = split.gain, used.pending - 1
        while at and nodes[pending[at - 1]].priority >= split.gain:
            pending[at] = pending[at - 1]
            at -= 1
        pending[at] = index


@helper
def _place_cut(split: Record, rules: Rules) -> None:
    """A value on the midpoint goes right, as in rpart; in C4.5 one that close goes left."""
    if split.form == CUT:
        split.cut = midway(split.below, split.above)
        if rules.quinlan:
            nudged = split.cut + min(rules.tolerance, (split.above - split.below) / 4)
            split.cut = nudged if nudged < split.above else split.cut


@helper
def _room_for(node: Record, places: int, used: Record, rules: Rules) -> int:
    """Where the children go. Shared-out rows make them longer than their parent."""
    if rules.max_leaves == UNLIMITED:  # depth first, so all above this node is finished
        used.top = max(node.end, used.floor)
    fits = places == node.end - node.start or node.end == used.top
    return int(node.start if fits else used.top)


@inner
def _add_children(index: int, growing: Growing) -> None:
    node, used = growing.nodes[index], growing.used[0]
    branches = growing.tests.splits[index].branches
    node.state, node.first_child = DONE, used.nodes
    used.pending -= 1
    used.leaves += branches - 1
    for _ in range(branches):
        child = growing.nodes[used.nodes]
        child.parent, child.depth, child.priority = index, node.depth + 1, math.inf
        growing.pending[used.pending] = used.nodes
        used.pending += 1
        used.nodes += 1


@inner
def _mark(node: Record, members: Rows, marker_of_row: Rows) -> None:
    node.marker = members[0]
    for row in members:
        marker_of_row[row] = members[0]


@inner
def _mark_copied(node: Record, members: Rows, source: Rows, marker_of_row: Rows) -> None:
    node.marker = source[members[0]] if len(members) else -1
    for row in members:
        marker_of_row[source[row]] = node.marker
