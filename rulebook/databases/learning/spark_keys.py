"""Keys by looking up constant arrays, so that the code is as short for any tree and any width.

Spark turns a query into one Java method, and a long one runs several times slower. `get` and
`floor` stand for indexes and casts, whose checks would double the time.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rulebook.arrays import Integers
from rulebook.databases.learning.keys import PARTS, Keys, listed
from rulebook.ir.flat import Branches, FlatTree


class SparkKeys(Keys):
    def leaves(self, tree: FlatTree) -> str:
        rows, nodes, _ = self._routed(tree, (), "1 = 1")
        return f"SELECT {_looked_up(nodes, 'n', 'BIGINT')} AS n, y, w, h FROM ({rows})"

    def spread(
        self, tree: FlatTree, columns_of: Mapping[int, Sequence[int]], parts: int, values: bool
    ) -> str:
        rows, nodes, read = self._routed(tree, set().union(*columns_of.values()), "h = 0")
        wanted = [tuple(read.index(j) for j in columns_of.get(node, ())) for node in nodes]
        lists = {one: i for i, one in enumerate(dict.fromkeys(wanted))}
        arrays = ", ".join(f"array({listed(one)})" for one in lists)
        base = _looked_up((node * self.n_bins for node in nodes), "n", "BIGINT")
        rows = (
            f"SELECT y, w, xs, base, explode(get(CAST(array({arrays}) AS ARRAY<ARRAY<INT>>), i)) "
            f"AS j FROM (SELECT *, {base} AS base, {_looked_up(map(lists.get, wanted), 'n')} AS i "
            f"FROM ({rows}))"
        )
        rows = f"SELECT y, w, base, j, get(xs, j) AS x, j AS s FROM ({rows})"
        return self._binned(rows, read, parts)

    def only(self, spread: str, condition: str) -> str:
        """A WHERE would be pushed down, with a copy of all that `k` is made from."""
        return f"SELECT *, explode(CASE WHEN {condition} THEN array(0) END) FROM ({spread}) AS p"

    def _routed(
        self, tree: FlatTree, columns: Iterable[int], condition: str
    ) -> tuple[str, list[int], list[int]]:
        """Rows with the values `xs` and a leaf `n`; the node of each leaf, the column of each
        value.
        """
        read = sorted({*columns, *tree.branches.column.tolist()} - {-1}) or [0]
        values = ", ".join(self._values[j] for j in read)
        rows = (
            f"SELECT *, 0 AS n FROM (SELECT {self._response}, CAST(array({values}) AS "
            f"ARRAY<DOUBLE>) AS xs FROM {self._table.sql} AS t) "
            f"WHERE y IS NOT NULL AND w > 0 AND {condition}"
        )
        level, splits = np.zeros(1, int), tree.branches
        while (is_split := splits.column[level] >= 0).any():
            places = np.searchsorted(read, splits.column[level]).tolist()
            first_child = (np.arange(len(level)) + is_split.cumsum() - is_split).tolist()
            rows = (
                f"SELECT y, w, h, xs, {_looked_up(first_child, 'n')} + {_side(splits, level)} AS n "
                f"FROM (SELECT *, get(xs, {_looked_up(places, 'n')}) AS x FROM ({rows}))"
            )
            children = np.column_stack(
                [np.where(is_split, splits.left[level], level), splits.right[level]]
            ).ravel()
            level = children[children >= 0]
        return rows, tree.value[level].astype(int).tolist(), read

    def _binned(self, rows: str, read: list[int], parts: int) -> str:
        """`s` starts as the column, and a binary search makes it the stretch between two knots."""
        bins = [self.bins[j] for j in read]
        depth = max(len(one.knots) - 2 for one in bins).bit_length()
        stretches = [
            (self.first[j], one, min(i, len(one.knots) - 2), i < len(one.knots) - 1)
            for j, one in zip(read, bins, strict=True)
            for i in range(2**depth)
        ]
        lows = [one.knots[i] if is_real else math.inf for _, one, i, is_real in stretches]
        for half in (2**level for level in reversed(range(depth))):
            middle = _looked_up(lows[half :: 2 * half], "s", "DOUBLE")
            rows = f"SELECT y, w, base, j, x, 2 * s + IF(x >= {middle}, 1, 0) AS s FROM ({rows})"
        low = _looked_up((one.knots[i] for _, one, i, _ in stretches), "s", "DOUBLE")
        scale = _looked_up((one.scales[i] for _, one, i, _ in stretches), "s", "DOUBLE")
        start = _looked_up((first + i * one.steps for first, one, i, _ in stretches), "s")
        last = _looked_up((one.steps - 1 for one in bins), "j", "BIGINT")
        blank = _looked_up((self.first[j + 1] - 1 for j in read), "j")
        steps = f"(x - {low}) * {scale}"
        key = f"base + IF(x IS NULL, {blank}, {start} + least(greatest(floor({steps}), 0), {last}))"
        if parts:
            part = f"least(greatest(floor({steps} * {parts}), 0), {PARTS - 2})"
            key = f"({key}) * {PARTS} + 1 + {part}"
        return f"SELECT {key} AS k, x, y, w FROM ({rows})"


def _side(splits: Branches, level: Integers) -> str:
    """1 if `x` goes right at node `n` of this level. At a leaf it never does."""
    is_split, starts = splits.column[level] >= 0, splits.label_start[level]
    cut = _looked_up(np.where(is_split, splits.cut[level], math.inf).tolist(), "n", "DOUBLE")
    missing = _looked_up((is_split & ~splits.missing_left[level]).astype(int).tolist(), "n")
    by_label = ""
    if (starts >= 0).any():
        start, sides = _looked_up(starts.tolist(), "n"), (~splits.label_left).astype(int).tolist()
        by_label = f"WHEN {start} >= 0 THEN {_looked_up(sides, f'{start} + CAST(x AS INT)')} "
    return f"CASE WHEN x IS NULL THEN {missing} {by_label}WHEN x <= {cut} THEN 0 ELSE 1 END"


def _looked_up(numbers: Iterable[object], index: str, kind: str = "INT") -> str:
    """Spark parses one text far sooner than many numbers, and makes the array once."""
    return f"get(CAST(split('{','.join(map(str, numbers))}', ',') AS ARRAY<{kind}>), {index})"
