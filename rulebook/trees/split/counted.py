"""The best split of a node from sums that someone else has counted."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Mask
from rulebook.kernels import lean_kernel
from rulebook.trees.split.categorical import search_subsets
from rulebook.trees.split.criteria import clear, combine
from rulebook.trees.split.histogram import best_edge, label_groups
from rulebook.trees.split.selection import open_candidate
from rulebook.trees.structs import LEAF, NO_GAIN, GrowthParams, Search


@lean_kernel
def search_counted(
    histogram: Floats,
    first: Integers,
    edges: Floats,
    single: Mask,
    upper_bound: Floats,
    search: Search,
    params: GrowthParams,
    branch: NDArray[np.int8],
) -> int:
    """The column whose entry in `search.found` is best, or -1.

    Each column's last bin holds its blanks.
    """
    best, floor = -1, NO_GAIN
    clear(search.before)
    for column in range(len(first) - 1):
        start, end = first[column], first[column + 1] - 1
        candidate = open_candidate(column, floor, search)
        combine(search.missing, histogram[end], histogram[end], 0.0)
        if search.n_labels[column]:
            search_subsets(
                label_groups(histogram[start:end], search), search, params, candidate, branch
            )
        else:
            best_edge(
                histogram[start:end],
                edges[start:end],
                single[start:end],
                upper_bound[start:end],
                search,
                params,
                candidate,
            )
        if candidate.form != LEAF:
            best, floor = column, candidate.gain
    return best
