"""AdaBoost, by reweighting or by resampling. With more than two classes it is SAMME."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.ensembles.members import (
    Grown,
    leaves_as_printed,
    member_random,
    members_of,
    seed_from,
    summary_of,
    with_least_leaf,
)
from rulebook.ensembles.result import EnsembleSummary
from rulebook.ensembles.votes import Tally, votes_of
from rulebook.evaluation.error_curves import ERROR_RATE, ErrorCurve
from rulebook.ir.rules import Combine, Ensemble
from rulebook.options import given
from rulebook.progress import progress
from rulebook.tables.sample import Sample
from rulebook.training.dataset import Dataset
from rulebook.training.rounding import printed_values
from rulebook.trees.learner import Learned, TreeLearner
from rulebook.trees.options import FitOptions
from rulebook.trees.to_rules import learned_flat_tree

_TREES, _DEPTH, _ROWS_IN_LEAF = 50, 10, 3
_LEAST_WEIGHT = 1e-50  # of the mean, so that no row vanishes and no product of weights does
_CHANCE_MARGIN = 1e-9  # a tree that repeats the last one errs as chance does, but for rounding


def fit_adaboost(dataset: Dataset, options: FitOptions) -> tuple[Ensemble, EnsembleSummary]:
    sample, n_classes = dataset.sample, len(dataset.target.classes)
    learner = TreeLearner(dataset, _with_defaults(options, dataset))
    n_rounds, rate = int(given(options.n_estimators, _TREES)), given(options.learning_rate, 1.0)
    tally, current = Tally(sample, n_classes), sample
    grown: list[Grown] = []
    notes = []
    with progress("Boosting", n_rounds) as advance:
        for number in range(n_rounds):
            learned, leaves = _learn(learner, dataset, current, options, number)
            wrong = learned.summary.value[leaves] != sample.y
            weight = dataset.task.growth_weight(current)
            error = float((weight * wrong).sum() / weight.sum())
            vote = rate * _vote(error, n_classes, dataset.n_rows)
            # An ensemble needs a member, even if none beats chance.
            is_last_hope = not grown and (number == n_rounds - 1 or not options.resample)
            if vote or is_last_hope:
                estimator_weight = float(printed_values(np.array([vote]), vote)[0]) or 1.0
                support = np.bincount(leaves, sample.weight, learned.tree.n_nodes).astype(float)
                flat = learned_flat_tree(learned, dataset, False, support)
                grown.append(
                    Grown(flat, learned.tree.importance(len(dataset.inputs)), estimator_weight)
                )
                tally.add(
                    sample.rows,
                    leaves,
                    votes_of(learned.summary.value, n_classes),
                    estimator_weight,
                )
            advance()
            if vote and error:
                current = replace(sample, weight=_boosted(current.weight, wrong, vote))
            elif options.resample:  # fresh draws from the first weights give other trees
                current = sample
            else:
                found = "did no better than chance" if error else "made no mistake"
                notes.append(f"Stopped early: tree {number + 1:,} {found} on the weighted rows.")
                break
    method = f"AdaBoost by {'resampling' if options.resample else 'reweighting'}"
    curve = ErrorCurve.of("training", ERROR_RATE, tally.errors)
    training = summary_of(method, grown, dataset, curve, notes)
    return Ensemble(Combine.VOTE, members_of(grown)), training


def _with_defaults(options: FitOptions, dataset: Dataset) -> FitOptions:
    """Limits for CART members: a full tree makes no mistake, which would end boosting at once."""
    if options.member == "c45":
        return options
    # Free to group labels as it likes, a tree learns the few heavy rows by heart.
    options = replace(options, label_splits=options.label_splits or "one")
    if (options.max_depth, options.max_leaf_nodes, options.prune) != (None, None, None):
        return options
    return replace(with_least_leaf(options, dataset, _ROWS_IN_LEAF), max_depth=_DEPTH)


def _learn(
    learner: TreeLearner, dataset: Dataset, sample: Sample, options: FitOptions, number: int
) -> tuple[Learned, Integers]:
    """A round's tree, and the leaf of every row."""
    random = member_random(options, number)
    if options.resample:
        chance = sample.weight * (dataset.task.growth_weight(sample) > 0)
        times = random.multinomial(dataset.n_rows, chance / chance.sum())
        sample = sample.reweighted(times.astype(float))
    learned = learner.learn(sample, seed_from(random), dataset.threads)
    leaves = learned.node_of_row
    unseen = np.flatnonzero(leaves < 0).astype(np.uint32)
    leaves[unseen] = leaves_as_printed(learned.tree, dataset, unseen)
    return learned, leaves


def _vote(error: float, n_classes: int, n_rows: int) -> float:
    """0 for a tree no better than chance. One without a mistake is charged half a row."""
    error = error or 0.5 / (n_rows + 1)
    if error >= 1 - 1 / n_classes - _CHANCE_MARGIN:
        return 0.0
    return math.log((1 - error) / error * (n_classes - 1))


def _boosted(weight: Floats, wrong: NDArray[np.bool_], vote: float) -> Floats:
    """Wrong rows gain on right ones by exp(vote), and the total stays."""
    boosted: Floats = weight * np.array([math.exp(-vote), 1.0]).take(wrong)
    total = weight.sum()
    boosted *= total / boosted.sum()
    np.maximum(boosted, _LEAST_WEIGHT * total / len(weight), out=boosted)
    return boosted
