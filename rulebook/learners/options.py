"""The options of all learners together, for what takes any of them by its `algorithm`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import Field, field, fields, make_dataclass
from typing import Any, get_type_hints

from rulebook.distillation.options import DistillOptions
from rulebook.options import choice
from rulebook.scorecards.options import ScorecardOptions
from rulebook.training.options import TREES
from rulebook.trees.options import ENSEMBLES, FitOptions

GROUPS: tuple[Any, ...] = (FitOptions, DistillOptions, ScorecardOptions)
ALGORITHMS = (*TREES, *ENSEMBLES, DistillOptions.algorithm, ScorecardOptions.algorithm)


def _every_option() -> dict[str, Field[Any]]:
    found = {declared.name: declared for group in reversed(GROUPS) for declared in fields(group)}
    return found | {"algorithm": choice("The learner.", "cart", choices=ALGORITHMS)}


def option_class(name: str, keeps: Callable[[str, Mapping[str, Any]], bool]) -> Any:
    """A dataclass that holds, unchecked, the options whose name and limits it `keeps`."""
    types = {n: hint for group in reversed(GROUPS) for n, hint in get_type_hints(group).items()}
    parts = [
        (option, types[option], field(default=declared.default, metadata=declared.metadata))
        for option, declared in _every_option().items()
        if keeps(option, declared.metadata)
    ]
    return make_dataclass(name, parts, kw_only=True, eq=False, repr=False)


LearnerOptions = option_class("LearnerOptions", lambda name, limits: name != "threshold")
