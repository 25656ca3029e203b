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
from rulebook.ir.schema import Kind
from rulebook.ir.semantics import through_stand_ins
from rulebook.ir.valuesets import EVERYTHING, ValueSet
from rulebook.logic.simplify.run import simplification
from rulebook.tables.sample import Sample, all_rows
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.stand_ins import takes_unseen
from rulebook.training.measure import measured_again

Tests = Sequence[tuple[int, ValueSet]]  # (column, the values that match)


def write_model(dataset: Dataset, rules: Sequence[Tests]) -> Model:
    pending = Outcome(dataset.target.classes[0] if dataset.target.classes else 0.0)
    listed = numbered_list([condition_for(dataset, tests) for tests in rules], pending)
    model = measured_again(dataset.model(listed), dataset)
    if dataset.limits.monotone and dataset.limits.first_split is None:
        model = simplification(model).after  # rules that were pooled can often be joined
    return model


def with_shares_of(model: Model, dataset: Dataset, answers: Floats) -> Model:
    """The same decisions, with the shares of these classes (NaN if unknown) or probabilities."""
    sample, weight = dataset.sample, dataset.sample.weight
    if answers.ndim == 1:
        sample = replace(sample, rows=sample.rows[~np.isnan(answers)], y=answers)
    else:  # each row once for each class, weighing as much as it is likely
        y = np.repeat(np.arange(answers.shape[1], dtype=float), len(answers))
        sample = Sample(all_rows(len(y)), y, (answers.T * weight).ravel())
    if not len(sample.rows):
        return model
    pairs = zip(model.outcomes, measured_again(model, dataset, sample).outcomes, strict=True)
    return with_model_outcomes(model, [replace(old, shares=new.shares) for old, new in pairs])


def condition_for(dataset: Dataset, tests: Tests, shortest: bool = False) -> Expression:
    """The tests in the order of the table's columns, those on one column merged.

    An unseen label goes with the rare ones or, if `shortest`, so that the fewest are named.
    """
    merged: dict[int, ValueSet] = {}
    for column, values in sorted(tests, key=lambda test: test[0]):
        merged[column] = merged.get(column, EVERYTHING) & values
    parts: list[Expression] = []
    for column, values in merged.items():
        declared = dataset.inputs[column]
        if declared.labels:
            chosen = np.array([values.holds(code) for code in range(declared.other_code)])
            # A range of ranks says nothing of an unseen label, which is left to later rules.
            has_unseen = declared.kind is Kind.LABELS and (
                chosen.mean() > 0.5 if shortest else takes_unseen(chosen, dataset.rarity[column])
            )
            codes = np.flatnonzero(np.append(chosen, has_unseen)).tolist()
            values = ValueSet.of_codes(codes, declared.n_codes, values.missing)
        seen = through_stand_ins(declared, values)
        if declared.missing_as is None:
            seen = seen.with_missing(values.missing)
        parts += phrase(declared, seen)
    return conjunction(parts)
