"""Exact Shapley values of trees, by Gauss-Legendre quadrature over blocks of rows.

For a player j on a path, z is the share of rows that pass its tests, and o is 1 if the row does. A
leaf gives j its value times (o - z) times the integral over p in [0, 1] of the product, over the
other players, of z + p (o - z). That is a polynomial, so a few points make it exact. Each edge adds
what it changes of its player's part to all the leaves below it, so one walk serves every player.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.ir.flat import Branches
from rulebook.kernels import inline, kernel, lean_kernel

BLOCK = 128


class Forest(NamedTuple):
    """Trees one after another, each depth first. All but `split` describe the edge into a node."""

    split: Integers  # the node's entry in the `Branches`, or -1 at a leaf
    depth: Integers
    is_left: Any
    player: Integers
    earlier: Integers  # the depth of the last edge above with the same player, or 0
    share: Floats  # of the parent's rows
    passing: Floats  # z


@kernel
def unfolded(
    start: int, left: Integers, right: Integers, size: int
) -> tuple[Integers, Integers, Any]:
    """Steps, which may be shared, as a tree: each node's step or ~rule, parent and side."""
    step, parent, is_left = (
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.zeros(size, np.bool_),
    )
    waiting = np.empty(len(left) + 1, np.int64)
    step[0], parent[0], n_waiting = start, -1, 0
    for node in range(1, size):
        if step[node - 1] >= 0:
            waiting[n_waiting] = node - 1
            n_waiting += 1
            step[node], parent[node], is_left[node] = left[step[node - 1]], node - 1, True
        else:
            n_waiting -= 1
            step[node], parent[node] = right[step[waiting[n_waiting]]], waiting[n_waiting]
    return step, parent, is_left


@inline
def _goes_left(branches: Branches, split: int, value: float) -> bool:
    if value != value:
        return bool(branches.missing_left[split])
    start = branches.label_start[split]
    return bool(
        value <= branches.cut[split] if start < 0 else branches.label_left[start + int(value)]
    )


@kernel
def leaf_weights(
    split: Integers, parent: Integers, branches: Branches, values: Floats, weights: Floats
) -> Floats:
    """The weight of the rows that end at each node."""
    right, reached = np.zeros(len(split), np.int64), np.zeros(len(split))
    for node in range(len(split)):
        if parent[node] >= 0:
            right[parent[node]] = node
    for root in np.flatnonzero(parent < 0):
        for row in range(values.shape[1]):
            node = int(root)
            while split[node] >= 0:
                is_left = _goes_left(
                    branches, split[node], values[branches.column[split[node]], row]
                )
                node = node + 1 if is_left else right[node]
            reached[node] += weights[row]
    return reached


@kernel
def measure_edges(forest: Forest, parent: Integers, weight: Floats, reach: Floats) -> int:
    """Fills the forest from the leaves' weights, and `reach` with each node's share of its tree.

    Where no row came, both sides count as equally likely. Gives the most players on a path.
    """
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] >= 0:
            weight[parent[node]] += weight[node]
    n_players, most = np.zeros(len(parent), np.int64), 0
    for node in range(len(parent)):
        above = parent[node]
        if above < 0:
            reach[node] = 1.0
            continue
        share = weight[node] / weight[above] if weight[above] > 0 else 0.5
        forest.depth[node], forest.share[node] = forest.depth[above] + 1, share
        reach[node], same = reach[above] * share, above
        while parent[same] >= 0 and forest.player[same] != forest.player[node]:
            same = parent[same]
        forest.earlier[node], forest.passing[node] = (
            forest.depth[same],
            forest.passing[same] * share,
        )
        n_players[node] = n_players[above] + (parent[same] < 0)
        most = max(most, n_players[node])
    return most


class Paths(NamedTuple):
    """Room for a block of rows, at each level of the path that is being walked."""

    product: Floats  # so far, at each point
    below: Floats  # the sum over the leaves below, at each point
    passes: Floats  # o
    goes_left: Floats
    node: Integers


def add_contributions(
    forest: Forest,
    branches: Branches,
    leaf_value: Floats,
    points: Floats,
    weights: Floats,
    levels: int,
    values: Floats,
    out: Floats,
) -> None:
    """`values` is variables x rows, and `out` players x rows."""
    width = min(BLOCK, values.shape[1])
    product, below = np.ones((2, levels, len(points), width))
    passes, goes_left = np.ones((2, levels, width))
    paths = Paths(product, below, passes, goes_left, np.zeros(levels, np.int64))
    (_one_row if width == 1 else _blocks)(
        forest, branches, leaf_value, points, weights, paths, values, out
    )


