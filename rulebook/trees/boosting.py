"""Second-order gradient boosting.

A Newton step is a weighted least-squares fit to slope / curvature, with the curvatures as weights,
so each member is an ordinary regression tree.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from rulebook.display import counted
from rulebook.errors import RulebookError
from rulebook.ir.rules import Combine, Ensemble, Link
from rulebook.progress import progress
from rulebook.scoring.digits import printed_values
from rulebook.threads import in_parallel
from rulebook.trees.boosting_losses import loss_for
from rulebook.trees.ensemble_training import EnsembleTraining
from rulebook.trees.error_curves import ErrorCurve
from rulebook.trees.flattening import flat_tree
from rulebook.trees.grower import Grower
from rulebook.trees.members import (
    Grown,
    leaves_as_printed,
    member_random,
    members_of,
    sample_size,
    seed_from,
    threads_for_members,
    training_of,
    with_least_leaf,
)
from rulebook.trees.methods import Growth, given, growth_for
from rulebook.trees.options import FitOptions
from rulebook.trees.problem import Problem
from rulebook.trees.records import Rows
from rulebook.trees.tasks import Sample

_ROUNDS, _ROUNDS_IF_STOPPING = 100, 1000
_LEARNING_RATE, _L2, _LEAVES, _ROWS_IN_LEAF = 0.1, 1.0, 31, 20
_PATIENCE, _HELD_SHARE = 10, 0.1
_LEAST_CURVATURE, _LEAST_LEAF_CURVATURE = 1e-6, 1e-3


def fit_boosting(problem: Problem, options: FitOptions) -> tuple[Ensemble, EnsembleTraining]:
    stops_early = (
        options.early_stopping_rounds is not None or options.validation_fraction is not None
    )
    booster = _Booster(problem, options, _held_out(problem, options) if stops_early else None)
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
    grown = [tree for trees in rounds[: best + 1] for tree in trees]
    loss, start = booster.loss, booster.start.tolist()
    rows = "held-out" if stops_early else "training"
    curve = ErrorCurve.of(rows, loss.measure, errors[: best + 1], len(start))
    start = [0.0, *start] if loss.link is Link.LOGISTIC else start
    ensemble = Ensemble(Combine.SUM, members_of(grown), tuple(start), loss.link)
    return ensemble, training_of("Gradient boosting", grown, problem, curve, notes)


class _Booster:
    """The scores of all rows, as the rule file will give them, and the next step from there."""

    def __init__(self, problem: Problem, options: FitOptions, held: Rows | None) -> None:
        self._problem, self._options, self.loss = problem, options, loss_for(problem)
        weight = problem.task.growth_weight(problem.sample)
        weight = weight / weight.mean()  # so that the penalty on leaves is in rows
        self._judged = weight
        if held is not None:
            is_held = np.isin(problem.sample.rows, held)
            self._judged, weight = weight * is_held, weight * ~is_held
        self._sample = problem.sample.reweighted(weight)
        self._rate = float(given(options.learning_rate, _LEARNING_RATE))
        self._grower = Grower(problem.features, _growth(problem, options))
        start = self.loss.start(weight)
        self._spread = 1.0
        if self.loss.link is None:
            self._spread = math.sqrt(np.average((problem.sample.y - start) ** 2, weights=weight))
        self.start = printed_values(start, self._spread)
        self._scores = np.repeat(self.start[:, None], problem.n_rows, axis=1)
        self._measure()

    def step(self, number: int) -> list[Grown]:
        """Add a round: a tree for each score."""
        random, rows = member_random(self._options, number), self._sample.rows
        if self._options.max_samples is not None:
            size = min(sample_size(self._options.max_samples, self._problem.n_rows), len(rows))
            rows = np.sort(random.choice(rows, size, replace=False, shuffle=False))
        threads, n_scores = threads_for_members(self._problem), len(self._scores)
        grow = partial(self._tree, rows, seed_from(random), max(1, threads // n_scores))
        trees = in_parallel(grow, range(n_scores), threads)
        self._measure()
        return trees

    def _measure(self) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            losses, self._slope, self._curvature = self.loss.at(self._scores)
            self.error = float(np.einsum("i,i", losses, self._judged) / self._judged.sum())
        if not math.isfinite(self.error):
            raise RulebookError("Boosting's loss grew without bound. Lower learning_rate.")

    def _tree(self, rows: Rows, seed: int, threads: int, score: int) -> Grown:
        problem, largest = self._problem, self.loss.largest_step
        curvature = np.maximum(self._curvature[score], _LEAST_CURVATURE)
        sample = Sample(rows, self._slope[score] / curvature, curvature * self._sample.weight)
        tree, leaves = self._grower.grow(sample, seed + score, threads)
        seen, weight = sample.of_rows(leaves), sample.of_rows(sample.weight)
        slopes = np.bincount(seen, weight * sample.of_rows(sample.y), tree.n_nodes)
        curvatures = np.bincount(seen, weight, tree.n_nodes) + self._grower.growth.l2
        steps = slopes / np.where(tree.is_leaf, curvatures, 1)
        values = printed_values(steps.clip(-largest, largest), self._spread)
        flat = flat_tree(tree, problem, values)
        if len(rows) < problem.n_rows:
            unseen = np.flatnonzero(leaves < 0).astype(np.uint32)
            leaves[unseen] = leaves_as_printed(tree, problem, unseen)
        self._scores[score] += (self._rate * values).take(leaves)
        classes = problem.target.classes
        for_class = classes[score + (self.loss.link is Link.LOGISTIC)] if classes else None
        return Grown(flat, tree.importance(len(problem.inputs)), self._rate, for_class)


def _growth(problem: Problem, options: FitOptions) -> Growth:
    options = with_least_leaf(options, problem, _ROWS_IN_LEAF)
    if options.max_depth is None:
        options = replace(options, max_leaf_nodes=given(options.max_leaf_nodes, _LEAVES))
    return replace(
        growth_for(problem, options),
        criterion="squared_error",
        n_classes=0,
        l2=given(options.l2_regularization, _L2),
        min_leaf_weight=_LEAST_LEAF_CURVATURE,
        edges_only=True,
    )


def _held_out(problem: Problem, options: FitOptions) -> Rows:
    """Rows at even steps through the shuffled table, taken class by class."""
    sample = problem.sample
    rows = sample.reweighted(problem.task.growth_weight(sample)).rows
    if len(rows) < 2:
        raise RulebookError("Stopping early needs at least 2 rows, to hold some out.")
    rows = member_random(options).permutation(rows)
    if problem.target.classes:
        rows = rows[np.argsort(sample.y[rows], kind="stable")]
    share: float = given(options.validation_fraction, _HELD_SHARE)
    size = min(sample_size(share, len(rows)), len(rows) - 1)
    return rows[(2 * np.arange(size) + 1) * len(rows) // (2 * size)]
