"""What a rule file reads in place of a missing value, and where it sends an unseen label."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rulebook.arrays import Floats, Mask
from rulebook.ir.conditions import names_in
from rulebook.ir.model import Model
from rulebook.ir.named_labels import named_labels
from rulebook.ir.rewrite import with_lists
from rulebook.ir.schema import Input, Kind, Value
from rulebook.tables.table import Column
from rulebook.training.inputs.columns import Features
from rulebook.training.rounding import printed_values

_MOST_LISTED = 60


def declare_inputs(features: Features, missing: str) -> tuple[Input, ...]:
    """A complete column gets `missing as`, so that its rules need not speak of missing values."""
    inputs = []
    for column, values, has_missing in zip(
        features.columns, features.samples, features.has_missing, strict=True
    ):
        declared = column.declared
        typical = _typical(column, values)
        stands_in = missing == "impute" or not (has_missing or missing == "surrogate")
        if _has_many_labels(declared):  # a stand-in would name a label that no rule does
            stands_in = missing == "impute"
            declared = replace(declared, is_text=declared.value_kind is Kind.LABELS)
        inputs.append(replace(declared, missing_as=typical if stands_in else None))
    return tuple(inputs)


def _has_many_labels(declared: Input) -> bool:
    return declared.kind is Kind.LABELS and len(declared.labels) > _MOST_LISTED


def without_unnamed_labels(model: Model) -> Model:
    """Many labels are often people or accounts, so a file holds only those that its rules name."""
    if not any(map(_has_many_labels, model.inputs)):
        return model
    used = {one.name for one in model.used_inputs}.union(
        *(names_in(let.expression) for let in model.lets)
    )
    inputs = [one for one in model.inputs if one.name in used or not _has_many_labels(one)]
    # The printer leaves out the labels of text, so a tree of such inputs can stay in its arrays.
    listing = [
        one for one in inputs if _has_many_labels(one) and (one.spellings or not one.is_text)
    ]
    if listing:
        model, named = (
            with_lists(model, lambda one: replace(one, rules=tuple(one.rules))),
            named_labels(model),
        )
        inputs = [_narrowed(one, named[one.name]) if one in listing else one for one in inputs]
    return replace(model, inputs=tuple(inputs))


def _narrowed(declared: Input, named: set[Value]) -> Input:
    labels = tuple(
        label for label in declared.labels if label in named or label == declared.missing_as
    )
    spellings = tuple(pair for pair in declared.spellings if pair[1] in named)
    return replace(declared, labels=labels or declared.labels[:1], spellings=spellings)


def label_rarity(column: Column) -> Floats:
    n_labels = len(column.declared.labels)
    counts = np.bincount(column.values + 1, minlength=n_labels + 1)[1:] if n_labels else np.zeros(0)
    return np.asarray(np.maximum(counts, 1) ** -0.5)


def takes_unseen(chosen: Mask, rarity: Floats) -> Mask:
    """For each set of labels (down), whether it holds the rare ones, with which unseen ones go."""
    return np.asarray(2 * np.einsum("...l,l->...", chosen, rarity) > rarity.sum() * (1 + 1e-9))


def imputed(column: Column, declared: Input) -> Column:
    """The column with its missing values filled as the declaration says."""
    if declared.missing_as is None:
        return column
    stand_in = column.values.dtype.type(declared.encoded_missing)
    return replace(column, values=np.where(column.is_missing(), stand_in, column.values))


def _typical(column: Column, sorted_values: Floats) -> Value | None:
    """The commonest label, or the median."""
    declared, n = column.declared, len(sorted_values)
    if declared.labels:
        counts = np.bincount(column.values + 1, minlength=2)[1:]
        return declared.labels[counts.argmax()] if counts.any() else None
    if not n:
        return None
    lower, upper = float(sorted_values[(n - 1) // 2]), float(sorted_values[n // 2])
    if declared.kind is not Kind.NUMBER:
        return declared.decode(lower)
    spread = float(sorted_values[3 * n // 4]) - float(sorted_values[n // 4])
    median = lower / 2 + upper / 2
    if lower == upper and len(repr(lower)) < 12:
        return lower + 0.0
    return float(printed_values(np.array([median]), spread)[0])
