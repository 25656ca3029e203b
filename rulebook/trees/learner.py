"""Learning one tree: growing it, then pruning it in the way the options ask."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.options import given
from rulebook.progress import progress
from rulebook.tables.sample import Sample
from rulebook.threads import in_parallel
from rulebook.training.dataset import Dataset
from rulebook.training.folds import DEFAULT_FOLDS, folds_and_originals
from rulebook.training.tasks import Classes, Summary
from rulebook.trees.algorithms import algorithm_of, growth_for, pruning_of
from rulebook.trees.grow.builder import TreeBuilder
from rulebook.trees.options import FitOptions
from rulebook.trees.prune.cost_complexity import (
    CpTable,
    collapse_penalties,
    cp_table,
    held_out_losses,
)
from rulebook.trees.prune.default_branches import with_default_branches
from rulebook.trees.prune.pessimistic import class_counts, collapse_useless, prune_pessimistic
from rulebook.trees.tree import Tree

_CONFIDENCE = 0.25
_ALPHA = 10.0  # bits


@dataclass(frozen=True, eq=False)
class Learned:
    tree: Tree
    summary: Summary
    node_of_row: Integers  # -1 outside the sample
    cp_table: CpTable | None = None  # if pruning needed one

    def collapsed(self, to_leaf: NDArray[np.bool_]) -> Learned:
        tree, kept, place = self.tree.collapsed(to_leaf)
        node_of_row = np.append(place, -1)[self.node_of_row]
        return Learned(tree, self.summary.take(kept), node_of_row, self.cp_table)


class TreeLearner:
    """Learns any number of trees on one data set, also from several threads at once."""

    def __init__(self, dataset: Dataset, options: FitOptions) -> None:
        self._problem, self._options, self._task = dataset, options, dataset.task
        self._method, self._pruning = algorithm_of(options), pruning_of(options)
        self._builder = TreeBuilder(dataset.features, growth_for(dataset, options))

    def learn(self, sample: Sample, seed: int = 0, threads: int = 1) -> Learned:
        sample = self._usable(sample)
        learned = self._grown(sample, seed, threads)
        options, validates = self._options, self._pruning in ("1se", "min")
        if validates or options.cp or options.folds is not None:
            validate = validates or options.folds is not None
            table, penalties = self._complexity(learned, sample, seed, threads, validate)
            learned = replace(learned, cp_table=table if validate else None)
            if validates or options.cp:
                line = table.chosen(self._pruning) if validates else -1
                learned = learned.collapsed(penalties <= table.penalties[line])
        if self._pruning == "entropy":
            learned = learned.collapsed(self._not_worth_their_bits(learned))
        if self._pruning == "pessimistic":
            learned = self._pessimistic(learned, sample)
        if self._method.c45 or self._pruning == "pessimistic" or options.missing == "surrogate":
            learned = self._rerouted(learned, sample)
        return learned

    def cp_table(self, sample: Sample, seed: int, threads: int) -> CpTable:
        """The cross-validated table, for a tree that was pruned without one."""
        sample = self._usable(sample)
        return self._complexity(self._grown(sample, seed, threads), sample, seed, threads, True)[0]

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
        tree, node_of_row = self._builder.grow(weighted, seed, threads)
        if not self._method.c45:
            return Learned(tree, self._task.summarise(tree, node_of_row, sample), node_of_row)
        counts = class_counts(tree, self._problem.features, weighted, self._n_classes)
        learned = Learned(tree, self._summary_of(tree, counts), node_of_row)
        return learned.collapsed(collapse_useless(tree, counts))

    @property
    def _n_classes(self) -> int:
        return len(self._problem.target.classes)

    def _summary_of(self, tree: Tree, growth_counts: Floats) -> Summary:
        assert isinstance(self._task, Classes)
        scale = self._task.growth_scale
        return self._task.from_counts(tree, growth_counts / np.where(scale > 0, scale, 1))

    def _complexity(
        self, grown: Learned, sample: Sample, seed: int, threads: int, validate: bool
    ) -> tuple[CpTable, Floats]:
        risk = grown.summary.risk
        floor = float(given(self._options.cp, 0.0) * risk[0])
        penalties = collapse_penalties(grown.tree, risk, floor)
        table = cp_table(grown.tree, risk, penalties, floor)
        if not validate:
            return table, penalties
        folds = given(self._options.folds, DEFAULT_FOLDS)
        fold, original = folds_and_originals(folds, self._problem, sample, seed)
        if len(table.penalties) == 1:
            return table.validated(np.zeros(1), np.zeros(1), 1), penalties
        # Copies are held out as one heavier row, since they are right or wrong together.
        weight = np.bincount(sample.rows[original], sample.of_rows(sample.weight), len(sample.y))
        cases = replace(sample, weight=weight.astype(float))
        n_folds = int(fold.max()) + 1
        with progress("Cross-validating", n_folds) as advance:

            def held_out(number: int) -> Floats:
                training = replace(sample, rows=sample.rows[fold != number])
                losses = self._held_out(
                    training, replace(cases, rows=sample.rows[fold == number]), table, seed
                )
                advance()
                return losses

            losses, squares = np.sum(in_parallel(held_out, range(n_folds), threads), axis=0)
        return table.validated(losses, squares, int(np.count_nonzero(weight))), penalties

    def _held_out(self, training: Sample, held: Sample, table: CpTable, seed: int) -> Floats:
        """A fold's tree has less risk to save, so penalties shrink with its share of the weight."""
        grown, features = self._grown(training, seed, 1), self._problem.features
        tree, summary = grown.tree, grown.summary
        share = float(summary.weight[0] / (summary.weight[0] + held.weight[held.rows].sum()))
        penalties = collapse_penalties(tree, summary.risk, table.penalties[-1] * share)
        if self._method.c45:
            tree = with_default_branches(tree, summary, self._task, features, training)
        levels, leaves = table.trial_penalties * share, tree.route(features, held.rows)
        return held_out_losses(tree, summary, penalties, levels, self._task, held, leaves)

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
            self._problem.features,
            self._for_growth(sample),
            self._n_classes,
            float(given(self._options.confidence, _CONFIDENCE)),
            bool(given(self._options.subtree_raising, True)),
        )
        return replace(learned, tree=tree, summary=self._summary_of(tree, counts))

    def _rerouted(self, learned: Learned, sample: Sample) -> Learned:
        """Send the rows down as the rules will, and keep them out of the gaps around the cuts."""
        tree, features = learned.tree, self._problem.features
        if self._method.c45:
            tree = with_default_branches(tree, learned.summary, self._task, features, sample)
        node_of_row = np.full(self._problem.n_rows, -1)
        node_of_row[sample.rows] = tree.route(features, sample.rows, narrow=True)
        return replace(learned, tree=tree, node_of_row=node_of_row)
