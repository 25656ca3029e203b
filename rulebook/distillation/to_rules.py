"""Rules that the search found, as a model whose outcomes come from the real rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulebook.arrays import Floats
from rulebook.ir.conditions import Expression, conjunction
from rulebook.ir.model import Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.rewrite import numbered_list, with_model_outcomes
from rulebook.ir.rules import Outcome
from rulebook.ir.semantics import through_stand_ins
from rulebook.ir.valuesets import EVERYTHING, ValueSet
from rulebook.scoring.predict import predictor_of
from rulebook.tables.sample import Sample
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import rule_outcomes

Tests = Sequence[tuple[int, ValueSet]]  # (column, the values that match)


def write_model(dataset: Dataset, rules: Sequence[Tests]) -> Model:
    pending = Outcome(dataset.target.classes[0] if dataset.target.classes else 0.0)
    listed = numbered_list([_condition(dataset, tests) for tests in rules], pending)
    model = Model(dataset.target, dataset.inputs, listed)
    *measured, overall = _measured(model, dataset, dataset.sample)
    return with_model_outcomes(model, [outcome or overall or pending for outcome in measured])


def with_real_shares(model: Model, dataset: Dataset, truth: Floats) -> Model:
    """The same decisions, with the shares of the true classes where a rule's rows have any."""
    known = replace(dataset.sample, rows=dataset.sample.rows[~np.isnan(truth)], y=truth)
    pairs = zip(model.outcomes, _measured(model, dataset, known), strict=False)
    return with_model_outcomes(
        model, [replace(old, shares=new.shares if new else None) for old, new in pairs]
    )


def _measured(model: Model, dataset: Dataset, sample: Sample) -> list[Outcome | None]:
    deciding = predictor_of(model).score(dataset.table, dataset.threads).rule
    return rule_outcomes(dataset.task, model.target, deciding, len(model.rule_names), sample)


def _condition(dataset: Dataset, tests: Tests) -> Expression:
    """The tests in the order of the table's columns, those on one column merged."""
    merged: dict[int, ValueSet] = {}
    for column, values in sorted(tests, key=lambda test: test[0]):
        merged[column] = merged.get(column, EVERYTHING) & values
    parts: list[Expression] = []
    for column, values in merged.items():
        declared = dataset.inputs[column]
        seen = through_stand_ins(declared, values)
        if declared.missing_as is None:
            seen = seen.with_missing(values.missing)
        parts += phrase(declared, seen)
    return conjunction(parts)
