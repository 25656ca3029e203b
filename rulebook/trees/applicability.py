"""Refusing options that do not apply to the algorithm or the task, and naming both."""

from __future__ import annotations

from typing import Any

from rulebook.display import listing
from rulebook.errors import RulebookError
from rulebook.trees.methods import METHODS, method_of, pruning_of
from rulebook.trees.option_checks import check_values, given_fields
from rulebook.trees.options import ENSEMBLES, FitOptions

_ENSEMBLE_TASKS = {"adaboost": ("class",), "boosting": ("class", "regression", "poisson")}


def _require(option: str, what: str, actual: str, allowed: Any) -> None:
    if actual not in allowed:
        raise RulebookError(
            f"{option} does not apply to {what} `{actual}`. "
            f"It is for {listing(allowed, joiner='or')}."
        )


def check_task(options: Any, task: str) -> None:
    for name, _, limits in given_fields(options):
        _require(name, "the task", task, limits.get("tasks", (task,)))


def check_algorithm(options: FitOptions) -> None:
    """What can be told before the table is read."""
    if options.algorithm == "distill":
        raise RulebookError("A short list is not fitted but distilled: use `rulebook distill`.")
    check_values(options)
    algorithm, pruning = options.algorithm, pruning_of(options)
    for name, _, limits in given_fields(options):
        _require(name, "the algorithm", algorithm, limits.get("algorithms", (algorithm,)))
        if pruning not in limits.get("prunes", (pruning,)):
            raise RulebookError(
                f"{name} does not apply to the algorithm `{algorithm}` with prune=`{pruning}`. "
                f"It is for prune=`{limits['prunes'][0]}`."
            )
    if options.missing == "surrogate":
        _require("missing=`surrogate`", "the algorithm", algorithm, ("cart",))
    if options.label_splits and options.member:
        _require("label_splits", "the member", options.member, ("cart",))
    if pruning != "none" and (algorithm == "boosting" or pruning != "pessimistic"):
        _require(f"prune=`{pruning}`", "the algorithm", algorithm, tuple(METHODS))


def check_algorithm_for(options: FitOptions, task: str) -> None:
    algorithm, method = options.algorithm, method_of(options)
    tasks = tuple(method.criteria)
    if algorithm in ENSEMBLES:
        tasks = tuple(
            t for t in _ENSEMBLE_TASKS.get(algorithm, ("class", "regression")) if t in tasks
        )
    _require(f"The algorithm `{algorithm}`", "the task", task, tasks)
    criteria = ("squared_error",) if algorithm == "boosting" else method.criteria[task]
    if options.criterion not in (None, *criteria):
        raise RulebookError(
            f"criterion=`{options.criterion}` does not apply to the algorithm `{algorithm}` and "
            f"the task `{task}`, whose splits are scored by {listing(criteria, joiner='or')}."
        )
    if pruning_of(options) in ("pessimistic", "entropy"):
        _require(f"prune=`{pruning_of(options)}`", "the task", task, ("class",))
