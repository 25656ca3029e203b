"""A review budget, as users state it."""

from __future__ import annotations

import math
import re

import numpy as np

from rulebook.errors import RulebookError
from rulebook.ir.functions import DAY
from rulebook.ir.schema import Kind
from rulebook.mining.options import MineOptions
from rulebook.options import option_name
from rulebook.tables.spelling import find_names
from rulebook.training.dataset import Dataset

_STATED = re.compile(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(%|/\s*day)?\s*")


def budget_in_rows(options: MineOptions, dataset: Dataset) -> float:
    """The weight of the rows that may be flagged; infinite if no budget is given."""
    if options.budget is None:
        return math.inf
    stated = _STATED.fullmatch(
        f"{options.budget:f}" if isinstance(options.budget, float) else str(options.budget)
    )
    if stated is None or not float(stated[1]) or (stated[2] == "%" and float(stated[1]) > 100):
        raise RulebookError(
            f"{option_name('budget')} cannot be {options.budget!r}. Give a share of the rows, such "
            "as 0.02 or 2%, a count, or a count per day, as in 50/day."
        )
    number, unit, whole = float(stated[1]), stated[2], float(dataset.sample.weight.sum())
    number = float(options.budget) if isinstance(options.budget, float) else number
    if unit == "%" or (not unit and number < 1 and not options.per_day):
        return whole * number / (100 if unit else 1)
    return number * n_days(options, dataset) if unit or options.per_day else number


def n_days(options: MineOptions, dataset: Dataset) -> int:
    """The calendar days from the first row to the last."""
    columns = dataset.table.columns
    moments = [
        name for name, one in columns.items() if one.declared.kind in (Kind.DATE, Kind.TIMESTAMP)
    ]
    if options.per_day and moments:
        moments = [
            *find_names(
                [options.per_day],
                moments,
                f"{option_name('per_day')} names no column of times. The table",
            ).values()
        ]
    if len(moments) != 1:
        raise RulebookError(
            "A daily budget needs one column of dates or times. Name it with "
            f"{option_name('per_day')}."
        )
    column = columns[moments[0]]
    days = column.values // (DAY if column.declared.kind is Kind.TIMESTAMP else 1)
    return int(np.nanmax(days) - np.nanmin(days)) + 1
