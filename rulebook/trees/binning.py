"""Each cell as the number of its bin, found once for all the trees grown on a table."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.kernels import kernel
from rulebook.threads import in_parallel
from rulebook.trees.compiling import inlined
from rulebook.trees.features import BLOCK, Features, place_of, row_ranges, value_at
from rulebook.trees.records import Floats, Integers

MOST_LABELS = 65_535
_BINS = 256


class Bins(NamedTuple):
    """A label has a bin of its own. A column's last bin is for missing values."""

    codes: NDArray[Any]  # rows x columns
    first: Integers  # where each column's bins start among all, and where the last one's end
    edges: Floats  # a bin holds the values above the edge before it, up to its own; padded with inf
    single: NDArray[np.bool_]  # whether a bin can hold only one value: its edge
    places: Integers


def bin_features(features: Features) -> Bins:
    edges = np.full((len(features), _BINS), math.inf)
    sizes = features.n_labels + 1
    for column in np.flatnonzero(features.n_labels == 0):
        found = _edges(features.samples[column])
        edges[column, : len(found)] = found
        sizes[column] = len(found) + 2
    single = np.zeros(edges.shape, bool)
    single[:, 1:] = np.nextafter(edges[:, 1:], -math.inf) == edges[:, :-1]
    kind = np.uint8 if sizes.max() <= _BINS else np.uint16
    codes = np.empty((features.n_rows, len(features)), kind)
    bins = Bins(codes, np.append(0, sizes.cumsum()), edges, single, features.places)
    in_parallel(
        lambda job: _fill(bins, features.n_labels, *job, np.empty(BLOCK)),
        row_ranges(features.n_rows),
        features.threads,
    )
    return bins


def _edges(sample: Floats) -> Floats:
    """Quantiles. A value that repeats gets a bin to itself, which never needs a look inside."""
    distinct = sample[np.append(True, sample[1:] != sample[:-1])[: len(sample)]]
    most = _BINS - 2
    if 2 * len(distinct) <= most:
        return np.union1d(distinct, np.nextafter(distinct, -math.inf))
    while True:
        at = np.arange(1, most + 1) * len(sample) // (most + 1)
        repeated = sample[at][sample[at] == sample[np.maximum(at - len(sample) // 1024 - 1, 0)]]
        edges = np.union1d(sample[at], np.nextafter(repeated, -math.inf))
        if len(edges) <= _BINS - 2:
            return edges
        most = most * 3 // 4


@inlined
def bin_of(edges: Floats, value: float) -> int:
    """A binary search without jumps, so that several can be in flight at once."""
    at = np.uint64(0)
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        at += np.uint64(step) * np.uint64(edges[at + np.uint64(step - 1)] < value)
    return np.int64(at)  # type: ignore[return-value]


@kernel
def _fill(bins: Bins, n_labels: Integers, start: int, end: int, values: Floats) -> None:
    for first in range(start, end, BLOCK):
        codes = bins.codes[first : min(first + BLOCK, end)]
        for column in range(len(n_labels)):
            place, edges = place_of(bins.places, column), bins.edges[column]
            missing = bins.first[column + 1] - bins.first[column] - 1
            for row in range(len(codes)):
                values[row] = value_at(place, first + row)
            for row in range(len(codes)):
                code = int(values[row]) if n_labels[column] else bin_of(edges, values[row])
                codes[row, column] = missing if math.isnan(values[row]) else code
