"""The exact best split of a large node by Gini or squared error, without sorting the node.

Histograms give the gain at every bin edge, and a ceiling on the gain inside every bin. Only the
few bins whose ceiling beats the best edge have their rows fetched and sorted.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rulebook.trees.choosing import draw_column, open_candidate
from rulebook.trees.compiling import inlined, inner, prefetch
from rulebook.trees.criteria import (
    add_prior,
    clear,
    combine,
    least_side,
    load,
    prior_cost,
    split_gain,
    squares_scale,
    to_beat,
)
from rulebook.trees.cuts import search_cuts, search_presence, side_of_gaps, take_cut, ways_to_try
from rulebook.trees.features import place_of, value_at
from rulebook.trees.histograms import AHEAD, Binned
from rulebook.trees.records import (
    AMOUNT,
    COUNT,
    EXTRA,
    LEAF,
    NO_GAIN,
    WEIGHT,
    Floats,
    Record,
    Rules,
    Search,
)
from rulebook.trees.sorting import sort_rows
from rulebook.trees.subsets import search_subsets


@inner
def search_binned(
    node: Record, slot: int, binned: Binned, search: Search, rules: Rules, branch: NDArray[np.int8]
) -> int:
    """The column whose entry in `search.found` is the best split of the open node, or -1."""
    center = binned.slots[slot].center
    add_prior(search.total, 2.0, center, rules)
    combine(search.scored, search.total, search.total, 0.0)
    best, floor, turn, searched = -1, NO_GAIN, 0, 0
    while turn < len(search.columns) and (turn < rules.max_columns or best < 0):
        column = draw_column(turn, search, rules)
        candidate = open_candidate(column, floor, search)
        first, end = _open_column(column, slot, binned, search, rules)
        histogram = binned.histograms[slot, first:end]
        if search.n_labels[column]:
            search_subsets(_copy_groups(histogram, search), search, rules, candidate, branch)
        else:
            _search_edges(histogram, binned, search, rules, candidate)
        if candidate.form != LEAF:
            best, floor = column, candidate.gain
        turn += 1
        drawn = turn >= min(rules.max_columns, len(search.columns))
        while drawn and searched < turn and (best < 0 or not rules.edges_only):
            n_suspects, searched = _list_suspects(
                searched, turn, slot, floor, binned, search, rules
            )
            _gather_suspects(node, n_suspects, binned)
            for suspect in binned.suspects[:n_suspects]:
                if _search_inside(suspect, slot, floor, binned, search, rules):
                    best, floor = suspect, search.found[suspect].gain
    if best >= 0 and rules.l2:
        search.found[best].gain -= prior_cost(search.total, center, rules)
    return best


@inlined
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


@inlined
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
    total, left, column = search.scored, search.left, split.column
    edges, single = binned.bins.edges[column], binned.bins.single[column]
    ceiling = binned.ceiling[binned.bins.first[column] : binned.bins.first[column + 1]]
    least = least_side(total, rules)
    clear(ceiling)
    for gaps_left in range(ways_to_try(search, rules)):
        combine(left, search.before, search.gaps, gaps_left)
        bar, previous = to_beat(split.gain, total, rules), -1
        for code in range(len(histogram)):
            sums = histogram[code]
            if not sums[COUNT]:
                continue
            gain = split_gain(left, total, 0.0, least, rules, search.xlogx)
            if gain > bar and gain != NO_GAIN and previous >= 0:
                fallback = side_of_gaps(left[WEIGHT], gaps_left, search, rules)
                take_cut(split, gain, edges[previous], edges[code], fallback)
                bar = to_beat(gain, total, rules)
            if sums[COUNT] > 1 and not single[code]:
                ceiling[code] = max(ceiling[code], _ceiling(left, sums, total, rules))
            combine(left, left, sums, 1.0)
            previous = code
    if search.gaps[COUNT]:
        search_presence(search, rules, split)


@inlined
def _ceiling(left: Floats, inside: Floats, total: Floats, rules: Rules) -> float:
    """No cut inside a bin gains more than this.

    A gain is the left side's summed residuals, squared, over a product of weights. Within the bin
    that sum can rise by no more than the bin's positive residuals, nor fall by more than its
    negative ones. At either end, where a weight nears 0, the side's own squared error bounds it.
    """
    weight, before, through = total[WEIGHT], left[WEIGHT], left[WEIGHT] + inside[WEIGHT]
    squared = 0.0
    for k in range(AMOUNT, len(total)):
        mean = total[k] / weight
        residual, net = left[k] - before * mean, inside[k] - inside[WEIGHT] * mean
        if rules.classes:
            rise = inside[k] * (1 - mean)
        else:
            error = inside[EXTRA] - mean * (inside[k] + net)
            rise = (net + math.sqrt(max(inside[WEIGHT] * error, 0.0))) / 2
        farthest = max(residual + rise, rise - net - residual)
        squared += farthest * farthest
    sides = min(before * (weight - before), through * (weight - through))
    if not left[COUNT]:
        squared, sides = _error_about(inside, total) + _error_about(left, total), weight - through
    elif left[COUNT] + inside[COUNT] == total[COUNT]:
        squared, sides = _error_about(total, total) - _error_about(left, total), before
    return float(squares_scale(rules) * squared * weight / sides) if sides > 0 else math.inf


@inlined
def _error_about(sums: Floats, total: Floats) -> float:
    """The squared error of some rows about the node's mean."""
    error = sums[EXTRA]
    for k in range(AMOUNT, len(total)):
        mean = total[k] / total[WEIGHT]
        error += mean * (mean * sums[WEIGHT] - 2 * sums[k])
    return float(error)


@inner
def _list_suspects(
    turn: int, last: int, slot: int, floor: float, binned: Binned, search: Search, rules: Rules
) -> tuple[int, int]:
    """Make room in `spare` for the rows of bins that might hold a better cut.

    Takes as many of the drawn columns from `turn` on as fit. Returns how many of them are
    suspects, and the turn to go on from.
    """
    first, histogram = binned.bins.first, binned.histograms[slot]
    bar, n_suspects, used = max(to_beat(floor, search.total, rules), 0.0), 0, 0
    while turn < last and used + search.total[COUNT] <= len(binned.spare):
        column, earlier = search.columns[turn], used
        for at in range(
            first[column], first[column] if search.n_labels[column] else first[column + 1]
        ):
            binned.cursor[at] = -1
            if binned.ceiling[at] > bar:
                binned.cursor[at] = used
                used += int(histogram[at, COUNT])
        if used > earlier:
            binned.suspects[n_suspects] = column
            n_suspects += 1
        turn += 1
    return n_suspects, turn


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
