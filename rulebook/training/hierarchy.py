"""Nested groups of rows: the nodes of a tree, or the rules of a list beneath one root."""

from __future__ import annotations

import numpy as np

from rulebook.arrays import Floats, Integers, Mask
from rulebook.kernels import lean_kernel


class Hierarchy:
    """The root is first, and every node comes after its parent."""

    def __init__(self, parent: Integers, is_leaf: Mask) -> None:
        self.parent, self.is_leaf = parent, is_leaf

    @staticmethod
    def flat(n_leaves: int) -> Hierarchy:
        """The root, then the leaves 1 to `n_leaves`."""
        is_leaf = np.arange(n_leaves + 1) > 0
        return Hierarchy(is_leaf - np.int64(1), is_leaf)

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    def add_upwards(self, values: Floats) -> Floats:
        """For each node, the sum of the values, or rows of values, in its subtree."""
        return self._passed_on(values, True)

    def add_downwards(self, values: Floats) -> Floats:
        """For each node, the sum of the values on the path to it, its own included."""
        return self._passed_on(values, False)

    def _passed_on(self, values: Floats, upwards: bool) -> Floats:
        sums = np.array(values, float, order="C")
        _pass_on(self.parent, sums.reshape(self.n_nodes, -1), upwards)
        return sums


@lean_kernel
def _pass_on(parent: Integers, values: Floats, upwards: bool) -> None:
    for step in range(1, len(parent)):
        node = len(parent) - step if upwards else step
        source, target = (node, parent[node]) if upwards else (parent[node], node)
        for k in range(values.shape[1]):
            values[target, k] += values[source, k]
