"""One thread's piece of a tree: the memory that the growing kernel works in, and calls to it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Rows
from rulebook.errors import RulebookError
from rulebook.options import option_name
from rulebook.tables.spelling import shown
from rulebook.threads import in_parallel
from rulebook.training.inputs.columns import Features, places_of_matrix
from rulebook.trees.grow.binning import BINS, Bins
from rulebook.trees.grow.histograms import SLOT, Binned
from rulebook.trees.grow.loop import FINISHED, NEEDS_NODES, USED, Growing, grow
from rulebook.trees.grow.presorted import Lists, load_rows, sort_columns
from rulebook.trees.grow.surrogates import MOST_SURROGATES
from rulebook.trees.split.selection import new_search
from rulebook.trees.split.sorting import sorter_for
from rulebook.trees.structs import (
    AMOUNT,
    DEFERRED,
    FRACTIONS,
    NEW,
    NODE,
    ROW,
    SEARCHED,
    SPLIT,
    SURROGATES,
    GrowthParams,
    Response,
    Search,
)
from rulebook.trees.tree import SplitTable, spans

_FIRST_NODES, _MOST_MULTIWAY_NODES = 2**17, 2_000_000
_CELLS_PER_BATCH = 2**16  # small nodes are copied and sorted in batches that fit the cache
_MOST_SLOTS, _HISTOGRAM_BYTES = 64, 2**26


@dataclass(frozen=True)
class Context:
    """What all jobs of one tree share."""

    features: Features
    response: Response
    params: GrowthParams
    seed: int
    apart: Floats
    xlogx: Floats
    marker_of_row: Rows
    directions: Integers
    first_split: SplitTable | None  # the root's, if it is given
    nodes_added: list[int] = field(default_factory=list)  # by each call of the kernel


@dataclass(frozen=True)
class Part:
    """A node that has yet to be grown. `weights` are given where rows may have been shared out."""

    node: int
    depth: int
    rows: Rows
    weights: Floats | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)


class Job:
    """Grows a part. Its own nodes count from 0, which is the part's node."""

    def __init__(self, context: Context, part: Part) -> None:
        self._context, self._part, self._params = context, part, context.params
        self._surrogates = context.params.missing == SURROGATES
        self._most_labels = int(context.features.n_labels.max(initial=0))
        self.growing = self._first_node()
        self._search = self._new_search()

    def grow_sorted(self, defer_up_to: int, threads: int) -> list[Part]:
        """Grow by sorted lists. Returns the nodes left for other jobs, numbered as here."""
        lists = self._sorted(self._part.rows, np.array([len(self._part.rows)]), threads)
        if self._part.weights is not None:
            lists.carried[:] = self._part.weights
        lists = self._run(defer_up_to, lists, None)
        shared_out = self._params.missing == FRACTIONS
        return [
            self._part_at(
                node, lists.source[lists.order[-1, at]], lists.carried[at] if shared_out else None
            )
            for node, at in self._deferred_slices()
        ]

    def grow_top(self, bins: Bins, defer_up_to: int) -> list[Part]:
        """Grow by histograms, and return the nodes left for other jobs."""
        members = self._grow_binned(bins, defer_up_to)
        return [self._part_at(node, members[at]) for node, at in self._deferred_slices()]

    def grow_whole(self, bins: Bins, small: int) -> None:
        """Grow by histograms down to small nodes, and finish those by sorted lists."""
        members = self._grow_binned(bins, small)
        waiting = self._deferred()
        starts, ends = self.growing.nodes["start"][waiting], self.growing.nodes["end"][waiting]
        sizes = ends - starts
        batch_of = sizes.cumsum() // max(_CELLS_PER_BATCH // len(bins.edges), small, 1)
        bounds = [*np.flatnonzero(np.diff(batch_of, prepend=-1)).tolist(), len(waiting)]
        for batch in map(slice, bounds, bounds[1:]):
            new_ends = sizes[batch].cumsum()
            at = spans(starts[batch], sizes[batch])
            self._reopen(waiting[batch], new_ends - sizes[batch], new_ends)
            self._run(0, self._sorted(members[at], new_ends, 1), None)

    def _deferred(self) -> Integers:
        return np.flatnonzero(
            self.growing.nodes["state"][: self.growing.used["nodes"][0]] == DEFERRED
        )

    def _deferred_slices(self) -> list[tuple[int, slice]]:
        nodes = self.growing.nodes
        return [(i, slice(nodes[i]["start"], nodes[i]["end"])) for i in self._deferred().tolist()]

    def _part_at(self, index: int, rows: Rows, weights: Floats | None = None) -> Part:
        node = self.growing.nodes[index]
        return Part(index, int(node["depth"]), rows, weights, (node["lowest"], node["highest"]))

    def _reopen(self, indexes: Integers, starts: Integers, ends: Integers) -> None:
        nodes = self.growing.nodes
        nodes["state"][indexes], nodes["start"][indexes], nodes["end"][indexes] = NEW, starts, ends
        self.growing.pending[: len(indexes)] = indexes
        self.growing.used["pending"] = len(indexes)

    def _run(self, defer_up_to: int, lists: Any, binned: Binned | None) -> Any:
        """Call the kernel until it is done, with more room when it asks. Returns the lists."""
        surrogates = self._surrogates or None
        while True:
            before = int(self.growing.used["nodes"][0])
            need = grow(
                self.growing, self._search, self._params, defer_up_to, lists, binned, surrogates
            )
            if self._params.multiway:
                self._count_nodes(int(self.growing.used["nodes"][0]) - before)
            if need == FINISHED:
                return lists
            if need == NEEDS_NODES:
                self._enlarge()
            else:
                order, carried = _doubled(lists.order, axis=1), _doubled(lists.carried)
                lists = lists._replace(order=order, carried=carried)

    def _count_nodes(self, added: int) -> None:
        """With a branch for every label, even an empty one, nodes can far outnumber rows."""
        self._context.nodes_added.append(added)
        most = max(_MOST_MULTIWAY_NODES, 2 * self._params.n_rows)
        if sum(self._context.nodes_added) > most:
            features = self._context.features
            widest = features.columns[features.n_labels.argmax()].declared
            raise RulebookError(
                f"With a branch for each label this tree passes the limit of {most:,} nodes. "
                f"Column {shown(widest.name)} has {len(widest.labels):,} labels: exclude or group "
                f"it, set {option_name('max_depth')}, or use the algorithm `cart`."
            )

    def _enlarge(self) -> None:
        growing = self.growing
        (splits, surrogates, labels), used = growing.split_table, growing.used[0]
        if used["labels"] + growing.label_room > len(labels):
            self.growing = growing._replace(
                split_table=SplitTable(splits, surrogates, _doubled(labels))
            )
            return
        self.growing = growing._replace(
            nodes=_doubled(growing.nodes),
            pending=_doubled(growing.pending),
            split_table=SplitTable(_doubled(splits), _doubled(surrogates), labels),
        )

    def _first_node(self) -> Growing:
        context, part = self._context, self._part
        branches = max(2, self._most_labels * self._params.multiway)
        leaves = min(len(part.rows) // self._params.min_leaf_rows + 1, self._params.max_leaves)
        size = min(_FIRST_NODES, 2 * leaves, 2 << min(self._params.max_depth, 30)) + branches
        label_room = int(context.features.n_labels.sum())
        nodes, used = np.zeros(size, NODE), np.zeros(1, USED)
        nodes["depth"][0], nodes["end"][0] = part.depth, len(part.rows)
        used["nodes"] = used["pending"] = used["leaves"] = 1
        used["top"] = len(part.rows)
        surrogates = np.zeros((size, MOST_SURROGATES * self._surrogates), SPLIT)
        split_table = SplitTable(
            np.zeros(size, SPLIT), surrogates, np.zeros(16 * label_room, np.int8)
        )
        nodes["lowest"][0], nodes["highest"][0] = part.bounds
        if part.node == 0 and (first := context.first_split) is not None:
            split_table.splits[0], nodes["state"][0] = first.splits[0], SEARCHED
            split_table.label_branch[: len(first.label_branch)] = first.label_branch
            used["labels"] = len(first.label_branch)
        pending = np.zeros(size, np.int64)
        return Growing(
            nodes, split_table, pending, used, context.marker_of_row, branches, label_room
        )

    def _new_search(self) -> Search:
        context = self._context
        search = new_search(
            self._params,
            context.features.n_labels,
            context.directions,
            context.xlogx,
            BINS,
            len(self._part.rows),
        )
        search.random[:] = np.random.SeedSequence([context.seed, self._part.node]).generate_state(
            1, "u8"
        )
        return search

    def _sorted(self, rows: Rows, ends: Integers, threads: int) -> Lists:
        context, n, branches = self._context, len(rows), self.growing.most_branches
        n_columns = len(context.features)
        values = np.empty((n_columns, n))
        lists = Lists(
            source=rows,
            rows=np.empty(n, ROW),
            values=values,
            places=places_of_matrix(values),
            apart=context.apart,
            order=np.empty((n_columns + 1, n), np.uint32),
            carried=np.empty(n),
            branch=np.empty(n, np.int32),
            spare=np.empty(n, np.uint32),
            branch_weight=np.empty(branches),
            cursor=np.empty(branches, np.int64),
        )
        load_rows(lists, context.response, self._params)

        def sort_share(share: int) -> None:
            first, last = share * n_columns // threads, (share + 1) * n_columns // threads
            sorter = sorter_for(n) if share else self._search.sorter
            sort_columns(lists, context.features.places, ends, first, last, sorter)

        in_parallel(sort_share, range(threads), threads)
        return lists

    def _grow_binned(self, bins: Bins, defer_up_to: int) -> Rows:
        n, n_bins = len(self._part.rows), int(bins.first[-1])
        width = AMOUNT + self._params.amounts
        n_slots = min(max(_HISTOGRAM_BYTES // (8 * n_bins * width), 6), _MOST_SLOTS)
        binned = Binned(
            bins=bins,
            response=self._context.response,
            members=self._part.rows.copy(),
            spare=np.empty(2 * n, np.uint32),
            histograms=_aligned(n_slots * n_bins * width).reshape(n_slots, n_bins, width),
            slots=np.zeros(n_slots, SLOT),
            side=np.empty(n_bins, np.uint8),
            upper_bound=np.empty(n_bins),
            cursor=np.empty(n_bins, np.int32),
            candidate_columns=np.empty(len(bins.edges), np.int64),
            rows=np.empty(n, ROW),
            values=np.empty(n),
            order=np.empty(n, np.uint32),
        )
        self._run(defer_up_to, None, binned)
        return binned.members


def _doubled(array: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    doubled = np.zeros(
        [size * (1 + (i == axis)) for i, size in enumerate(array.shape)], array.dtype
    )
    doubled[tuple(map(slice, array.shape))] = array
    return doubled


def _aligned(size: int) -> Floats:
    """Doubles that start on a cache line, so that no bin's sums straddle two."""
    memory = np.empty(size + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size]
