"""Growing one tree from many jobs, whose division never depends on the number of threads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Records
from rulebook.progress import progress
from rulebook.tables.sample import Sample, all_rows
from rulebook.threads import in_parallel
from rulebook.training.inputs.columns import Features
from rulebook.trees.algorithms import Growth
from rulebook.trees.grow.binning import MOST_LABELS, Bins, bin_features
from rulebook.trees.grow.descent import MOST_NODES, descend
from rulebook.trees.grow.workspace import Context, Job, Part
from rulebook.trees.split.criteria import has_bin_bounds, log_table
from rulebook.trees.structs import (
    AMOUNT,
    DONE,
    FRACTIONS,
    LEAF,
    LEARN,
    UNLIMITED,
    GrowthParams,
    Response,
)
from rulebook.trees.tree import SplitTable, Tree

_FEWEST_BINNED_ROWS = 10_000
_FEWEST_ROWS_FOR_EDGES = 1_000
_ROWS_FOR_A_SUM = 25  # that cost as much in sorted lists as one more sum in a leaf's histograms
_FEWEST_ROWS_TO_SHARE = 40_000  # a smaller node is one job
_PARTS = 6  # the top of a large tree is cut into at least about this many jobs
_SHALLOW = 10  # levels
_J48_APART = 1e-5


class TreeBuilder:
    """Grows any number of trees on one table, also from several threads at once."""

    def __init__(self, features: Features, growth: Growth) -> None:
        self.features, self.growth = features, growth
        params = growth.params(features.n_rows, features.n_rows)
        self._bins = (
            bin_features(features, params.edges_only) if _suits_bins(features, params) else None
        )
        self._xlogx = log_table(params)
        self._directions = np.array(growth.directions or [0] * len(features), np.int64)
        self._apart = _apart(features) if params.c45 else np.zeros(len(features))

    def grow(
        self, sample: Sample, seed: int = 0, threads: int = 1, first_split: SplitTable | None = None
    ) -> tuple[Tree, Integers]:
        """The tree, and the leaf of each row: -1 outside the sample, or if rows are shared out."""
        pieces = self._pieces(sample, seed, threads, first_split)
        return pieces.tree(), pieces.leaves()

    def tree_alone(self, sample: Sample, seed: int, threads: int) -> Tree:
        return self._pieces(sample, seed, threads, None).tree()

    def _pieces(
        self, sample: Sample, seed: int, threads: int, first_split: SplitTable | None
    ) -> _Pieces:
        rows, n_rows = sample.rows, self.features.n_rows
        weights = sample.of_rows(sample.weight)
        params = self.growth.params(len(rows), float(weights.sum()))
        weighted = bool(weights.min() != 1 or weights.max() != 1)
        response = Response(sample.y, sample.weight if weighted else np.empty(0), sample.exposure)
        markers = np.full(n_rows, n_rows, np.uint32)
        context = Context(
            self.features,
            response,
            params,
            seed,
            self._apart,
            self._xlogx,
            markers,
            self._directions,
            first_split,
        )
        pieces = _Pieces(context)
        parts = [Part(0, 0, rows)]
        with progress("Growing", len(rows)) as advance:
            while parts:
                parts.sort(key=lambda part: -len(part.rows))
                work = self._worker(context, threads if len(parts) == 1 else 1, advance)
                done = zip(parts, in_parallel(work, parts, threads), strict=True)
                parts = [left for part, (job, rest) in done for left in pieces.add(part, job, rest)]
        return pieces

    def leaves_of_all(self, tree: Tree) -> NDArray[Any]:
        """The leaf of each row of the table."""
        features, bins = self.features, self._bins
        if bins is None or tree.n_nodes > MOST_NODES:
            return tree.route(features, all_rows(features.n_rows))
        nodes, stuck = np.zeros(features.n_rows, np.uint8), np.empty(features.n_rows, np.uint32)
        n_stuck = descend(tree.split_table, tree.first_child, bins, self._by_column, nodes, stuck)
        stuck = stuck[:n_stuck]
        nodes[stuck] = tree.route(features, stuck, nodes[stuck].astype(np.int64))
        return nodes

    @cached_property
    def _by_column(self) -> NDArray[Any]:
        assert self._bins is not None
        return np.ascontiguousarray(self._bins.codes.T)

    def _worker(
        self, context: Context, threads: int, advance: Callable[[int], None]
    ) -> Callable[[Part], tuple[Job, list[Part]]]:
        params, bins = context.params, self._bins
        # A new job builds its first histogram afresh, which a shallow tree is slower to repay.
        fewest = _FEWEST_ROWS_TO_SHARE * (2 if params.max_depth <= _SHALLOW else 1)
        largest_job = max(fewest, params.n_rows // _PARTS)

        def work(part: Part) -> tuple[Job, list[Part]]:
            job, size, rest = Job(context, part), len(part.rows), []
            best_first = params.max_leaves < UNLIMITED
            large = size > (largest_job if bins else _FEWEST_ROWS_TO_SHARE) and not best_first
            if bins is None or size <= (small := _small_node(bins, params, part.depth)):
                rest = job.grow_sorted(size // 4 if large else 0, threads if large else 1)
            elif large:
                rest = job.grow_top(bins, size * 3 // 4)
            else:
                job.grow_whole(bins, small)
            advance(size - sum(len(left.rows) for left in rest))
            return job, rest

        return work


def _suits_bins(features: Features, params: GrowthParams) -> bool:
    fewest = _FEWEST_ROWS_FOR_EDGES if params.edges_only else _FEWEST_BINNED_ROWS
    supported = has_bin_bounds(params) and params.missing == LEARN and len(features) > 0
    if params.max_leaves < UNLIMITED and not params.edges_only:
        # Even small nodes then get histograms, which many classes make larger than the rows.
        fewest = max(fewest, params.max_leaves * (AMOUNT + params.amounts) * _ROWS_FOR_A_SUM)
    return supported and features.n_rows >= fewest and features.n_labels.max() <= MOST_LABELS


def _small_node(bins: Bins, params: GrowthParams, depth: int) -> int:
    """The size up to which sorting a node costs less than its subtree's histograms would."""
    if params.max_leaves < UNLIMITED:
        return 0
    sums_per_column = int(bins.first[-1]) * (AMOUNT + params.amounts) // len(bins.edges)
    return max(64, sums_per_column // (4 if params.max_depth - depth <= _SHALLOW else 1))


def _apart(features: Features) -> Floats:
    """J48 keeps values within 1e-5 together. Here a column on that very scale is still cut."""
    wide = [len(values) and values[-1] / 2 - values[0] / 2 > 5e-4 for values in features.samples]
    return np.where(wide, _J48_APART, 0.0)


class _Pieces:
    """The nodes of finished jobs, numbered in the order in which they are added."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._pieces: list[tuple[Integers, Records, SplitTable]] = []
        self._n_nodes, self._n_labels = 1, 0

    def add(self, part: Part, job: Job, rest: list[Part]) -> list[Part]:
        growing = job.growing
        n_nodes, n_labels = int(growing.used["nodes"][0]), int(growing.used["labels"][0])
        number = np.arange(self._n_nodes - 1, self._n_nodes - 1 + n_nodes)
        number[0] = part.node
        splits, surrogates = (
            growing.split_table.splits[:n_nodes],
            growing.split_table.surrogates[:n_nodes],
        )
        splits["labels"] += self._n_labels
        surrogates["labels"] += self._n_labels
        split_table = SplitTable(splits, surrogates, growing.split_table.label_branch[:n_labels])
        self._pieces.append((number, growing.nodes[:n_nodes], split_table))
        self._n_nodes += n_nodes - 1
        self._n_labels += n_labels
        return [replace(left, node=int(number[left.node])) for left in rest]

    def tree(self) -> Tree:
        root = self._pieces[0][2]
        parent, first_child = np.full(self._n_nodes, -1), np.zeros(self._n_nodes, np.int64)
        splits = np.empty(self._n_nodes, root.splits.dtype)
        surrogates = np.empty((self._n_nodes, root.surrogates.shape[1]), root.splits.dtype)
        for number, nodes, split_table in self._pieces:
            parent[number[1:]] = number[nodes["parent"][1:]]
            first_child[number] = number[nodes["first_child"]]
            own = slice(number[-1] + 2 - len(number), number[-1] + 1)
            for joined, part in (
                (splits, split_table.splits),
                (surrogates, split_table.surrogates),
            ):
                joined[own], joined[number[0]] = part[1:], part[0]
        labels = np.concatenate([split_table.label_branch for _, _, split_table in self._pieces])
        return Tree(parent, first_child, SplitTable(splits, surrogates, labels))

    def leaves(self) -> Integers:
        marker_of_row = self._context.marker_of_row
        if self._context.params.missing == FRACTIONS:
            return np.full(len(marker_of_row), -1)
        marked_leaf = np.empty(len(marker_of_row) + 1, np.int64)
        for number, nodes, split_table in self._pieces:
            leaves = np.flatnonzero((split_table.splits["form"] == LEAF) & (nodes["state"] == DONE))
            marked_leaf[nodes["marker"][leaves]] = number[leaves]
        marked_leaf[-1] = -1
        return marked_leaf.take(marker_of_row)
