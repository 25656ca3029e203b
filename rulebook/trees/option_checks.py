"""Refusing options that are out of range, or that do not apply to the algorithm or the task."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from rulebook.errors import RulebookError, did_you_mean
from rulebook.trees.methods import METHODS, method_of, pruning_of
from rulebook.trees.options import ENSEMBLES, FitOptions

_ENSEMBLE_TASKS = {"adaboost": ("class",), "boosting": ("class", "regression", "poisson")}
_LIMITS = ("choices", "whole", "share", "least", "between", "flag")


def given_options(options: Any) -> dict[str, Any]:
    """The options that are not at their default."""
    return {name: value for name, value, _ in _given(options)}


def _given(options: Any) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    for field in fields(options):
        value = getattr(options, field.name)
        plain = value is None or isinstance(value, str | Real | tuple)
        if not (plain and value == field.default):
            yield field.name, value, field.metadata


def check_values(options: Any) -> None:
    """Hold each field of a dataclass of options to the limits in its metadata."""
    for name, value, limits in _given(options):
        if value is None and name != "algorithm":
            continue
        if any(limit in limits for limit in _LIMITS) and not _is_within(value, limits):
            near = (
                did_you_mean(value, limits.get("choices", ())) if isinstance(value, str) else None
            )
            hint = f" Did you mean `{near}`?" if near else ""
            raise RulebookError(f"{name} cannot be {value!r}. It must be {_allowed(limits)}.{hint}")


def _is_within(value: Any, limits: Mapping[str, Any]) -> bool:
    if isinstance(value, str):
        return value in limits.get("choices", ())
    if isinstance(value, bool | np.bool_) or not isinstance(value, Real):
        return "flag" in limits and isinstance(value, bool | np.bool_)
    if "whole" in limits and isinstance(value, Integral):
        return bool(value >= limits["whole"])
    if "share" in limits:
        return 0 < float(value) <= 1
    low, high = limits.get("between", (limits.get("least", math.nan), math.inf))
    return bool(low <= value <= high and math.isfinite(value))


def _allowed(limits: Mapping[str, Any]) -> str:
    forms = list(limits.get("choices", ()))
    if "whole" in limits:
        forms.append("a whole number" + f" of {limits['whole']} or more" * (limits["whole"] >= 0))
    if "share" in limits:
        forms.append("a share above 0 and up to 1")
    if "least" in limits:
        forms.append(f"a number of {limits['least']:g} or more")
    if "between" in limits:
        forms.append("a number from {:g} to {:g}".format(*limits["between"]))
    return _either(forms or ["true", "false"])


def _either(words: Any) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _require(option: str, what: str, actual: str, allowed: Any) -> None:
    if actual not in allowed:
        raise RulebookError(
            f"{option} does not apply to {what} `{actual}`. It is for {_either(allowed)}."
        )


def check_task(options: Any, task: str) -> None:
    for name, _, limits in _given(options):
        _require(name, "the task", task, limits.get("tasks", (task,)))


def check_algorithm(options: FitOptions) -> None:
    """What can be told before the table is read."""
    check_values(options)
    algorithm, pruning = options.algorithm, pruning_of(options)
    for name, _, limits in _given(options):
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
            f"the task `{task}`, whose splits are scored by {_either(criteria)}."
        )
    if pruning_of(options) in ("pessimistic", "entropy"):
        _require(f"prune=`{pruning_of(options)}`", "the task", task, ("class",))
