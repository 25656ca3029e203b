"""Second-order gradient boosting.

A Newton step is a weighted least-squares fit to -gradient / Hessian, with the Hessian as weights,
so each member is an ordinary regression tree.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from rulebook.arrays import Rows
from rulebook.display import counted
from rulebook.ensembles.losses import loss_for
from rulebook.ensembles.members import (
    Grown,
    leaves_as_printed,
    member_random,
    members_of,
    sample_size,
    seed_from,
    summary_of,
    threads_for_members,
    with_least_leaf,
)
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
from rulebook.trees.to_rules import flat_tree

_ROUNDS, _ROUNDS_IF_STOPPING = 100, 1000
_LEARNING_RATE, _L2, _LEAVES, _ROWS_IN_LEAF = 0.1, 1.0, 31, 20
_PATIENCE, _HELD_SHARE = 10, 0.1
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
            if rounds and options.max_samples is None and not any(t.gains.any() for t in trees):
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


class _Booster:
    """The scores of all rows, as the rule file will give them, and the next step from there."""

    def __init__(self, dataset: Dataset, options: FitOptions, held: Rows | None) -> None:
        self._dataset, self._options, self.loss = dataset, options, loss_for(dataset)
        weight = dataset.task.growth_weight(dataset.sample)
        weight = weight / weight.mean()  # so that the penalty on leaves is in rows
        self._judged = weight
        if held is not None:
            is_held = np.isin(dataset.sample.rows, held)
            self._judged, weight = weight * is_held, weight * ~is_held
        self._sample = dataset.sample.reweighted(weight)
        self._rate = float(given(options.learning_rate, _LEARNING_RATE))
        self._builder = TreeBuilder(dataset.features, _growth(dataset, options))
        start = self.loss.start(weight)
        self._spread = 1.0
        if self.loss.link is None:
            self._spread = math.sqrt(np.average((dataset.sample.y - start) ** 2, weights=weight))
        self.start = printed_values(start, self._spread)
        self._scores = np.repeat(self.start[:, None], dataset.n_rows, axis=1)
        self._measure()

    def step(self, number: int) -> list[Grown]:
        """Add a round: a tree for each score."""
        random, rows = member_random(self._options, number), self._sample.rows
        if self._options.max_samples is not None:
            size = min(sample_size(self._options.max_samples, self._dataset.n_rows), len(rows))
            rows = np.sort(random.choice(rows, size, replace=False, shuffle=False))
        threads, n_scores = threads_for_members(self._dataset), len(self._scores)
        grow = partial(self._tree, rows, seed_from(random), max(1, threads // n_scores))
        trees = in_parallel(grow, range(n_scores), threads)
        self._measure()
        return trees

    def _measure(self) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            losses, self._negative_gradient, self._hessian = self.loss.at(self._scores)
            self.error = float(np.einsum("i,i", losses, self._judged) / self._judged.sum())
        if not math.isfinite(self.error):
            raise RulebookError(
                f"Boosting's loss grew without bound. Lower {option_name('learning_rate')}."
            )

    def _tree(self, rows: Rows, seed: int, threads: int, score: int) -> Grown:
        dataset, largest = self._dataset, self.loss.largest_step
        hessian = np.maximum(self._hessian[score], _LEAST_HESSIAN)
        sample = Sample(
            rows, self._negative_gradient[score] / hessian, hessian * self._sample.weight
        )
        tree, leaves = self._builder.grow(sample, seed + score, threads)
        seen, weight = sample.of_rows(leaves), sample.of_rows(sample.weight)
        negative_gradients = np.bincount(seen, weight * sample.of_rows(sample.y), tree.n_nodes)
        hessians = np.bincount(seen, weight, tree.n_nodes) + self._builder.growth.l2
        steps = negative_gradients / np.where(tree.is_leaf, hessians, 1)
        values = printed_values(steps.clip(-largest, largest), self._spread)
        support = np.bincount(seen, sample.of_rows(dataset.sample.weight), tree.n_nodes)
        flat = flat_tree(tree, dataset, values, support=support.astype(float))
        if len(rows) < dataset.n_rows:
            unseen = np.flatnonzero(leaves < 0).astype(np.uint32)
            leaves[unseen] = leaves_as_printed(tree, dataset, unseen)
        self._scores[score] += (self._rate * values).take(leaves)
        classes = dataset.target.classes
        for_class = classes[score + (self.loss.link is Link.LOGISTIC)] if classes else None
        return Grown(flat, tree.importance(len(dataset.inputs)), self._rate, for_class)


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
