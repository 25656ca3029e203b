"""Bagging and its kin: subagging, forests and iterated bagging."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers, Rows
from rulebook.display import counted
from rulebook.ensembles.members import (
    Grown,
    leaves_as_printed,
    member_random,
    members_of,
    sample_size,
    seed_from,
    summary_of,
    threads_for_members,
)
from rulebook.ensembles.result import EnsembleSummary, NodeErrors, OutOfBag
from rulebook.ensembles.votes import Tally, votes_of
from rulebook.errors import RulebookError
from rulebook.evaluation.error_curves import ERROR_RATE, SQUARED_ERROR, ErrorCurve
from rulebook.ir.rules import Combine, Ensemble
from rulebook.language.printer import print_tree
from rulebook.language.storage import MAX_FILE_BYTES
from rulebook.options import given, option_name
from rulebook.progress import progress
from rulebook.tables.sample import Sample
from rulebook.threads import in_parallel
from rulebook.training.dataset import Dataset
from rulebook.trees.learner import Learned, TreeLearner
from rulebook.trees.options import FitOptions
from rulebook.trees.to_rules import learned_flat_tree

_TREES_FOR_CLASSES, _TREES_FOR_NUMBERS = 50, 25
_MOST_STAGES = 10
_MOST_BYTES_A_ROW = 100  # of a tree that has a leaf for each row of its sample
_ROOM = 0.9  # the share of the file limit to aim at
_BATCH = 16  # members a thread grows before their out-of-bag rows are tallied and let go


class _Bagged(NamedTuple):
    grown: Grown
    node_errors: NodeErrors
    unseen: Rows
    leaves: Integers  # of the unseen rows
    amounts: Floats  # what each node adds to the tally


@dataclass(frozen=True)
class _Stage:
    grown: list[Grown]
    node_errors: list[NodeErrors]
    errors: list[float]
    rows: Rows  # those that some member did not see
    means: Floats  # their out-of-bag shares or number


def fit_bagging(dataset: Dataset, options: FitOptions) -> tuple[Ensemble, EnsembleSummary]:
    bagger, classes = _Bagger(dataset, options), dataset.target.classes
    stages = _iterated(bagger, dataset.sample) if options.iterate else [bagger.bag(dataset.sample)]
    grown = [one for stage in stages for one in stage.grown]
    combine = Combine(options.combine or ("vote" if classes else "mean"))
    if len(stages) > 1:
        combine, grown = Combine.SUM, [one._replace(weight=1 / bagger.n_trees) for one in grown]
    method = "Forest" if options.algorithm == "forest" else "Bagging"
    method += "" if bagger.bootstrap else " without replacement"
    method += f", iterated in {counted(len(stages), 'stage')}" if options.iterate else ""
    if len(stages[-1].rows):
        errors = [error for stage in stages for error in stage.errors]
        curve = ErrorCurve.of("out-of-bag", ERROR_RATE if classes else SQUARED_ERROR, errors)
        training = summary_of(
            method, grown, dataset, curve, bagger.notes, _out_of_bag(stages, dataset)
        )
    else:
        notes = [*bagger.notes, "Every tree saw every row, so there is no out-of-bag error."]
        training = summary_of(method, grown, dataset, None, notes)
    return Ensemble(combine, members_of(grown)), training


class _Bagger:
    def __init__(self, dataset: Dataset, options: FitOptions) -> None:
        self._dataset, self._options = dataset, options
        self._n_classes = len(dataset.target.classes)
        self._averages_shares = options.combine == "mean"
        if self._averages_shares and (options.class_weight or options.costs is not None):
            raise RulebookError(
                f"{option_name('combine', 'mean')} decides by shares, which class weights and "
                f"costs do not change. Use {option_name('combine', 'vote')}."
            )
        if options.algorithm == "forest" and options.max_features is None:
            options = replace(options, max_features="sqrt" if self._n_classes else 1 / 3)
        default_trees = _TREES_FOR_CLASSES if self._n_classes else _TREES_FOR_NUMBERS
        self.n_trees = int(given(options.n_estimators, default_trees))
        self.bootstrap = given(options.bootstrap, True)
        self._max_samples = given(options.max_samples, 1.0 if self.bootstrap else 0.5)
        self._learner = TreeLearner(dataset, options)
        self.notes = self._fit_in_a_file(options)

    def _fit_in_a_file(self, options: FitOptions) -> list[str]:
        """Default trees get larger leaves if they must. Others that would not fit are refused."""
        dataset, least_rows = self._dataset, 1
        if self.n_trees * dataset.n_rows * _MOST_BYTES_A_ROW < MAX_FILE_BYTES:
            return []
        sizes = (
            options.n_estimators,
            options.min_samples_leaf,
            options.max_depth,
            options.max_leaf_nodes,
        )
        while (excess := self._bytes_of_a_tree() * self.n_trees / (_ROOM * MAX_FILE_BYTES)) > 1:
            if any(size is not None for size in sizes):
                raise RulebookError(
                    f"These trees would take about {excess * _ROOM * MAX_FILE_BYTES / 2**20:,.0f} "
                    f"MiB, and a rule file holds {MAX_FILE_BYTES >> 20}. Pass "
                    f"{option_name('n_estimators', int(self.n_trees / excess) or 1)}, or raise "
                    f"{option_name('min_samples_leaf')}."
                )
            least_rows = math.ceil(least_rows * excess * 1.2)
            self._learner = TreeLearner(dataset, replace(options, min_samples_leaf=least_rows))
        if least_rows == 1:
            return []
        return [f"Leaves hold at least {least_rows:,} rows, so that the trees fit in a rule file."]

    def _bytes_of_a_tree(self) -> int:
        sample = self._dataset.sample
        size = min(sample_size(self._max_samples, self._dataset.n_rows), len(sample.rows))
        tree = self._member(sample, sample.rows, size, 0, lambda: None, 0).grown.flat
        return (
            len(print_tree(tree, self._dataset.target) or "")
            or len(tree.leaves) * _MOST_BYTES_A_ROW
        )

    def bag(self, sample: Sample, stage: int = 0) -> _Stage:
        threads, tally = threads_for_members(self._dataset), Tally(sample, self._n_classes)
        counted_rows = sample.reweighted(self._dataset.task.growth_weight(sample)).rows
        size = min(sample_size(self._max_samples, self._dataset.n_rows), len(counted_rows))
        grown, node_errors = [], []
        with progress("Bagging", self.n_trees) as advance:
            member = partial(self._member, sample, counted_rows, size, stage, advance)
            for first in range(0, self.n_trees, threads * _BATCH):
                numbers = range(first, min(first + threads * _BATCH, self.n_trees))
                for one in in_parallel(member, numbers, threads):
                    tally.add(one.unseen, one.leaves, one.amounts)
                    grown.append(one.grown)
                    node_errors.append(one.node_errors)
        return _Stage(grown, node_errors, tally.errors, *tally.means())

    def _member(
        self,
        sample: Sample,
        pool: Rows,
        size: int,
        stage: int,
        advance: Callable[[], None],
        number: int,
    ) -> _Bagged:
        dataset, random = self._dataset, member_random(self._options, stage, number)
        drawn = pool[random.choice(len(pool), size, self.bootstrap, shuffle=False)]
        times = np.bincount(drawn, minlength=dataset.n_rows)
        spare_threads = max(1, dataset.threads // self.n_trees)
        in_bag = sample.reweighted(sample.weight * times)
        learned = self._learner.learn(in_bag, seed_from(random), spare_threads)
        unseen = sample.rows[sample.of_rows(times) == 0]
        leaves = leaves_as_printed(learned.tree, dataset, unseen)
        flat = learned_flat_tree(learned, dataset, shares=self._averages_shares)
        grown = Grown(flat, learned.tree.importance(len(dataset.inputs)))
        node_errors = _node_errors(learned, sample, unseen, leaves)
        advance()
        return _Bagged(grown, node_errors, unseen, leaves, self._amounts(learned))

    def _amounts(self, learned: Learned) -> Floats:
        summary = learned.summary
        if summary.counts is None:
            return summary.value.reshape(-1, 1)
        if not self._averages_shares:
            return votes_of(summary.value, self._n_classes)
        filled = np.where(summary.weight > 0, np.arange(len(summary.weight)), learned.tree.parent)
        return summary.counts[filled] / summary.weight[filled, None]


def _node_errors(learned: Learned, sample: Sample, unseen: Rows, leaves: Integers) -> NodeErrors:
    tree, summary = learned.tree, learned.summary
    y, weight, nodes = sample.y[unseen], sample.weight[unseen], np.arange(tree.n_nodes)

    def sums(amounts: Floats | None) -> Floats:
        return tree.add_upwards(np.bincount(leaves, amounts, tree.n_nodes).astype(float))

    total = sums(weight)
    if summary.counts is None:
        # About the root's mean, so that a large mean costs no digits.
        residual, shift = y - summary.value[0], summary.value - summary.value[0]
        lost = sums(weight * residual**2) - shift * (2 * sums(weight * residual) - shift * total)
    else:
        n_classes = summary.counts.shape[1]
        counts = np.bincount(leaves * n_classes + y.astype(int), weight, summary.counts.size)
        by_class = tree.add_upwards(counts.reshape(-1, n_classes).astype(float))
        lost = total - by_class[nodes, summary.value.astype(int)]
    error, order = lost.clip(0) / np.where(total > 0, total, np.nan), tree.depth_first()
    return NodeErrors(sums(None)[order].astype(int), error[order], tree.is_leaf[order])


def _iterated(bagger: _Bagger, sample: Sample) -> list[_Stage]:
    """Stages that each learn the out-of-bag residuals of the one before, while their error falls.

    A row that every member of a stage saw has no such residual, and takes no further part.
    """
    stages = [last := bagger.bag(sample)]
    while len(stages) < _MOST_STAGES and len(last.rows):
        residual = np.zeros(len(sample.y))
        residual[last.rows] = sample.y[last.rows] - last.means[:, 0]
        sample = replace(sample, rows=last.rows, y=residual)
        last = bagger.bag(sample, len(stages))
        weight = sample.weight[last.rows]
        if not last.errors[-1] * weight.sum() < (weight * residual[last.rows] ** 2).sum():
            break
        stages.append(last)
    return stages


def _out_of_bag(stages: list[_Stage], dataset: Dataset) -> OutOfBag:
    rows, classes = stages[-1].rows, dataset.target.classes
    means = np.sum([stage.means[stage.rows.searchsorted(rows)] for stage in stages], axis=0)
    return OutOfBag(
        stages[-1].errors[-1],
        rows.astype(int) if dataset.kept is None else dataset.kept[rows],
        np.array(classes)[means.argmax(axis=1)] if classes else means[:, 0],
        means if classes else None,
        tuple(errors for stage in stages for errors in stage.node_errors),
    )
