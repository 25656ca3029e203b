"""A head start for `Tree.route`: all rows go down a small tree as far as their bins decide.

A node moves a whole block of rows in a few vector instructions.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Integers, Rows
from rulebook.kernels import lean_kernel
from rulebook.trees.grow.binning import Bins, bin_of
from rulebook.trees.structs import CUT, LEAF
from rulebook.trees.tree import SplitTable

MOST_NODES = 255
_BLOCK = 8192


@lean_kernel
def descend(
    split_table: SplitTable,
    first_child: Integers,
    bins: Bins,
    by_column: NDArray[Any],
    nodes: NDArray[np.uint8],
    stuck: Rows,
) -> int:
    """Lists the rows that stop in the bin of a cut, and returns how many. `nodes` starts at 0."""
    splits, n_stuck = split_table.splits, 0
    for first in range(0, len(nodes), _BLOCK):
        at = nodes[first : first + _BLOCK]
        for number in range(len(first_child)):
            split = splits[number]
            if split.form == LEAF:
                continue
            codes = by_column[split.column, first : first + _BLOCK]
            node, left = np.uint8(number), np.uint8(first_child[number])
            right, blank_goes = np.uint8(left + 1), np.uint8(left + split.default_branch)
            blank = np.uint16(bins.first[split.column + 1] - bins.first[split.column] - 1)
            if split.form == CUT:
                edges = bins.edges[split.column]
                cut = np.uint16(bin_of(edges, split.cut))
                in_its_bin = left if edges[cut] == split.cut else node
                for i in range(len(at)):
                    side = left if codes[i] < cut else right if codes[i] > cut else in_its_bin
                    side = blank_goes if codes[i] == blank else side
                    at[i] = side if at[i] == node else at[i]
            else:
                branch = split_table.label_branch[split.labels :]
                for i in range(len(at)):
                    side = np.uint8(left + branch[min(codes[i], np.uint16(blank - 1))])
                    side = blank_goes if codes[i] == blank else side
                    at[i] = side if at[i] == node else at[i]
        for i in range(len(at)):
            if splits[at[i]].form != LEAF:
                stuck[n_stuck] = first + i
                n_stuck += 1
    return n_stuck
