"""A stable sort for kernels, in close to linear time on all but contrived values."""

from __future__ import annotations

import math

import numpy as np

from rulebook.arrays import Floats, Rows
from rulebook.kernels import noinline

_SHORT = 12  # stretches up to this long are left to the closing insertion sort
_MOST_BUCKETS = 8192


def sorter_for(size: int) -> Rows:
    """Scratch space for sorting up to `size` rows."""
    return np.empty(3 * size + _MOST_BUCKETS + 2, np.uint32)


@noinline
def sort_rows(rows: Rows, values: Floats, sorter: Rows) -> None:
    """Sort rows by their finite values: into even buckets, then each full bucket likewise."""
    n = len(rows)
    spare, bucket_of, stack = sorter[:n], sorter[n : 2 * n], sorter[2 * n : 3 * n + 2]
    starts = sorter[3 * n + 2 :]
    stack[0], stack[1] = 0, n
    top = 2 if n > _SHORT else 0
    while top:
        top -= 2
        first = np.int64(stack[top])
        stretch = rows[first : stack[top + 1]]
        low, high = math.inf, -math.inf
        for row in stretch:
            low, high = min(low, values[row]), max(high, values[row])
        if low == high:
            continue
        shrink = 1.0 if high - low < math.inf else 0.5
        low, span = low * shrink, high * shrink - low * shrink
        buckets = min(2 * len(stretch), _MOST_BUCKETS)
        for bucket in range(buckets):
            starts[bucket] = 0
        for i in range(len(stretch)):
            spare[i] = stretch[i]
            bucket_of[i] = int((values[spare[i]] * shrink - low) / span * (buckets - 1))
            starts[bucket_of[i]] += 1
        at = np.int64(0)
        for bucket in range(buckets):
            size = np.int64(starts[bucket])
            starts[bucket] = at
            if size > _SHORT:
                stack[top], stack[top + 1] = first + at, first + at + size
                top += 2
            at += size
        for i in range(len(stretch)):
            stretch[starts[bucket_of[i]]] = spare[i]
            starts[bucket_of[i]] += 1
    for i in range(1, n):
        row, hole = rows[i], i
        while hole > 0 and values[rows[hole - 1]] > values[row]:
            rows[hole] = rows[hole - 1]
            hole -= 1
        rows[hole] = row
