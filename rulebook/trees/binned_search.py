"""The exact best split of a large node by Gini or squared error, without sorting the node.

Histograms give the gain at every bin edge, and a ceiling on the gain inside every bin. Only the
few bins whose ceiling beats the best edge have their rows fetched and sorted.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rulebook.kernels import helper, inner, spliced
from rulebook.trees.choosing import draw_column, open_candidate
from rulebook.trees.criteria import (
    add_prior,
    clear,
    combine,
    least_side,
    load,
    prior_cost,
    split_gain,
    squared_error,
    squares_scale,
    to_beat,
)
from rulebook.trees.cuts import search_cuts, search_presence, side_of_gaps, take_cut, ways_to_try
from rulebook.trees.features import place_of, value_at
from rulebook.trees.histograms import AHEAD, Binned
from rulebook.trees.instructions import prefetch
from rulebook.trees.records import (
    AMOUNT,
    COUNT,
    EXTRA,
    LEAF,
    NO_GAIN,
    WEIGHT,
    Floats,
    Integers,
    Record,
    Rules,
    Search,
)
from rulebook.trees.sorting import sort_rows
from rulebook.trees.subsets import search_subsets

_TINY = 1e-300  # a ceiling of 0 marks a bin with no cut inside


@spliced
def search_binned(
    node: Record, slot: int, binned: Binned, search: Search, rules: Rules, branch: NDArray[np.int8]
) -> int:
    """The column whose entry in `search.found` is the best split of the open node, or -1."""
    center = binned.slots[slot].center
    add_prior(search.total, 2.0, center, rules)
    combine(search.scored, search.total, search.total, 0.0)
    best, floor, quota = -1, NO_GAIN, min(rules.max_columns, len(search.columns))
    for turn in range(len(search.columns)):
        candidate = open_candidate(draw_column(turn, search, rules), floor, search)
        first, end = _open_column(candidate.column, slot, binned, search, rules)
        histogram = binned.histograms[slot, first:end]
        if search.n_labels[candidate.column]:
            search_subsets(_copy_groups(histogram, search), search, rules, candidate, branch)
        else:
            _search_edges(histogram, binned, search, rules, candidate)
        if candidate.form != LEAF:
            best, floor = candidate.column, candidate.gain
        # Past the quota, columns are drawn one at a time until one can be split.
        unsearched = search.columns[0 if turn < quota else turn : turn + 1]
        while turn + 1 >= quota and len(unsearched) and not rules.edges_only:
            n_suspects, n_listed = _list_suspects(unsearched, slot, floor, binned, search)
            unsearched = unsearched[n_listed:]
            _gather_suspects(node, n_suspects, binned)
            for suspect in binned.suspects[:n_suspects]:
                if _search_inside(suspect, slot, floor, binned, search, rules):
                    best, floor = suspect, search.found[suspect].gain
        if turn + 1 >= quota and best >= 0:
            break
    if best >= 0 and rules.l2:
        search.found[best].gain -= prior_cost(search.total, center, rules)
    return best


@helper
def _open_column(
    column: int, slot: int, binned: Binned, search: Search, rules: Rules
) -> tuple[int, int]:
    """The range of its values' bins. Its gaps go into `search`, with only the prior before."""
    first, missing = binned.bins.first[column], binned.bins.first[column + 1] - 1
    gaps = binned.histograms[slot, missing]
    combine(search.gaps, gaps, gaps, 0.0 if gaps[COUNT] else -1.0)
    clear(search.before)
    add_prior(search.before, 1.0, binned.slots[slot].center, rules)
    return first, missing


@helper
def _copy_groups(histogram: Floats, search: Search) -> int:
    n_groups = 0
    for label in range(len(histogram)):
        if histogram[label, COUNT]:
            combine(search.groups[n_groups], histogram[label], histogram[label], 0.0)
            search.group_label[n_groups] = label
            n_groups += 1
    return n_groups


@inner
def _search_edges(
    histogram: Floats, binned: Binned, search: Search, rules: Rules, split: Record
) -> None:
    """Make `split` the best cut between two bins, if that beats its gain, and set the ceilings.

    Such a cut gets the upper edges of its two bins as `below` and `above`.
    """
    total, column, left, reach = search.scored, split.column, binned.left, binned.reach
    edges, single = binned.bins.edges[column], binned.bins.single[column]
    ceiling = binned.ceiling[binned.bins.first[column] : binned.bins.first[column + 1]]
    least = least_side(total, rules)
    clear(ceiling)
    for gaps_left in range(ways_to_try(search, rules)):
        combine(search.left, search.before, search.gaps, gaps_left)
        _bound_bins(histogram, search.left, total, left, reach, rules)
        bar, nothing_yet = to_beat(split.gain, total, rules), search.left[COUNT]
        for code in range(len(histogram)):
            if reach[code] <= bar or not histogram[code, COUNT]:
                continue
            if histogram[code, COUNT] > 1 and not single[code]:
                ceiling[code] = max(ceiling[code], reach[code], _TINY)
            gain = split_gain(left[code], total, 0.0, least, rules, search.xlogx)
            if gain > bar and gain != NO_GAIN and left[code, COUNT] > nothing_yet:
                previous = code - 1
                while not histogram[previous, COUNT]:
                    previous -= 1
                fallback = side_of_gaps(left[code, WEIGHT], gaps_left, search, rules)
                take_cut(split, gain, edges[previous], edges[code], fallback)
                bar = to_beat(gain, total, rules)
    if search.gaps[COUNT]:
        search_presence(search, rules, split)


