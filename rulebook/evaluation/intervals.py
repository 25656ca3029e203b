"""Confidence intervals for a share, a mean and a count of events."""

from __future__ import annotations

import math
from statistics import NormalDist

Interval = tuple[float, float]
LEVEL = 0.95


def share_interval(hits: float, rows: float, level: float = LEVEL) -> Interval:
    """Wilson's score interval."""
    z = _normal_quantile(level)
    centre, whole = hits + z * z / 2, rows + z * z
    reach = z * math.sqrt(max(hits * (rows - hits), 0) / rows + z * z / 4)
    low = (centre - reach) / whole if hits else 0.0
    high = (centre + reach) / whole if hits < rows else 1.0
    return low, high


def effective_rows(hits: float, whole: float, hit_squares: float, squares: float) -> float:
    """The unweighted rows that would tell a share as precisely as these weighted ones."""
    share = hits / whole
    variance = (1 - share) ** 2 * hit_squares + share**2 * (squares - hit_squares)
    return (
        share * (1 - share) * whole**2 / variance
        if 0 < share < 1 and variance > 0
        else whole**2 / squares
    )


def mean_interval(mean: float, scatter: float, rows: float, level: float = LEVEL) -> Interval:
    """Student's interval, from the squared distances to the mean of two rows or more."""
    reach = _student_quantile(level, rows - 1) * math.sqrt(scatter / (rows - 1) / rows)
    return mean - reach, mean + reach


def rate_interval(events: float, exposure: float, level: float = LEVEL) -> Interval:
    """Byar's approximation to the exact Poisson interval."""

    def limit(count: float, z: float) -> float:
        return count * max(1 - 1 / (9 * count) + z / (3 * math.sqrt(count)), 0) ** 3 / exposure

    z = _normal_quantile(level)
    return limit(events, -z) if events else 0.0, limit(events + 1, z)


def differ(
    first: float, first_interval: Interval, second: float, second_interval: Interval
) -> bool:
    """Whether 0 lies outside the interval of the difference, put together as Newcombe does."""
    gap = first - second
    return abs(gap) > math.hypot(
        first - first_interval[gap < 0], second - second_interval[gap >= 0]
    )


def _normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _student_quantile(level: float, freedom: float) -> float:
    """Exact for one and two degrees of freedom; then Abramowitz and Stegun's series 26.7.5."""
    if freedom == 1:
        return math.tan(math.pi * level / 2)
    if freedom == 2:
        return level * math.sqrt(2 / (1 - level * level))
    z = _normal_quantile(level)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))
