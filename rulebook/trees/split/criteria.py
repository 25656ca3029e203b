"""Scoring a split from the sums of its rows. A gain is the fall in weight x impurity."""

from __future__ import annotations

import math

import numpy as np

from rulebook.arrays import Floats, Record
from rulebook.kernels import inline, noinline
from rulebook.trees.structs import (
    AMOUNT,
    COUNT,
    DEVIANCE,
    ENTROPY,
    EXTRA,
    NO_GAIN,
    SQUARES,
    TWOING,
    WEIGHT,
    GrowthParams,
    Response,
)

_ROUNDING = 1e-11  # gains this close, relative to their size, differ only by rounding
_NEGLIGIBLE = 1e-13  # a share of a node's weight that may be only what subtraction left over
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
    return bits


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
def gain_per_chi_squared(total: Floats, params: GrowthParams) -> float:
    """No split gains more than this times its table's chi-squared. NaN where that is not known."""
    if params.criterion == ENTROPY:
        return 1 / _LOG_2
    largest = 0.0
    for k in range(AMOUNT, len(total)):
        largest = max(largest, total[k])
    return largest / total[WEIGHT] if params.criterion == SQUARES else math.nan


@inline
def is_allowed(left: Floats, total: Floats, least: float, params: GrowthParams) -> bool:
    """Whether each side has enough rows, and weighs `least` or more."""
    rows = min(left[COUNT], total[COUNT] - left[COUNT])
    weight = min(left[WEIGHT], total[WEIGHT] - left[WEIGHT])
    return bool(rows >= params.min_leaf_rows and weight >= least)


@inline
def split_gain(
    left: Floats, total: Floats, whole: float, least: float, params: GrowthParams, table: Floats
) -> float:
    """The gain of parting `left` from `total`, whose `impurity` is `whole`; or NO_GAIN."""
    weight, on_left = total[WEIGHT], left[WEIGHT]
    on_right = weight - on_left
    if not is_allowed(left, total, least, params):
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
    """Whether gains follow from the weight and one amount, as for squared error."""
    return params.criterion == SQUARES and params.amounts == 1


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
    return params.criterion == SQUARES


def log_table(params: GrowthParams) -> Floats:
    """x log2 x for whole x, which is what unweighted counts are, if the criterion needs it."""
    whole = np.arange((params.n_rows + 1) * (params.criterion == ENTROPY), dtype=float)
    table: Floats = whole * np.log(np.maximum(whole, 1)) / _LOG_2
    return table
