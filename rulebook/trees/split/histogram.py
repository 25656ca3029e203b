"""The exact best cut of a column from its histogram, whoever counted that.

`best_edge` finds the best cut between two bins, and bounds the gain inside every bin. Only bins
whose bound beats the best gain so far need their values, which `numeric.search_cuts` then searches.
"""

from __future__ import annotations

import math

from rulebook.arrays import Floats, Mask, Record
from rulebook.kernels import inline, inline_ir, noinline
from rulebook.trees.split.criteria import (
    clear,
    combine,
    impurity,
    least_side,
    split_gain,
    squared_error,
    squares_bound,
    to_beat,
    two_class_gain,
)
from rulebook.trees.split.numeric import (
    default_direction,
    note_middle,
    search_presence,
    take_cut,
    ways_to_try,
)
from rulebook.trees.structs import (
    AMOUNT,
    COUNT,
    ENTROPY,
    EXTRA,
    NO_GAIN,
    WEIGHT,
    GrowthParams,
    Search,
)

_TINY = 1e-300  # an upper bound of 0 marks a bin with no cut inside


@inline
def label_groups(histogram: Floats, search: Search) -> int:
    n_groups = 0
    for label in range(len(histogram)):
        if histogram[label, COUNT]:
            combine(search.groups[n_groups], histogram[label], histogram[label], 0.0)
            search.group_label[n_groups] = label
            n_groups += 1
    return n_groups


@noinline
def best_edge(
    histogram: Floats,
    edges: Floats,
    single: Mask,
    upper_bound: Floats,
    search: Search,
    params: GrowthParams,
    split: Record,
) -> None:
    """Make `split` the best cut between two bins, if that beats its gain, and set `upper_bound`.

    Such a cut gets the upper edges of its two bins as `below` and `above`. With `edges_only`,
    both are the edge midway between them. A `single` bin holds only one value.
    """
    total, left, reach = search.scored, search.left_of_bin, search.reach
    least, whole = least_side(total, params), impurity(total, params, search.xlogx)
    clear(upper_bound)
    for missing_left in range(ways_to_try(search, params)):
        combine(search.left, search.before, search.missing, missing_left)
        if params.edges_only:
            _bound_edges(histogram, search.left, total, left, reach, split.gain)
        else:
            _bound_bins(histogram, search.left, total, left, reach, params)
        bar, nothing_yet = to_beat(split.gain, total, params), search.left[COUNT]
        for code in range(len(histogram)):
            if reach[code] <= bar or not histogram[code, COUNT]:
                continue
            if histogram[code, COUNT] > 1 and not single[code]:
                inside = reach[code]
                if params.criterion == ENTROPY:
                    inside = _entropy_bound(left[code], histogram[code], whole, search)
                upper_bound[code] = max(upper_bound[code], inside, _TINY)
            gain = split_gain(left[code], whole, least, search, params)
            if gain > bar and gain != NO_GAIN and left[code, COUNT] > nothing_yet:
                previous = code - 1
                while not histogram[previous, COUNT]:
                    previous -= 1
                default_branch = default_direction(left[code, WEIGHT], missing_left, search, params)
                below, above = edges[previous], edges[code]
                if params.edges_only:
                    below = above = edges[(previous + code - 1) // 2]
                take_cut(split, gain, below, above, default_branch)
                note_middle(split, left[code], search, params)
                bar = to_beat(gain, total, params)
    if search.missing[COUNT]:
        search_presence(search, params, split)


@noinline
def _entropy_bound(left: Floats, inside: Floats, whole: float, search: Search) -> float:
    """The gain is convex in the left side's class weights, so it peaks at a corner of the bin."""
    bound, first_class = 0.0, inside[WEIGHT] - inside[AMOUNT]
    for corner in range(4):
        second = inside[AMOUNT] * (corner & 1)
        on_left = left[WEIGHT] + second + first_class * (corner >> 1)
        bound = max(
            bound,
            two_class_gain(on_left, left[AMOUNT] + second, search.scored, whole, search.xlogx),
        )
    return bound


@inline_ir
def _bound_edges(
    histogram: Floats, start: Floats, total: Floats, left: Floats, reach: Floats, floor: float
) -> None:
    """`_bound_bins` for a number that is cut only between bins, where that beats `floor`."""
    count, before, amount = start[COUNT], start[WEIGHT], start[AMOUNT]
    weight, mean = total[WEIGHT], total[AMOUNT] / total[WEIGHT]
    bar = floor / weight
    for code in range(len(histogram)):
        squared, sides = (amount - before * mean) ** 2, before * (weight - before)
        reach[code] = NO_GAIN
        if squared > bar * sides:
            reach[code] = weight * squared / sides
            left[code, COUNT], left[code, WEIGHT], left[code, AMOUNT] = count, before, amount
        count += histogram[code, COUNT]
        before += histogram[code, WEIGHT]
        amount += histogram[code, AMOUNT]


@inline_ir
def _bound_bins(
    histogram: Floats,
    start: Floats,
    total: Floats,
    left: Floats,
    reach: Floats,
    params: GrowthParams,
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
            if params.classes:
                rise = inside * (1 - mean)
            else:
                error = histogram[code, EXTRA] - mean * (inside + net)
                rise = (net + math.sqrt(max(inside_weight * error, 0.0))) / 2
            reach[code] += max(residual + rise, rise - net - residual) ** 2
            left[code, k] = amount
            amount += inside
    scale = squares_bound(total, params) * weight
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


@inline
def _error_about(sums: Floats, total: Floats) -> float:
    """The squared error of some rows about the node's mean."""
    error = sums[EXTRA]
    for k in range(AMOUNT, len(total)):
        mean = total[k] / total[WEIGHT]
        error += mean * (mean * sums[WEIGHT] - 2 * sums[k])
    return float(error)
