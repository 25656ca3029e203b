"""The one loop that grows trees: search a node, and in its turn divide it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Integers, Record, Records, Rows
from rulebook.kernels import inline, inline_ir, lean_kernel, noinline, record_type
from rulebook.references import by_reference
from rulebook.trees.grow.binned import search_binned
from rulebook.trees.grow.histograms import (
    Binned,
    divide_binned,
    hand_down,
    is_impure,
    open_binned,
    release,
)
from rulebook.trees.grow.presorted import (
    Lists,
    assign_branches,
    divide_sorted,
    may_split,
    open_sorted,
    search_sorted,
)
from rulebook.trees.grow.surrogates import find_surrogates
from rulebook.trees.split.numeric import midway
from rulebook.trees.structs import (
    CUT,
    DEFERRED,
    DONE,
    LEAF,
    NEW,
    SEARCHED,
    SUBSET,
    UNLIMITED,
    GrowthParams,
    Search,
)
from rulebook.trees.tree import SplitTable

# How much of each array is in use. `floor` is the end of the lists' places that may not be reused.
USED = record_type(
    [(name, "i8") for name in ("nodes", "labels", "pending", "leaves", "floor", "top")]
)
FINISHED, NEEDS_NODES, NEEDS_PLACES = range(3)
_FEWEST_ROWS_FOR_A_JOB = 500  # a smaller node that is already sorted is finished on the spot


@by_reference
class Growing(NamedTuple):
    nodes: Records
    split_table: SplitTable
    pending: Integers  # a stack of nodes; the best is on top when leaves are limited
    used: Records
    marker_of_row: Rows
    most_branches: int
    label_room: int  # the most label space that one node can need


@lean_kernel
def grow(
    growing: Growing,
    search: Search,
    params: GrowthParams,
    defer_up_to: int,
    lists: Lists | None,
    binned: Binned | None,
    with_surrogates: bool | None,
) -> int:
    """Grow the pending nodes, by sorted lists or by histograms, and defer those with few rows.

    It can stop for want of room, and be called again. What is passed as None is never compiled.
    """
    nodes, split_table, used = growing.nodes, growing.split_table, growing.used[0]
    while used.pending:
        if used.nodes + growing.most_branches > len(nodes):
            return NEEDS_NODES
        if used.labels + growing.label_room > len(split_table.label_branch):
            return NEEDS_NODES
        index = growing.pending[used.pending - 1]
        node, split = nodes[index], split_table.splits[index]
        if node.state == NEW:
            best, branch = -1, split_table.label_branch[used.labels :]
            if lists is not None and _may_split(node, used, params):
                best = _visit_presorted(node, defer_up_to, lists, search, params, branch)
            if binned is not None and _may_split(node, used, params):
                best = _visit_binned(node, nodes, defer_up_to, binned, search, params, branch)
            if node.state == DEFERRED:
                used.floor = max(used.floor, node.end)
            if best >= 0 and search.found[best].gain >= params.min_gain:
                _adopt(index, best, growing, search, params)
                if with_surrogates is not None and lists is not None:
                    end = find_surrogates(
                        index, node, split_table, lists, search, params, used.labels
                    )
                    used.labels = end
                continue

        if node.state != SEARCHED or used.leaves + split.branches - 1 > params.max_leaves:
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
            if not _divide_presorted(index, children, growing, lists, params):
                return NEEDS_PLACES
            _add_children(index, growing, search.directions)
        if binned is not None:
            divide_binned(node, split, children, split_table.label_branch, binned)
            _place_cut(split, params)
            _add_children(index, growing, search.directions)
            if hand_down(node, nodes) == node.first_child:
                growing.pending[used.pending - 2] = node.first_child + 1
                growing.pending[used.pending - 1] = node.first_child
    return FINISHED


@inline_ir
def _visit_presorted(
    node: Record,
    defer_up_to: int,
    lists: Lists,
    search: Search,
    params: GrowthParams,
    branch: NDArray[np.int8],
) -> int:
    """The column of the node's best split, or -1 if it has none or is deferred."""
    if not open_sorted(node, lists, search, params):
        return -1
    if _FEWEST_ROWS_FOR_A_JOB <= node.end - node.start <= defer_up_to:
        node.state = DEFERRED
        return -1
    return search_sorted(node, lists, search, params, branch)


