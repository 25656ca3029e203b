"""Growing a tree a level at a time: a query for histograms, and one for the bins in doubt."""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers, Records
from rulebook.databases.learning.counting import Counter, Counts, checksum_of
from rulebook.databases.learning.keys import MOST_PARTS_A_BIN, PARTS
from rulebook.databases.learning.node_search import NodeSearch, Problem
from rulebook.databases.sampling import EngineTable
from rulebook.ir.flat import FlatTree
from rulebook.progress import progress
from rulebook.training.dataset import Dataset
from rulebook.trees.grow.histograms import PRECISION
from rulebook.trees.structs import AMOUNT, COUNT, CUT, EXTRA, SPLIT, WEIGHT, GrowthParams
from rulebook.trees.to_rules import flat_tree
from rulebook.trees.tree import SplitTable, Tree

MOST_GROUPS = 2_000_000  # that a query is meant to hand over
_KEPT_BYTES = 2**26  # of parents' histograms


class _Histogram(NamedTuple):
    sums: Floats  # bins x sums
    class_rows: Floats
    scale: float  # of the sums as they were counted, which bounds what subtraction has lost

    def less(self, other: _Histogram) -> _Histogram:
        sums = self.sums - other.sums
        sums[sums[:, COUNT] == 0] = 0
        return _Histogram(sums, self.class_rows - other.class_rows, self.scale)


@dataclass(eq=False)
class Node:
    depth: int = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)  # on its mean, from monotone splits
    rows: float = math.nan
    is_searched: bool = False
    split: Records | None = None
    branch: Any = None  # of each label
    children: list[Node] = field(default_factory=list)
    # A larger child is not counted: it has its parent's histogram, less its sibling's.
    inherited: _Histogram | None = None


