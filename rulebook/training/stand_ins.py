"""What a rule file reads in place of a missing value or of a label that it does not list."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rulebook.arrays import Floats
from rulebook.ir.schema import Input, Kind, Value
from rulebook.tables.table import Column
from rulebook.training.columns import Features
from rulebook.training.rounding import printed_values


def declare_inputs(features: Features, missing: str) -> tuple[Input, ...]:
    """A complete column gets `missing as`, so that its rules need not speak of missing values."""
    inputs = []
    for column, values, has_missing in zip(
        features.columns, features.samples, features.has_missing, strict=True
    ):
        declared = column.declared
        typical = _typical(column, values)
        stands_in = missing == "impute" or not (has_missing or missing == "surrogate")
        missing_as = typical if stands_in else None
        other_as = (
            (typical if typical is not None else declared.labels[0]) if declared.labels else None
        )
        inputs.append(replace(declared, missing_as=missing_as, other_as=other_as))  # type: ignore[arg-type]
    return tuple(inputs)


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
