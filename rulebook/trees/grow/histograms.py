"""The sums of each bin in a node, and the dividing of nodes that are searched by them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Record, Records, Rows
from rulebook.intrinsics import add_four, prefetch
from rulebook.kernels import inline, inline_ir, noinline, record_type
from rulebook.references import by_reference
from rulebook.training.inputs.columns import place_of, value_at
from rulebook.trees.grow.binning import Bins, bin_of
from rulebook.trees.split.criteria import clear, combine, squared_error, subtract
from rulebook.trees.structs import AMOUNT, EXTRA, SUBSET, GrowthParams, Response, Search

AHEAD = 16  # rows by which loads from memory lead their use
# Two slots are never kept: 0 is for a sibling, and 1 for a node when all others are taken.
_BORROWED_SLOT, _FIRST_KEPT = 1, 2
SLOT = record_type([("taken", "i8"), ("center", "f8"), ("scale", "f8")])
PRECISION = 1e-7  # the least share of the sums first built that subtraction may leave
_LOOK = 2  # the side of a bin whose rows' values must be read


@by_reference
class Binned(NamedTuple):
    """The rows of one job, which its nodes slice, and its scratch space."""

    bins: Bins
    response: Response
    members: Rows
    spare: Rows
    histograms: Floats  # slots x bins x sums
    slots: Records
    side: NDArray[np.uint8]  # of each bin of the column being divided
    upper_bound: Floats  # the most that a cut inside each bin could gain
    cursor: NDArray[np.int32]  # where each candidate bin's next row goes in `spare`, or -1
    candidate_columns: Integers  # columns with such bins
    rows: Records  # one bin's rows, with their
    values: Floats
    order: Rows


@noinline
def is_impure(node: Record, binned: Binned) -> bool:
    y, members = binned.response.y, binned.members
    for i in range(node.start + 1, node.end):  # noqa: SIM110 (kernels have no generators)
        if y[members[i]] != y[members[node.start]]:
            return True
    return False


@noinline
def _build(node: Record, slot: int, center: float, binned: Binned, params: GrowthParams) -> None:
    members, histogram = binned.members[node.start : node.end], binned.histograms[slot].reshape(-1)
    codes, first = binned.bins.codes, binned.bins.first
    y, weights = binned.response.y, binned.response.weight
    width, n_columns = AMOUNT + params.amounts, codes.shape[1]
    clear(histogram)
    for i in range(len(members)):
        later = np.int64(members[min(i + AHEAD, len(members) - 1)])
        prefetch(codes, later * n_columns)
        prefetch(codes, later * n_columns + n_columns - 1)
        prefetch(y, later)
        row, weight = members[i], 1.0
        if len(weights):
            prefetch(weights, later)
            weight = weights[row]
        if params.amounts == 1:
            residual = y[row] - center
            addends = (1.0, weight, weight * residual * residual, weight * residual)
            for column in range(n_columns):
                add_four(histogram, (first[column] + codes[row, column]) * 4, addends)
        else:
            own = AMOUNT + int(y[row])
            for column in range(n_columns):
                cell = (first[column] + codes[row, column]) * width
                add_four(histogram, cell, (1.0, weight, weight, 0.0))
                histogram[np.uint64(cell + own)] += weight
    binned.slots[slot].center = center


@inline
def _free_slot(slots: Records) -> int:
    """A slot to keep, or 0 if all are taken."""
    for slot in range(_FIRST_KEPT, len(slots)):
        if not slots[slot].taken:
            slots[slot].taken = 1
            return slot
    return 0


@inline
def release(node: Record, binned: Binned) -> None:
    binned.slots[node.histogram].taken = 0
    node.histogram = 0


@inline
def _sum_node(slot: int, binned: Binned, total: Floats) -> float:
    """Sum the node's rows, and return their squared error."""
    clear(total)
    for at in range(binned.bins.first[1]):
        combine(total, total, binned.histograms[slot, at], 1.0)
    return squared_error(total)


