"""Refusing options that do not apply to the algorithm or the task, and naming both."""

from __future__ import annotations

from rulebook.display import listing
from rulebook.errors import RulebookError
from rulebook.options import given_fields, option_name, require_applicable
from rulebook.trees.algorithms import ALGORITHMS, algorithm_of, pruning_of
from rulebook.trees.options import ENSEMBLES, FitOptions

_ENSEMBLE_TASKS = {"adaboost": ("class",), "boosting": ("class", "regression", "poisson")}


def check_algorithm(options: FitOptions) -> None:
    """What can be told before the table is read."""
    algorithm, pruning = options.algorithm, pruning_of(options)
    for name, _, limits in given_fields(options):
        require_applicable(
            option_name(name), "the algorithm", algorithm, limits.get("algorithms", (algorithm,))
        )
        if pruning not in limits.get("prunes", (pruning,)):
            raise RulebookError(
                f"{option_name(name)} does not apply to the algorithm `{algorithm}` with "
                f"{option_name('prune', pruning)}. It is for "
                f"{option_name('prune', limits['prunes'][0])}."
            )
    if options.missing == "surrogate":
        require_applicable(
            option_name("missing", "surrogate"), "the algorithm", algorithm, ("cart",)
        )
    if options.missing == "surrogate" and (options.monotone or options.first_split):
        limit = option_name("monotone" if options.monotone else "first_split")
        raise RulebookError(
            f"{limit} cannot hold with {option_name('missing', 'surrogate')}, which lets other "
            "columns stand in for a split's own. Leave one out."
        )
    if pruning == "pessimistic" and (
        options.monotone or options.first_split or options.min_events_leaf
    ):
        raise RulebookError(
            f"{option_name('prune', pruning)} moves subtrees, which would break the limits on "
            "them. Choose another."
        )
    if options.label_splits and options.member:
        require_applicable(option_name("label_splits"), "the member", options.member, ("cart",))
    if pruning != "none" and (algorithm == "boosting" or pruning != "pessimistic"):
        require_applicable(
            option_name("prune", pruning), "the algorithm", algorithm, tuple(ALGORITHMS)
        )


def check_algorithm_for(options: FitOptions, task: str) -> None:
    algorithm, method = options.algorithm, algorithm_of(options)
    tasks = tuple(method.criteria)
    if algorithm in ENSEMBLES:
        tasks = tuple(
            t for t in _ENSEMBLE_TASKS.get(algorithm, ("class", "regression")) if t in tasks
        )
    require_applicable(f"The algorithm `{algorithm}`", "the task", task, tasks)
    criteria = ("squared_error",) if algorithm == "boosting" else method.criteria[task]
    if options.criterion not in (None, *criteria):
        raise RulebookError(
            f"{option_name('criterion', options.criterion)} does not apply to the algorithm "
            f"`{algorithm}` and the task `{task}`, whose splits are scored by "
            f"{listing(criteria, joiner='or')}."
        )
    if pruning_of(options) in ("pessimistic", "entropy"):
        require_applicable(f"prune=`{pruning_of(options)}`", "the task", task, ("class",))
