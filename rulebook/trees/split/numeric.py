"""The best cut of a column, among rows sorted by its values."""

from __future__ import annotations

import math

import numpy as np

from rulebook.arrays import Floats, Record, Records, Rows
from rulebook.kernels import inline, inline_ir, noinline
from rulebook.trees.split.criteria import (
    combine,
    gain_per_deviation,
    has_one_sum,
    impurity,
    is_allowed,
    is_constrained,
    least_side,
    side_means,
    split_gain,
    squares_bound,
    to_beat,
    xlogx,
)
from rulebook.trees.structs import (
    AMOUNT,
    CENTER,
    COUNT,
    CUT,
    DIRECTION,
    ENTROPY,
    EXTRA,
    LEARN,
    NO_GAIN,
    SQUARES,
    WEIGHT,
    GrowthParams,
    Search,
)

_SAFETY = 1 - 1e-9  # so that rounding can only raise a bound
_LARGEST_LEAST_SIDE = 25.0  # C4.5 asks no more of each side of a cut, however large the node


@inline
def take_cut(split: Record, gain: float, below: float, above: float, default_branch: int) -> None:
    split.form, split.branches, split.gain = CUT, 2, gain
    split.below, split.above, split.default_branch = below, above, default_branch


@inline
def note_middle(split: Record, left: Floats, search: Search, params: GrowthParams) -> None:
    """Where the bounds of a monotone split's children will meet."""
    if params.monotone:
        low, high = side_means(left, search.scored, params)
        split.middle = (low + high) / 2 + search.bounds[CENTER]


@inline
def _note_sides(split: Record, on_left: float, search: Search, params: GrowthParams) -> None:
    """The branches' part in the split information."""
    if params.multiway:
        on_right = search.scored[WEIGHT] - on_left
        split.split_info = -xlogx(on_left, search.xlogx) - xlogx(on_right, search.xlogx)


@inline
def default_direction(
    on_left: float, missing_left: int, search: Search, params: GrowthParams
) -> int:
    """Where missing values go: as they were tried, or to the heavier side if none were."""
    if search.missing[COUNT] and params.missing == LEARN:
        return 1 - missing_left
    return int(2 * on_left < search.scored[WEIGHT])


@inline
def ways_to_try(search: Search, params: GrowthParams) -> int:
    """Rows without a value are tried on the right, then on the left."""
    return 2 if search.missing[COUNT] and params.missing == LEARN else 1


@noinline
def search_cuts(
    order: Rows,
    values: Floats,
    rows: Records,
    apart: float,
    search: Search,
    params: GrowthParams,
    split: Record,
) -> None:
    """Make `split` the best cut between two of these rows, if that beats its gain.

    `search.before` sums the rows below them. Values no more than `apart` apart stay together.
    """
    left, total = search.left, search.scored
    least = least_side(total, params)
    if params.c45:
        tenth_of_class = min(0.1 * total[WEIGHT] / params.amounts, _LARGEST_LEAST_SIDE)
        least = max(least, tenth_of_class - params.tolerance)
    for missing_left in range(ways_to_try(search, params)):
        combine(left, search.before, search.missing, missing_left)
        if has_one_sum(params):
            scan = _scan_one_sum(order, values, rows, search, least, split, params)
        else:
            scan = _scan(order, values, rows, apart, search, least, split, params)
        at, gain, on_left, n_cuts = scan
        if at >= 0:
            default_branch = default_direction(on_left, missing_left, search, params)
            take_cut(split, gain, values[order[at]], values[order[at + 1]], default_branch)
            _note_sides(split, on_left, search, params)
            if params.c45:
                split.gain -= math.log2(n_cuts)


