"""Each cell as the number of its bin, found once for all the trees grown on a table."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.kernels import inline, lean_kernel
from rulebook.references import by_reference
from rulebook.threads import in_parallel
from rulebook.training.inputs.columns import Features, place_of, value_at
from rulebook.training.thresholds import cuts_for

MOST_LABELS = 65_535
BINS = 256
_MOST_EDGES = 251  # with exactly 256 bins, all columns' sums would compete for the same cache sets
_ROWS_BETWEEN_CUTS = 16
_CELLS = 4096  # of the even grid from which a value's bin is first guessed
_BLOCK = 1024  # rows read together, so that a table stored row by row is read from memory once
_ROWS_PER_JOB = 16 * _BLOCK


@by_reference
class Bins(NamedTuple):
    """A label has a bin of its own. A column's last bin is for missing values."""

    codes: NDArray[Any]  # rows x columns
    first: Integers  # where each column's bins start among all, and where the last one's end
    edges: Floats  # a bin holds the values above the edge before it, up to its own; padded with inf
    single: NDArray[np.bool_]  # whether a bin can hold only one value: its edge
    places: Integers


def bin_features(features: Features, as_cuts: bool = False) -> Bins:
    """With `as_cuts`, each edge is a cut as a rule file prints it."""
    most = min(_MOST_EDGES, features.n_rows // _ROWS_BETWEEN_CUTS) if as_cuts else _MOST_EDGES
    edges = np.full((len(features), BINS), math.inf)
    sizes = features.n_labels + 1
    for column in np.flatnonzero(features.n_labels == 0).tolist():
        found = _edges(features.samples[column], most)
        found = _as_cuts(found, features, column) if as_cuts else found
        edges[column, : len(found)] = found
        sizes[column] = len(found) + 2
    single = np.zeros(edges.shape, bool)
    single[:, 1:] = np.nextafter(edges[:, 1:], -math.inf) == edges[:, :-1]
    kind = np.uint8 if sizes.max() <= BINS else np.uint16
    codes = np.empty((features.n_rows, len(features)), kind)
    bins = Bins(codes, np.append(0, sizes.cumsum()), edges, single, features.places)
    has_missing = np.zeros(len(features), bool)
    grid = _grid(edges, np.where(features.n_labels, 0, sizes - 2))

    def fill(start: int) -> None:
        _fill(bins, features.n_labels, grid, start, has_missing)

    in_parallel(fill, range(0, features.n_rows, _ROWS_PER_JOB), features.threads)
    features.has_missing = has_missing
    return bins


class _Grid(NamedTuple):
    low: Floats
    scale: Floats
    first_bin: NDArray[np.uint8]  # columns x cells: no value in the cell has a lower bin


def _grid(edges: Floats, n_edges: Integers) -> _Grid:
    with np.errstate(all="ignore"):
        low = np.where(np.abs(edges[:, 0]) < 1e-300, 0.0, edges[:, 0])  # subnormals are slow
        scale = (_CELLS - 2) / (edges[np.arange(len(edges)), n_edges - 1] - low)
        usable = np.isfinite(low) & (scale > 0) & (scale < math.inf)
        low[~usable], scale[~usable] = 0.0, 1.0
        cells = ((edges - low[:, None]) * scale[:, None]).clip(0, _CELLS - 1).astype(int)
    bins = np.tile(np.arange(BINS, dtype=np.uint8), len(edges))
    cells[:, -1] = _CELLS - 1
    first_bin = bins.repeat(np.diff(cells, prepend=-1).ravel()).reshape(-1, _CELLS)
    return _Grid(low, scale, first_bin)


def _edges(sample: Floats, limit: int) -> Floats:
    """Quantiles. A value that repeats gets a bin to itself, which never needs a look inside."""
    distinct = sample[np.append(True, sample[1:] != sample[:-1])[: len(sample)]]
    most = limit
    if 2 * len(distinct) <= _MOST_EDGES:
        return np.union1d(distinct, np.nextafter(distinct, -math.inf))
    while True:
        at = np.arange(1, most + 1) * len(sample) // (most + 1)
        repeated = sample[at][sample[at] == sample[np.maximum(at - len(sample) // 1024 - 1, 0)]]
        edges = np.union1d(sample[at], np.nextafter(repeated, -math.inf))
        if len(edges) <= limit:
            return edges
        most = most * 3 // 4


def _as_cuts(edges: Floats, features: Features, column: int) -> Floats:
    """Each edge becomes the short cut between the sampled values beside it."""
    if not len(sample := features.samples[column]):
        return edges
    values = np.concatenate([sample[:1] - 1, sample, sample[-1:] + 1])  # for rarer ones beyond it
    above = np.unique(values.searchsorted(edges, "right").clip(1, len(values) - 1))
    above = above[values[above - 1] < values[above]]
    return cuts_for(features, np.full(len(above), column), values[above - 1], values[above])


@inline
def bin_of(edges: Floats, value: float) -> int:
    """A binary search without jumps, so that several can be in flight at once."""
    at = np.uint64(0)
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        at += np.uint64(step) * np.uint64(edges[at + np.uint64(step - 1)] < value)
    return np.int64(at)  # type: ignore[return-value]


@lean_kernel
def _fill(
    bins: Bins, n_labels: Integers, grid: _Grid, start: int, has_missing: NDArray[np.bool_]
) -> None:
    for first in range(start, min(start + _ROWS_PER_JOB, len(bins.codes)), _BLOCK):
        codes = bins.codes[first : first + _BLOCK]
        for column in range(len(n_labels)):
            place, edges = place_of(bins.places, column), bins.edges[column]
            low, scale, first_bin = grid.low[column], grid.scale[column], grid.first_bin[column]
            missing, labelled = bins.first[column + 1] - bins.first[column] - 1, n_labels[column]
            found = False
            for row in range(len(codes)):
                value = value_at(place, first + row)
                absent = math.isnan(value)
                value = 0.0 if absent else value
                if labelled:
                    code = np.uint32(value)
                else:
                    code = first_bin[np.uint32(min(max((value - low) * scale, 0.0), _CELLS - 1))]
                    code = np.uint32(code + (edges[code] < value))
                    code = np.uint32(code + (edges[code] < value))
                    if edges[code] < value:  # edges crowd this cell
                        code = np.uint32(bin_of(edges, value))
                codes[row, column] = missing if absent else code
                found |= absent
            if found:
                has_missing[column] = True