@inline_ir
def _visit_binned(
    node: Record,
    nodes: Records,
    defer_up_to: int,
    binned: Binned,
    search: Search,
    params: GrowthParams,
    branch: NDArray[np.int8],
) -> int:
    if not is_impure(node, binned):
        return -1
    if node.end - node.start <= defer_up_to:
        node.state = DEFERRED
        return -1
    slot = open_binned(node, nodes, defer_up_to, binned, search, params)
    return search_binned(node, slot, binned, search, params, branch)


@inline_ir
def _divide_presorted(
    index: int, children: Records, growing: Growing, lists: Lists, params: GrowthParams
) -> bool:
    """False if the lists have no room for the children."""
    node, used = growing.nodes[index], growing.used[0]
    _place_cut(growing.split_table.splits[index], params)
    shared, places = assign_branches(index, node, growing.split_table, lists)
    start = _room_for(node, places, used, params)
    if start + places > len(lists.carried):
        return False
    used.top = max(used.top, start + places)
    divide_sorted(node, children, start, shared, lists, params)
    return True


@inline
def _may_split(node: Record, used: Record, params: GrowthParams) -> bool:
    return may_split(node.end - node.start, node.depth, params) and used.leaves < params.max_leaves


@noinline
def _adopt(index: int, column: int, growing: Growing, search: Search, params: GrowthParams) -> None:
    """Give the top node this column's split, and let it wait behind better ones."""
    nodes, pending, used = growing.nodes, growing.pending, growing.used[0]
    growing.split_table.splits[index] = search.found[column]
    split = growing.split_table.splits[index]
    _place_cut(split, params)
    if split.form == SUBSET:
        split.labels = used.labels
        used.labels += search.n_labels[column]
    nodes[index].state = SEARCHED
    if params.max_leaves < UNLIMITED:
        nodes[index].priority, at = split.gain, used.pending - 1
        while at and nodes[pending[at - 1]].priority >= split.gain:
            pending[at] = pending[at - 1]
            at -= 1
        pending[at] = index


@inline
def _place_cut(split: Record, params: GrowthParams) -> None:
    """A value on the midpoint goes right, as in rpart; in C4.5 one that close goes left."""
    if split.form == CUT:
        split.cut = midway(split.below, split.above)
        if params.c45:
            nudged = split.cut + min(params.tolerance, (split.above - split.below) / 4)
            split.cut = nudged if nudged < split.above else split.cut


@inline
def _room_for(node: Record, places: int, used: Record, params: GrowthParams) -> int:
    """Where the children go. Shared-out rows make them longer than their parent."""
    if params.max_leaves == UNLIMITED:  # depth first, so all above this node is finished
        used.top = max(node.end, used.floor)
    fits = places == node.end - node.start or node.end == used.top
    return int(node.start if fits else used.top)


@noinline
def _add_children(index: int, growing: Growing, directions: Integers) -> None:
    node, used = growing.nodes[index], growing.used[0]
    split = growing.split_table.splits[index]
    branches = split.branches
    node.state, node.first_child = DONE, used.nodes
    used.pending -= 1
    used.leaves += branches - 1
    for _ in range(branches):
        child = growing.nodes[used.nodes]
        child.parent, child.depth, child.priority = index, node.depth + 1, math.inf
        child.lowest, child.highest = node.lowest, node.highest
        growing.pending[used.pending] = used.nodes
        used.pending += 1
        used.nodes += 1
    if directions[split.column] and split.form == CUT and split.cut < math.inf:
        # Bounds are handed down, so that cousins keep the order too.
        falls = int(directions[split.column] < 0)
        growing.nodes[node.first_child + falls].highest = split.middle
        growing.nodes[node.first_child + 1 - falls].lowest = split.middle


@noinline
def _mark(node: Record, members: Rows, marker_of_row: Rows) -> None:
    node.marker = members[0]
    for row in members:
        marker_of_row[row] = members[0]


@noinline
def _mark_copied(node: Record, members: Rows, source: Rows, marker_of_row: Rows) -> None:
    node.marker = source[members[0]] if len(members) else -1
    for row in members:
        marker_of_row[source[row]] = node.marker
