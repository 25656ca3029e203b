"""Second-order gradient boosting.

A Newton step is a weighted least-squares fit to -gradient / Hessian, with the Hessian as weights,
so each member is an ordinary regression tree.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers, Rows
from rulebook.display import counted
from rulebook.ensembles.losses import loss_for
from rulebook.ensembles.members import (
    Grown,
    member_random,
    members_of,
    sample_size,
    seed_from,
    shorten_cuts,
    summary_of,
    threads_for_members,
    with_least_leaf,
)
from rulebook.ensembles.newton_steps import draw_by_gradient, sum_by_leaf
from rulebook.ensembles.result import EnsembleSummary
from rulebook.errors import RulebookError
from rulebook.evaluation.error_curves import ErrorCurve
from rulebook.ir.rules import Combine, Ensemble, Link
from rulebook.options import given, option_name
from rulebook.progress import progress
from rulebook.tables.sample import Sample
from rulebook.threads import in_parallel
from rulebook.training.dataset import Dataset
from rulebook.training.rounding import printed_values
from rulebook.trees.algorithms import Growth, growth_for
from rulebook.trees.grow.builder import TreeBuilder
from rulebook.trees.options import FitOptions
from rulebook.trees.structs import UNLIMITED, Response
from rulebook.trees.to_rules import flat_tree
from rulebook.trees.tree import Tree

_ROUNDS, _ROUNDS_IF_STOPPING = 100, 1000
_LEARNING_RATE, _L2, _LEAVES, _ROWS_IN_LEAF = 0.1, 1.0, 31, 20
_PATIENCE, _HELD_SHARE = 10, 0.1
_FEWEST_TO_DRAW_FROM, _DRAWN_BY_ROOT = 20_000, 60  # 60,000 of 1,000,000 rows
_FREE_LABELS = 4  # a set out of more is charged its gain by chance
_SCORES_A_BLOCK = 60_000
_LEAST_HESSIAN, _LEAST_LEAF_HESSIAN = 1e-6, 1e-3


def fit_boosting(dataset: Dataset, options: FitOptions) -> tuple[Ensemble, EnsembleSummary]:
    stops_early = (
        options.early_stopping_rounds is not None or options.validation_fraction is not None
    )
    booster = _Booster(dataset, options, _held_out(dataset, options) if stops_early else None)
    n_rounds = int(given(options.n_estimators, _ROUNDS_IF_STOPPING if stops_early else _ROUNDS))
    patience = given(options.early_stopping_rounds, _PATIENCE) if stops_early else math.inf
    rounds: list[list[Grown]] = []
    errors: list[float] = []
    best, notes = 0, []
    with progress("Boosting", n_rounds) as advance:
        for number in range(n_rounds):
            trees = booster.step(number)
            sees_all = options.max_samples is None and not booster.drawn_rows
            if rounds and sees_all and not any(t.gains.any() for t in trees):
                notes.append(f"Stopped after {counted(number, 'round')}: no split is left.")
                break
            rounds.append(trees)
            errors.append(booster.error)
            best = number if errors[-1] < errors[best] or not stops_early else best
            advance()
            if number - best >= patience:
                break
    if stops_early:
        notes.append(f"Kept {counted(best + 1, 'round')}, where the held-out loss is least.")
    else:
        stopping = option_name("early_stopping_rounds", _PATIENCE)
        notes.append(f"No rows were held out. To stop before it overfits, pass {stopping}.")
    grown = [tree for trees in rounds[: best + 1] for tree in trees]
    loss, start = booster.loss, booster.start.tolist()
    rows = "held-out" if stops_early else "training"
    curve = ErrorCurve.of(rows, loss.measure, errors[: best + 1], len(start))
    start = [0.0, *start] if loss.link is Link.LOGISTIC else start
    ensemble = Ensemble(Combine.SUM, members_of(grown), tuple(start), loss.link)
    return ensemble, summary_of("Gradient boosting", grown, dataset, curve, notes)


class _Step(NamedTuple):
    """A tree of one round."""

    tree: Tree
    leaves: Integers  # of each row
    values: Floats
    support: Floats


class _Booster:
    """The scores of all rows, as the rule file will give them, and the next step from there."""

    def __init__(self, dataset: Dataset, options: FitOptions, held: Rows | None) -> None:
        self._dataset, self._options, n_rows = dataset, options, dataset.n_rows
        self.loss = loss_for(dataset, dataset.sample)
        weight = dataset.task.growth_weight(dataset.sample)
        weight = weight / weight.mean()  # so that the penalty on leaves is in rows
        judged = weight
        if held is not None:
            is_held = np.isin(dataset.sample.rows, held)
            judged, weight = weight * is_held, weight * ~is_held
        self._judged, self._sample = judged / judged.sum(), dataset.sample.reweighted(weight)
        self._rate = float(given(options.learning_rate, _LEARNING_RATE))
        self._builder = TreeBuilder(dataset.features, _growth(dataset, options))
        self.drawn_rows = _rows_to_draw(options, len(self._sample.rows))
        self._threads = threads_for_members(dataset)
        start = self.loss.start(weight)
        self._spread = 1.0
        if self.loss.link is None:
            self._spread = math.sqrt(np.average((dataset.sample.y - start) ** 2, weights=weight))
        self.start = printed_values(start, self._spread)
        self._scores = np.repeat(self.start[:, None], n_rows, axis=1)
        self._negative_gradient, self._hessian = np.empty((2, *self._scores.shape))
        size = math.ceil(n_rows / math.ceil(n_rows * len(start) / _SCORES_A_BLOCK))
        self._blocks = [slice(first, first + size) for first in range(0, n_rows, size)]
        self._losses = [
            loss_for(dataset, dataset.sample.take(dataset.sample.rows[block]))
            for block in self._blocks
        ]
        self._advance([])

    def step(self, number: int) -> list[Grown]:
        """Add a round: a tree for each score."""
        random, rows = member_random(self._options, number), self._sample.rows
        if self._options.max_samples is not None:
            size = min(sample_size(self._options.max_samples, self._dataset.n_rows), len(rows))
            rows = np.sort(random.choice(rows, size, replace=False, shuffle=False))
        n_scores = len(self._scores)
        grow = partial(self._tree, rows, seed_from(random), max(1, self._threads // n_scores))
        steps = in_parallel(grow, range(n_scores), self._threads)
        self._advance(steps)
        return [self._member(step, score) for score, step in enumerate(steps)]

    def _advance(self, steps: list[_Step]) -> None:
        """Adds the steps to the scores, and measures the loss and its derivatives there."""

        def advance(number: int) -> float:
            block = self._blocks[number]
            for score, step in enumerate(steps):
                self._scores[score, block] += (self._rate * step.values).take(step.leaves[block])
            with np.errstate(over="ignore", invalid="ignore"):
                losses, gradient, hessian = self._losses[number].at(self._scores[:, block])
                self._negative_gradient[:, block] = gradient
                np.maximum(hessian, _LEAST_HESSIAN, out=self._hessian[:, block])
                return float(np.einsum("i,i", losses, self._judged[block]))

        self.error = sum(in_parallel(advance, range(len(self._blocks)), self._threads))
        if not math.isfinite(self.error):
            raise RulebookError(
                f"Boosting's loss grew without bound. Lower {option_name('learning_rate')}."
            )

    def _tree(self, rows: Rows, seed: int, threads: int, score: int) -> _Step:
        dataset, largest = self._dataset, self.loss.largest_step
        derivatives = self._negative_gradient[score], self._hessian[score], self._sample.weight
        sample = self._to_grow_on(rows, *derivatives, seed + score)
        if len(sample.rows) < dataset.n_rows:
            shorten_cuts(tree := self._builder.tree_alone(sample, seed + score, threads), dataset)
            leaves = self._builder.leaves_of_all(tree)
        else:
            tree, leaves = self._builder.grow(sample, seed + score, threads)
        sums = np.zeros((tree.n_nodes, 3))
        sum_by_leaf(leaves, rows, *derivatives, dataset.sample.weight, sums)
        negative_gradients, hessians, support = sums.T
        steps = negative_gradients / np.where(tree.is_leaf, hessians + self._builder.growth.l2, 1)
        return _Step(
            tree, leaves, printed_values(steps.clip(-largest, largest), self._spread), support
        )

    def _to_grow_on(
        self, rows: Rows, gradient: Floats, hessian: Floats, weight: Floats, seed: int
    ) -> Sample:
        if not self.drawn_rows:
            return Sample(rows, gradient / hessian, hessian * weight)
        drawn, offset = np.empty(len(weight), np.uint32), seed % 2**20 / 2**20
        response = Response(np.empty(len(weight)), np.empty(len(weight)), np.empty(0))
        n_drawn = draw_by_gradient(
            gradient, hessian, weight, self.drawn_rows, offset, drawn, response
        )
        return Sample(drawn[:n_drawn], response.y, response.weight)

    def _member(self, step: _Step, score: int) -> Grown:
        dataset, classes = self._dataset, self._dataset.target.classes
        flat = flat_tree(step.tree, dataset, step.values, support=step.support)
        for_class = classes[score + (self.loss.link is Link.LOGISTIC)] if classes else None
        return Grown(flat, step.tree.importance(len(dataset.inputs)), self._rate, for_class)


def _rows_to_draw(options: FitOptions, n_rows: int) -> int:
    """How many choose each tree's splits, or 0 for all. Limits in rows and directions need all."""
    limits = options.max_samples, options.min_samples_leaf, options.min_samples_split
    if n_rows < _FEWEST_TO_DRAW_FROM or options.monotone or any(one is not None for one in limits):
        return 0
    return round(_DRAWN_BY_ROOT * math.sqrt(n_rows))


