"""A fold's tree on the rows that it did not see, cut back to each size of the cp table."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers, Rows
from rulebook.options import given
from rulebook.tables.sample import Sample
from rulebook.training.dataset import Dataset
from rulebook.training.duplicates import hashed_folds
from rulebook.training.folds import DEFAULT_FOLDS, Folds, folds_and_originals
from rulebook.training.tasks import Summary, Task
from rulebook.trees.prune.cost_complexity import CpTable, collapse_penalties, sum_at_leaves
from rulebook.trees.tree import Tree

_LARGE_TABLE = 50_000
_FOLDS_IF_LARGE = 5
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 100_000, 500  # held out; further folds would change nothing


class Folding(NamedTuple):
    fold: Integers  # of each of the sample's rows
    n_used: int  # the first folds, which are held out in turn
    cases: (
        Sample  # copies of a row weigh as one heavier row, since they are right or wrong together
    )


def folding(
    folds: Folds | None, dataset: Dataset, sample: Sample, seed: int, may_skip: bool
) -> Folding:
    if folds is None and may_skip and len(sample.rows) > _LARGE_TABLE:
        needed = _ENOUGH_ROWS / len(sample.rows)
        if dataset.target.classes:
            counts = np.bincount(sample.of_rows(sample.y).astype(int))
            needed = max(needed, _ENOUGH_OF_A_CLASS / counts[counts > 0].min())
        n_used = min(math.ceil(needed * _FOLDS_IF_LARGE), _FOLDS_IF_LARGE)
        return Folding(hashed_folds(dataset, sample, seed, _FOLDS_IF_LARGE), n_used, sample)
    fold, original = folds_and_originals(given(folds, DEFAULT_FOLDS), dataset, sample, seed)
    weight = np.bincount(sample.rows[original], sample.of_rows(sample.weight), len(sample.y))
    return Folding(fold, int(fold.max()) + 1, replace(sample, weight=weight.astype(float)))


class HeldOut:
    """The tree has less risk to save than one on all rows, so penalties shrink with its share."""

    def __init__(
        self, tree: Tree, summary: Summary, task: Task, held: Sample, leaves: Integers
    ) -> None:
        self._tree, self._summary, self._task, self._held = tree, summary, task, held
        weights = held.weight[held.rows]
        self.weight, self.n_cases = float(weights.sum()), int(np.count_nonzero(weights))
        self._share = float(summary.weight[0] / (summary.weight[0] + self.weight))
        self._rows, self._leaves = held.rows, leaves
        self._times: Any = np.ones(len(leaves), np.intp)
        if summary.counts is not None and len(weights) and np.ptp(weights) == 0:
            # Rows of one class in one leaf are alike, so one of them can stand for all.
            cells = leaves * summary.counts.shape[1] + held.y[held.rows].astype(int)
            times, some = np.bincount(cells), np.empty(cells.max() + 1, np.intp)
            some[cells] = np.arange(len(cells))
            some = some[times > 0]
            self._rows, self._leaves, self._times = held.rows[some], leaves[some], times[times > 0]

    @staticmethod
    def of_groups(
        tree: Tree, summary: Summary, task: Task, held: Sample, leaves: Integers, times: Floats
    ) -> HeldOut:
        """For the very tree that is to be pruned. Each of the rows stands for `times` alike."""
        groups = HeldOut(tree, summary, task, held, leaves)
        groups._share, groups.n_cases, groups.weight = (
            1.0,
            int(times.sum()),
            float(held.weight @ times),
        )
        groups._rows, groups._leaves, groups._times = held.rows, leaves, times
        return groups

    def losses(self, table: CpTable, less_line: int | None = None) -> Floats:
        """Each line's loss and its square; with `less_line`, beyond that line's on each row."""
        tree, levels = self._tree, table.trial_penalties * self._share
        penalties = collapse_penalties(tree, self._summary.risk, table.penalties[-1] * self._share)
        base = np.zeros(len(self._rows))
        if less_line is not None:
            _, kept, place = tree.collapsed(penalties <= levels[less_line])
            base = self._loss(kept[place[self._leaves]], self._rows)
        sums, at, nodes = np.zeros((2, tree.n_nodes)), np.arange(len(base)), self._leaves
        while len(at):
            loss = self._loss(nodes, self._rows[at]) - base[at]
            for power in (1, 2):
                np.add.at(sums[power - 1], nodes, self._times[at] * loss**power)
            at, nodes = at[nodes > 0], tree.parent[nodes[nodes > 0]]
        return np.stack([sum_at_leaves(tree, penalties, levels, amounts) for amounts in sums])

    def _loss(self, nodes: Integers, rows: Rows) -> Floats:
        return self._task.node_loss(self._summary, nodes, self._held, rows)