@lean_kernel
def _one_row(
    forest: Forest,
    branches: Branches,
    leaf_value: Floats,
    points: Floats,
    weights: Floats,
    paths: Paths,
    values: Floats,
    out: Floats,
) -> None:
    """Compiled apart, so that the loops over rows fall away."""
    _walk(forest, branches, leaf_value, points, weights, paths, values, out, 0, 1)


@lean_kernel
def _blocks(
    forest: Forest,
    branches: Branches,
    leaf_value: Floats,
    points: Floats,
    weights: Floats,
    paths: Paths,
    values: Floats,
    out: Floats,
) -> None:
    for first in range(0, values.shape[1], BLOCK):
        _walk(
            forest,
            branches,
            leaf_value,
            points,
            weights,
            paths,
            values,
            out,
            first,
            min(BLOCK, values.shape[1] - first),
        )


@inline
def _walk(
    forest: Forest,
    branches: Branches,
    leaf_value: Floats,
    points: Floats,
    weights: Floats,
    paths: Paths,
    values: Floats,
    out: Floats,
    first: int,
    n: int,
) -> None:
    product, below, passes, goes_left, path = paths
    for node in range(len(forest.split)):
        level, split = forest.depth[node], forest.split[node]
        path[level] = node
        if level:
            _descend(
                forest, node, path[forest.earlier[node]], points, n, product, passes, goes_left
            )
        if split >= 0:
            _test(branches, split, values[branches.column[split], first:], n, goes_left[level])
            continue
        summed, scale = product, leaf_value[node]
        while level:
            edge = path[level]
            into = out[forest.player[edge], first:]
            _ascend(
                forest,
                edge,
                path[forest.earlier[edge]],
                points,
                weights,
                scale,
                summed,
                below,
                passes,
                n,
                into,
            )
            if forest.is_left[edge]:
                break
            summed, scale, level = below, 1.0, level - 1


@inline
def _test(branches: Branches, split: int, values: Floats, n: int, goes_left: Floats) -> None:
    cut, blank = branches.cut[split], 1.0 if branches.missing_left[split] else 0.0
    if branches.label_start[split] < 0:
        for row in range(n):
            goes_left[row] = 1.0 if values[row] <= cut else 0.0 if values[row] > cut else blank
    else:
        for row in range(n):
            goes_left[row] = _goes_left(branches, split, values[row])


@inline
def _descend(
    forest: Forest,
    node: int,
    same: int,
    points: Floats,
    n: int,
    product: Floats,
    passes: Floats,
    goes_left: Floats,
) -> None:
    level, z, before = forest.depth[node], forest.passing[node], forest.passing[same]
    now, earlier, sides = passes[level], passes[forest.earlier[node]], goes_left[level - 1]
    side, share = 1.0 if forest.is_left[node] else 0.0, forest.share[node]
    for row in range(n):
        now[row] = earlier[row] if sides[row] == side else 0.0
    for point in range(len(points)):
        p, above, own = points[point], product[level - 1, point], product[level, point]
        scale = 1 / (before + p * (1 - before))
        leaving, staying = z * (1 - p) * scale - share, p * scale
        for row in range(n):
            own[row] = above[row] * (share + earlier[row] * leaving + now[row] * staying)


@inline
def _ascend(
    forest: Forest,
    edge: int,
    same: int,
    points: Floats,
    weights: Floats,
    scale: float,
    summed: Floats,
    below: Floats,
    passes: Floats,
    n: int,
    out: Floats,
) -> None:
    level, z, before = forest.depth[edge], forest.passing[edge], forest.passing[same]
    now, earlier = passes[level], passes[forest.earlier[edge]]
    kept = 0.0 if forest.is_left[edge] else 1.0
    for point in range(len(points)):
        p, own, above = points[point], summed[level, point], below[level - 1, point]
        # What o = 1 adds to (o - z) / (z + p (o - z)), which is -1 / (1 - p) for o = 0.
        unit = weights[point] / (1 - p)
        gained, lost = unit / (z + p * (1 - z)), unit / (before + p * (1 - before))
        for row in range(n):
            total = scale * own[row]
            out[row] += total * (now[row] * gained - earlier[row] * lost)
            above[row] = kept * above[row] + total
