"""A tree's nodes in depth-first order, without the splits that send every row the same way."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.ir.flat import Branches
from rulebook.kernels import kernel

_LEFT, _RIGHT, _BOTH = 1, 2, 3


@kernel
def reachable_nodes(
    nodes: Branches, n_codes: NDArray[np.int64]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The nodes that are kept from the root at 0, and the place of each one's right child."""
    size = len(nodes.column)
    kept, right = np.empty(size, np.int64), np.empty(size, np.int32)
    # The places of the current node's ancestors; `right` is -1 while their left side is open.
    path = np.empty(size, np.int64)
    node = n_kept = depth = 0
    while True:
        if nodes.column[node] >= 0:
            sides = _sides_reached(
                nodes, n_codes[nodes.column[node]], node, kept, right, path, depth
            )
            if sides != _BOTH:
                node = nodes.left[node] if sides == _LEFT else nodes.right[node]
                continue
        kept[n_kept], right[n_kept] = node, -1
        n_kept += 1
        if nodes.column[node] >= 0:
            path[depth] = n_kept - 1
            depth += 1
            node = nodes.left[node]
            continue
        while depth and right[path[depth - 1]] >= 0:
            depth -= 1
        if not depth:
            return kept[:n_kept], right[:n_kept]
        right[path[depth - 1]] = n_kept
        node = nodes.right[kept[path[depth - 1]]]


@kernel
def _sides_reached(
    nodes: Branches, n_codes: int, node: int, kept: Any, right: Any, path: Any, depth: int
) -> int:
    """The sides of a split that some value can take, given the splits above it."""
    column, start = nodes.column[node], nodes.label_start[node]
    above, up_to, may_be_missing = -np.inf, np.inf, True
    for level in range(depth):
        ancestor, went_left = kept[path[level]], right[path[level]] < 0
        if nodes.column[ancestor] == column:
            may_be_missing &= nodes.missing_left[ancestor] == went_left
            if went_left:
                up_to = min(up_to, nodes.cut[ancestor])
            else:
                above = max(above, nodes.cut[ancestor])
    sides = (_LEFT if nodes.missing_left[node] else _RIGHT) if may_be_missing else 0
    if start < 0:
        sides |= _LEFT if above < min(up_to, nodes.cut[node]) else 0
        return sides | (_RIGHT if max(above, nodes.cut[node]) < up_to else 0)
    for code in range(n_codes):
        side = _LEFT if nodes.label_left[start + code] else _RIGHT
        if sides & side:
            continue
        arrives = True
        for level in range(depth):
            ancestor, went_left = kept[path[level]], right[path[level]] < 0
            if nodes.column[ancestor] == column:
                arrives &= nodes.label_left[nodes.label_start[ancestor] + code] == went_left
        sides |= side if arrives else 0
    return sides
