"""The best split of a column of labels, from the sums of each label that the node has."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rulebook.kernels import helper, inner, spliced
from rulebook.trees.criteria import (
    combine,
    entropy,
    impurity,
    least_side,
    split_gain,
    squared_error,
    squares_scale,
    to_beat,
    xlogx,
)
from rulebook.trees.records import (
    AMOUNT,
    COUNT,
    DEVIANCE,
    EACH_LABEL,
    EXTRA,
    LEARN,
    NO_GAIN,
    SUBSET,
    UNDECIDED,
    WEIGHT,
    Record,
    Rules,
    Search,
)
from rulebook.trees.sorting import sort_rows

_MANY_LABELS = 32
_LEAST_CREDIT = 0.01  # of its gain, so that such a set is still taken where nothing else helps
_GAPS = -1  # the label of the group of rows without one


@inner
def search_subsets(
    n_groups: int, search: Search, rules: Rules, split: Record, branch: NDArray[np.int8]
) -> None:
    """Make `split` the best parting of the first groups, if that beats its gain.

    Ranking labels by their mean finds the best of all subsets, except with three or more classes
    or a least leaf size. Then all subsets are tried if the labels are few.
    """
    if search.gaps[COUNT] and rules.missing == LEARN:
        combine(search.groups[n_groups], search.gaps, search.gaps, 0.0)
        search.group_label[n_groups] = _GAPS
        n_groups += 1
    if n_groups < 2:
        return
    wary = rules.wary and n_groups > _MANY_LABELS
    gain = split.gain
    if rules.one_label:
        gain = _try_each_alone(n_groups, search, rules, gain)
    elif n_groups <= _most_for_all_subsets(rules):
        gain = _try_all_subsets(n_groups, search, rules, gain)
    else:
        for k in range(AMOUNT + (rules.amounts == 2), AMOUNT + rules.amounts):
            if rules.amounts == 1 or search.scored[k] > 0:
                gain = _try_ranking(n_groups, k, search, rules, gain)
    if wary:
        variance = squares_scale(rules) * squared_error(search.scored) / search.scored[COUNT]
        gain = max(gain - (n_groups - 1) * variance, min(gain, _LEAST_CREDIT * gain))
    if gain > split.gain:
        split.form, split.branches, split.gain = SUBSET, 2, gain
        _write_branches(n_groups, search, rules, split, branch)


@helper
def _most_for_all_subsets(rules: Rules) -> int:
    """rpart, whose way with gaps is surrogates, ranks whatever the least leaf size."""
    limited = rules.min_leaf_rows > 1 or rules.min_leaf_weight > 0
    exact = limited and rules.missing == LEARN and not rules.edges_only
    return 12 if rules.amounts > 2 else 8 if exact else 0


@spliced
def _write_branches(
    n_groups: int, search: Search, rules: Rules, split: Record, branch: NDArray[np.int8]
) -> None:
    """A label that the node lacks takes the heavier side, or counts as missing."""
    lean = 0.0
    for group in range(n_groups):
        lean += search.groups[group, WEIGHT] * (2 * search.group_side[group] - 1)
    split.fallback = int(lean > 0)
    absent = split.fallback if rules.missing == LEARN else UNDECIDED
    for label in range(search.n_labels[split.column]):
        branch[label] = absent
    for group in range(n_groups):
        if search.group_label[group] == _GAPS:
            split.fallback = search.group_side[group]
        else:
            branch[search.group_label[group]] = search.group_side[group]


@inner
def _left_gain(search: Search, whole: float, rules: Rules) -> float:
    total = search.scored
    return split_gain(search.left, total, whole, least_side(total, rules), rules, search.xlogx)


@spliced
def _try_each_alone(n_groups: int, search: Search, rules: Rules, best: float) -> float:
    whole, chosen = impurity(search.scored, rules, search.xlogx), -1
    for group in range(n_groups):
        combine(search.left, search.before, search.groups[group], 1.0)
        gain = _left_gain(search, whole, rules)
        if gain != NO_GAIN and gain > to_beat(best, search.scored, rules):
            best, chosen = gain, group
    for group in range(n_groups):
        search.group_side[group] = group != chosen
    return best


@spliced
def _try_all_subsets(n_groups: int, search: Search, rules: Rules, best: float) -> float:
    """In Gray-code order, where each step moves one group. The last group stays on the right."""
    whole, subset, chosen = impurity(search.scored, rules, search.xlogx), 0, 0
    combine(search.left, search.before, search.before, 0.0)
    for step in range(1, 1 << (n_groups - 1)):
        group = 0
        while not step >> group & 1:
            group += 1
        subset ^= 1 << group
        combine(search.left, search.left, search.groups[group], 2.0 * (subset >> group & 1) - 1)
        gain = _left_gain(search, whole, rules)
        if gain != NO_GAIN and gain > to_beat(best, search.scored, rules):
            best, chosen = gain, subset
    for group in range(n_groups):
        search.group_side[group] = 1 - (chosen >> group & 1)
    return best


@spliced
def _try_ranking(n_groups: int, k: int, search: Search, rules: Rules, best: float) -> float:
    """Each cut of the groups ranked by their mean of amount `k`."""
    groups, ranking = search.groups, search.ranking[:n_groups]
    per = EXTRA if rules.criterion == DEVIANCE else WEIGHT
    for group in range(n_groups):
        ranking[group] = group
        search.keys[group] = groups[group, k] / groups[group, per] if groups[group, per] > 0 else 0
    sort_rows(ranking, search.keys, search.sorter)
    whole, last = impurity(search.scored, rules, search.xlogx), -1
    combine(search.left, search.before, search.before, 0.0)
    for rank in range(n_groups - 1):
        combine(search.left, search.left, groups[ranking[rank]], 1.0)
        gain = _left_gain(search, whole, rules)
        if gain != NO_GAIN and gain > to_beat(best, search.scored, rules):
            best, last = gain, rank
    if last >= 0:
        for rank in range(n_groups):
            search.group_side[ranking[rank]] = rank > last
    return best


@inner
def search_each_label(n_groups: int, search: Search, rules: Rules, split: Record) -> None:
    """Make `split` a branch for each label, if at least two of them are large enough."""
    fallback = _group_for_gaps(n_groups, search) if rules.missing == LEARN else 0
    if rules.missing == LEARN:
        combine(search.groups[fallback], search.groups[fallback], search.gaps, 1.0)
    gain, spread, large = entropy(search.scored, search.xlogx), 0.0, 0
    for group in range(n_groups):
        sums = search.groups[group]
        gain -= entropy(sums, search.xlogx)
        spread -= xlogx(sums[WEIGHT], search.xlogx)
        large += sums[COUNT] >= rules.min_leaf_rows and sums[WEIGHT] >= rules.min_leaf_weight
    if large >= 2:
        split.form, split.branches = EACH_LABEL, search.n_labels[split.column]
        split.gain, split.spread = max(gain, 0.0), spread
        split.fallback = search.group_label[fallback]


@spliced
def _group_for_gaps(n_groups: int, search: Search) -> int:
    """The group whose entropy the rows without a label raise least; of equals, the heaviest."""
    groups, chosen, least = search.groups, 0, math.inf
    for group in range(n_groups):
        combine(search.left, groups[group], search.gaps, 1.0)
        rise = entropy(search.left, search.xlogx) - entropy(groups[group], search.xlogx)
        if rise < least or (rise == least and groups[group, WEIGHT] > groups[chosen, WEIGHT]):
            chosen, least = group, rise
    return chosen
