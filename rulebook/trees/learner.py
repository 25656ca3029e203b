"""Learning one tree: growing it, then pruning it in the way the options ask."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Mask
from rulebook.options import given
from rulebook.progress import progress
from rulebook.tables.sample import Sample
from rulebook.threads import in_parallel
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes, Probabilities, Summary, default_smoothing
from rulebook.trees.algorithms import CROSS_VALIDATED, algorithm_of, growth_for, pruning_of
from rulebook.trees.grow.builder import TreeBuilder
from rulebook.trees.options import FitOptions
from rulebook.trees.prune.cost_complexity import CpTable, collapse_penalties, cp_table
from rulebook.trees.prune.default_branches import with_default_branches
from rulebook.trees.prune.held_out import HeldOut, folding
from rulebook.trees.prune.pessimistic import class_counts, collapse_useless, prune_pessimistic
from rulebook.trees.structs import UNLIMITED
from rulebook.trees.stumps import pin_cut, stump
from rulebook.trees.tree import Tree

_CONFIDENCE = 0.25
_ALPHA = 10.0  # bits


@dataclass(frozen=True, eq=False)
class Learned:
    tree: Tree
    summary: Summary
    node_of_row: Integers  # -1 outside the sample
    cp_table: CpTable | None = None  # if it was cross-validated

    def collapsed(self, to_leaf: NDArray[np.bool_]) -> Learned:
        tree, kept, place = self.tree.collapsed(to_leaf)
        node_of_row = np.append(place, -1)[self.node_of_row]
        return Learned(tree, self.summary.take(kept), node_of_row, self.cp_table)


class TreeLearner:
    """Learns any number of trees on one data set, also from several threads at once."""

    def __init__(self, dataset: Dataset, options: FitOptions) -> None:
        self._dataset, self._options, self._task = dataset, options, dataset.task
        self._method, self._pruning = algorithm_of(options), pruning_of(options)
        self._builder = TreeBuilder(dataset.features, growth_for(dataset, options))
        if self._pruning == "paired" and isinstance(task := dataset.task, Classes):
            smoothing = (
                task.smoothing or default_smoothing(dataset.n_rows) * dataset.sample.row_weight
            )
            self._task = Probabilities(task.class_weight, task.costs, smoothing)

    def learn(self, sample: Sample, seed: int = 0, threads: int = 1) -> Learned:
        sample, options = self._usable(sample), self._options
        validates = self._pruning in CROSS_VALIDATED
        if validates or options.folds is not None:
            learned = self._validated(sample, seed, threads)
        else:
            learned = self._grown(sample, seed, threads)
        if validates or options.cp:
            table, penalties = self._complexity(learned)
            line = learned.cp_table.chosen(self._pruning) if validates and learned.cp_table else -1
            learned = self._pruned(learned, penalties <= table.penalties[line])
        if self._pruning == "entropy":
            learned = self._pruned(learned, self._not_worth_their_bits(learned))
        if self._pruning == "pessimistic":
            learned = self._pessimistic(learned, sample)
        if self._method.c45 or self._pruning == "pessimistic" or options.missing == "surrogate":
            learned = self._rerouted(learned, sample)
        if self._task is not self._dataset.task:
            learned = replace(learned, summary=self._summary_as_stated(learned))
        return learned

    def cp_table(self, sample: Sample, seed: int, threads: int) -> CpTable | None:
        """The cross-validated table, for a tree that was pruned without one."""
        return self._validated(self._usable(sample), seed, threads).cp_table

    def _pruned(self, learned: Learned, to_leaf: Mask) -> Learned:
        to_leaf[0] &= self._dataset.limits.first_split is None
        return learned.collapsed(to_leaf)

    def _summary_as_stated(self, learned: Learned) -> Summary:
        task, counts = self._dataset.task, learned.summary.counts
        assert isinstance(task, Classes) and counts is not None
        return task.from_counts(learned.tree, counts)

    def _usable(self, sample: Sample) -> Sample:
        """Without classes that weigh nothing. C4.5 counts weight, so a row weighs 1 on average."""
        weight = self._task.growth_weight(sample)
        if weight is not sample.weight:
            sample = replace(sample, rows=sample.reweighted(weight).rows)
        if self._method.c45 or self._pruning == "pessimistic":
            mean = sample.of_rows(weight).mean()
            return replace(sample, weight=sample.weight / mean) if mean < 1 - 1e-9 else sample
        return sample

    def _for_growth(self, sample: Sample) -> Sample:
        return replace(sample, weight=self._task.growth_weight(sample))

    def _grown(self, sample: Sample, seed: int, threads: int) -> Learned:
        weighted = self._for_growth(sample)
        wanted = self._dataset.limits.first_split
        root = wanted and stump(self._dataset, self._builder.growth, weighted, wanted)
        tree, node_of_row = self._builder.grow(
            weighted, seed, threads, root.split_table if root else None
        )
        if wanted and root:
            pin_cut(tree, wanted)
        if not self._method.c45:
            return Learned(tree, self._task.summarise(tree, node_of_row, sample), node_of_row)
        counts = class_counts(tree, self._dataset.features, weighted, self._n_classes)
        learned = Learned(tree, self._summary_of(tree, counts), node_of_row)
        return learned.collapsed(collapse_useless(tree, counts))

    @property
    def _n_classes(self) -> int:
        return len(self._dataset.target.classes)

    def _summary_of(self, tree: Tree, growth_counts: Floats) -> Summary:
        assert isinstance(self._task, Classes)
        scale = self._task.growth_scale
        return self._task.from_counts(tree, growth_counts / np.where(scale > 0, scale, 1))

    def _complexity(self, grown: Learned) -> tuple[CpTable, Floats]:
        risk = grown.summary.risk
        floor = float(given(self._options.cp, 0.0) * risk[0])
        penalties = collapse_penalties(grown.tree, risk, floor)
        return cp_table(grown.tree, risk, penalties, floor), penalties

    def _validated(self, sample: Sample, seed: int, threads: int) -> Learned:
        """The grown tree, with its cp table measured on held-out rows."""
        is_paired = self._pruning == "paired"
        fold, n_used, cases = folding(self._options.folds, self._dataset, sample, seed, is_paired)

        def grow(number: int) -> Any:
            if number < 0:
                return self._grown(sample, seed, threads)
            training = replace(sample, rows=sample.rows[fold != number])
            held = self._held_out(training, replace(cases, rows=sample.rows[fold == number]), seed)
            advance()
            return held

        # A tree with a limit on its leaves grows on one thread, so it can grow beside the folds'.
        numbers = range(-1, n_used if len(sample.rows) > 1 else 0)
        with progress("Cross-validating", n_used) as advance:
            if self._builder.growth.max_leaves < UNLIMITED:
                grown, *folds = in_parallel(grow, numbers, threads)
            else:
                grown, folds = grow(-1), in_parallel(grow, numbers[1:], threads)
        assert isinstance(grown, Learned)
        table, _ = self._complexity(grown)
        if len(table.penalties) == 1:
            return replace(grown, cp_table=table.validated(np.zeros((2, 1)), 1, np.zeros((2, 1))))

        def summed(less_line: int | None = None) -> Floats:
            each = in_parallel(lambda held: held.losses(table, less_line), folds, threads)
            return np.asarray(np.sum(each, axis=0) * scale)

        part = sum(held.weight for held in folds) / grown.summary.weight[0]
        scale = 1.0 if n_used > fold.max() else np.array([[1 / part], [1 / part**2]])
        losses = summed()
        differences = summed(int(losses[0].argmin())) if is_paired else None
        n_cases = sum(held.n_cases for held in folds)
        return replace(grown, cp_table=table.validated(losses, n_cases, differences))

    def _held_out(self, training: Sample, held: Sample, seed: int) -> HeldOut:
        grown, features = self._grown(training, seed, 1), self._dataset.features
        tree, summary = grown.tree, grown.summary
        if self._method.c45:
            tree = with_default_branches(tree, summary, self._task, features, training)
        return HeldOut(tree, summary, self._task, held, tree.route(features, held.rows))

    def _not_worth_their_bits(self, learned: Learned) -> NDArray[np.bool_]:
        """The nodes to collapse so that rows x entropy, plus alpha for each leaf, is least."""
        assert isinstance(self._task, Classes) and learned.summary.counts is not None
        tree, counts = learned.tree, learned.summary.counts * self._task.growth_scale
        inverse_shares = counts.sum(axis=1, keepdims=True) / np.where(counts > 0, counts, np.inf)
        bits = (counts * np.log2(np.maximum(inverse_shares, 1))).sum(axis=1)
        as_leaf = bits + given(self._options.alpha, _ALPHA)
        below = np.where(tree.is_leaf, np.inf, 0.0)
        for level in tree.levels()[:0:-1]:
            np.add.at(below, tree.parent[level], np.minimum(as_leaf[level], below[level]))
        return np.asarray(as_leaf <= below)

    def _pessimistic(self, learned: Learned, sample: Sample) -> Learned:
        tree, counts = prune_pessimistic(
            learned.tree,
            self._dataset.features,
            self._for_growth(sample),
            self._n_classes,
            float(given(self._options.confidence, _CONFIDENCE)),
            bool(given(self._options.subtree_raising, True)),
        )
        return replace(learned, tree=tree, summary=self._summary_of(tree, counts))

    def _rerouted(self, learned: Learned, sample: Sample) -> Learned:
        """Send the rows down as the rules will, and keep them out of the gaps around the cuts."""
        tree, features = learned.tree, self._dataset.features
        if self._method.c45:
            tree = with_default_branches(tree, learned.summary, self._task, features, sample)
        node_of_row = np.full(self._dataset.n_rows, -1)
        node_of_row[sample.rows] = tree.route(features, sample.rows, narrow=True)
        return replace(learned, tree=tree, node_of_row=node_of_row)
