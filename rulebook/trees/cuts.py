"""The best cut of a column, among rows sorted by its values."""

from __future__ import annotations

import math

from rulebook.kernels import helper, inner, spliced
from rulebook.trees.criteria import (
    add_row,
    combine,
    gain_per_chi_squared,
    impurity,
    is_allowed,
    least_side,
    split_gain,
    squares_scale,
    to_beat,
    xlogx,
)
from rulebook.trees.records import (
    AMOUNT,
    COUNT,
    CUT,
    LEARN,
    NO_GAIN,
    SQUARES,
    WEIGHT,
    Floats,
    Record,
    Records,
    Rows,
    Rules,
    Search,
)

_SAFETY = 1 - 1e-9  # so that rounding can only raise a bound
_LARGEST_LEAST_SIDE = 25.0  # C4.5 asks no more of each side of a cut, however large the node


@helper
def take_cut(split: Record, gain: float, below: float, above: float, fallback: int) -> None:
    split.form, split.branches, split.gain = CUT, 2, gain
    split.below, split.above, split.fallback = below, above, fallback


@helper
def _note_sides(split: Record, on_left: float, search: Search, rules: Rules) -> None:
    """The branches' part in the split information."""
    if rules.multiway:
        on_right = search.scored[WEIGHT] - on_left
        split.spread = -xlogx(on_left, search.xlogx) - xlogx(on_right, search.xlogx)


@helper
def side_of_gaps(on_left: float, gaps_left: int, search: Search, rules: Rules) -> int:
    """Where missing values go: as they were tried, or to the heavier side if none were."""
    if search.gaps[COUNT] and rules.missing == LEARN:
        return 1 - gaps_left
    return int(2 * on_left < search.scored[WEIGHT])


@helper
def ways_to_try(search: Search, rules: Rules) -> int:
    """Rows without a value are tried on the right, then on the left."""
    return 2 if search.gaps[COUNT] and rules.missing == LEARN else 1


@inner
def search_cuts(
    order: Rows,
    values: Floats,
    rows: Records,
    apart: float,
    search: Search,
    rules: Rules,
    split: Record,
) -> None:
    """Make `split` the best cut between two of these rows, if that beats its gain.

    `search.before` sums the rows below them. Values no more than `apart` apart stay together.
    """
    left, total = search.left, search.scored
    least = least_side(total, rules)
    if rules.quinlan:
        tenth_of_class = min(0.1 * total[WEIGHT] / rules.amounts, _LARGEST_LEAST_SIDE)
        least = max(least, tenth_of_class - rules.tolerance)
    for gaps_left in range(ways_to_try(search, rules)):
        combine(left, search.before, search.gaps, gaps_left)
        if rules.criterion == SQUARES and rules.amounts == 1:
            scan = _scan_one_sum(order, values, rows, left, total, least, split.gain, rules)
        else:
            scan = _scan(order, values, rows, apart, search, least, split.gain, rules)
        at, gain, on_left, n_cuts = scan
        if at >= 0:
            fallback = side_of_gaps(on_left, gaps_left, search, rules)
            take_cut(split, gain, values[order[at]], values[order[at + 1]], fallback)
            _note_sides(split, on_left, search, rules)
            if rules.quinlan:
                split.gain -= math.log2(n_cuts)


@spliced
def _scan_one_sum(
    order: Rows,
    values: Floats,
    rows: Records,
    left: Floats,
    total: Floats,
    least: float,
    best: float,
    rules: Rules,
) -> tuple[int, float, float, int]:
    """`_scan` for squared error and two classes: all in registers, and with no division."""
    weight, amount = total[WEIGHT], total[AMOUNT]
    on_left, left_amount = left[WEIGHT], left[AMOUNT]
    first = rules.min_leaf_rows - int(left[COUNT]) - 1
    stop = min(len(order) - 1, int(total[COUNT] - left[COUNT]) - rules.min_leaf_rows)
    unit = weight / squares_scale(rules)
    bar, at, best_left = to_beat(best, total, rules) * unit, -1, 0.0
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
            best, at, best_left = deviation * deviation / (sides * unit), i, on_left
            bar = to_beat(best, total, rules) * unit
    return at, best, best_left, 0


@spliced
def _scan(
    order: Rows,
    values: Floats,
    rows: Records,
    apart: float,
    search: Search,
    least: float,
    best: float,
    rules: Rules,
) -> tuple[int, float, float, int]:
    """(the last row on the left or -1, the gain, the left's weight, how many cuts were allowed)"""
    left, total, table = search.left, search.scored, search.xlogx
    weight, whole = total[WEIGHT], impurity(total, rules, table)
    bar, at, best_left, n_cuts = to_beat(best, total, rules), -1, 0.0, 0
    # Chi-squared is cheap to keep up, and bounds the gain; few cuts need the gain itself.
    per_chi_squared, squares = gain_per_chi_squared(total, rules), 0.0
    for k in range(AMOUNT, len(total)):
        squares += left[k] * left[k] / total[k] if total[k] > 0 else 0.0
    for i in range(len(order) - 1):
        row = rows[order[i]]
        k = AMOUNT + (int(row.y) if rules.amounts > 1 else 0)
        squares += row.amount * (2 * left[k] + row.amount) / total[k]
        add_row(left, row, rules)
        on_left = left[WEIGHT]
        excess = (squares * weight - on_left * on_left * _SAFETY) * weight
        hopeless = excess * per_chi_squared <= bar * on_left * (weight - on_left)
        if hopeless and not rules.quinlan:
            continue
        parts = values[order[i]] + apart < values[order[i + 1]]
        if parts and is_allowed(left, total, least, rules):
            n_cuts += 1
            gain = NO_GAIN if hopeless else split_gain(left, total, whole, least, rules, table)
            if gain > bar:
                best, at, best_left = gain, i, on_left
                bar = to_beat(best, total, rules)
    return at, best, best_left, n_cuts


@inner
def search_presence(search: Search, rules: Rules, split: Record) -> None:
    """Try the rows with a value against those without. `search.before` holds only the prior."""
    total, left = search.scored, search.left
    combine(left, total, search.gaps, -1.0)
    combine(left, left, search.before, -1.0)
    whole, least = impurity(total, rules, search.xlogx), least_side(total, rules)
    gain = split_gain(left, total, whole, least, rules, search.xlogx)
    if gain != NO_GAIN and gain > to_beat(split.gain, total, rules):
        take_cut(split, gain, math.inf, math.inf, 1)
        _note_sides(split, left[WEIGHT], search, rules)


@helper
def midway(below: float, above: float) -> float:
    """The cut at which exactly the values under the midpoint go left."""
    return max(below, math.nextafter(below / 2 + above / 2, -math.inf))
