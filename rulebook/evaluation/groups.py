"""Rows grouped by a column: by its values, its quarters, or a calendar period."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.errors import RulebookError
from rulebook.ir.functions import DAY
from rulebook.ir.schema import Kind
from rulebook.language.words import literal
from rulebook.options import option_name
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import typed_table
from rulebook.tables.table import Column

MOST_GROUPS, MOST_PERIODS = 100, 2000
_MOST_NUMBERS = 12  # a column with more distinct numbers or dates is cut into quarters
_PERIODS = ("day", "week", "month", "quarter", "year")


class Groups(NamedTuple):
    names: list[str]
    codes: NDArray[Any]  # for each row


def column_and_period(by: str, columns: Sequence[str]) -> tuple[str, str | None]:
    name, colon, period = by.rpartition(":")
    if not colon or by in columns:
        return by, None
    if period not in _PERIODS:
        raise RulebookError(f"In {option_name('by')}, a period is one of {', '.join(_PERIODS)}.")
    return name, period


def read_groups(source: RawTable, by: str, counts: NDArray[Any] | None = None) -> Groups:
    """`counts` says how many rows each stands for."""
    name, period = column_and_period(by, source.names)
    column = typed_table(source, keep=[name], exclude=source.names).columns[name]
    blank = column.is_missing()
    if blank.all():
        return Groups(["(missing)"], np.zeros(len(blank), np.intp))
    present = column.values[~blank] if blank.any() else column.values
    if period is not None:
        names, codes = _periods(column, present, period)
    elif column.declared.kind.has_labels:
        if len(column.declared.labels) > MOST_GROUPS:
            raise RulebookError(
                f"{option_name('by')} `{name}` has {len(column.declared.labels):,} labels, and the "
                f"limit is {MOST_GROUPS}. Group them in a column of their own."
            )
        names, codes = list(map(literal, column.declared.labels)), present
    else:
        names, codes = _ranges(column, present, None if counts is None else counts[~blank])
    if blank.any():
        whole = np.full(len(blank), len(names))
        whole[~blank] = codes
        names, codes = [*names, "(missing)"], whole
    is_used = np.bincount(codes, minlength=len(names)) > 0
    if is_used.all():
        return Groups(names, codes)
    return Groups(
        [n for n, used in zip(names, is_used, strict=True) if used], (is_used.cumsum() - 1)[codes]
    )


def _periods(column: Column, values: NDArray[Any], period: str) -> Groups:
    declared = column.declared
    if declared.kind not in (Kind.DATE, Kind.TIMESTAMP):
        raise RulebookError(
            f"`{declared.name}` holds no dates, so it has no {period}. Leave `:{period}` out of "
            f"{option_name('by')}."
        )
    days = values.astype(np.int64) // int(DAY if declared.kind is Kind.TIMESTAMP else 1)
    epoch = date(1970, 1, 1).toordinal()
    if not 0 < epoch + int(days.min()) <= epoch + int(days.max()) <= date.max.toordinal():
        raise beyond_the_calendar(declared.name)
    days -= (first := int(days.min()))
    seen = np.flatnonzero(np.bincount(days))
    titles = [_title(date.fromordinal(epoch + first + day), period) for day in seen.tolist()]
    numbers = {title: number for number, title in enumerate(dict.fromkeys(titles))}
    if len(numbers) > MOST_PERIODS:
        raise RulebookError(
            f"`{declared.name}` has {len(numbers):,} periods, and the limit is {MOST_PERIODS:,}. "
            "Choose a longer period."
        )
    of_day = np.zeros(seen[-1] + 1, np.intp)
    of_day[seen] = [numbers[title] for title in titles]
    return Groups(list(numbers), of_day.take(days))


def beyond_the_calendar(column: str) -> RulebookError:
    return RulebookError(
        f"`{column}` holds a date outside the years 1 to 9999, such as infinity. Make it blank."
    )


def _title(day: date, period: str) -> str:
    if period == "week":
        return "{}-W{:02}".format(*day.isocalendar())
    if period == "quarter":
        return f"{day.year}-Q{(day.month + 2) // 3}"
    return day.isoformat()[: {"year": 4, "month": 7, "day": 10}[period]]


def _ranges(column: Column, values: NDArray[Any], counts: NDArray[Any] | None) -> Groups:
    def shown(position: float) -> str:
        return literal(column.declared.decode(float(position)))

    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= _MOST_NUMBERS:
        return Groups(list(map(shown, distinct)), codes)
    so_far = np.bincount(codes, counts).cumsum()
    edges = np.unique(
        distinct[so_far.searchsorted((so_far[-1] - 1) * np.arange(1, 4) // 4, "right")]
    )
    between = (f"above {shown(low)}, up to {shown(high)}" for low, high in pairwise(edges))
    names = [f"up to {shown(edges[0])}", *between, f"above {shown(edges[-1])}"]
    return Groups(names, edges.searchsorted(distinct)[codes])
