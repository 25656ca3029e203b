"""Giving each rule of a list the outcome that its rows call for, within any monotone limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.ir.model import Model
from rulebook.ir.rewrite import with_model_outcomes
from rulebook.ir.rules import Outcome
from rulebook.ir.schema import Target
from rulebook.logic.check.monotone import level_of
from rulebook.scoring.predict import predictor_of
from rulebook.solver.monotone import rising_steps
from rulebook.tables.sample import Sample
from rulebook.training.dataset import Dataset
from rulebook.training.hierarchy import Hierarchy
from rulebook.training.tasks import Task


def rule_outcomes(
    task: Task, target: Target, deciding: NDArray[Any], n_rules: int, sample: Sample
) -> list[Outcome | None]:
    """Each rule's outcome, given the rule that decides each row; last, that of all rows together.

    A rule without rows has None.
    """
    groups = Hierarchy.flat(n_rules)
    summary = task.summarise(groups, deciding + np.int64(1), sample)
    values, shares = task.printed(groups, summary)
    outcomes = [
        Outcome(value)
        if shares is None
        else Outcome(target.classes[int(value)], (*shares[node].tolist(),))
        for node, value in enumerate(values.tolist())
    ]
    return [
        outcomes[node] if summary.weight[node] else None for node in (*range(1, n_rules + 1), 0)
    ]


def measured_outcomes(
    model: Model, task: Task, deciding: NDArray[Any], sample: Sample, monotone: Mapping[str, int]
) -> list[Outcome | None]:
    """`rule_outcomes`, in which rules that stand in the wrong order are pooled until none do."""
    n_rules = len(model.rule_names)
    pool = np.arange(n_rules)
    order = _order(model, monotone)
    while True:
        *pooled, overall = rule_outcomes(task, model.target, pool[deciding], n_rules, sample)
        outcomes = [pooled[one] for one in pool]
        levels = [
            level_of(model, new or old) for new, old in zip(outcomes, model.outcomes, strict=True)
        ]
        wrong = [
            (levels[low] - levels[high], low, high)
            for low, high in order
            if pool[low] != pool[high]
        ]
        if not wrong or (worst := max(wrong))[0] <= 0:
            return [*outcomes, overall]
        pool[pool == pool[worst[1]]] = pool[worst[2]]


def measured_again(model: Model, dataset: Dataset, sample: Sample | None = None) -> Model:
    """The list with its outcomes measured on the data set. A rule without rows gets the table's."""
    deciding = predictor_of(model).score(dataset.table, dataset.threads).rule
    sample = sample or dataset.sample
    deciding = np.resize(deciding, len(sample.y))  # a sample may hold the table several times over
    overall = rule_outcomes(dataset.task, model.target, 0 * deciding, 1, sample)[0]
    assert overall is not None
    model = with_model_outcomes(model, [overall] * len(model.rule_names))
    measured = measured_outcomes(model, dataset.task, deciding, sample, dataset.limits.monotone)
    return with_model_outcomes(model, [outcome or overall for outcome in measured[:-1]])


def _order(model: Model, monotone: Mapping[str, int]) -> set[tuple[int, int]]:
    """Pairs of rules of which the first may not have the higher level. Overrides are policy."""
    first, listed = len(model.overrides), replace(model, overrides=())
    return {
        (first + step.lower, first + step.higher)
        if direction > 0
        else (first + step.higher, first + step.lower)
        for name, direction in monotone.items()
        for step in rising_steps(listed, model.lists[0], name)
        if step.row is not None
    }