def _growth(dataset: Dataset, options: FitOptions) -> Growth:
    options = with_least_leaf(options, dataset, _ROWS_IN_LEAF)
    if options.max_depth is None:
        options = replace(options, max_leaf_nodes=given(options.max_leaf_nodes, _LEAVES))
    return replace(
        growth_for(dataset, options),
        criterion="squared_error",
        n_classes=0,
        l2=given(options.l2_regularization, _L2),
        min_leaf_weight=_LEAST_LEAF_HESSIAN,
        edges_only=True,
        free_labels=UNLIMITED if options.label_splits else _FREE_LABELS,
    )


def _held_out(dataset: Dataset, options: FitOptions) -> Rows:
    """Rows at even steps through the shuffled table, taken class by class."""
    sample = dataset.sample
    rows = sample.reweighted(dataset.task.growth_weight(sample)).rows
    if len(rows) < 2:
        raise RulebookError("Stopping early needs at least 2 rows, to hold some out.")
    rows = member_random(options).permutation(rows)
    if dataset.target.classes:
        rows = rows[np.argsort(sample.y[rows], kind="stable")]
    share: float = given(options.validation_fraction, _HELD_SHARE)
    size = min(sample_size(share, len(rows)), len(rows) - 1)
    return rows[(2 * np.arange(size) + 1) * len(rows) // (2 * size)]
