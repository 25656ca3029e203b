"""Searching and dividing nodes whose rows are kept sorted by every column.

This serves every criterion and every way with missing values. A node is the same slice of each
list, and dividing it keeps each child's part of each list in order.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Record, Records, Rows
from rulebook.kernels import inline, inline_ir, lean_kernel, noinline
from rulebook.references import by_reference
from rulebook.training.inputs.columns import place_of, value_at
from rulebook.trees.split.categorical import search_each_label, search_subsets
from rulebook.trees.split.criteria import (
    add_prior,
    add_row,
    clear,
    combine,
    is_per_exposure,
    load,
    perfect_gain,
    prior_cost,
    to_beat,
    weigh,
)
from rulebook.trees.split.numeric import search_cuts, search_presence
from rulebook.trees.split.selection import (
    choose_multiway,
    close_multiway,
    draw_column,
    open_bounds,
    open_candidate,
)
from rulebook.trees.split.sorting import sort_rows
from rulebook.trees.structs import (
    COUNT,
    FRACTIONS,
    LEAF,
    LEARN,
    NO_GAIN,
    UNDECIDED,
    WEIGHT,
    GrowthParams,
    Response,
    Search,
)
from rulebook.trees.tree import SplitTable, branch_of_row


@by_reference
class Lists(NamedTuple):
    """A copy of some rows, small enough to stay in the cache, which it numbers from 0."""

    source: Rows  # their numbers in the table
    rows: Records
    values: Floats  # columns x rows
    places: Integers  # of `values`
    apart: Floats  # for each column, the distance up to which values are not parted
    order: Rows  # a list for each column, missing values last, and one more in no special order
    carried: Floats  # the weights of that last list; a shared-out row has one in each node
    branch: NDArray[np.int32]  # of each row, while a node is divided
    spare: Rows
    branch_weight: Floats
    cursor: Integers


@lean_kernel
def sort_columns(
    lists: Lists, places: Integers, ends: Integers, first: int, last: int, sorter: Rows
) -> None:
    """Copy these columns, and sort them within each of the nodes that end at `ends`."""
    for column in range(first, last):
        place, values, order = place_of(places, column), lists.values[column], lists.order[column]
        for row in range(len(values)):
            values[row] = value_at(place, lists.source[row])
        start = 0
        for end in ends:
            present, first_missing = start, end
            for row in range(start, end):
                if math.isnan(values[row]):
                    first_missing -= 1
                    order[first_missing] = row
                else:
                    order[present] = row
                    present += 1
            sort_rows(order[start:present], values, sorter)
            start = end


@lean_kernel
def load_rows(lists: Lists, response: Response, params: GrowthParams) -> None:
    for row in range(len(lists.source)):
        load(lists.rows[row], response, lists.source[row], 0.0, params)
        lists.order[-1, row] = row
        lists.carried[row] = lists.rows[row].weight


@noinline
def open_sorted(node: Record, lists: Lists, search: Search, params: GrowthParams) -> bool:
    """Weigh and sum the node's rows. Returns whether it is impure and heavy enough to split."""
    members, total = lists.order[-1, node.start : node.end], search.total
    first = lists.rows[members[0]].y
    center, impure = 0.0 if params.classes else first, False
    clear(total)
    for i in range(len(members)):
        row = lists.rows[members[i]]
        if not is_per_exposure(params):
            weigh(row, lists.carried[node.start + i], center, params)
        add_row(total, row, params)
        impure |= row.y != first
    add_prior(total, 2.0, center, params)
    return impure and total[WEIGHT] >= params.min_split_weight


@inline_ir
def search_sorted(
    node: Record, lists: Lists, search: Search, params: GrowthParams, branch: NDArray[np.int8]
) -> int:
    """The column whose entry in `search.found` is the best split of the open node, or -1."""
    center = 0.0 if params.classes else lists.rows[lists.order[-1, node.start]].y
    open_bounds(node, center, search)
    clear(search.missing)
    combine(search.scored, search.total, search.missing, 0.0)
    clear(search.before)
    add_prior(search.before, 1.0, center, params)
    best, floor, n_tried = -1, NO_GAIN, 0
    perfect = perfect_gain(search.total, params)
    for turn in range(len(lists.values)):
        if best >= 0 and (
            turn >= params.max_columns or to_beat(floor, search.total, params) >= perfect
        ):
            break
        candidate = open_candidate(draw_column(turn, search, params), floor, search)
        _search_column(node, lists, search, params, candidate, branch)
        if params.multiway:
            close_multiway(candidate, search, params)
        if candidate.form != LEAF:
            best, floor = candidate.column, NO_GAIN if params.multiway else candidate.gain
        n_tried = turn + 1
    if params.multiway:
        return choose_multiway(search.columns[:n_tried], search, params)
    if best >= 0 and params.l2:
        search.found[best].gain -= prior_cost(search.total, center, params)
    return best


