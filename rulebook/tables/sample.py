"""The true answers of a table with their weights and exposures, checked once for every use."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Mask, Rows
from rulebook.errors import RulebookError
from rulebook.ir.schema import Kind, Target, TargetKind
from rulebook.options import option_name
from rulebook.tables.spelling import shown
from rulebook.tables.table import Column, Table

LARGEST_AMOUNT = 1e60  # squares of weighted sums of such amounts are still finite


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows in use, in rising order. The other arrays span the whole table."""

    rows: Rows
    y: Floats  # a class index, a number or a count of events
    weight: Floats
    exposure: Floats = field(default_factory=lambda: np.empty(0))

    def reweighted(self, weight: Floats) -> Sample:
        """With these weights, and without the rows that they give none."""
        return replace(self, rows=self.rows[self.of_rows(weight) > 0], weight=weight)

    def of_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if len(self.rows) == len(values) else values[self.rows]

    @property
    def row_weight(self) -> float:
        return row_weight(self.of_rows(self.weight))

    def take(self, rows: Integers | Rows) -> Sample:
        """The sample of a table that has only these rows."""
        exposure = self.exposure[rows] if len(self.exposure) else self.exposure
        return Sample(all_rows(len(rows)), self.y[rows], self.weight[rows], exposure)


def read_sample(table: Table, target: Target, sample_weight: Any = None) -> Sample:
    """All rows, with NaN for a missing answer. Weights are a column's name or one for each row."""
    column = table.columns[target.name]
    if target.kind is TargetKind.CLASS:
        y = column.values.astype(float)
        y[column.values < 0] = np.nan
    else:
        y = np.array(amounts_of(column, "the target", signed=target.kind is TargetKind.NUMBER))
    if target.kind is TargetKind.HAZARD:
        if target.exposure is None:
            raise RulebookError(
                "A relative hazard needs the column of follow-up times. Name it with "
                f"{option_name('time')} when fitting, or after `over` on the `predict` line."
            )
        _refuse(
            (y != 0) & (y != 1) & (y == y), f"Column {shown(target.name)}", "an event is 1 or 0"
        )
    exposure = np.ones(table.n_rows * (target.kind is TargetKind.RATE))
    if target.exposure is not None:
        role = "the time" if target.kind is TargetKind.HAZARD else "the exposure"
        exposure = np.array(amounts_of(table.columns[target.exposure], role))
    return Sample(all_rows(table.n_rows), y, read_weights(table, sample_weight), exposure)


def are_counts(weight: Floats) -> bool:
    return bool(weight.min() == 1 and (weight.max() == 1 or (weight == np.floor(weight)).all()))


def row_weight(weight: Floats) -> float:
    """What one row weighs: 1 if the weights are counts of rows, and otherwise their mean."""
    return 1.0 if are_counts(weight) else float(weight.mean())


def unusable_rows(sample: Sample, target: Target) -> dict[str, Mask]:
    """The rows that nothing can be learned from, under each reason."""
    reasons = {
        f"with no value in {shown(target.name)}": np.isnan(sample.y),
        "with a weight of zero": sample.weight == 0,
    }
    if target.exposure is not None:
        reasons[f"with {shown(target.exposure)} missing or 0"] = ~(sample.exposure > 0)
    return reasons


def all_rows(n_rows: int) -> NDArray[np.uint32]:
    return np.arange(n_rows, dtype=np.uint32)


def one_per_row(values: Any, option: str, n_rows: int) -> NDArray[Any]:
    given = np.asarray(values)
    if given.shape != (n_rows,):
        raise RulebookError(
            f"{option_name(option)} must have one value for each of the {n_rows:,} rows, "
            f"and it has the shape {given.shape}."
        )
    return given


def read_weights(table: Table, given: Any) -> Floats:
    if given is None:
        return np.ones(table.n_rows)
    if isinstance(given, str):
        where, weights = f"Column {shown(given)}", amounts_of(table.columns[given], "the weight")
    else:
        where = option_name("sample_weight")
        weights = one_per_row(given, "sample_weight", table.n_rows)
        try:
            weights = weights.astype(float)
        except (TypeError, ValueError) as error:
            raise RulebookError(f"{where} must hold numbers of 0 or more. {error}") from None
        weights = _checked(weights, where, "a weight")
    _refuse(np.isnan(weights), where, "a weight cannot be missing")
    return np.array(weights)


def amounts_of(column: Column, role: str, signed: bool = False) -> Floats:
    """A column that must hold numbers: a target, or an exposure, a time or a weight."""
    declared = column.declared
    if declared.kind not in (Kind.NUMBER, Kind.BOOLEAN):
        example = f", such as {shown(declared.labels[-1])}" if declared.labels else ""
        raise RulebookError(
            f"Column {shown(declared.name)} is {role}, so it must hold numbers. "
            f"It holds {'labels' if declared.labels else 'dates'}{example}."
        )
    return _checked(column.values, f"Column {shown(declared.name)}", role, signed)


def _checked(values: Floats, where: str, role: str, signed: bool = False) -> Floats:
    _refuse(np.abs(values) > LARGEST_AMOUNT, where, f"{role} must be finite and below 1e60")
    if not signed:
        _refuse(values < 0, where, f"{role} cannot be negative")
    return values


def _refuse(wrong: NDArray[np.bool_], where: str, rule: str) -> None:
    if wrong.any():
        raise RulebookError(f"{where}, row {wrong.argmax() + 1}: {rule}. Correct that value.")


def check_row_order(data: Any, values: Any, option: str) -> None:
    """A Series with the frame's index in another order could be meant by position or by label."""
    if hasattr(data, "iloc") and hasattr(values, "iloc"):
        own, given = data.index, values.index
        if len(own) == len(given) and not own.equals(given) and own.isin(given).all():
            raise RulebookError(
                f"{option_name(option)} has the table's index in another order. Use "
                "`.loc[table.index]` to match rows by it, or `.to_numpy()` to match them by "
                "position."
            )
