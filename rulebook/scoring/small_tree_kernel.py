"""Prediction for many small lists on numbers, as boosting makes them.

Each value is ranked once among the cuts of its variable, into one byte. A node then moves a whole
block of rows in a few vector instructions, which beats following rows one by one even though
every node sees every row.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba import uint8, uint64
from numpy.typing import NDArray

from rulebook.kernels import inline, kernel
from rulebook.scoring.traverse_kernel import MISSING_KEY, add_amounts, load_keys

_BYTE = 256
_CUTS_PER_LADDER = _BYTE - 2  # so that the top rank is left to missing values
_BLOCK = 2048


class Sweep(NamedTuple):
    """A program with its nodes numbered within their lists, leaves first."""

    ladders: NDArray[np.uint64]  # sorted keys to rank against; a variable may need several
    ladder_column: NDArray[np.int64]
    node_ladder: NDArray[np.int64]
    moves: NDArray[np.uint8]  # per node: its number, low, width, right, left
    lists: NDArray[np.int64]  # per list: its first leaf, its first node, its end, its root


def as_sweep(
    nodes: NDArray[Any], columns: NDArray[Any], lists: NDArray[np.int64], n_leaves: int
) -> Sweep | None:
    """None unless it pays. `nodes` are a program's inner ones, each before those it leads to."""
    first_leaf, first_node, end, root = lists.T
    own_leaves = np.diff(first_leaf, append=n_leaves)
    if not len(nodes) or nodes["labels_at"].any() or (own_leaves + end - first_node).max() > _BYTE:
        return None
    tests = np.column_stack([columns.astype(np.uint64), nodes["low"] + nodes["width"]])
    cuts, cut_of_node = np.unique(tests, axis=0, return_inverse=True)
    rung = (np.arange(len(cuts)) - np.searchsorted(cuts[:, 0], cuts[:, 0])) % _CUTS_PER_LADDER
    ladder = np.cumsum(rung == 0) - 1
    if ladder[-1] >= len(lists):
        return None
    ladders = np.full((ladder[-1] + 1, _BYTE), MISSING_KEY)
    ladders[ladder, rung] = cuts[:, 1]

    def numbered(node: NDArray[Any], owner: NDArray[Any]) -> Any:
        as_inner = node - n_leaves - first_node[owner] + own_leaves[owner]
        return np.where(node < n_leaves, node - first_leaf[owner], as_inner)

    owner = np.repeat(np.arange(len(lists)), end - first_node)
    own = np.arange(len(nodes)) + n_leaves
    number, right, left = (numbered(n, owner) for n in (own, *nodes["sides"].astype(np.int64).T))
    low = np.where(nodes["low"] == MISSING_KEY, _BYTE - 1, 0)
    width = (rung[cut_of_node] + 1 - low) % _BYTE
    return Sweep(
        ladders,
        cuts[rung == 0, 0].astype(np.int64),
        ladder[cut_of_node],
        np.column_stack([number, low, width, right, left]).astype(np.uint8),
        np.column_stack([first_leaf, first_node, end, numbered(root, np.arange(len(lists)))]),
    )


@inline
def _rank(keys: Any, ladder: Any, ranks: Any) -> None:
    for i in range(len(keys)):
        rank = uint64(0)
        for bit in range(7, -1, -1):
            half = uint64(1 << bit)
            rank += half * uint64(ladder[rank + half - uint64(1)] <= keys[i])
        ranks[i] = rank


@inline
def _move(at: Any, ranks: Any, move: Any) -> None:
    number, low, width, right, left = move[0], move[1], move[2], move[3], move[4]
    for i in range(len(at)):
        side = left if uint8(ranks[i] - low) < width else right
        at[i] = side if at[i] == number else at[i]


@kernel
def run_sweep(
    columns: NDArray[np.int64],
    sweep: Sweep,
    first_score: NDArray[np.uint32],
    amounts: NDArray[np.float64],
    scores: NDArray[np.float64],
    start: int,
    stop: int,
) -> None:
    """Adds to the scores exactly what `run_program` would."""
    ladders, ladder_column, node_ladder, moves, lists = sweep
    keys = np.empty(_BLOCK, np.uint64)
    ranks = np.empty((len(ladders) + 1, _BLOCK), np.uint8)
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        at = ranks[len(ladders), :count]
        for ladder in range(len(ladders)):
            load_keys(keys[:count], columns[ladder_column[ladder]], first)
            _rank(keys[:count], ladders[ladder], ranks[ladder])
        for member in range(len(lists)):
            for i in range(count):
                at[i] = lists[member, 3]
            for node in range(lists[member, 1], lists[member, 2]):
                _move(at, ranks[node_ladder[node]], moves[node])
            leaf = lists[member, 0]
            add_amounts(at, first_score[leaf:], amounts[leaf:], scores, first)