@inline_ir
def _search_column(
    node: Record,
    lists: Lists,
    search: Search,
    params: GrowthParams,
    candidate: Record,
    branch: NDArray[np.int8],
) -> None:
    column = candidate.column
    values, order = lists.values[column], lists.order[column][node.start : node.end]
    present = len(order)
    if search.missing[COUNT] or math.isnan(
        values[order[present - 1]]
    ):  # else as the last column left them
        clear(search.missing)
        while present and math.isnan(values[order[present - 1]]):
            present -= 1
            add_row(search.missing, lists.rows[order[present]], params)
        combine(
            search.scored, search.total, search.missing, 0.0 if params.missing == LEARN else -1.0
        )
    if not present:
        return
    order = order[:present]
    if search.n_labels[column]:
        n_groups = _sum_groups(order, values, lists.rows, search, params)
        if params.multiway:
            search_each_label(n_groups, search, params, candidate)
        else:
            search_subsets(n_groups, search, params, candidate, branch)
        return
    if values[order[0]] < values[order[present - 1]]:
        search_cuts(order, values, lists.rows, lists.apart[column], search, params, candidate)
    if search.missing[COUNT] and params.missing == LEARN:
        search_presence(search, params, candidate)


@inline_ir
def _sum_groups(
    order: Rows, values: Floats, rows: Records, search: Search, params: GrowthParams
) -> int:
    group, label = -1, -1.0
    for row in order:
        if values[row] != label:
            group, label = group + 1, values[row]
            search.group_label[group] = int(label)
            clear(search.groups[group])
        add_row(search.groups[group], rows[row], params)
    return group + 1


@noinline
def assign_branches(
    index: int, node: Record, split_table: SplitTable, lists: Lists
) -> tuple[int, int]:
    """Find each row's branch, and each branch's rows and weight.

    Returns how many rows take every branch, and how many places the children need in all.
    """
    members, branches = lists.order[-1, node.start : node.end], split_table.splits[index].branches
    for branch in range(branches):
        lists.cursor[branch], lists.branch_weight[branch] = 0, 0.0
    shared, carried = 0, lists.carried[node.start : node.end]
    for i in range(len(members)):
        branch = branch_of_row(split_table, np.uint64(index), lists.places, members[i], False)
        lists.branch[members[i]] = branch
        if branch == UNDECIDED:
            shared += 1
        else:
            lists.cursor[np.uint64(branch)] += 1
            lists.branch_weight[np.uint64(branch)] += carried[i]
    places = 0
    for branch in range(branches):
        if lists.cursor[branch]:
            lists.cursor[branch] += shared
        places += lists.cursor[branch]
    return shared, places


@inline
def may_split(n_rows: int, depth: int, params: GrowthParams) -> bool:
    return (
        n_rows >= max(params.min_split_rows, 2 * params.min_leaf_rows) and depth < params.max_depth
    )


@noinline
def divide_sorted(
    node: Record, children: Records, start: int, shared: int, lists: Lists, params: GrowthParams
) -> None:
    """Lay out the assigned rows from `start` on, child after child."""
    largest = 0
    for branch in range(len(children)):
        children[branch].start = start
        start += lists.cursor[branch]
        largest = max(largest, lists.cursor[branch])
        children[branch].end = start
    last = len(lists.values)
    for i in range(node.start, node.end):
        lists.rows[lists.order[last, i]].weight = lists.carried[i]
    # Children that cannot be split need only the last list.
    for column in range(0 if may_split(largest, node.depth + 1, params) else last, last + 1):
        if len(children) == 2 and not shared:
            _halve(lists.order[column][node.start : node.end], lists.branch, lists.spare)
        else:
            _deal(node, children, lists.order[column], lists)
    placed = 0.0
    for branch in range(len(children)):
        placed += lists.branch_weight[branch]
    for branch in range(len(children)):
        for i in range(children[branch].start, children[branch].end):
            row = lists.order[last, i]
            lists.carried[i] = lists.rows[row].weight
            if params.missing == FRACTIONS and lists.branch[row] == UNDECIDED:
                lists.carried[i] *= lists.branch_weight[branch] / placed


@inline_ir
def _halve(order: Rows, branch: NDArray[np.int32], spare: Rows) -> None:
    """Each row is written to both sides and kept on one, which spares an unpredictable jump."""
    n_left = n_right = np.uint64(0)
    for i in range(len(order)):
        row = order[i]
        order[n_left], spare[n_right] = row, row
        n_right += np.uint64(branch[row])
        n_left += np.uint64(1 - branch[row])
    right = order[n_left:]
    for i in range(len(right)):
        right[i] = spare[i]


@inline_ir
def _deal(node: Record, children: Records, order: Rows, lists: Lists) -> None:
    rows, cursor = lists.spare[: node.end - node.start], lists.cursor
    for i in range(len(rows)):
        rows[i] = order[node.start + i]
    for branch in range(len(children)):
        cursor[branch] = children[branch].start
    for row in rows:
        first = lists.branch[row]
        for branch in range(max(first, 0), len(children) if first == UNDECIDED else first + 1):
            if cursor[branch] < children[branch].end:
                order[cursor[branch]] = row
                cursor[branch] += 1
