"""Searching a large node by histograms, and fetching the rows of the few bins that need a look."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Integers, Record
from rulebook.intrinsics import prefetch
from rulebook.kernels import inline, inline_ir, noinline
from rulebook.training.inputs.columns import place_of, value_at
from rulebook.trees.grow.histograms import AHEAD, Binned
from rulebook.trees.split.categorical import search_subsets
from rulebook.trees.split.criteria import add_prior, clear, combine, load, prior_cost
from rulebook.trees.split.histogram import best_edge, label_groups
from rulebook.trees.split.numeric import search_cuts
from rulebook.trees.split.selection import draw_column, open_bounds, open_candidate
from rulebook.trees.split.sorting import sort_rows
from rulebook.trees.structs import COUNT, DIRECTION, LEAF, NO_GAIN, GrowthParams, Search


@inline_ir
def search_binned(
    node: Record,
    slot: int,
    binned: Binned,
    search: Search,
    params: GrowthParams,
    branch: NDArray[np.int8],
) -> int:
    """The column whose entry in `search.found` is the best split of the open node, or -1."""
    center = binned.slots[slot].center
    open_bounds(node, center, search)
    add_prior(search.total, 2.0, center, params)
    combine(search.scored, search.total, search.total, 0.0)
    best, floor, quota = -1, NO_GAIN, min(params.max_columns, len(search.columns))
    for turn in range(len(search.columns)):
        candidate = open_candidate(draw_column(turn, search, params), floor, search)
        first, end = _open_column(candidate.column, slot, binned, search, params)
        histogram = binned.histograms[slot, first:end]
        if search.n_labels[candidate.column]:
            search_subsets(label_groups(histogram, search), search, params, candidate, branch)
        else:
            edges, single = (
                binned.bins.edges[candidate.column],
                binned.bins.single[candidate.column],
            )
            best_edge(
                histogram,
                edges,
                single,
                binned.upper_bound[first : end + 1],
                search,
                params,
                candidate,
            )
        if candidate.form != LEAF:
            best, floor = candidate.column, candidate.gain
        # Past the quota, columns are drawn one at a time until one can be split.
        unsearched = search.columns[0 if turn < quota else turn : turn + 1]
        while turn + 1 >= quota and len(unsearched) and not params.edges_only:
            n_candidates, n_listed = _list_candidates(unsearched, slot, floor, binned, search)
            unsearched = unsearched[n_listed:]
            _gather_candidates(node, n_candidates, binned)
            for column in binned.candidate_columns[:n_candidates]:
                if _refine_column(column, slot, floor, binned, search, params):
                    best, floor = column, search.found[column].gain
        if turn + 1 >= quota and best >= 0:
            break
    if best >= 0 and params.l2:
        search.found[best].gain -= prior_cost(search.total, center, params)
    return best


@inline
def _open_column(
    column: int, slot: int, binned: Binned, search: Search, params: GrowthParams
) -> tuple[int, int]:
    """The range of its bins of values. Its missing rows, and the prior, go into `search`."""
    first, missing = binned.bins.first[column], binned.bins.first[column + 1] - 1
    gaps = binned.histograms[slot, missing]
    combine(search.missing, gaps, gaps, 0.0 if gaps[COUNT] else -1.0)
    clear(search.before)
    add_prior(search.before, 1.0, binned.slots[slot].center, params)
    return first, missing


@inline_ir
def _list_candidates(
    columns: Integers, slot: int, floor: float, binned: Binned, search: Search
) -> tuple[int, int]:
    """Make room in `spare` for the rows of bins that might hold a better cut.

    Returns how many columns have such bins, and how many columns there was room to look at.
    """
    first, histogram = binned.bins.first, binned.histograms[slot]
    n_candidates = n_listed = used = 0
    while n_listed < len(columns) and used + search.total[COUNT] <= len(binned.spare):
        column, earlier = columns[n_listed], used
        n_listed += 1
        if search.n_labels[column]:
            continue
        for at in range(first[column], first[column + 1]):
            binned.cursor[at] = -1
            if binned.upper_bound[at] > max(floor, 0.0):
                binned.cursor[at] = used
                used += int(histogram[at, COUNT])
        if used > earlier:
            binned.candidate_columns[n_candidates] = column
            n_candidates += 1
    return n_candidates, n_listed


@noinline
def _gather_candidates(node: Record, n_candidates: int, binned: Binned) -> None:
    members, candidate_columns = (
        binned.members[node.start : node.end],
        binned.candidate_columns[:n_candidates],
    )
    codes, first, cursor = binned.bins.codes, binned.bins.first, binned.cursor
    for i in range(len(members) if n_candidates else 0):
        later = np.int64(members[min(i + 2 * AHEAD, len(members) - 1)])
        prefetch(codes, later * codes.shape[1] + candidate_columns[0])
        row = members[i]
        for column in candidate_columns:
            at = np.uint64(first[np.uint64(column)] + codes[row, np.uint64(column)])
            if cursor[at] >= 0:
                binned.spare[cursor[at]] = row
                cursor[at] += 1


@noinline
def _refine_column(
    column: int, slot: int, floor: float, binned: Binned, search: Search, params: GrowthParams
) -> bool:
    """Search the column's gathered bins. Returns whether a cut in them beats the floor."""
    first, end = _open_column(column, slot, binned, search, params)
    histogram, place = binned.histograms[slot, first:end], place_of(binned.bins.places, column)
    split, center = search.found[column], binned.slots[slot].center
    split.gain, search.bounds[DIRECTION] = floor, search.directions[column]
    for code in range(len(histogram)):
        end, size = binned.cursor[first + code], int(histogram[code, COUNT])
        if end >= 0 and binned.upper_bound[first + code] > split.gain:
            members, order = binned.spare[end - size : end], binned.order[:size]
            for i in range(size):
                binned.values[i], order[i] = value_at(place, members[i]), i
            for i in range(size):
                load(binned.rows[i], binned.response, members[i], center, params)
            sort_rows(order, binned.values, search.sorter)
            search_cuts(order, binned.values, binned.rows, 0.0, search, params, split)
        combine(search.before, search.before, histogram[code], 1.0)
    return bool(split.gain > floor)
