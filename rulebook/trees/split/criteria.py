"""Scoring a split from the sums of its rows. A gain is the fall in weight x impurity."""

from __future__ import annotations

import math

import numpy as np

from rulebook.arrays import Floats, Record
from rulebook.kernels import inline, noinline
from rulebook.trees.structs import (
    AMOUNT,
    CENTER,
    COUNT,
    DEVIANCE,
    DIRECTION,
    ENTROPY,
    EXTRA,
    HIGHEST,
    LOWEST,
    NO_GAIN,
    SQUARES,
    TWOING,
    WEIGHT,
    GrowthParams,
    Response,
    Search,
)

_ROUNDING = 1e-11  # gains this close, relative to their size, differ only by rounding
_NEGLIGIBLE = 1e-13  # a share of a node's weight that may be only what subtraction left over
_FEW_ROWS = 10
_LOG_2 = math.log(2)


@inline
def weigh(row: Record, weight: float, center: float, params: GrowthParams) -> None:
    """Set what a row adds to sums. Numbers count from a center near them, for precision."""
    residual = 1.0 if params.amounts > 1 else row.y - center
    row.weight = weight
    row.amount = weight * residual
    row.extra = weight * residual * residual


@inline
def load(row: Record, response: Response, index: int, center: float, params: GrowthParams) -> None:
    row.y = response.y[index]
    weigh(row, response.weight[index] if len(response.weight) else 1.0, center, params)
    if params.criterion == DEVIANCE:
        row.extra = row.weight * response.exposure[index]
        row.y /= response.exposure[index]


@inline
def add_row(sums: Floats, row: Record, params: GrowthParams) -> None:
    sums[COUNT] += 1.0
    sums[WEIGHT] += row.weight
    sums[EXTRA] += row.extra
    sums[AMOUNT + (int(row.y) if params.amounts > 1 else 0)] += row.amount


@inline
def clear(sums: Floats) -> None:
    for i in range(len(sums)):
        sums[i] = 0.0


@inline
def combine(sums: Floats, first: Floats, second: Floats, times: float) -> None:
    """sums = first + times x second"""
    for i in range(len(sums)):
        sums[i] = first[i] + times * second[i]


@inline
def subtract(sums: Floats, part: Floats) -> None:
    """As `combine`, whose overlapping arrays would keep a long loop from using vectors."""
    for i in range(len(sums)):
        sums[i] -= part[i]


@inline
def add_prior(sums: Floats, sides: float, center: float, params: GrowthParams) -> None:
    """An L2 penalty acts as a row on each side, with a target of 0 and the penalty as weight."""
    sums[WEIGHT] += sides * params.l2
    sums[EXTRA] += sides * params.l2 * center * center
    sums[AMOUNT] -= sides * params.l2 * center


@inline
def prior_cost(total: Floats, center: float, params: GrowthParams) -> float:
    """What a split pays for having two prior rows where the node had one."""
    weight = total[WEIGHT]
    return float((total[AMOUNT] + weight * center) ** 2 * params.l2 / weight / (weight - params.l2))


@inline
def to_beat(gain: float, total: Floats, params: GrowthParams) -> float:
    """The gain that does better than this one, so that the earlier of two equals wins."""
    return float(gain + _ROUNDING * abs(gain) + params.tolerance * total[WEIGHT])


@inline
def least_side(total: Floats, params: GrowthParams) -> float:
    return float(max(params.min_leaf_weight + params.l2, _NEGLIGIBLE * total[WEIGHT]))


@inline
def squares_scale(params: GrowthParams) -> float:
    """With two classes only one is summed, and the other adds as much again."""
    return 2.0 if params.classes and params.amounts == 1 else 1.0


@inline
def xlogx(x: float, table: Floats) -> float:
    whole = int(x)
    if whole == x and 0 <= whole < len(table):
        return float(table[whole])
    return x * math.log(x) / _LOG_2 if x > 0 else 0.0


@inline
def squared_error(sums: Floats) -> float:
    error = sums[EXTRA]
    for k in range(AMOUNT, len(sums)):
        error -= sums[k] * sums[k] / sums[WEIGHT]
    return float(error)


@noinline
def entropy(sums: Floats, table: Floats) -> float:
    """Weight x entropy, in bits."""
    bits = xlogx(sums[WEIGHT], table)
    for k in range(AMOUNT, len(sums)):
        bits -= xlogx(sums[k], table)
    if len(sums) == AMOUNT + 1:  # the first of two classes is what the second leaves
        bits -= xlogx(sums[WEIGHT] - sums[AMOUNT], table)
    return bits


@inline
def two_class_gain(
    on_left: float, second: float, total: Floats, whole: float, table: Floats
) -> float:
    """The fall in entropy, given the left side's weight and that of its second class."""
    on_right, right_second = total[WEIGHT] - on_left, total[AMOUNT] - second
    gain = xlogx(second, table) + xlogx(on_left - second, table)
    gain += xlogx(right_second, table) + xlogx(on_right - right_second, table)
    return gain + (whole - (xlogx(on_left, table) + xlogx(on_right, table)))


@inline
def _log_likelihood(events: float, exposure: float) -> float:
    return events * math.log(events / exposure) if events > 0 and exposure > 0 else 0.0


@noinline
def impurity(total: Floats, params: GrowthParams, table: Floats) -> float:
    """The node's own part in `split_gain`, which is the same for each of its splits."""
    if params.criterion == DEVIANCE:
        return -2 * _log_likelihood(total[AMOUNT], total[EXTRA])
    return entropy(total, table) if params.criterion == ENTROPY else 0.0


