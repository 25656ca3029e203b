"""Reading what is to be predicted: the task, the true answers, exposures and weights."""

from __future__ import annotations

import numpy as np

from rulebook.arrays import Floats
from rulebook.ir.schema import Kind
from rulebook.tables.table import Column
from rulebook.training.options import DatasetOptions

_MOST_CLASSES_AS_NUMBERS = 20


def infer_task(column: Column, options: DatasetOptions) -> str:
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
