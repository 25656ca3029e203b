"""Rules that the search found, as a model whose outcomes come from the real rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulebook.distillation.lesson import mean_and_spread
from rulebook.ir.conditions import Expression, conjunction
from rulebook.ir.meaning import through_stand_ins
from rulebook.ir.model import Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.rules import Else, Outcome, Rule, RuleList
from rulebook.ir.valuesets import EVERYTHING, ValueSet
from rulebook.logic.results import with_outcomes
from rulebook.scoring.digits import printed_shares, printed_values
from rulebook.scoring.predict import predictor_of
from rulebook.trees.problem import Problem
from rulebook.trees.records import Floats
from rulebook.trees.tasks import Classes

Tests = Sequence[tuple[int, ValueSet]]  # (column, the values that match)


def write_model(problem: Problem, rules: Sequence[Tests]) -> Model:
    pending = Outcome(problem.target.classes[0] if problem.target.classes else 0.0)
    named = (Rule(f"r{i}", _condition(problem, tests), pending) for i, tests in enumerate(rules, 1))
    model = Model(problem.target, problem.inputs, RuleList(tuple(named), Else(pending)))
    deciding = predictor_of(model).score(problem.table, problem.threads).rule
    return _with_outcomes(model, _outcomes(problem, deciding, len(rules) + 1))


def with_real_shares(model: Model, problem: Problem, truth: Floats) -> Model:
    """The same decisions, with the shares of the true classes where a rule's rows have any."""
    known = np.flatnonzero(~np.isnan(truth))
    deciding = predictor_of(model).score(problem.table, problem.threads).rule
    shape = len(model.outcomes), len(model.target.classes)
    counts = _class_counts(deciding[known], truth[known], problem.sample.weight[known], shape)
    outcomes = [
        replace(
            outcome, shares=tuple(printed_shares(line[None])[0].tolist()) if line.any() else None
        )
        for outcome, line in zip(model.outcomes, counts, strict=True)
    ]
    return _with_outcomes(model, outcomes)


def _with_outcomes(model: Model, outcomes: Sequence[Outcome]) -> Model:
    return replace(model, body=with_outcomes(model.lists[0], outcomes))


def _class_counts(
    deciding: NDArray[np.integer], y: Floats, weight: Floats, shape: tuple[int, int]
) -> Floats:
    """Rules x classes: the weight of the rows that each rule decides."""
    cells = deciding * shape[1] + y.astype(int)
    return np.bincount(cells, weight, shape[0] * shape[1]).reshape(shape).astype(float)


def _condition(problem: Problem, tests: Tests) -> Expression:
    """The tests in the order of the table's columns, those on one column merged."""
    merged: dict[int, ValueSet] = {}
    for column, values in sorted(tests, key=lambda test: test[0]):
        merged[column] = merged.get(column, EVERYTHING) & values
    parts: list[Expression] = []
    for column, values in merged.items():
        declared = problem.inputs[column]
        seen = through_stand_ins(declared, values)
        if declared.missing_as is None:
            seen = seen.with_missing(values.missing)
        parts += phrase(declared, seen)
    return conjunction(parts)


def _outcomes(problem: Problem, deciding: NDArray[np.integer], n_rules: int) -> list[Outcome]:
    y, weight, classes = problem.sample.y, problem.sample.weight, problem.target.classes
    if isinstance(problem.task, Classes):
        counts = _class_counts(deciding, y, weight, (n_rules, len(classes)))
        decided, shares = problem.task.decide(counts).tolist(), printed_shares(counts).tolist()
        return [Outcome(classes[k], tuple(line)) for k, line in zip(decided, shares, strict=True)]
    anchor = np.zeros(n_rules)
    anchor[deciding] = y  # summing about one of its own values keeps a constant rule exact
    shift = np.bincount(deciding, weight * (y - anchor[deciding])) / np.bincount(deciding, weight)
    _, spread = mean_and_spread(y, weight)
    return [Outcome(value) for value in printed_values(anchor + shift, spread).tolist()]
