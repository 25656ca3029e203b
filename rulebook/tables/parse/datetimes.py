"""Dates and times as people write them."""

from __future__ import annotations

import re
from datetime import date, datetime

ORDERS = ("dmy", "mdy")
_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3], name[:4])
}
# Two digits mean a year of the century that starts here. Those between the two could be either.
FIRST_YEARS = 1930, 1969
_CLOCK = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{3,9})\.?[- /]?(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_PATTERNS = [re.compile(day + _CLOCK, re.IGNORECASE | re.ASCII) for day in _DAYS]


def datetime_readings(
    text: str, order: str | None, first_year: int = FIRST_YEARS[1]
) -> dict[str, date]:
    """The date or datetime that a text means under each order that fits it.

    Without a given order, a year of two digits has a reading under `ymd` too.
    """
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if match is None:
        return {}
    parts = match.groupdict()
    unclear = len(parts["year"]) == 2 and "first" in parts
    readings = {}
    for one in (order,) if order else (*ORDERS, "ymd") if unclear else ORDERS:
        try:
            readings[one] = _moment(parts, one, first_year)
        except ValueError:  # no such day
            continue
    return readings


def _moment(parts: dict[str, str], order: str, first_year: int) -> date:
    if "first" in parts:
        fields = dict(zip(order, (parts["first"], parts["second"], parts["year"]), strict=True))
        year, month, day = fields["y"], fields["m"], fields["d"]
    else:
        year, month, day = parts["year"], parts["month"], parts["day"]
    whole_year = int(year) if len(year) > 2 else first_year + (int(year) - first_year) % 100
    found = date(whole_year, int(_MONTHS.get(month.lower(), month)), int(day))
    if parts["hour"] is None:
        return found
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    zone = parts["zone"] or ""
    return datetime.fromisoformat(
        f"{found}T{hour:02}{parts['rest']}{'Z' if zone.isalpha() else zone}"
    )
