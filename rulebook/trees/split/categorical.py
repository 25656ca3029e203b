"""The best split of a column of labels, from the sums of each label that the node has."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Record
from rulebook.kernels import inline, inline_ir, noinline
from rulebook.trees.split.criteria import (
    chance_gain,
    combine,
    entropy,
    impurity,
    is_constrained,
    is_per_exposure,
    least_side,
    split_gain,
    to_beat,
    xlogx,
)
from rulebook.trees.split.sorting import sort_rows
from rulebook.trees.structs import (
    AMOUNT,
    COUNT,
    EACH_LABEL,
    EXTRA,
    LEARN,
    NO_GAIN,
    SQUARES,
    SUBSET,
    UNDECIDED,
    WEIGHT,
    GrowthParams,
    Search,
)

_LEAST_CREDIT = 0.01  # of its gain, so that such a set is still taken where nothing else helps
_MISSING = -1  # the label of the group of rows without one


@noinline
def search_subsets(
    n_groups: int, search: Search, params: GrowthParams, split: Record, branch: NDArray[np.int8]
) -> None:
    """Make `split` the best parting of the first groups, if that beats its gain.

    Ranking labels by their mean finds the best of all subsets, except with three or more classes
    or a least leaf size. Then all subsets are tried if the labels are few.
    """
    if search.missing[COUNT] and params.missing == LEARN:
        combine(search.groups[n_groups], search.missing, search.missing, 0.0)
        search.group_label[n_groups] = _MISSING
        n_groups += 1
    if n_groups < 2:
        return
    gain = split.gain
    if params.one_label:
        gain = _try_each_alone(n_groups, search, params, gain)
    elif n_groups <= _most_for_all_subsets(params):
        gain = _try_all_subsets(n_groups, search, params, gain)
    else:
        for k in range(AMOUNT + (params.amounts == 2), AMOUNT + params.amounts):
            if params.amounts == 1 or search.scored[k] > 0:
                gain = _try_ranking(n_groups, k, search, params, gain)
    if n_groups > params.free_labels:
        credit = _LEAST_CREDIT * gain / (1 if params.criterion == SQUARES else n_groups)
        gain = max(gain - chance_gain(n_groups, search.scored, params), min(gain, credit))
    if gain > split.gain:
        split.form, split.branches, split.gain = SUBSET, 2, gain
        _write_branches(n_groups, search, params, split, branch)


@inline
def _most_for_all_subsets(params: GrowthParams) -> int:
    """rpart, whose way with missing values is surrogates, ranks whatever the least leaf size."""
    limited = params.min_leaf_rows > 1 or params.min_leaf_weight > 0 or is_constrained(params)
    exact = limited and params.missing == LEARN and not params.edges_only
    return 12 if params.amounts > 2 else 8 if exact else 0


@inline_ir
def _write_branches(
    n_groups: int, search: Search, params: GrowthParams, split: Record, branch: NDArray[np.int8]
) -> None:
    """A label that the node lacks takes the heavier side, or counts as missing."""
    lean = 0.0
    for group in range(n_groups):
        lean += search.groups[group, WEIGHT] * (2 * search.group_side[group] - 1)
    split.default_branch = int(lean > 0)
    absent = split.default_branch if params.missing == LEARN else UNDECIDED
    for label in range(search.n_labels[split.column]):
        branch[label] = absent
    for group in range(n_groups):
        if search.group_label[group] == _MISSING:
            split.default_branch = search.group_side[group]
        else:
            branch[search.group_label[group]] = search.group_side[group]


@noinline
def _left_gain(search: Search, whole: float, params: GrowthParams) -> float:
    return split_gain(search.left, whole, least_side(search.scored, params), search, params)


@inline_ir
def _try_each_alone(n_groups: int, search: Search, params: GrowthParams, best: float) -> float:
    whole, chosen = impurity(search.scored, params, search.xlogx), -1
    for group in range(n_groups):
        combine(search.left, search.before, search.groups[group], 1.0)
        gain = _left_gain(search, whole, params)
        if gain != NO_GAIN and gain > to_beat(best, search.scored, params):
            best, chosen = gain, group
    for group in range(n_groups):
        search.group_side[group] = group != chosen
    return best


@inline_ir
def _try_all_subsets(n_groups: int, search: Search, params: GrowthParams, best: float) -> float:
    """In Gray-code order, where each step moves one group. The last group stays on the right."""
    whole, subset, chosen = impurity(search.scored, params, search.xlogx), 0, 0
    combine(search.left, search.before, search.before, 0.0)
    for step in range(1, 1 << (n_groups - 1)):
        group = 0
        while not step >> group & 1:
            group += 1
        subset ^= 1 << group
        combine(search.left, search.left, search.groups[group], 2.0 * (subset >> group & 1) - 1)
        gain = _left_gain(search, whole, params)
        if gain != NO_GAIN and gain > to_beat(best, search.scored, params):
            best, chosen = gain, subset
    for group in range(n_groups):
        search.group_side[group] = 1 - (chosen >> group & 1)
    return best


@inline_ir
def _try_ranking(n_groups: int, k: int, search: Search, params: GrowthParams, best: float) -> float:
    """Each cut of the groups ranked by their mean of amount `k`."""
    groups, ranking = search.groups, search.ranking[:n_groups]
    per = EXTRA if is_per_exposure(params) else WEIGHT
    for group in range(n_groups):
        ranking[group] = group
        search.keys[group] = groups[group, k] / groups[group, per] if groups[group, per] > 0 else 0
    sort_rows(ranking, search.keys, search.sorter)
    whole, last = impurity(search.scored, params, search.xlogx), -1
    combine(search.left, search.before, search.before, 0.0)
    for rank in range(n_groups - 1):
        combine(search.left, search.left, groups[ranking[rank]], 1.0)
        gain = _left_gain(search, whole, params)
        if gain != NO_GAIN and gain > to_beat(best, search.scored, params):
            best, last = gain, rank
    if last >= 0:
        for rank in range(n_groups):
            search.group_side[ranking[rank]] = rank > last
    return best


@noinline
def search_each_label(n_groups: int, search: Search, params: GrowthParams, split: Record) -> None:
    """Make `split` a branch for each label, if at least two of them are large enough."""
    default_branch = _group_for_missing(n_groups, search) if params.missing == LEARN else 0
    if params.missing == LEARN:
        combine(search.groups[default_branch], search.groups[default_branch], search.missing, 1.0)
    gain, split_info, large = entropy(search.scored, search.xlogx), 0.0, 0
    for group in range(n_groups):
        sums = search.groups[group]
        gain -= entropy(sums, search.xlogx)
        split_info -= xlogx(sums[WEIGHT], search.xlogx)
        large += sums[COUNT] >= params.min_leaf_rows and sums[WEIGHT] >= params.min_leaf_weight
    if large >= 2:
        split.form, split.branches = EACH_LABEL, search.n_labels[split.column]
        split.gain, split.split_info = max(gain, 0.0), split_info
        split.default_branch = search.group_label[default_branch]


@inline_ir
def _group_for_missing(n_groups: int, search: Search) -> int:
    """The group whose entropy the rows without a label raise least; of equals, the heaviest."""
    groups, chosen, least = search.groups, 0, math.inf
    for group in range(n_groups):
        combine(search.left, groups[group], search.missing, 1.0)
        rise = entropy(search.left, search.xlogx) - entropy(groups[group], search.xlogx)
        if rise < least or (rise == least and groups[group, WEIGHT] > groups[chosen, WEIGHT]):
            chosen, least = group, rise
    return chosen
