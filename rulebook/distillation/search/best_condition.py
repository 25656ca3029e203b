"""Kernels that find the best condition to add to one rule of a draft.

With the rest of the list fixed, each row that the rule could take has a *gain*: what the rule's
outcome earns on it, less what it earns by falling through. A histogram of the gains over a
column's bins then scores every condition on that column at once.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rulebook.distillation.search.drafts import MATCHED, ONE, UNDECIDED, copy_set, take_matches
from rulebook.distillation.search.structs import BINS, MISSING_BIN, Draft, Pool, Scratch, SearchRows
from rulebook.intrinsics import trailing_zeros
from rulebook.kernels import noinline

MISSING_COST = 0.25  # of saying `or x is missing`, in conditions
_BITS_PER_CONDITION = 10


@noinline
def _label_cost(n_labels: int) -> float:
    """Of listing one more label, in conditions. The more there are, the more fit by chance."""
    return math.log2(max(n_labels, 2)) / _BITS_PER_CONDITION


@noinline
def gather_gains(
    rows: SearchRows,
    bits: NDArray[np.uint64],
    draft: Draft,
    rule: int,
    scratch: Scratch,
    stride: int,
) -> int:
    """List the rows whose fate hangs on a rule, with their gains, and return how many.

    A `stride` above 1 samples: it takes every so-manieth word, and scales the gains to match.
    """
    sets, utility, found, gains = scratch.sets, rows.utility, scratch.rows, scratch.gains
    copy_set(rows.everyone, sets[UNDECIDED])
    for earlier in range(rule + 1):
        take_matches(bits, draft.rules, earlier, sets)
    copy_set(sets[MATCHED], sets[UNDECIDED])
    count, own = 0, draft.outcome[rule]
    for later in range(rule + 1, draft.n_rules[0] + 1):
        take_matches(bits, draft.rules, later, sets)
        other, first, last, n_differing = draft.outcome[later], 0, 0, 0
        for k in range(len(own)):
            if own[k] != other[k]:
                first, last, n_differing = first if n_differing else k, k, n_differing + 1
        up = (own[first] - other[first]) * stride
        down = (own[last] - other[last]) * stride * (last != first)
        for word in range(0, sets.shape[1] if n_differing else 0, stride):
            members = sets[MATCHED, word]
            while members:
                row = np.uint64(word * 64) + trailing_zeros(members)
                members &= members - ONE
                gain = up * utility[row, first] + down * utility[row, last]
                for k in range(first + 1, last if n_differing > 2 else 0):
                    gain += (own[k] - other[k]) * stride * utility[row, k]
                found[count], gains[count] = row, gain
                count += 1
    return count


@noinline
def lean_gains(gains: NDArray[np.float32], count: int, lean: float, tilt: float) -> float:
    """Scale the positive gains towards balancing the negative ones; return the new total.

    A rule that is still too broad to earn anything is narrowed this way. At 0 nothing changes;
    at 1 the two sides weigh the same. `tilt` scales them further, to shake a condition loose.
    """
    won = lost = 0.0
    for i in range(count):
        won += max(float(gains[i]), 0.0)
        lost -= min(float(gains[i]), 0.0)
    if (lean == 0 and tilt == 1) or won == 0 or lost == 0:
        return won - lost
    factor: float = tilt * (lost / won) ** lean
    for i in range(count):
        gains[i] *= factor if gains[i] > 0 else 1.0
    return won * factor - lost


@noinline
def scan_columns(
    rows: SearchRows, scratch: Scratch, count: int, total: float, width: int, penalty: float
) -> tuple[int, float]:
    """The best condition on the first `width` of `scratch.columns`, left in `scratch.holds`.

    Returns its column and its gain, net of everything it costs beyond one plain condition.
    """
    bins, histograms, columns = rows.bins, scratch.histograms, scratch.columns
    found, gains = scratch.rows, scratch.gains
    best_column, best = -1, -np.inf
    for start in range(0, width, 4):
        # Four columns at a time, so that one's additions need not wait for another's.
        last = width - 1
        a, b = bins[columns[start]], bins[columns[min(start + 1, last)]]
        c, d = bins[columns[min(start + 2, last)]], bins[columns[min(start + 3, last)]]
        for lane in range(4):
            for slot in range(BINS):
                histograms[lane, slot] = 0.0
        for i in range(count):
            row, gain = found[i], gains[i]
            histograms[0, a[row]] += gain
            histograms[1, b[row]] += gain
            histograms[2, c[row]] += gain
            histograms[3, d[row]] += gain
        for lane in range(min(4, width - start)):
            column = columns[start + lane]
            histogram = histograms[lane, : rows.n_bins[column]]
            gain = _best_condition(
                histogram, rows.ranked[column], total, penalty, best, scratch.holds
            )
            if gain > best:
                best_column, best = column, gain
    return best_column, best


@noinline
def _best_condition(
    histogram: NDArray[np.float64],
    ranked: bool,
    total: float,
    penalty: float,
    to_beat: float,
    holds: NDArray[np.bool_],
) -> float:
    """The gain of a column's best condition, which is written to `holds` if it beats `to_beat`."""
    missing = histogram[MISSING_BIN]
    present, toll = total - missing, _label_cost(len(histogram) - 1) * penalty
    # A condition is a side: the bins up to a cut or the labels listed, or else all the others.
    inside = outside = -np.inf
    inside_cut = outside_cut = 0
    if ranked:
        below = 0.0
        for cut in range(1, len(histogram) - 1):
            below += histogram[cut]
            if below > inside:
                inside, inside_cut = below, cut
            if present - below > outside:
                outside, outside_cut = present - below, cut
    else:
        listed = unlisted = 0.0
        for label in range(1, len(histogram)):
            listed += max(histogram[label] - toll, 0.0)
            unlisted += max(-histogram[label] - toll, 0.0)
        inside = listed + toll if listed > 0 else inside
        outside = present + unlisted + toll if unlisted > 0 else outside
    others = outside > inside
    with_missing = missing > MISSING_COST * penalty
    gain: float = max(inside, outside) + (missing - MISSING_COST * penalty) * with_missing
    lone = missing != 0 and max(missing, present) >= gain
    if lone:
        gain, with_missing, others = max(missing, present), missing > present, missing <= present
    if gain > to_beat:
        for slot in range(1, BINS):
            if lone or slot >= len(histogram):
                side = False
            elif ranked:
                side = slot <= (outside_cut if others else inside_cut)
            else:
                side = (-histogram[slot] if others else histogram[slot]) > toll
            holds[slot] = side != others
        holds[MISSING_BIN] = with_missing
    return gain


@noinline
def new_condition(rows: SearchRows, pool: Pool, column: int, holds: NDArray[np.bool_]) -> int:
    """Enter a condition in the pool, and return its id."""
    condition = 0
    while pool.taken[condition]:
        condition += 1
    pool.taken[condition], pool.column[condition] = True, column
    for slot in range(BINS):
        pool.holds[condition, slot] = holds[slot]
    pool.cost[condition] = _cost(holds, rows.n_bins[column] - 1, rows.ranked[column])
    bins, bits = rows.bins[column], pool.bits[condition]
    for word in range(len(bits)):
        members = np.uint64(0)
        for bit in range(64):
            members |= np.uint64(holds[bins[np.uint64(word * 64 + bit)]]) << np.uint64(bit)
        bits[word] = members
    return condition


@noinline
def _cost(holds: NDArray[np.bool_], n_values: int, ranked: bool) -> float:
    held = 0
    for slot in range(1, n_values + 1):
        held += holds[slot]
    listed = min(held, n_values - held)
    if listed == 0:  # a lone missing test
        return 1.0
    return (
        1
        + MISSING_COST * bool(holds[MISSING_BIN])
        + (0 if ranked else _label_cost(n_values) * (listed - 1))
    )
