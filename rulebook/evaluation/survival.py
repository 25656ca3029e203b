"""Estimates from times to an event, some of which are censored."""

from __future__ import annotations

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.evaluation.metrics import ratio
from rulebook.kernels import kernel


def cumulative_hazard(time: Floats, event: Floats, weight: Floats | float = 1.0) -> Floats:
    """The Nelson-Aalen estimate at each row's time: the events that an average row would have."""
    _, moment, hazard = _hazards(time, event, weight)
    return np.cumsum(hazard)[moment]


def kaplan_meier(time: Floats, event: Floats) -> tuple[Floats, Floats]:
    """The distinct times, and the share still without an event just after each."""
    moments, _, hazard = _hazards(time, event)
    return moments, np.cumprod(1 - hazard, dtype=np.float64)


def concordance(time: Floats, event: Floats, risk: Floats) -> float | None:
    """Harrell's C: of two rows, how often the one whose event came first had the higher risk.

    Equal risks count a half. A row censored at the moment of an event outlived it.
    """
    levels, rank = np.unique(risk, return_inverse=True)
    order = np.lexsort((event, -time))
    agreeing, comparable = _ordered_pairs(time[order], event[order], rank[order], len(levels))
    return ratio(agreeing, comparable)


def _hazards(
    time: Floats, event: Floats, weight: Floats | float = 1.0
) -> tuple[Floats, Integers, Floats]:
    """The distinct times, each row's place among them, and the events per row at risk at each."""
    moments, moment = np.unique(time, return_inverse=True)
    leaving = np.bincount(moment, np.ones(len(time)) * weight)
    at_risk = np.cumsum(leaving[::-1])[::-1]
    return moments, moment, np.bincount(moment, event * weight) / at_risk


@kernel
def _ordered_pairs(time: Floats, event: Floats, rank: Integers, levels: int) -> tuple[float, float]:
    """Rows come latest first, and at one moment the censored first."""
    outlived = np.zeros(levels + 1, np.int64)  # a Fenwick tree over the ranks of rows [0, added)
    added, agreeing, comparable = 0, 0.0, 0.0
    for row in range(len(time)):
        if event[row] == 0:
            continue
        while time[added] > time[row] or event[added] == 0:
            slot = rank[added] + 1
            while slot <= levels:
                outlived[slot] += 1
                slot += slot & -slot
            added += 1
        comparable += added
        for slot in (rank[row], rank[row] + 1):  # lower ranks count twice, the equal rank once
            while slot > 0:
                agreeing += outlived[slot] / 2
                slot -= slot & -slot
    return agreeing, comparable
