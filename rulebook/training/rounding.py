"""Rounding shares and leaf values once, to the numbers that the rule file prints."""

import math

import numpy as np
from numpy.typing import NDArray

_MOST_DECIMALS = 15  # whole numbers up to 10**15 are exact in a double
_POWERS: NDArray[np.float64] = np.float64(10) ** np.arange(309)


def printed_shares(weights: NDArray[np.float64], digits: int = 4) -> NDArray[np.float64]:
    """Each row of class weights as short decimals that sum to 1.

    Every share keeps `digits` significant digits. Rows need a positive total.
    """
    shares = weights / weights.sum(axis=1, keepdims=True)
    smallest = np.where(shares > 0, shares, 1.0).min(axis=1, keepdims=True)
    scale = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(smallest)), digits, _MOST_DECIMALS)
    units = np.rint(shares * scale)
    excess = units.sum(axis=1) - scale[:, 0]
    # The rounding error goes where it does least: among equal largest shares, a surplus comes off
    # the last and a shortfall goes to the first, so the first largest share stays the largest.
    first, last = shares.argmax(axis=1), shares.shape[1] - 1 - shares[:, ::-1].argmax(axis=1)
    units[np.arange(len(units)), np.where(excess > 0, last, first)] -= excess
    printed: NDArray[np.float64] = units / scale
    return printed


def printed_values(
    values: NDArray[np.float64], spread: float, digits: int = 6
) -> NDArray[np.float64]:
    """Values rounded to `digits` digits of the target's spread, or of themselves if smaller."""
    if not 0 < spread < math.inf:
        return values
    size = np.minimum(np.where(values == 0, spread, np.abs(values)), spread)
    decimals = digits - 1 - np.floor(np.log10(np.maximum(size, spread * 1e-9)))
    power = power_of_ten(np.minimum(np.abs(decimals), 22))  # larger powers of ten are not exact
    with np.errstate(over="ignore"):
        units = np.rint(np.where(decimals >= 0, values * power, values / power))
        rounded = np.where(decimals >= 0, units / power, units * power)
    return np.where((np.abs(decimals) <= 22) & (np.abs(units) < 1e15), rounded, values) + 0.0


def printed_support(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Counts stay whole, and other weights keep the seven digits of float32."""
    weights = np.asarray(weights, np.float64)
    if (is_whole := weights == np.floor(weights)).all():
        return weights
    return np.where(is_whole, weights, printed_values(weights, float(weights.max()), 7))


def power_of_ten(exponents: NDArray[np.float64]) -> NDArray[np.float64]:
    """For whole exponents of 0 or more. Looking them up is many times as fast as `**`."""
    return _POWERS.take(np.fmin(exponents, len(_POWERS) - 1).astype(np.intp))
