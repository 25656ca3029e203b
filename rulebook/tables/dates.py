"""Columns of text as dates or timestamps, never guessing between day and month."""

from __future__ import annotations

from collections import Counter
from datetime import date, datetime

import numpy as np
import pyarrow as pa

from rulebook.ir.schema import Input, Kind
from rulebook.tables.arrays import Arrow, encode, try_cast
from rulebook.tables.frames import at_positions
from rulebook.tables.moments import readings_of
from rulebook.tables.numbers import without_markers
from rulebook.tables.source import CellError, Origin, on_distinct
from rulebook.tables.spelling import shown

_ISO_TYPES = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def read_dates(text: Arrow, name: str, origin: Origin) -> Arrow:
    """Dates, or timestamps if any cell has a time of day."""
    if not origin.reading.na_values and (moments := _iso(text)) is not None:
        return moments
    encoded = encode(text)
    values = without_markers(encoded.values, origin)
    with on_distinct(encoded):
        moments = _iso(values)
        return encoded.spread(
            _written(values.to_pylist(), name, origin) if moments is None else moments
        )


def _iso(text: Arrow) -> Arrow | None:
    return next((found for kind in _ISO_TYPES if (found := try_cast(text, kind)) is not None), None)


def _written(texts: list[str | None], name: str, origin: Origin) -> Arrow:
    order = origin.reading.date_order or origin.date_orders.get(name)
    readings = {i: readings_of(text, order) for i, text in enumerate(texts) if text is not None}
    if order is None:
        fitting = Counter(one for found in readings.values() for one in found)
        best = [one for one, count in fitting.items() if count == max(fitting.values())] or ["dmy"]
        order = best[0]
        if len(best) == 1 and fitting:
            origin.date_orders[name] = order
        _refuse_ambiguous(readings, best, texts)
    for index, found in readings.items():
        if order not in found:
            raise CellError(index, _not_a_date(str(texts[index]), order))
    moments = {index: found[order] for index, found in readings.items()}
    timed = any(isinstance(moment, datetime) for moment in moments.values())
    declared = Input(name, Kind.TIMESTAMP if timed else Kind.DATE)
    positions = np.full(len(texts), np.nan)
    positions[list(moments)] = [declared.position(moment) for moment in moments.values()]
    return at_positions(positions, declared.kind)


def _refuse_ambiguous(
    readings: dict[int, dict[str, date]], orders: list[str], texts: list[str | None]
) -> None:
    for index, found in readings.items():
        if len({found.get(order) for order in orders}) > 1:
            choices = " or ".join(f"--date-order {one} ({_ORDER_NAMES[one]})" for one in orders)
            raise CellError(
                index,
                f"the date {shown(texts[index])} is ambiguous: the column does not show which "
                f"number is the day and which the month. Pass {choices}.",
            )


def _not_a_date(text: str, order: str) -> str:
    if readings_of(text, None):
        return (
            f"the date {shown(text)} does not fit the order that this column is read in "
            f"({_ORDER_NAMES[order]}). Write all its dates one way, and name it with --date-order."
        )
    if text.replace(".", "", 1).isdecimal():
        return (
            f"{shown(text)} is a number, not a date. If it is a spreadsheet's serial number, "
            "format the column as dates and save it again."
        )
    return (
        f"{shown(text)} is not a date. Write it like 2024-01-31, or pass --na-values if it means "
        "missing."
    )
