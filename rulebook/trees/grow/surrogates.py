"""Surrogates: the splits of other columns that best mimic a node's split, as rpart finds them."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Record, Rows
from rulebook.kernels import inline, noinline
from rulebook.trees.grow.presorted import Lists
from rulebook.trees.split.criteria import is_per_exposure
from rulebook.trees.split.numeric import midway
from rulebook.trees.structs import CUT, LEAF, SUBSET, UNDECIDED, GrowthParams, Search
from rulebook.trees.tree import SplitTable, branch_of_value

MOST_SURROGATES = 5
_ROUNDING = 1e-10


@noinline
def find_surrogates(
    index: int,
    node: Record,
    split_table: SplitTable,
    lists: Lists,
    search: Search,
    params: GrowthParams,
    used: int,
) -> int:
    """Fill in the node's surrogates and default branch. Returns the end of the label space."""
    split, kept = split_table.splits[index], split_table.surrogates[index]
    left, right = _place_rows(split, node, split_table, lists, params)
    majority = max(left, right)
    for column in range(len(lists.values)):
        if column == split.column:
            continue
        candidate, order = search.found[column], lists.order[column][node.start : node.end]
        candidate.column, candidate.labels, candidate.flipped = column, used, False
        if search.n_labels[column]:
            branch = split_table.label_branch[used : used + search.n_labels[column]]
            agreeing = _mimic_by_labels(order, lists, split.default_branch, candidate, branch)
        else:
            agreeing = _mimic_by_cut(order, lists, candidate)
        if agreeing - majority <= _ROUNDING * majority:
            continue
        # Until the list is complete, `gain` holds the share of the majority's mistakes it avoids.
        candidate.gain = (agreeing - majority) / min(left, right)
        rank = len(kept)
        while rank and (kept[rank - 1].form == LEAF or kept[rank - 1].gain < candidate.gain):
            rank -= 1
            if rank + 1 < len(kept):
                kept[rank + 1] = kept[rank]
        if rank < len(kept):
            kept[rank] = candidate
            used += search.n_labels[column]
    for rank in range(len(kept)):
        kept[rank].gain *= split.gain
    return used


@inline
def _place_rows(
    split: Record, node: Record, split_table: SplitTable, lists: Lists, params: GrowthParams
) -> tuple[float, float]:
    """Give rows their branch by the split alone, and return the weight of each side.

    The default branch is the heavier side or, of equals, that with the higher mean.
    """
    left = right = left_sum = right_sum = left_base = right_base = 0.0
    for member in lists.order[-1, node.start : node.end]:
        row = lists.rows[member]
        branch = branch_of_value(
            split, lists.values[split.column, member], split_table.label_branch
        )
        lists.branch[member] = branch
        base = row.extra if is_per_exposure(params) else row.weight
        if branch == 0:
            left, left_sum, left_base = left + row.weight, left_sum + base * row.y, left_base + base
        elif branch == 1:
            right, right_sum = right + row.weight, right_sum + base * row.y
            right_base += base
    higher_right = right_sum * left_base >= left_sum * right_base
    split.default_branch = int(higher_right if left == right else right > left)
    return left, right


@inline
def _mimic_by_cut(order: Rows, lists: Lists, candidate: Record) -> float:
    """The weight of rows on which the best cut agrees. It must send two rows each way."""
    values = lists.values[candidate.column]
    present, placed, straight, crossed = 0, 0, 0.0, 0.0
    while present < len(order) and not math.isnan(values[order[present]]):
        branch, weight = lists.branch[order[present]], lists.rows[order[present]].weight
        straight += weight * (branch == 1)
        crossed += weight * (branch == 0)
        placed += branch != UNDECIDED
        present += 1
    best, passed = 0.0, 0
    for i in range(present - 1):
        branch, weight = lists.branch[order[i]], lists.rows[order[i]].weight
        if branch != UNDECIDED:
            passed += 1
            straight += weight * (1 - 2 * branch)
            crossed -= weight * (1 - 2 * branch)
        below, above = values[order[i]], values[order[i + 1]]
        if max(straight, crossed) > best and below < above and 2 <= passed <= placed - 2:
            best, candidate.flipped = max(straight, crossed), crossed > straight
            candidate.form, candidate.below, candidate.above = CUT, below, above
            candidate.cut = midway(below, above)
    return best


@inline
def _mimic_by_labels(
    order: Rows, lists: Lists, default_branch: int, candidate: Record, branch: NDArray[np.int8]
) -> float:
    """Each label goes where most of its rows went. As in rpart, two rows must disagree."""
    values: Floats = lists.values[candidate.column]
    for label in range(len(branch)):
        branch[label] = UNDECIDED
    agreeing, disagreeing, i = 0.0, 0, 0
    while i < len(order) and not math.isnan(values[order[i]]):
        label, left, right, n_left, n_right = int(values[order[i]]), 0.0, 0.0, 0, 0
        while i < len(order) and values[order[i]] == label:
            side, weight = lists.branch[order[i]], lists.rows[order[i]].weight
            left, n_left = left + weight * (side == 0), n_left + (side == 0)
            right, n_right = right + weight * (side == 1), n_right + (side == 1)
            i += 1
        if n_left + n_right:
            branch[label] = default_branch if left == right else int(right > left)
            agreeing += max(left, right)
            disagreeing += n_left if branch[label] else n_right
    candidate.form = SUBSET
    return agreeing if disagreeing >= 2 else 0.0
