"""Cuts as people would write them, anywhere in the gap between the training values beside them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.ir.schema import Kind
from rulebook.ir.valuesets import before
from rulebook.training.inputs.columns import LARGEST, Features
from rulebook.training.rounding import power_of_ten

_EXACT_POWERS = 22  # of ten, in a double
_SECOND = 1_000_000
_NUMPY_UNITS = {Kind.DATE: "datetime64[D]", Kind.TIMESTAMP: "datetime64[us]"}
_TIME_UNITS = (1, 1_000, _SECOND, 60 * _SECOND, 3_600 * _SECOND, 86_400 * _SECOND)


def cuts_for(features: Features, columns: Integers, below: Floats, above: Floats) -> Floats:
    """For each of these columns, a short position with below <= cut < above; inf stays inf."""
    kinds = [column.declared.kind for column in features.columns]
    is_number = np.array([kind is Kind.NUMBER for kind in kinds], bool)[columns]
    is_time = np.array([kind is Kind.TIMESTAMP for kind in kinds], bool)[columns]
    cuts = np.floor(below / 2 + above / 2)
    numbers = is_number & (below < above)
    # Beside an infinite value, the gap is taken to be as wide as the finite value is large.
    with np.errstate(over="ignore", invalid="ignore"):
        below, above = (
            np.where(
                numbers & (below == -LARGEST) & (above < LARGEST),
                np.maximum(above - np.maximum(np.abs(above), 1), below),
                below,
            ),
            np.where(
                numbers & (above == LARGEST) & (below > -LARGEST),
                np.minimum(below + np.maximum(np.abs(below), 1), above),
                above,
            ),
        )
    cuts[numbers] = short_cuts(below[numbers], above[numbers], features.whole[columns[numbers]])
    times = is_time & (below < above)
    if times.any():
        cuts[times] = _round_times(below[times], above[times])
    return cuts


def short_cuts(below: Floats, above: Floats, whole: NDArray[np.bool_] | bool) -> Floats:
    """The number with the fewest digits in the middle half of each gap; whole, if asked.

    Staying near the middle treats unseen values much as the algorithm's own cut would.
    """
    middle, half = below / 2 + above / 2, above / 2 - below / 2
    whole = whole & (below == np.floor(below))
    cuts = np.where(whole, np.floor(middle), middle)
    cuts = np.where((below <= cuts) & (cuts < above), cuts, below)
    with np.errstate(all="ignore"):
        # The middle half holds a multiple of this power of ten, and at most one of the next.
        finest = np.floor(np.log10(half)).clip(-300, 300)
        for exponent in (finest, finest + 1):
            rounded = _to_power_of_ten(middle, exponent)
            central = (
                (np.abs(rounded - middle) <= half / 2) & (below <= rounded) & (rounded < above)
            )
            cuts = np.where(central & ~(whole & (exponent < 0)), rounded, cuts)
    return cuts + 0.0


def _to_power_of_ten(values: Floats, exponent: Floats) -> Floats:
    """The double nearest to the decimal that each value rounds to."""
    power = power_of_ten(np.abs(exponent))
    units = np.floor(np.where(exponent < 0, values * power, values / power) + 0.5)
    rounded: Floats = np.where(exponent < 0, units / power, units * power)
    for i in np.flatnonzero((np.abs(exponent) > _EXACT_POWERS) & np.isfinite(units)):
        rounded[i] = float(f"{units[i]:.0f}e{exponent[i]:.0f}")
    return rounded


def _round_times(below: Floats, above: Floats) -> Floats:
    """The start of a day if the gap holds one, else of an hour, and so on."""
    cuts, middle = below, below / 2 + above / 2
    for unit in _TIME_UNITS:
        for rounding in (np.ceil, np.floor):
            rounded = rounding(middle / unit) * unit
            cuts = np.where((below <= rounded) & (rounded < above), rounded, cuts)
    return cuts


def round_neighbours(position: float, kind: Kind) -> Iterator[list[float]]:
    """Pairs of round cuts on each side of a position, the roundest first."""
    return _round_numbers(position) if kind is Kind.NUMBER else _period_ends(position, kind)


def _round_numbers(value: float) -> Iterator[list[float]]:
    """The multiples on each side of a value of 1000, 500, 100, 50 and so on."""
    exact = Decimal(value)
    for exponent in range(exact.adjusted(), exact.adjusted() - 15, -1):
        for step in (Decimal(10).scaleb(exponent), Decimal(5).scaleb(exponent)):
            lower = math.floor(exact / step) * step
            yield [float(lower), float(lower + step)]


def _period_ends(position: float, kind: Kind) -> Iterator[list[float]]:
    """The ends of the years on each side of a date or timestamp, then of the months and days."""
    if unit := _NUMPY_UNITS.get(kind):
        moment = np.array(int(position)).astype(unit)
        for period in "YMD":
            starts = (moment.astype(f"datetime64[{period}]") + np.arange(2)).astype(unit)
            yield [before(float(start), kind) for start in starts.astype(np.int64)]
