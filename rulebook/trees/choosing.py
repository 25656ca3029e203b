"""Which columns a node tries, and which of their splits it takes."""

from __future__ import annotations

import numpy as np

from rulebook.kernels import helper, inner
from rulebook.trees.criteria import to_beat, xlogx
from rulebook.trees.records import (
    CUT,
    LEAF,
    UNDECIDED,
    WEIGHT,
    Integers,
    Record,
    Rules,
    Search,
)

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_AVERAGE_SLACK = 1e-3
_MANY_LABELS = 0.3  # of the training rows


@helper
def draw_column(turn: int, search: Search, rules: Rules) -> int:
    """The column to try next: all in order, or drawn without replacement."""
    columns = search.columns
    if rules.max_columns < len(columns):
        search.random[0] = search.random[0] * _MULTIPLIER + _INCREMENT
        other = turn + (np.int64(search.random[0] >> np.uint64(33)) * (len(columns) - turn) >> 31)
        columns[turn], columns[other] = columns[other], columns[turn]
    return int(columns[turn])


@helper
def open_candidate(column: int, floor: float, search: Search) -> Record:
    """A column's record, which stays a leaf unless a search beats the floor."""
    candidate = search.found[column]
    candidate.form, candidate.column, candidate.gain = LEAF, column, floor
    candidate.flipped, candidate.spread = False, 0.0
    return candidate


@inner
def close_multiway(candidate: Record, search: Search, rules: Rules) -> None:
    """Complete the split information. To C4.5, missing values are one more branch."""
    candidate.spread += xlogx(search.total[WEIGHT], search.xlogx)
    if rules.quinlan:
        candidate.spread -= xlogx(search.gaps[WEIGHT], search.xlogx)
        candidate.fallback = UNDECIDED
        if candidate.form == CUT and candidate.gain <= to_beat(0.0, search.total, rules):
            candidate.form = LEAF


@inner
def choose_multiway(tried: Integers, search: Search, rules: Rules) -> int:
    """The column with the best gain, or the best ratio among gains at least average; or -1."""
    weight, average = search.total[WEIGHT], 0.0
    if rules.by_ratio:
        average = _average_gain(tried, search, rules) - _AVERAGE_SLACK * weight
    best, chosen = 0.0 if rules.quinlan else -1.0, -1
    for column in tried:
        candidate = search.found[column]
        if candidate.form != LEAF and candidate.gain >= average:
            score = candidate.gain / (candidate.spread if rules.by_ratio else weight)
            if score > best + rules.tolerance:
                best, chosen = score, column
    return chosen


@helper
def _average_gain(tried: Integers, search: Search, rules: Rules) -> float:
    """Columns with very many labels gain by chance, so they count only if there are no others."""
    total, n, few_total, n_few = 0.0, 0, 0.0, 0
    for column in tried:
        if search.found[column].form != LEAF:
            total += search.found[column].gain
            n += 1
            if search.n_labels[column] < _MANY_LABELS * rules.n_rows:
                few_total += search.found[column].gain
                n_few += 1
    return few_total / n_few if n_few else total / max(n, 1)
