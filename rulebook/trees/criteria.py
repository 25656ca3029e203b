"""Scoring a split from the sums of its rows. A gain is the fall in weight x impurity."""

from __future__ import annotations

import math

from rulebook.kernels import helper, inner
from rulebook.trees.records import (
    AMOUNT,
    COUNT,
    DEVIANCE,
    ENTROPY,
    EXTRA,
    NO_GAIN,
    SQUARES,
    TWOING,
    WEIGHT,
    Floats,
    Record,
    Response,
    Rules,
)

_ROUNDING = 1e-11  # gains this close, relative to their size, differ only by rounding
_NEGLIGIBLE = 1e-13  # a share of a node's weight that may be only what subtraction left over
_LOG_2 = math.log(2)


@helper
def weigh(row: Record, weight: float, center: float, rules: Rules) -> None:
    """Set what a row adds to sums. Numbers count from a center near them, for precision."""
    residual = 1.0 if rules.amounts > 1 else row.y - center
    row.weight = weight
    row.amount = weight * residual
    row.extra = weight * residual * residual


@helper
def load(row: Record, response: Response, index: int, center: float, rules: Rules) -> None:
    row.y = response.y[index]
    weigh(row, response.weight[index] if len(response.weight) else 1.0, center, rules)
    if rules.criterion == DEVIANCE:
        row.extra = row.weight * response.exposure[index]
        row.y /= response.exposure[index]


@helper
def add_row(sums: Floats, row: Record, rules: Rules) -> None:
    sums[COUNT] += 1.0
    sums[WEIGHT] += row.weight
    sums[EXTRA] += row.extra
    sums[AMOUNT + (int(row.y) if rules.amounts > 1 else 0)] += row.amount


@helper
def clear(sums: Floats) -> None:
    for i in range(len(sums)):
        sums[i] = 0.0


@helper
def combine(sums: Floats, first: Floats, second: Floats, times: float) -> None:
    """sums = first + times x second"""
    for i in range(len(sums)):
        sums[i] = first[i] + times * second[i]


@helper
def add_prior(sums: Floats, sides: float, center: float, rules: Rules) -> None:
    """An L2 penalty acts as a row on each side, with a target of 0 and the penalty as weight."""
    sums[WEIGHT] += sides * rules.l2
    sums[EXTRA] += sides * rules.l2 * center * center
    sums[AMOUNT] -= sides * rules.l2 * center


@helper
def prior_cost(total: Floats, center: float, rules: Rules) -> float:
    """What a split pays for having two prior rows where the node had one."""
    weight = total[WEIGHT]
    return float((total[AMOUNT] + weight * center) ** 2 * rules.l2 / weight / (weight - rules.l2))


@helper
def to_beat(gain: float, total: Floats, rules: Rules) -> float:
    """The gain that does better than this one, so that the earlier of two equals wins."""
    return float(gain + _ROUNDING * abs(gain) + rules.tolerance * total[WEIGHT])


@helper
def least_side(total: Floats, rules: Rules) -> float:
    return float(max(rules.min_leaf_weight + rules.l2, _NEGLIGIBLE * total[WEIGHT]))


@helper
def squares_scale(rules: Rules) -> float:
    """With two classes only one is summed, and the other adds as much again."""
    return 2.0 if rules.classes and rules.amounts == 1 else 1.0


@helper
def xlogx(x: float, table: Floats) -> float:
    whole = int(x)
    if whole == x and 0 <= whole < len(table):
        return float(table[whole])
    return x * math.log(x) / _LOG_2 if x > 0 else 0.0


@helper
def squared_error(sums: Floats) -> float:
    error = sums[EXTRA]
    for k in range(AMOUNT, len(sums)):
        error -= sums[k] * sums[k] / sums[WEIGHT]
    return float(error)


@inner
def entropy(sums: Floats, table: Floats) -> float:
    """Weight x entropy, in bits."""
    bits = xlogx(sums[WEIGHT], table)
    for k in range(AMOUNT, len(sums)):
        bits -= xlogx(sums[k], table)
    return bits


@helper
def _log_likelihood(events: float, exposure: float) -> float:
    return events * math.log(events / exposure) if events > 0 and exposure > 0 else 0.0


@inner
def impurity(total: Floats, rules: Rules, table: Floats) -> float:
    """The node's own part in `split_gain`, which is the same for each of its splits."""
    if rules.criterion == DEVIANCE:
        return -2 * _log_likelihood(total[AMOUNT], total[EXTRA])
    return entropy(total, table) if rules.criterion == ENTROPY else 0.0


@helper
def gain_per_chi_squared(total: Floats, rules: Rules) -> float:
    """No split gains more than this times its table's chi-squared. NaN where that is not known."""
    if rules.criterion == ENTROPY:
        return 1 / _LOG_2
    largest = 0.0
    for k in range(AMOUNT, len(total)):
        largest = max(largest, total[k])
    return largest / total[WEIGHT] if rules.criterion == SQUARES else math.nan


@helper
def is_allowed(left: Floats, total: Floats, least: float, rules: Rules) -> bool:
    """Whether each side has enough rows, and weighs `least` or more."""
    rows = min(left[COUNT], total[COUNT] - left[COUNT])
    weight = min(left[WEIGHT], total[WEIGHT] - left[WEIGHT])
    return bool(rows >= rules.min_leaf_rows and weight >= least)


@helper
def split_gain(
    left: Floats, total: Floats, whole: float, least: float, rules: Rules, table: Floats
) -> float:
    """The gain of parting `left` from `total`, whose `impurity` is `whole`; or NO_GAIN."""
    weight, on_left = total[WEIGHT], left[WEIGHT]
    on_right = weight - on_left
    if not is_allowed(left, total, least, rules):
        return NO_GAIN
    gain = 0.0
    if rules.criterion == SQUARES:
        for k in range(AMOUNT, len(total)):
            deviation = left[k] * weight - total[k] * on_left
            gain += deviation * deviation
        gain = gain * squares_scale(rules) / (weight * on_left * on_right)
    elif rules.criterion == TWOING:
        for k in range(AMOUNT, len(total)):
            gain += 2 * abs(left[k] - total[k] * on_left / weight)
    elif rules.criterion == ENTROPY:
        for k in range(AMOUNT, len(total)):
            gain += xlogx(left[k], table) + xlogx(total[k] - left[k], table)
        gain += whole - (xlogx(on_left, table) + xlogx(on_right, table))
    else:
        right = _log_likelihood(total[AMOUNT] - left[AMOUNT], total[EXTRA] - left[EXTRA])
        gain = whole + 2 * (_log_likelihood(left[AMOUNT], left[EXTRA]) + right)
    return gain if gain > 0 else 0.0
