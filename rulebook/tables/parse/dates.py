"""Columns of text as dates or timestamps, never guessing between day and month."""

from __future__ import annotations

from collections import Counter
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulebook.ir.schema import Input, Kind
from rulebook.options import option_name
from rulebook.tables.arrow import Arrow, factorize, holds_any, single, try_cast
from rulebook.tables.encoding import MICROSECONDS_A_DAY, decode_cells, encode_cells
from rulebook.tables.parse.datetimes import FIRST_YEARS, datetime_readings
from rulebook.tables.parse.numbers import without_markers
from rulebook.tables.raw_table import CellError, Origin, on_distinct
from rulebook.tables.spelling import shown

_ISO_TYPES = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
_DAY_AND_CLOCK = r"(?s)^(?P<day>.+?)(?P<clock>(?:T|,? +)\d\d?:.*)?$"
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def read_dates(text: Arrow, name: str, origin: Origin) -> Arrow:
    """Dates, or timestamps if any cell has a time of day."""
    if not origin.reading.na_values and (moments := iso_dates(text)) is not None:
        return moments
    text = single(without_markers(text, origin))
    if (moments := iso_dates(text)) is not None:
        return moments
    # Whole timestamps seldom repeat, but their days and their clocks do.
    days, clocks = pc.extract_regex(text, _DAY_AND_CLOCK).flatten()
    dates = _each_distinct(days, "", name, origin)
    if not holds_any(clocks, b":"):
        return dates
    try:
        times = _each_distinct(clocks, "1970-01-01", name, origin)
    except CellError as error:
        raise CellError(error.index, f"{shown(text[error.index])} has no valid time.") from None
    encoded_values = encode_cells(dates) * MICROSECONDS_A_DAY + encode_cells(times)
    return decode_cells(encoded_values, Kind.TIMESTAMP)


def iso_dates(text: Arrow) -> Arrow | None:
    """None unless all cells are written in the one international way."""
    return next((found for kind in _ISO_TYPES if (found := try_cast(text, kind)) is not None), None)


def _each_distinct(text: Arrow, prefix: str, name: str, origin: Origin) -> Arrow:
    factorized = factorize(text)
    with on_distinct(factorized):
        texts = [prefix + value for value in factorized.values.to_pylist()]
        return factorized.spread(_written(texts, name, origin))


def _written(texts: list[str], name: str, origin: Origin) -> Arrow:
    order = origin.reading.date_order or origin.date_orders.get(name)
    first_year = origin.reading.first_year
    readings = [datetime_readings(text, order, first_year or FIRST_YEARS[1]) for text in texts]
    if order is None:
        fitting = Counter(one for found in readings for one in found)
        best = [one for one, count in fitting.items() if count == max(fitting.values())]
        _refuse_ambiguous(readings, best, texts)
        order = best[0] if best else "dmy"
        if len(best) == 1:
            origin.date_orders[name] = order
    for index, found in enumerate(readings):
        if order not in found:
            raise CellError(index, _not_a_date(texts[index], order))
        if not first_year and FIRST_YEARS[0] <= found[order].year - 100 < FIRST_YEARS[1]:
            _refuse_doubtful_century(index, texts[index], order, found[order])
    moments = [found[order] for found in readings]
    timed = any(isinstance(moment, datetime) for moment in moments)
    declared = Input(name, Kind.TIMESTAMP if timed else Kind.DATE)
    return decode_cells(np.array([declared.encode(one) for one in moments]), declared.kind)


def _refuse_ambiguous(readings: list[dict[str, date]], orders: list[str], texts: list[str]) -> None:
    for index, found in enumerate(readings):
        if len({found.get(order) for order in orders}) > 1:
            choices = " or ".join(
                f"{option_name('date_order', one)} ({_ORDER_NAMES[one]})" for one in orders
            )
            raise CellError(
                index,
                f"the date {shown(texts[index])} is ambiguous: the column does not show which "
                f"number is the day and which the month. Pass {choices}.",
            )


def _refuse_doubtful_century(index: int, text: str, order: str, later: date) -> None:
    if datetime_readings(text, order, FIRST_YEARS[0]).get(order) != later:
        raise CellError(
            index,
            f"the year of {shown(text)} is ambiguous: {later.year - 100} or {later.year}. Name "
            "the earliest year that the column can hold, as in "
            f"{option_name('first_year', FIRST_YEARS[0])}.",
        )


def _not_a_date(text: str, order: str) -> str:
    if datetime_readings(text, None):
        return (
            f"the date {shown(text)} does not fit the order that this column is read in "
            f"({_ORDER_NAMES[order]}). Write all its dates one way, and name it with "
            f"{option_name('date_order')}."
        )
    if text.replace(".", "", 1).isdecimal():
        return (
            f"{shown(text)} is a number, not a date. If it is a spreadsheet's serial number, "
            "format the column as dates and save it again."
        )
    return (
        f"{shown(text)} is not a date. Write it like 2024-01-31, or pass "
        f"{option_name('na_values')} if it means missing."
    )
