"""Which columns a node tries, and which of their splits it takes."""

from __future__ import annotations

import numpy as np

from rulebook.arrays import Floats, Integers, Record
from rulebook.kernels import inline, noinline
from rulebook.trees.split.criteria import to_beat, xlogx
from rulebook.trees.split.sorting import sorter_for
from rulebook.trees.structs import (
    AMOUNT,
    CENTER,
    CUT,
    DIRECTION,
    HIGHEST,
    LEAF,
    LOWEST,
    SPLIT,
    UNDECIDED,
    WEIGHT,
    GrowthParams,
    Search,
)

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_AVERAGE_SLACK = 1e-3
_MANY_LABELS = 0.3  # of the training rows


@inline
def draw_column(turn: int, search: Search, params: GrowthParams) -> int:
    """The column to try next: all in order, or drawn without replacement."""
    columns = search.columns
    if params.max_columns < len(columns):
        search.random[0] = search.random[0] * _MULTIPLIER + _INCREMENT
        other = turn + (np.int64(search.random[0] >> np.uint64(33)) * (len(columns) - turn) >> 31)
        columns[turn], columns[other] = columns[other], columns[turn]
    return int(columns[turn])


@inline
def open_bounds(node: Record, center: float, search: Search) -> None:
    search.bounds[LOWEST], search.bounds[HIGHEST], search.bounds[CENTER] = (
        node.lowest,
        node.highest,
        center,
    )


@inline
def open_candidate(column: int, floor: float, search: Search) -> Record:
    """A column's record, which stays a leaf unless a search beats the floor."""
    candidate = search.found[column]
    candidate.form, candidate.column, candidate.gain = LEAF, column, floor
    search.bounds[DIRECTION] = search.directions[column]
    candidate.flipped, candidate.split_info = False, 0.0
    return candidate


@noinline
def close_multiway(candidate: Record, search: Search, params: GrowthParams) -> None:
    """Complete the split information. To C4.5, missing values are one more branch."""
    candidate.split_info += xlogx(search.total[WEIGHT], search.xlogx)
    if params.c45:
        candidate.split_info -= xlogx(search.missing[WEIGHT], search.xlogx)
        candidate.default_branch = UNDECIDED
        if candidate.form == CUT and candidate.gain <= to_beat(0.0, search.total, params):
            candidate.form = LEAF


@noinline
def choose_multiway(tried: Integers, search: Search, params: GrowthParams) -> int:
    """The column with the best gain, or the best ratio among gains at least average; or -1."""
    weight, average = search.total[WEIGHT], 0.0
    if params.by_ratio:
        average = _average_gain(tried, search, params) - _AVERAGE_SLACK * weight
    best, chosen = 0.0 if params.c45 else -1.0, -1
    for column in tried:
        candidate = search.found[column]
        if candidate.form != LEAF and candidate.gain >= average:
            score = candidate.gain / (candidate.split_info if params.by_ratio else weight)
            if score > best + params.tolerance:
                best, chosen = score, column
    return chosen


@inline
def _average_gain(tried: Integers, search: Search, params: GrowthParams) -> float:
    """Columns with very many labels gain by chance, so they count only if there are no others."""
    total, n, few_total, n_few = 0.0, 0, 0.0, 0
    for column in tried:
        if search.found[column].form != LEAF:
            total += search.found[column].gain
            n += 1
            if search.n_labels[column] < _MANY_LABELS * params.n_rows:
                few_total += search.found[column].gain
                n_few += 1
    return few_total / n_few if n_few else total / max(n, 1)


def new_search(
    params: GrowthParams,
    n_labels: Integers,
    directions: Integers,
    log_table: Floats,
    n_bins: int,
    n_rows: int,
) -> Search:
    """With room for histograms of `n_bins`, and to sort `n_rows`."""
    width, n_groups = AMOUNT + params.amounts, int(n_labels.max(initial=0)) + 1
    total, missing, scored, before, left, class_unit = np.zeros((6, width))
    return Search(
        total=total,
        missing=missing,
        scored=scored,
        before=before,
        left=left,
        class_unit=class_unit,
        left_of_bin=np.empty((n_bins, width)),
        reach=np.empty(n_bins),
        groups=np.empty((n_groups, width)),
        group_label=np.empty(n_groups, np.int64),
        group_side=np.empty(n_groups, np.int64),
        keys=np.empty(n_groups),
        ranking=np.empty(n_groups, np.uint32),
        sorter=sorter_for(max(n_groups, n_rows)),
        found=np.zeros(len(n_labels), SPLIT),
        columns=np.arange(len(n_labels)),
        n_labels=n_labels,
        random=np.zeros(1, np.uint64),
        xlogx=log_table,
        directions=directions,
        bounds=np.zeros(4),
    )
