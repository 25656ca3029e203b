"""Fitting one tree: from a table and options to a partition of rules."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rulebook.ir.model import Let
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import check_row_order
from rulebook.training.dataset import Dataset
from rulebook.training.folds import fold_column
from rulebook.training.measure import measured_again
from rulebook.training.prepare import prepare
from rulebook.training.tasks import Rates
from rulebook.trees.applicability import check_algorithm, check_algorithm_for
from rulebook.trees.defaults import with_defaults
from rulebook.trees.learner import TreeLearner
from rulebook.trees.options import FitOptions
from rulebook.trees.result import TreeTraining, ranked_importance
from rulebook.trees.stumps import first_stump, no_first_split
from rulebook.trees.surrogate_lets import with_named_splits
from rulebook.trees.to_rules import learned_flat_tree


def prepare_fit(
    data: Any,
    target: str,
    options: FitOptions,
    reading: ReadOptions | None = None,
    *,
    aside: Iterable[str] = (),
) -> Dataset:
    """The data set that `fit` solves, once the options are known to suit it."""
    check_algorithm(options)
    check_row_order(data, options.folds, "folds")
    implies_numbers = options.criterion == "squared_error" and options.algorithm != "boosting"
    if implies_numbers and not (options.task or options.exposure or options.time):
        options = replace(options, task="regression")
    aside = [*aside, *fold_column(options.folds)]
    dataset = prepare(
        data, target, options, reading, missing=options.missing or "learn", aside=aside
    )
    check_algorithm_for(options, dataset.task.name)
    return dataset


def fit_tree(dataset: Dataset, options: FitOptions) -> TreeTraining:
    dataset, options, defaults = with_defaults(dataset, options)
    if dataset.limits.first_split:
        first_stump(dataset, options)
    learner = TreeLearner(dataset, options)
    learned = learner.learn(dataset.sample, options.seed, dataset.threads)
    tree, flat = learned.tree, learned_flat_tree(learned, dataset)
    if dataset.limits.first_split and tree.n_nodes == 1:
        raise no_first_split(options.first_split)
    lets: tuple[Let, ...] = ()
    if options.missing == "surrogate":
        flat, lets = with_named_splits(flat, tree, dataset)
    model = dataset.model(flat.as_partition(), lets)
    if dataset.limits.monotone and (options.smoothing or isinstance(dataset.task, Rates)):
        model = measured_again(model, dataset)  # shrinking may have turned two rules round
    importance = ranked_importance(tree.importance(len(dataset.inputs)), dataset)
    figures = options, tree.n_leaves, importance, learned.cp_table
    return TreeTraining(model, dataset.task, dataset.notes, dataset, *figures, defaults=defaults)
