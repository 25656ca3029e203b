"""Reading what is to be predicted: the task, the true answers, exposures and weights."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rulebook.errors import RulebookError
from rulebook.ir.schema import Kind
from rulebook.tables.columns import Column
from rulebook.tables.spelling import shown
from rulebook.trees.options import ProblemOptions
from rulebook.trees.records import Floats

_MOST_CLASSES_AS_NUMBERS = 20
_LARGEST_AMOUNT = 1e60  # squares of weighted sums of such amounts are still finite


def infer_task(column: Column, options: ProblemOptions) -> str:
    """Labels and booleans are classes, and so are a few whole numbers that repeat."""
    if options.task or options.exposure or options.time:
        return options.task or ("survival" if options.time else "poisson")
    if column.declared.kind is not Kind.NUMBER:
        return "class"
    for values in (column.values[:1000], column.values):
        distinct = np.unique(values)
        distinct = distinct[~np.isnan(distinct)]
        if len(distinct) > _MOST_CLASSES_AS_NUMBERS or (distinct != np.floor(distinct)).any():
            return "regression"
    return "class" if len(distinct) <= max(3, len(column.values) // 3) else "regression"


def amounts_of(column: Column, role: str, signed: bool = False) -> Floats:
    """A column that must hold numbers: a target, or an exposure, a time or a weight."""
    declared = column.declared
    if declared.kind not in (Kind.NUMBER, Kind.BOOLEAN):
        example = f", such as {shown(declared.labels[-1])}" if declared.labels else ""
        raise RulebookError(
            f"Column {shown(declared.name)} is {role}, so it must hold numbers. "
            f"It holds {'labels' if declared.labels else 'dates'}{example}."
        )
    return checked_amounts(column.values, f"Column {shown(declared.name)}", role, signed)


def checked_amounts(values: Floats, where: str, role: str, signed: bool = False) -> Floats:
    refuse(np.abs(values) > _LARGEST_AMOUNT, where, f"{role} must be finite and below 1e60")
    if not signed:
        refuse(values < 0, where, f"{role} cannot be negative")
    return values


def refuse(wrong: NDArray[np.bool_], where: str, rule: str) -> None:
    if wrong.any():
        raise RulebookError(f"{where}, row {wrong.argmax() + 1}: {rule}. Correct that value.")


def expected_events(time: Floats, event: Floats, weight: Floats) -> Floats:
    """The cumulative hazard at each row's time, which makes survival a problem of rates.

    As in rpart, the hazard is constant between the times of events.
    """
    ends = np.unique(time[event > 0])
    knots = np.concatenate([[0.0], ends[:-1], [time.max()]])
    stretch, n = knots.searchsorted(time) - 1, len(knots) - 1
    leaving = np.bincount(stretch, weight, n)
    surviving = leaving[::-1].cumsum()[::-1] - leaving
    lived = surviving * np.diff(knots) + np.bincount(stretch, weight * (time - knots[stretch]), n)
    hazard = np.bincount(stretch, weight * event, n) / lived
    return np.asarray(np.interp(time, knots, np.append(0.0, (hazard * np.diff(knots)).cumsum())))