@inline_ir
def _scan_one_sum(
    order: Rows,
    values: Floats,
    rows: Records,
    search: Search,
    least: float,
    split: Record,
    params: GrowthParams,
) -> tuple[int, float, float, int]:
    """`_scan` for a number or two classes, in registers. Few cuts get past the squared error."""
    left, total, best = search.left, search.scored, split.gain
    weight, amount, whole = total[WEIGHT], total[AMOUNT], impurity(total, params, search.xlogx)
    count, on_left, left_amount = left[COUNT], left[WEIGHT], left[AMOUNT]
    first = params.min_leaf_rows - int(count) - 1
    stop = min(len(order) - 1, int(total[COUNT] - count) - params.min_leaf_rows)
    unit = weight / squares_bound(total, params)
    is_plain = params.criterion == SQUARES and not is_constrained(params)
    bar, at, best_left = to_beat(best, total, params) * unit, -1, 0.0
    for i in range(stop):
        row = rows[order[i]]
        on_left += row.weight
        left_amount += row.amount
        deviation = left_amount * weight - amount * on_left
        sides = on_left * (weight - on_left)
        if (
            deviation * deviation > bar * sides
            and values[order[i]] < values[order[i + 1]]
            and i >= first
            and least <= on_left <= weight - least
        ):
            gain = deviation * deviation / (sides * unit)
            if not is_plain:
                left[COUNT], left[WEIGHT], left[AMOUNT] = count + i + 1, on_left, left_amount
                gain = split_gain(left, whole, least, search, params)
                if gain == NO_GAIN or gain <= to_beat(best, total, params):
                    continue
                note_middle(split, left, search, params)
            best, at, best_left = gain, i, on_left
            bar = to_beat(best, total, params) * unit
    return at, best, best_left, 0


@inline_ir
def _scan(
    order: Rows,
    values: Floats,
    rows: Records,
    apart: float,
    search: Search,
    least: float,
    split: Record,
    params: GrowthParams,
) -> tuple[int, float, float, int]:
    """(the last row on the left or -1, the gain, the left's weight, how many cuts were allowed)"""
    left, total, table, best = search.left, search.scored, search.xlogx, split.gain
    weight, whole = total[WEIGHT], impurity(total, params, table)
    bar, at, best_left, n_cuts = to_beat(best, total, params), -1, 0.0, 0
    # The classes' squared deviations are cheap to keep up, and bound the gain; few cuts need the
    # gain itself. Entropy is bounded by chi-squared, which divides each by its class's weight.
    scale, squares, cross, totals = gain_per_deviation(params), 0.0, 0.0, 0.0
    unit, count, on_left, extra = search.class_unit, left[COUNT], left[WEIGHT], left[EXTRA]
    for k in range(AMOUNT, len(total)):
        unit[k] = weight / total[k] if params.criterion == ENTROPY and total[k] > 0 else 1.0
        squares += unit[k] * left[k] * left[k]
        cross += unit[k] * left[k] * total[k]
        totals += unit[k] * total[k] * total[k]
    for i in range(len(order) - 1):
        row = rows[order[i]]
        own = np.uint64(AMOUNT + (int(row.y) if params.amounts > 1 else 0))
        squares += unit[own] * row.amount * (2 * left[own] + row.amount)
        cross += unit[own] * row.amount * total[own]
        left[own] += row.amount
        count, on_left, extra = count + 1, on_left + row.weight, extra + row.extra
        deviation = (squares * weight - 2 * _SAFETY * on_left * cross) * weight
        deviation += on_left * on_left * totals
        hopeless = deviation * scale <= bar * weight * on_left * (weight - on_left)
        if hopeless and not params.c45:
            continue
        left[COUNT], left[WEIGHT], left[EXTRA] = count, on_left, extra
        parts = values[order[i]] + apart < values[order[i + 1]]
        if parts and is_allowed(left, total, least, params):
            n_cuts += 1
            gain = NO_GAIN if hopeless else split_gain(left, whole, least, search, params)
            if gain > bar:
                best, at, best_left = gain, i, on_left
                note_middle(split, left, search, params)
                bar = to_beat(best, total, params)
    return at, best, best_left, n_cuts


@noinline
def search_presence(search: Search, params: GrowthParams, split: Record) -> None:
    """Try the rows with a value against those without. `search.before` holds only the prior."""
    total, left = search.scored, search.left
    combine(left, total, search.missing, -1.0)
    combine(left, left, search.before, -1.0)
    whole, least = impurity(total, params, search.xlogx), least_side(total, params)
    direction, search.bounds[DIRECTION] = search.bounds[DIRECTION], 0  # a blank has no rank
    gain = split_gain(left, whole, least, search, params)
    search.bounds[DIRECTION] = direction
    if gain != NO_GAIN and gain > to_beat(split.gain, total, params):
        take_cut(split, gain, math.inf, math.inf, 1)
        _note_sides(split, left[WEIGHT], search, params)


@inline
def midway(below: float, above: float) -> float:
    """The cut at which exactly the values under the midpoint go left."""
    return max(below, math.nextafter(below / 2 + above / 2, -math.inf))
