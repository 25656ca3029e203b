"""Growing a tree a level at a time: one query for histograms, and one for the few bins that need a
look.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from rulebook.arrays import Floats, Integers, Records
from rulebook.databases.learning.counting import Counter, Counts
from rulebook.databases.sampling import EngineTable
from rulebook.ir.model import Model
from rulebook.ir.schema import Target, TargetKind
from rulebook.progress import progress
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.columns import LARGEST
from rulebook.trees.split.counted import search_counted
from rulebook.trees.split.criteria import log_table
from rulebook.trees.split.selection import new_search
from rulebook.trees.structs import (
    AMOUNT,
    CENTER,
    COUNT,
    CUT,
    EXTRA,
    HIGHEST,
    LOWEST,
    SPLIT,
    WEIGHT,
    GrowthParams,
)
from rulebook.trees.to_rules import flat_tree
from rulebook.trees.tree import SplitTable, Tree

MOST_GROUPS = 2_000_000  # that a query is meant to hand over
_LOGARITHMS = 100_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(eq=False)
class Node:
    depth: int = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)  # on its mean, from monotone splits
    rows: float = math.nan  # known once its parent is searched
    is_searched: bool = False
    split: Records | None = None
    branch: Any = None  # of each label
    children: list[Node] = field(default_factory=list)
    checksum: int | None = None  # of its counts, which is the sum of its children's


class _Search:
    """A node's histogram, in which some bins may be replaced by their values."""

    def __init__(self, grower: Grower, node: Node, bins: Integers, sums: Floats) -> None:
        self._grower, self.node, counter = grower, node, grower.counter
        self.histogram = np.zeros((counter.n_bins, sums.shape[1]))
        np.add.at(self.histogram, bins, sums)
        self._is_settled = grower.is_coded.copy()  # no better cut lies inside
        self._values: dict[int, tuple[Floats, Floats]] = {}
        self.wanted = np.zeros(0, np.int64)  # bins whose values are needed, the most urgent first

    def add_values(self, code: int, values: Floats, sums: Floats) -> None:
        distinct, place = np.unique(values.clip(-LARGEST, LARGEST), return_inverse=True)
        summed = np.zeros((len(distinct), sums.shape[1]))
        np.add.at(summed, place, sums)
        self._values[code], self._is_settled[code] = (distinct + 0.0, summed), True

    def run(self) -> None:
        grower, node, first = self._grower, self.node, np.array(self._grower.counter.first)
        sizes = np.ones(len(self.histogram), np.int64)
        sizes[list(self._values)] = [len(values) for values, _ in self._values.values()]
        starts, bin_of = np.append(0, sizes.cumsum()), np.repeat(np.arange(len(sizes)), sizes)
        histogram, value = self.histogram[bin_of], grower.code_of_bin[bin_of]
        for code, (values, sums) in self._values.items():
            value[starts[code] : starts[code + 1]], histogram[starts[code] : starts[code + 1]] = (
                values,
                sums,
            )
        search, params = grower.new_search(int(np.diff(starts[first]).max())), grower.params
        search.total[:] = search.scored[:] = self.histogram[: first[1]].sum(axis=0)
        search.bounds[[LOWEST, HIGHEST, CENTER]] = *node.bounds, grower.counter.center
        bound, node.branch = np.zeros(len(bin_of)), np.zeros(len(search.groups), np.int8)
        places = np.arange(len(bin_of), dtype=float)  # so that a cut names the entries beside it
        best = search_counted(
            histogram,
            starts[first],
            places,
            self._is_settled[bin_of],
            bound,
            search,
            params,
            node.branch,
        )
        node.split = split = search.found[best : best + 1].copy() if best >= 0 else None
        floor = (
            0.0
            if split is None
            else float(split["gain"][0]) * (1 - 1e-9) - params.tolerance * search.total[WEIGHT]
        )
        unsettled = np.flatnonzero((bound > 0) & (bound >= floor))
        beside = np.zeros(0, np.int64)
        if split is not None:
            own = histogram[starts[first[best]] : starts[first[best + 1]], COUNT]
            left = (
                own[:-1] @ (node.branch[: len(own) - 1] == 0)
                if split["form"][0] != CUT
                else own[:-1].sum()
            )
            if split["form"][0] == CUT and split["below"][0] < math.inf:
                ends = np.array([split["below"][0], split["above"][0]], np.int64)
                left, beside = own[: ends[0] + 1 - starts[first[best]]].sum(), bin_of[ends]
                split["below"], split["above"] = value[ends]
            self.on_left = left + own[-1] * (split["default_branch"][0] == 0)
        self._values = {
            code: self._values[code] for code in beside.tolist() if code in self._values
        }
        lacking = [
            code
            for code in beside.tolist()
            if code not in self._values and not grower.is_coded[code]
        ]
        ranked = bin_of[unsettled[np.argsort(-bound[unsettled], kind="stable")]].tolist()
        self.wanted = np.array([*dict.fromkeys([*lacking, *ranked])], np.int64)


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
        self._table, self._dataset, self.counter, self.params, self._scale = (
            table,
            dataset,
            counter,
            params,
            class_scale,
        )
        sizes = np.diff(counter.first)
        self.is_coded = np.repeat([declared.is_coded for declared in dataset.inputs], sizes)
        self.code_of_bin = (
            np.arange(counter.n_bins) - np.repeat(counter.first[:-1], sizes)
        ).astype(float)
        self._logarithms = log_table(params._replace(n_rows=min(params.n_rows, _LOGARITHMS)))
        self._directions, self.root = dataset.directions, Node(rows=params.n_rows)

    def new_search(self, n_bins: int) -> Any:
        return new_search(
            self.params,
            self._dataset.features.n_labels,
            self._directions,
            self._logarithms,
            n_bins,
            0,
        )

    def grow(self) -> tuple[Tree, list[Node]]:
        while True:
            tree, nodes = self._best_so_far()
            waiting = [
                i for i, node in enumerate(nodes) if not node.is_searched and self._may_split(node)
            ]
            if not waiting:
                return tree, nodes
            router, per_node = (
                self.router(tree),
                self.counter.n_bins * max(self.counter.n_classes, 1),
            )
            largest = min(per_node, max(nodes[i].rows for i in waiting) * len(self._dataset.inputs))
            with progress(f"Level {nodes[waiting[-1]].depth + 1}", len(waiting)) as advance:
                size = max(int(MOST_GROUPS // largest), 1)
                for batch in (waiting[i : i + size] for i in range(0, len(waiting), size)):
                    self._search(router, {i: nodes[i] for i in batch})
                    advance(len(batch))
            for node in nodes:
                if (
                    node.children
                    and None not in (sums := [child.checksum for child in node.children])
                    and sum(filter(None, sums)) % 2**64 != node.checksum
                ):
                    raise self._table.changed()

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

    def router(self, tree: Tree) -> Model:
        """The tree as rules that predict the number of a row's leaf."""
        flat = flat_tree(tree, self._dataset, np.arange(tree.n_nodes, dtype=float))
        return Model(Target("rb_leaf", TargetKind.NUMBER), self._dataset.inputs, flat.as_member())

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

    def _search(self, router: Model, nodes: dict[int, Node]) -> None:
        counts, n_bins = self.counter.histograms(router, list(nodes)), self.counter.n_bins
        sums, searches = self._sums(counts), {}
        mixed = (counts.key % n_bins * len(self._scale) + counts.label + 1).astype(
            np.uint64
        ) * _MIXER
        marks = (mixed ^ mixed >> np.uint64(29)) * _MIXER * sums[:, COUNT].astype(np.uint64)
        for number, node in nodes.items():
            own = slice(*np.searchsorted(counts.key, [number * n_bins, (number + 1) * n_bins]))
            if sums[own, COUNT].sum() != node.rows * len(self._dataset.inputs):
                raise self._table.changed()
            node.is_searched, node.checksum = True, int(marks[own].sum())
            labels = counts.label[own][sums[own, COUNT] > 0]
            if labels.min() < labels.max() or counts.lowest[own].min() < counts.highest[own].max():
                searches[number] = _Search(self, node, counts.key[own] % n_bins, sums[own])
                searches[number].run()
        while keys := list(self._keys_to_look_at(searches)):
            self._refine(router, np.array(sorted(keys)), searches)
        for search in searches.values():
            self._divide(search)

    def _keys_to_look_at(self, searches: dict[int, _Search]) -> Iterator[int]:
        """As many as one query should hand over the values of."""
        needy = {number: search for number, search in searches.items() if len(search.wanted)}
        rows = {
            number: search.histogram[search.wanted, COUNT].cumsum()
            for number, search in needy.items()
        }
        share = MOST_GROUPS / sum(own[-1] for own in rows.values()) if rows else 0.0
        for number, search in needy.items():
            taken = max(int(np.searchsorted(rows[number], share * rows[number][-1], "right")), 2)
            yield from (number * self.counter.n_bins + search.wanted[:taken]).tolist()

    def _refine(self, router: Model, keys: Integers, searches: dict[int, _Search]) -> None:
        counts = self.counter.values(router, keys)
        sums, ends = self._sums(counts), np.searchsorted(counts.key, [keys, keys + 1])
        numbers, codes = np.divmod(keys, self.counter.n_bins)
        for number, code, start, end in zip(
            numbers.tolist(), codes.tolist(), *ends.tolist(), strict=True
        ):
            if sums[start:end, COUNT].sum() != searches[number].histogram[code, COUNT]:
                raise self._table.changed()
            searches[number].add_values(code, counts.value[start:end], sums[start:end])
        for number in np.unique(numbers).tolist():
            searches[number].run()

    def _divide(self, search: _Search) -> None:
        node, split = search.node, search.node.split
        if split is None or split["gain"][0] < self.params.min_gain:
            return
        node.children = [
            Node(node.depth + 1, node.bounds, rows)
            for rows in (search.on_left, node.rows - search.on_left)
        ]
        if split["form"][0] == CUT:
            split["cut"] = split["below"]
            if (direction := self._directions[split["column"][0]]) and split["below"][0] < math.inf:
                low, high = node.children[::direction]
                low.bounds, high.bounds = (
                    (node.bounds[0], split["middle"][0]),
                    (split["middle"][0], node.bounds[1]),
                )