class Grower:
    """`class_scale` is how much each class weighs in growth."""

    def __init__(
        self,
        table: EngineTable,
        dataset: Dataset,
        counter: Counter,
        params: GrowthParams,
        class_scale: Floats,
    ) -> None:
        self._table, self._dataset, self.counter = table, dataset, counter
        self.params, self._scale, self._n_bins = params, class_scale, counter.keys.n_bins
        self._problem = Problem(dataset, counter.keys, params, counter.center)
        self.root, self._checksum = Node(rows=params.n_rows), 0

    def grow(self) -> tuple[Tree, list[Node]]:
        while True:
            tree, nodes = self._best_so_far()
            waiting = [
                i for i, node in enumerate(nodes) if not node.is_searched and self._may_split(node)
            ]
            if not waiting:
                break
            counted = sorted({_sibling(i) if nodes[i].inherited else i for i in waiting})
            groups = min(
                self._n_bins * len(self._scale),
                max(nodes[i].rows for i in counted) * len(self._dataset.inputs),
            )
            size = max(min(int(MOST_GROUPS // groups), MOST_GROUPS // self._n_bins), 1)
            with progress(f"Level {nodes[waiting[-1]].depth + 1}", len(counted)) as advance:
                for batch in (counted[i : i + size] for i in range(0, len(counted), size)):
                    self._search(router_of(tree, self._dataset), nodes, batch)
                    advance(len(batch))
        # A change in a column that no split reads shows in no count of rows.
        if tree.n_nodes > 1 and self.counter.checksum(root_only(self._dataset)) != self._checksum:
            raise self._table.changed()
        return tree, nodes

    def _may_split(self, node: Node) -> bool:
        params = self.params
        return node.depth < params.max_depth and node.rows >= max(
            params.min_split_rows, 2 * params.min_leaf_rows
        )

    def _best_so_far(self) -> tuple[Tree, list[Node]]:
        """Best first, among the splits that are known.

        Later ones can only take some of these away.
        """
        turn, queue, divided = count(), list[tuple[float, int, Node]](), set[Node]()
        fresh = [self.root]
        while len(divided) + 1 < self.params.max_leaves:
            for node in reversed(fresh):
                if node.children and node.split is not None:
                    heapq.heappush(queue, (-float(node.split["gain"][0]), next(turn), node))
            if not queue:
                break
            divided.add(node := heapq.heappop(queue)[2])
            fresh = node.children
        nodes, parent, first_child = [self.root], [-1], []
        for number, node in enumerate(nodes):
            first_child.append(len(nodes) * (node in divided))
            parent += [number] * 2 * (node in divided)
            nodes += node.children * (node in divided)
        splits, branches = np.zeros(len(nodes), SPLIT), [np.zeros(0, np.int8)]
        for number, node in enumerate(nodes):
            if node in divided and node.split is not None:
                splits[number] = node.split[0]
                splits["labels"][number] = (len(branches) - 1) * len(node.branch)
                branches.append(node.branch)
        table = SplitTable(splits, np.zeros((len(nodes), 0), SPLIT), np.concatenate(branches))
        return Tree(np.array(parent), np.array(first_child), table), nodes

    def _sums(self, counts: Counts) -> Floats:
        sums, n_classes = (
            np.zeros((len(counts.key), AMOUNT + self.params.amounts)),
            self.counter.n_classes,
        )
        weight = counts.weight * self._scale[counts.label]
        sums[:, COUNT], sums[:, WEIGHT] = counts.rows * (weight > 0), weight
        if not n_classes:
            sums[:, EXTRA], sums[:, AMOUNT] = counts.squares, counts.amount
        elif self.params.amounts == 1:
            sums[:, EXTRA] = sums[:, AMOUNT] = weight * counts.label
        else:
            sums[:, EXTRA] = sums[np.arange(len(sums)), AMOUNT + counts.label] = weight
        return sums

    def _search(self, router: FlatTree, nodes: list[Node], counted: list[int]) -> None:
        counts, histograms = self.counter.histograms(router, counted), dict[int, _Histogram]()
        sums, searches = self._sums(counts), dict[int, NodeSearch]()
        if counted == [0]:
            self._checksum = checksum_of(counts)
        for number in counted:
            node, own = (
                nodes[number],
                slice(*counts.key.searchsorted(np.array([number, number + 1]) * self._n_bins)),
            )
            histograms[number] = histogram = self._histogram(
                node, counts.key[own], counts.label[own], sums[own]
            )
            is_varied = counts.lowest[own].min() < counts.highest[own].max()
            self._open(number, node, histogram, is_varied, searches)
            if number and (larger := nodes[_sibling(number)]).inherited:
                rest, larger.inherited = larger.inherited.less(histogram), None
                if (rest.sums[:, COUNT] < 0).any():
                    raise self._table.changed()
                if self._is_precise(rest):  # else it is counted with the next level
                    histograms[_sibling(number)] = rest
                    self._open(_sibling(number), larger, rest, not self.counter.n_classes, searches)
        self._settle(router, searches)
        for number, search in searches.items():
            self._divide(nodes[number], search, histograms[number])

    def _histogram(self, node: Node, keys: Integers, labels: Integers, sums: Floats) -> _Histogram:
        bins = keys % self._n_bins
        summed = np.array(
            [np.bincount(bins, part, self._n_bins) for part in sums.T], float
        ).T.copy()
        if (np.add.reduceat(summed[:, COUNT], self.counter.keys.first[:-1]) != node.rows).any():
            raise self._table.changed()
        class_rows = np.bincount(labels, sums[:, COUNT], len(self._scale)).astype(float)
        return _Histogram(summed, class_rows, float(summed[:, EXTRA].sum()))

    def _is_precise(self, histogram: _Histogram) -> bool:
        if self.counter.n_classes and np.count_nonzero(histogram.class_rows) == 1:
            return True
        total = histogram.sums.sum(axis=0)
        explained = (total[AMOUNT:] ** 2).sum() / total[WEIGHT] if total[WEIGHT] > 0 else math.inf
        return bool(total[EXTRA] - explained > PRECISION * histogram.scale)

    def _open(
        self,
        number: int,
        node: Node,
        histogram: _Histogram,
        is_varied: bool,
        searches: dict[int, NodeSearch],
    ) -> None:
        is_impure = is_varied or np.count_nonzero(histogram.class_rows) > 1
        if is_impure and not node.is_searched and self._may_split(node):
            searches[number] = NodeSearch(self._problem, histogram.sums, node.bounds)
        node.is_searched = True

    def _settle(self, router: FlatTree, searches: dict[int, NodeSearch]) -> None:
        """Looks inside the bins in doubt. If they hold too many values, first at their parts."""
        parts = 0
        while needy := {n: search for n, search in sorted(searches.items()) if len(search.wanted)}:
            values = {n: search.expected_values().cumsum() for n, search in needy.items()}
            share = MOST_GROUPS / sum(own[-1] for own in values.values())
            wanted = {n: search.wanted for n, search in needy.items()}
            if by_value := share >= 1 or parts > 0:
                for n, running in values.items():
                    wanted[n] = wanted[n][
                        : max(int(running.searchsorted(share * running[-1], "right")), 2)
                    ]
            else:
                room = MOST_GROUPS // (sum(map(len, wanted.values())) * len(self._scale))
                parts = min(max(room // 4, 2), MOST_PARTS_A_BIN)
            span = self._n_bins * PARTS
            entries = np.concatenate([n * span + np.sort(own) for n, own in wanted.items()])
            counts = self.counter.inside(router, entries, parts, by_value)
            sums = self._sums(counts)
            for n, search in needy.items():
                own = slice(*counts.key.searchsorted([n * span, (n + 1) * span]))
                found = counts.value[own] if by_value else None
                if not search.refine(
                    np.sort(wanted[n]), counts.key[own] - n * span, found, sums[own]
                ):
                    raise self._table.changed()

    def _divide(self, node: Node, search: NodeSearch, histogram: _Histogram) -> None:
        if (split := search.split) is None or split["gain"][0] < self.params.min_gain:
            return
        node.split, node.branch = split, search.branch
        node.children = [
            Node(node.depth + 1, node.bounds, rows)
            for rows in (search.on_left, node.rows - search.on_left)
        ]
        larger = max(node.children, key=lambda child: child.rows)
        is_large = node.rows / self.root.rows >= histogram.sums.nbytes / _KEPT_BYTES
        if is_large and self._may_split(larger):
            larger.inherited = histogram
        direction = self._problem.directions[split["column"][0]]
        if direction and split["form"][0] == CUT and split["below"][0] < math.inf:
            low, high = node.children[::direction]
            low.bounds = node.bounds[0], split["middle"][0]
            high.bounds = split["middle"][0], node.bounds[1]


def _sibling(number: int) -> int:
    """Children are numbered in pairs, from 1."""
    return number + 1 if number % 2 else number - 1


def router_of(tree: Tree, dataset: Dataset) -> FlatTree:
    """The tree, with the number of each node as its value."""
    return flat_tree(tree, dataset, np.arange(tree.n_nodes, dtype=float))


def root_only(dataset: Dataset) -> FlatTree:
    table = SplitTable(np.zeros(1, SPLIT), np.zeros((1, 0), SPLIT), np.zeros(0, np.int8))
    return router_of(Tree(np.array([-1]), np.array([0]), table), dataset)
