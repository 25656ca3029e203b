"""Searching and dividing nodes whose rows are kept sorted by every column.

This serves every criterion and every way with missing values. A node is the same slice of each
list, and dividing it keeps each child's part of each list in order.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.kernels import inner, lean_kernel, spliced
from rulebook.trees.choosing import choose_multiway, close_multiway, draw_column, open_candidate
from rulebook.trees.criteria import (
    add_prior,
    add_row,
    clear,
    combine,
    load,
    prior_cost,
    squared_error,
    squares_scale,
    to_beat,
    weigh,
)
from rulebook.trees.cuts import search_cuts, search_presence
from rulebook.trees.features import place_of, value_at
from rulebook.trees.records import (
    COUNT,
    DEVIANCE,
    FRACTIONS,
    LEAF,
    LEARN,
    NO_GAIN,
    SQUARES,
    UNDECIDED,
    WEIGHT,
    Floats,
    Integers,
    Record,
    Records,
    Response,
    Rows,
    Rules,
    Search,
)
from rulebook.trees.sorting import sort_rows
from rulebook.trees.subsets import search_each_label, search_subsets
from rulebook.trees.tree import Tests, branch_of_row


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
            present, gaps = start, end
            for row in range(start, end):
                if math.isnan(values[row]):
                    gaps -= 1
                    order[gaps] = row
                else:
                    order[present] = row
                    present += 1
            sort_rows(order[start:present], values, sorter)
            start = end


@lean_kernel
def load_rows(lists: Lists, response: Response, rules: Rules) -> None:
    for row in range(len(lists.source)):
        load(lists.rows[row], response, lists.source[row], 0.0, rules)
        lists.order[-1, row] = row
        lists.carried[row] = lists.rows[row].weight


@inner
def open_sorted(node: Record, lists: Lists, search: Search, rules: Rules) -> bool:
    """Weigh and sum the node's rows. Returns whether it is impure and heavy enough to split."""
    members, total = lists.order[-1, node.start : node.end], search.total
    first = lists.rows[members[0]].y
    center, impure = 0.0 if rules.classes else first, False
    clear(total)
    for i in range(len(members)):
        row = lists.rows[members[i]]
        if rules.criterion != DEVIANCE:
            weigh(row, lists.carried[node.start + i], center, rules)
        add_row(total, row, rules)
        impure |= row.y != first
    add_prior(total, 2.0, center, rules)
    return impure and total[WEIGHT] >= rules.min_split_weight


@spliced
def search_sorted(
    node: Record, lists: Lists, search: Search, rules: Rules, branch: NDArray[np.int8]
) -> int:
    """The column whose entry in `search.found` is the best split of the open node, or -1."""
    center = 0.0 if rules.classes else lists.rows[lists.order[-1, node.start]].y
    clear(search.gaps)
    combine(search.scored, search.total, search.gaps, 0.0)
    clear(search.before)
    add_prior(search.before, 1.0, center, rules)
    best, floor, n_tried = -1, NO_GAIN, 0
    perfect = math.inf  # a gain that leaves nothing for another column to add
    if rules.criterion == SQUARES:
        perfect = squares_scale(rules) * squared_error(search.total)
    for turn in range(len(lists.values)):
        if best >= 0 and (
            turn >= rules.max_columns or to_beat(floor, search.total, rules) >= perfect
        ):
            break
        candidate = open_candidate(draw_column(turn, search, rules), floor, search)
        _search_column(node, lists, search, rules, candidate, branch)
        if rules.multiway:
            close_multiway(candidate, search, rules)
        if candidate.form != LEAF:
            best, floor = candidate.column, NO_GAIN if rules.multiway else candidate.gain
        n_tried = turn + 1
    if rules.multiway:
        return choose_multiway(search.columns[:n_tried], search, rules)
    if best >= 0 and rules.l2:
        search.found[best].gain -= prior_cost(search.total, center, rules)
    return best


@spliced
def _search_column(
    node: Record,
    lists: Lists,
    search: Search,
    rules: Rules,
    candidate: Record,
    branch: NDArray[np.int8],
) -> None:
    column = candidate.column
    values, order = lists.values[column], lists.order[column][node.start : node.end]
    present = len(order)
    if search.gaps[COUNT] or math.isnan(
        values[order[present - 1]]
    ):  # else as the last column left them
        clear(search.gaps)
        while present and math.isnan(values[order[present - 1]]):
            present -= 1
            add_row(search.gaps, lists.rows[order[present]], rules)
        combine(search.scored, search.total, search.gaps, 0.0 if rules.missing == LEARN else -1.0)
    if not present:
        return
    order = order[:present]
    if search.n_labels[column]:
        n_groups = _sum_groups(order, values, lists.rows, search, rules)
        if rules.multiway:
            search_each_label(n_groups, search, rules, candidate)
        else:
            search_subsets(n_groups, search, rules, candidate, branch)
        return
    if values[order[0]] < values[order[present - 1]]:
        search_cuts(order, values, lists.rows, lists.apart[column], search, rules, candidate)
    if search.gaps[COUNT] and rules.missing == LEARN:
        search_presence(search, rules, candidate)


@spliced
def _sum_groups(order: Rows, values: Floats, rows: Records, search: Search, rules: Rules) -> int:
    group, label = -1, -1.0
    for row in order:
        if values[row] != label:
            group, label = group + 1, values[row]
            search.group_label[group] = int(label)
            clear(search.groups[group])
        add_row(search.groups[group], rows[row], rules)
    return group + 1


@inner
def assign_branches(index: int, node: Record, tests: Tests, lists: Lists) -> tuple[int, int]:
    """Find each row's branch, and each branch's rows and weight.

    Returns how many rows take every branch, and how many places the children need in all.
    """
    members, branches = lists.order[-1, node.start : node.end], tests.splits[index].branches
    for branch in range(branches):
        lists.cursor[branch], lists.branch_weight[branch] = 0, 0.0
    shared = 0
    for i in range(len(members)):
        branch = branch_of_row(tests, index, lists.places, members[i], False)
        lists.branch[members[i]] = branch
        if branch == UNDECIDED:
            shared += 1
        else:
            lists.cursor[branch] += 1
            lists.branch_weight[branch] += lists.carried[node.start + i]
    places = 0
    for branch in range(branches):
        if lists.cursor[branch]:
            lists.cursor[branch] += shared
        places += lists.cursor[branch]
    return shared, places


@inner
def divide_sorted(
    node: Record, children: Records, start: int, shared: int, lists: Lists, rules: Rules
) -> None:
    """Lay out the assigned rows from `start` on, child after child."""
    for branch in range(len(children)):
        children[branch].start = start
        start += lists.cursor[branch]
        children[branch].end = start
    last = len(lists.values)
    for i in range(node.start, node.end):
        lists.rows[lists.order[last, i]].weight = lists.carried[i]
    # Children that cannot be split need only the last list.
    for column in range(last if node.depth + 1 >= rules.max_depth else 0, last + 1):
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
            if rules.missing == FRACTIONS and lists.branch[row] == UNDECIDED:
                lists.carried[i] *= lists.branch_weight[branch] / placed


@spliced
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


@spliced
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