@inline
def gain_per_deviation(params: GrowthParams) -> float:
    """No split gains more than this times the classes' squared deviations. NaN if unknown."""
    if params.criterion == ENTROPY:
        return 1 / _LOG_2
    return 1.0 if params.criterion == SQUARES else math.nan


@inline
def is_allowed(left: Floats, total: Floats, least: float, params: GrowthParams) -> bool:
    """Whether each side has enough rows, and weighs `least` or more."""
    rows = min(left[COUNT], total[COUNT] - left[COUNT])
    weight = min(left[WEIGHT], total[WEIGHT] - left[WEIGHT])
    return bool(rows >= params.min_leaf_rows and weight >= least)


@inline
def side_means(left: Floats, total: Floats, params: GrowthParams) -> tuple[float, float]:
    """Each side's share of the last class, rate, or mean about the center."""
    per, last = EXTRA if is_per_exposure(params) else WEIGHT, len(total) - 1
    return left[last] / left[per], (total[last] - left[last]) / (total[per] - left[per])


@noinline
def keeps_limits(left: Floats, total: Floats, bounds: Floats, params: GrowthParams) -> bool:
    """Whether each side has enough events, and a mean in the direction and within the bounds."""
    events, all_events = left[len(total) - 1], total[len(total) - 1]
    if params.event == 0:
        events, all_events = left[WEIGHT] - events, total[WEIGHT] - all_events
    if params.min_events and min(events, all_events - events) < params.min_events:
        return False
    low, high = side_means(left, total, params)
    if not params.monotone:
        return True
    is_within = (
        bounds[LOWEST] <= min(low, high) + bounds[CENTER]
        and max(low, high) + bounds[CENTER] <= bounds[HIGHEST]
    )
    return bool(is_within and (not bounds[DIRECTION] or bounds[DIRECTION] * (high - low) > 0))


@inline
def is_constrained(params: GrowthParams) -> bool:
    return bool(params.monotone or params.min_events > 0)


@inline
def split_gain(
    left: Floats, whole: float, least: float, search: Search, params: GrowthParams
) -> float:
    """The gain of parting `left` from the scored rows, whose `impurity` is `whole`; or NO_GAIN."""
    total, table = search.scored, search.xlogx
    weight, on_left = total[WEIGHT], left[WEIGHT]
    on_right = weight - on_left
    if not is_allowed(left, total, least, params):
        return NO_GAIN
    if is_constrained(params) and not keeps_limits(left, total, search.bounds, params):
        return NO_GAIN
    gain = 0.0
    if params.criterion == SQUARES:
        for k in range(AMOUNT, len(total)):
            deviation = left[k] * weight - total[k] * on_left
            gain += deviation * deviation
        gain = gain * squares_scale(params) / (weight * on_left * on_right)
    elif params.criterion == TWOING:
        for k in range(AMOUNT, len(total)):
            gain += 2 * abs(left[k] - total[k] * on_left / weight)
    elif params.criterion == ENTROPY and params.amounts == 1:
        gain = two_class_gain(on_left, left[AMOUNT], total, whole, table)
    elif params.criterion == ENTROPY:
        for k in range(AMOUNT, len(total)):
            gain += xlogx(left[k], table) + xlogx(total[k] - left[k], table)
        gain += whole - (xlogx(on_left, table) + xlogx(on_right, table))
    else:
        right = _log_likelihood(total[AMOUNT] - left[AMOUNT], total[EXTRA] - left[EXTRA])
        gain = whole + 2 * (_log_likelihood(left[AMOUNT], left[EXTRA]) + right)
    return gain if gain > 0 else 0.0


@inline
def has_one_sum(params: GrowthParams) -> bool:
    """Whether gains follow from the weight and one amount: a number, or one of two classes."""
    return params.amounts == 1 and params.criterion != DEVIANCE


@inline
def squares_bound(total: Floats, params: GrowthParams) -> float:
    """No split gains more than this times the fall in the squared error of its amounts."""
    if params.criterion == SQUARES:
        return squares_scale(params)
    share = total[AMOUNT] / total[WEIGHT]  # entropy falls by no more than chi-squared, in nats
    return float(1 / (_LOG_2 * share * (1 - share)))


@inline
def chance_gain(n_labels: int, total: Floats, params: GrowthParams) -> float:
    """What a split by this many labels gains where they mean nothing."""
    if params.criterion == SQUARES:
        return (n_labels - 1) * float(squares_scale(params) * squared_error(total) / total[COUNT])
    # Half a nat for each label, as chi-squared has it, and more where a label has few rows.
    nats = 0.5 + 0.4 * min(1.0, _FEW_ROWS * n_labels / total[COUNT])
    degrees = (n_labels - 1) * max(params.amounts - 1, 1)
    return float(degrees * nats * total[WEIGHT] / total[COUNT] / _LOG_2)


@inline
def is_per_exposure(params: GrowthParams) -> bool:
    """Whether means divide by the extra sum, and not by the weight."""
    return params.criterion == DEVIANCE


@inline
def perfect_gain(total: Floats, params: GrowthParams) -> float:
    """A gain that leaves nothing for another split to add; infinite where that is not known."""
    return squares_scale(params) * squared_error(total) if params.criterion == SQUARES else math.inf


def has_bin_bounds(params: GrowthParams) -> bool:
    """Whether a histogram can bound the gain inside its bins."""
    return params.criterion == SQUARES or (params.criterion == ENTROPY and params.amounts == 1)


def log_table(params: GrowthParams) -> Floats:
    """x log2 x for whole x, which is what unweighted counts are, if the criterion needs it."""
    whole = np.arange((params.n_rows + 1) * (params.criterion == ENTROPY), dtype=float)
    table: Floats = whole * np.log(np.maximum(whole, 1)) / _LOG_2
    return table