@spliced
def _bound_bins(
    histogram: Floats, start: Floats, total: Floats, left: Floats, reach: Floats, rules: Rules
) -> None:
    """For each bin, the sums left of it, and the most that a cut before or inside it can gain.

    A gain is the left side's summed residuals, squared, over a product of weights. Within a bin
    that sum can rise by no more than the bin's positive residuals, nor fall by more than its
    negative ones. At either end, where a weight nears 0, the side's own squared error bounds it.
    """
    count, before, extra = start[COUNT], start[WEIGHT], start[EXTRA]
    for code in range(len(histogram)):
        left[code, COUNT], left[code, WEIGHT], left[code, EXTRA] = count, before, extra
        count += histogram[code, COUNT]
        before += histogram[code, WEIGHT]
        extra += histogram[code, EXTRA]
        reach[code] = 0.0
    weight, n_rows = total[WEIGHT], total[COUNT]
    for k in range(AMOUNT, len(total)):
        mean, amount = total[k] / weight, start[k]
        for code in range(len(histogram)):
            inside, inside_weight = histogram[code, k], histogram[code, WEIGHT]
            residual, net = amount - left[code, WEIGHT] * mean, inside - inside_weight * mean
            if rules.edges_only:
                rise = net = 0.0
            elif rules.classes:
                rise = inside * (1 - mean)
            else:
                error = histogram[code, EXTRA] - mean * (inside + net)
                rise = (net + math.sqrt(max(inside_weight * error, 0.0))) / 2
            reach[code] += max(residual + rise, rise - net - residual) ** 2
            left[code, k] = amount
            amount += inside
    scale = squares_scale(rules) * weight
    for code in range(len(histogram)):
        before, through = left[code, WEIGHT], left[code, WEIGHT] + histogram[code, WEIGHT]
        sides = min(before * (weight - before), through * (weight - through))
        count, squared = left[code, COUNT], reach[code]
        if not count * (n_rows - count - histogram[code, COUNT]) and histogram[code, COUNT]:
            squared = _error_about(left[code], total)
            if count:
                squared, sides = squared_error(total) - squared, before
            else:
                squared, sides = squared + _error_about(histogram[code], total), weight - through
        reach[code] = scale * squared / sides if sides > 0 else math.inf


@helper
def _error_about(sums: Floats, total: Floats) -> float:
    """The squared error of some rows about the node's mean."""
    error = sums[EXTRA]
    for k in range(AMOUNT, len(total)):
        mean = total[k] / total[WEIGHT]
        error += mean * (mean * sums[WEIGHT] - 2 * sums[k])
    return float(error)


@spliced
def _list_suspects(
    columns: Integers, slot: int, floor: float, binned: Binned, search: Search
) -> tuple[int, int]:
    """Make room in `spare` for the rows of bins that might hold a better cut.

    Returns how many columns have such bins, and how many columns there was room to look at.
    """
    first, histogram = binned.bins.first, binned.histograms[slot]
    n_suspects = n_listed = used = 0
    while n_listed < len(columns) and used + search.total[COUNT] <= len(binned.spare):
        column, earlier = columns[n_listed], used
        n_listed += 1
        if search.n_labels[column]:
            continue
        for at in range(first[column], first[column + 1]):
            binned.cursor[at] = -1
            if binned.ceiling[at] > max(floor, 0.0):
                binned.cursor[at] = used
                used += int(histogram[at, COUNT])
        if used > earlier:
            binned.suspects[n_suspects] = column
            n_suspects += 1
    return n_suspects, n_listed


@inner
def _gather_suspects(node: Record, n_suspects: int, binned: Binned) -> None:
    members, suspects = binned.members[node.start : node.end], binned.suspects[:n_suspects]
    codes, first, cursor = binned.bins.codes, binned.bins.first, binned.cursor
    for i in range(len(members) if n_suspects else 0):
        later = np.int64(members[min(i + 2 * AHEAD, len(members) - 1)])
        prefetch(codes, later * codes.shape[1] + suspects[0])
        row = members[i]
        for column in suspects:
            at = np.uint64(first[np.uint64(column)] + codes[row, np.uint64(column)])
            if cursor[at] >= 0:
                binned.spare[cursor[at]] = row
                cursor[at] += 1


@inner
def _search_inside(
    column: int, slot: int, floor: float, binned: Binned, search: Search, rules: Rules
) -> bool:
    """Search the column's gathered bins. Returns whether a cut in them beats the floor."""
    first, end = _open_column(column, slot, binned, search, rules)
    histogram, place = binned.histograms[slot, first:end], place_of(binned.bins.places, column)
    split, center = search.found[column], binned.slots[slot].center
    split.gain = floor
    for code in range(len(histogram)):
        end, size = binned.cursor[first + code], int(histogram[code, COUNT])
        if end >= 0 and binned.ceiling[first + code] > split.gain:
            members, order = binned.spare[end - size : end], binned.order[:size]
            for i in range(size):
                binned.values[i], order[i] = value_at(place, members[i]), i
            for i in range(size):
                load(binned.rows[i], binned.response, members[i], center, rules)
            sort_rows(order, binned.values, search.sorter)
            search_cuts(order, binned.values, binned.rows, 0.0, search, rules, split)
        combine(search.before, search.before, histogram[code], 1.0)
    return bool(split.gain > floor)
