"""Fitting an ensemble of any kind."""

from __future__ import annotations

from rulebook.ensembles.adaboost import fit_adaboost
from rulebook.ensembles.bagging import fit_bagging
from rulebook.ensembles.gradient_boosting import fit_boosting
from rulebook.ensembles.result import EnsembleSummary
from rulebook.ir.rules import Ensemble, RuleList
from rulebook.training.dataset import Dataset
from rulebook.trees.fit import fit_tree
from rulebook.trees.options import FitOptions
from rulebook.trees.result import TreeTraining

_LEARNERS = {
    "bagging": fit_bagging,
    "forest": fit_bagging,
    "adaboost": fit_adaboost,
    "boosting": fit_boosting,
}


def fit_ensemble(dataset: Dataset, options: FitOptions) -> TreeTraining:
    """The ensemble or, if none of its trees splits, just an `else`."""
    body: Ensemble | RuleList
    body, summary = _LEARNERS[options.algorithm](dataset, options)
    if summary.n_leaves == summary.n_trees:
        body = fit_tree(dataset, FitOptions(max_depth=0, prune="none")).model.body
        note = "No tree found a split within the limits, so the file has only an `else`."
        summary = EnsembleSummary(summary.method, 1, 1, {}, None, notes=(note,))
    model = dataset.model(body)
    figures = summary.n_leaves, summary.importance
    return TreeTraining(
        model, dataset.task, dataset.notes, dataset, options, *figures, None, summary
    )
