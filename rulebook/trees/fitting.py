"""From a table and options to a model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, replace
from numbers import Real
from typing import Any

from rulebook.errors import RulebookError
from rulebook.ir.model import Let, Model
from rulebook.language.identity import with_fit_record
from rulebook.tables.hashing import table_hash
from rulebook.tables.options import ReadOptions
from rulebook.trees.applicability import check_algorithm, check_algorithm_for
from rulebook.trees.flattening import learned_flat_tree
from rulebook.trees.folds import fold_column
from rulebook.trees.learning import TreeLearner
from rulebook.trees.named_splits import with_named_splits
from rulebook.trees.option_checks import given_options
from rulebook.trees.options import ENSEMBLES, FitOptions, ProblemOptions
from rulebook.trees.problem import Problem, check_row_order, prepare
from rulebook.trees.training import Training

_PER_ROW = "(one for each row)"  # recorded in place of weights or folds that were given as arrays


def fit_model(
    data: Any, target: str, options: FitOptions, reading: ReadOptions | None = None
) -> tuple[Model, Training]:
    problem = prepare_fit(data, target, options, reading)
    model, training = fit_problem(problem, options)
    record = fit_record(options.algorithm, options, problem)
    training.model = with_fit_record(model, record, table_hash(problem.whole_table))
    return training.model, training


def prepare_fit(
    data: Any,
    target: str,
    options: FitOptions,
    reading: ReadOptions | None = None,
    aside: Iterable[str] = (),
) -> Problem:
    """The problem that `fit` solves, once the options are known to suit it."""
    check_algorithm(options)
    check_row_order(data, options.folds, "folds")
    implies_numbers = options.criterion == "squared_error" and options.algorithm != "boosting"
    if implies_numbers and not (options.task or options.exposure or options.time):
        options = replace(options, task="regression")
    aside = [*aside, *fold_column(options.folds)]
    problem = prepare(
        data, target, options, reading, missing=options.missing or "learn", aside=aside
    )
    check_algorithm_for(options, problem.task.name)
    return problem


def fit_problem(problem: Problem, options: FitOptions) -> tuple[Model, Training]:
    """A model without the record of its fit."""
    ensemble, complexity = None, None
    if options.algorithm in ENSEMBLES:
        from rulebook.trees.ensembles import fit_ensemble

        body, ensemble = fit_ensemble(problem, options)
        model = Model(problem.target, problem.inputs, body)
        n_leaves, importance = ensemble.n_leaves, ensemble.importance
    else:
        learner = TreeLearner(problem, options)
        learned = learner.learn(problem.sample, options.random_state or 0, problem.threads)
        tree, complexity = learned.tree, learned.cp_table
        flat = learned_flat_tree(learned, problem)
        lets: tuple[Let, ...] = ()
        if options.missing == "surrogate":
            flat, lets = with_named_splits(flat, tree, problem)
        model = Model(problem.target, problem.inputs, flat.as_partition(), lets)
        gains = tree.importance(len(problem.inputs)).tolist()
        n_leaves, importance = tree.n_leaves, dict(zip(problem.input_names, gains, strict=True))
    ranked = {
        n: importance[n] for n in sorted(importance, key=lambda n: -importance[n]) if importance[n]
    }
    training = Training(
        model=model,
        options=_without_rows(options),
        task=problem.task,
        notes=problem.notes,
        n_leaves=n_leaves,
        importance=ranked,
        problem=problem,
        ensemble=ensemble,
        complexity=complexity,
    )
    return model, training


def _without_rows(options: FitOptions) -> FitOptions:
    """The problem holds the weights, and the cp table the result of any folds that were given."""
    return replace(options, sample_weight=None, folds=None)


def fit_record(algorithm: str, options: ProblemOptions, problem: Problem) -> dict[str, Any]:
    """The options as a rule file keeps them."""
    record = {"algorithm": algorithm, "task": problem.task.name} | given_options(options)
    record.pop("n_jobs", None)
    for name in ("sample_weight", "folds"):
        if not isinstance(record.get(name, ""), str | Real):
            record[name] = _PER_ROW
    if options.costs is not None:
        record["costs"] = problem.task.costs  # type: ignore[union-attr]
    if hasattr(options.ordered, "items"):
        record["ordered"] = [
            f"{name}={'<'.join(map(str, order))}" for name, order in options.ordered.items()
        ]
    return record


def recorded_options(model: Model) -> FitOptions:
    """The options with which a model says that it was fitted."""
    record: dict[str, Any] = dict(model.fitted.options) if model.fitted else {}
    if "algorithm" not in record or not set(record) <= {field.name for field in fields(FitOptions)}:
        raise RulebookError("These rules do not come from `fit`, so they cannot be fitted again.")
    if per_row := [name for name, value in record.items() if value == _PER_ROW]:
        raise RulebookError(f"{per_row[0]} was given as an array, which a rule file does not keep.")
    return FitOptions(**record)
