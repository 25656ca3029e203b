"""Fitting an ensemble of any kind."""

from __future__ import annotations

from rulebook.ir.rules import Ensemble, RuleList
from rulebook.trees.adaboost import fit_adaboost
from rulebook.trees.bagging import fit_bagging
from rulebook.trees.boosting import fit_boosting
from rulebook.trees.ensemble_training import EnsembleTraining
from rulebook.trees.flattening import learned_flat_tree
from rulebook.trees.learning import TreeLearner
from rulebook.trees.options import FitOptions
from rulebook.trees.problem import Problem

_LEARNERS = {
    "bagging": fit_bagging,
    "forest": fit_bagging,
    "adaboost": fit_adaboost,
    "boosting": fit_boosting,
}


def fit_ensemble(
    problem: Problem, options: FitOptions
) -> tuple[Ensemble | RuleList, EnsembleTraining]:
    """The ensemble or, if none of its trees splits, just an `else`."""
    ensemble, training = _LEARNERS[options.algorithm](problem, options)
    if training.n_leaves > training.n_trees:
        return ensemble, training
    root = TreeLearner(problem, FitOptions(max_depth=0, prune="none")).learn(problem.sample)
    note = "No tree found a split within the limits, so the file has only an `else`."
    training = EnsembleTraining(training.method, 1, 1, {}, None, notes=(note,))
    return learned_flat_tree(root, problem).as_partition(), training