@noinline
def open_binned(
    node: Record,
    nodes: Records,
    keep_above: int,
    binned: Binned,
    search: Search,
    params: GrowthParams,
) -> int:
    """The slot of the node's histogram, whose sums go into `search.total`.

    The larger child gets its parent's, less its sibling's, which is kept if that is large enough.
    """
    slot, slots = node.histogram, binned.slots
    if slot and node.owed:
        sibling = nodes[node.owed]
        if sibling.end - sibling.start > keep_above:
            sibling.histogram = _free_slot(slots)
        _build(sibling, sibling.histogram, slots[slot].center, binned, params)
        slots[sibling.histogram].scale = slots[slot].scale
        own = binned.histograms[slot].reshape(-1)
        subtract(own, binned.histograms[sibling.histogram].reshape(-1))
    if slot and _sum_node(slot, binned, search.total) > PRECISION * slots[slot].scale:
        return int(slot)
    if not slot:
        node.histogram = _free_slot(slots)
        slot = max(node.histogram, _BORROWED_SLOT)
    center = 0.0 if params.classes else binned.response.y[binned.members[node.start]]
    _build(node, slot, center, binned, params)
    _sum_node(slot, binned, search.total)
    slots[slot].scale = search.total[EXTRA]
    return int(slot)


@noinline
def divide_binned(
    node: Record, split: Record, children: Records, branch: NDArray[np.int8], binned: Binned
) -> None:
    """Part the node's rows, in order. The values beside a cut are found on the way."""
    members, spare, side = binned.members[node.start : node.end], binned.spare, binned.side
    codes, column = binned.bins.codes, split.column
    place, last_left = place_of(binned.bins.places, column), split.below
    below, above = _mark_sides(split, branch, binned)
    n_left = n_right = np.uint64(0)
    for i in range(len(members)):
        later = np.int64(members[min(i + 2 * AHEAD, len(members) - 1)])
        prefetch(codes, later * codes.shape[1] + column)
        row = members[i]
        right = np.uint64(side[codes[row, column]])
        if right == _LOOK:
            value = value_at(place, row)
            right = np.uint64(value > last_left)
            below = max(below, -math.inf if right else value)
            above = min(above, value if right else math.inf)
        members[n_left], spare[n_right] = row, row
        n_right += right
        n_left += np.uint64(1) - right
    moved = members[n_left:]
    for i in range(len(moved)):
        moved[i] = spare[i]
    split.below, split.above = below, above
    children[0].start, children[1].end = node.start, node.end
    children[0].end = children[1].start = node.end - len(moved)


@inline_ir
def _mark_sides(split: Record, branch: NDArray[np.int8], binned: Binned) -> tuple[float, float]:
    """Give each bin its side. Returns the values beside the cut, as far as bins tell them."""
    bins, side, column = binned.bins, binned.side, split.column
    missing = bins.first[column + 1] - bins.first[column] - 1
    side[missing] = split.default_branch
    low, high = bin_of(bins.edges[column], split.below), bin_of(bins.edges[column], split.above)
    for code in range(missing):
        side[code] = branch[split.labels + code] if split.form == SUBSET else code > low
    below, above = split.below, split.above
    if split.form != SUBSET and below < above:
        if not bins.single[column, low]:
            side[low], below = _LOOK, -math.inf
        if not bins.single[column, high]:
            side[high], above = _LOOK, math.inf
    return below, above


@inline
def hand_down(node: Record, nodes: Records) -> int:
    """Leave the histogram to the larger child, which is returned: it must be searched first."""
    first, second = node.first_child, node.first_child + 1
    larger_second = nodes[second].end - nodes[second].start >= nodes[first].end - nodes[first].start
    larger, smaller = (second, first) if larger_second else (first, second)
    nodes[larger].histogram, nodes[larger].owed = node.histogram, smaller
    node.histogram = 0
    return int(larger)
