"""All that can differ between SQL engines, with the commonest form as the default.

In the format strings, `{0}` is the column, value or list that the form applies to.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from rulebook.errors import RulebookError
from rulebook.exporters.storage import Storage

TYPES = {
    Storage.NUMBER: "DOUBLE", Storage.WHOLE: "BIGINT", Storage.TEXT: "VARCHAR",
    Storage.BOOLEAN: "BOOLEAN", Storage.DATE: "DATE", Storage.TIMESTAMP: "TIMESTAMP",
}  # fmt: skip

# Of a date or timestamp that has been read, or of text {0} and a pattern {1}. LIKE is not used,
# since its escapes and collations differ.
_FUNCTIONS = {
    **{part: f"EXTRACT({part.upper()} FROM {{0}})" for part in ("year", "month", "day", "hour")},
    "weekday": "EXTRACT(ISODOW FROM {0})",
    "trunc": "TRUNC({0})",
    "starts with": "LEFT({0}, LENGTH({1})) = {1}",
    "ends with": "RIGHT({0}, LENGTH({1})) = {1}",
    "contains": "POSITION({1} IN {0}) > 0",
}

# How a query works out values once per row and still returns only the table's columns.
# Each is a template in templates/sql.
Layout = Literal["chained", "lateral", "grouped", "correlated", "json_table"]
ShortLayout = Literal["struct", "values", "scalar"]


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    layout: Layout = "chained"
    short_layout: ShortLayout | None = None  # for a list that a person will read
    is_plain_only: bool = False  # we know no exact readers for it
    types: Mapping[Storage, str] = field(default_factory=lambda: TYPES)
    # A column as an exact value of its kind, NULL if missing. The default is a cast.
    readers: Mapping[Storage, str] = field(default_factory=dict)

    flag: str = "{1}"  # a column of numbers or of booleans, as a number; {1} reads one of numbers
    # A column of text, or the error {1} if the engine has made booleans of its yes and no.
    unless_boolean: str = "{0}"

    # Names.
    quotes: str = '""'
    lone_quotes: str | None = None  # for a column that no table name qualifies
    name_escapes: Mapping[str, str] | None = None  # by default, the closing quote is doubled
    impossible_name: str = r"\x00"  # a pattern
    fold: Callable[[str], str] = str  # names that fold alike are one name
    upper_names: bool = False  # an unquoted name means its upper case
    longest_name: int = 10_000
    dots_in_quotes: bool = False  # quotes may hold a whole path to a table

    # Text. A character that is unsafe or unprintable is spliced in by its code.
    text: str = "'{0}'"
    empty_text: str = "''"
    unsafe: str = "\\"
    ascii_only: bool = False  # its clients may read a script in another code page
    like: str = "{0} LIKE {1}"  # for plain SQL
    wildcards: str = "%_"  # of `like`; the first stands for any text
    like_escape: Literal["clause", "backslash", "brackets"] = "clause"  # the clause is ESCAPE
    character: str = "CHR({code})"
    concatenation: tuple[str, str] = ("({0})", " || ")
    label: str = "{0}"  # text that is compared with a column
    null_text: str = "CAST(NULL AS VARCHAR)"
    holds_nul: bool = True

    # Other constants.
    double: str = "{exponent}"
    plain_thresholds: bool = False  # any decimal compared with a double is read exactly
    rounds_twice: bool = False  # reads decimals by way of a wider float
    least_double: float = 0.0
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{0}'"
    timestamp: str = "TIMESTAMP '{0}'"
    times_are_text: bool = False  # in any of several forms, which even plain SQL must read
    years: tuple[int, int] = (1, 9999)

    # Arithmetic.
    non_finite: str | None = "CAST('{0}' AS DOUBLE)"  # Infinity, -Infinity or NaN, if it has them
    without_nan: str = "NULLIF({0}, CAST('NaN' AS DOUBLE))"
    overflow_fails: bool = False
    whole: str | None = None  # the type to cast a whole double to, if not that of such a column
    greatest: str = "GREATEST({0})"
    least: str = "LEAST({0})"
    element: str | None = None  # item {1} of a list, counted from 1
    # Those that differ from the default, and `microseconds` from 1970.
    functions: Mapping[str, str] = field(default_factory=dict)

    # Queries and their limits.
    exclude: str = "EXCEPT"
    lateral: str = "CROSS JOIN LATERAL"
    rows: Literal["named", "bare", "union", "function", "array"] = "named"  # written inline
    most_depth: int = 16
    most_terms: int = 100
    most_stages: int = 200
    most_values: int = 10_000  # that one stage can hand on
    most_bytes: int | None = None
    most_view_bytes: int | None = None
    script_bytes: int = 900_000  # what a verification query may take with default settings
    advice: str = ""

    def reader(self, storage: Storage) -> str:
        cast = "{0}" if storage is Storage.WHOLE else f"CAST({{0}} AS {self.types[storage]})"
        return self.readers.get(storage, cast)

    def as_whole(self, number: str) -> str:
        return f"CAST({number} AS {self.whole or self.types[Storage.WHOLE]})"

    def function(self, name: str, *arguments: str) -> str:
        if not (form := self.functions.get(name, _FUNCTIONS.get(name))):
            raise RulebookError(
                f"There is no way to work out `{name}` in {self.title}. Name your engine's dialect."
            )
        return form.format(*arguments)

    def holds(self, value: object) -> bool:
        """Whether a column of this engine can store the value."""
        if isinstance(value, str):
            return self.holds_nul or "\0" not in value
        if isinstance(value, date):
            return self.years[0] <= value.year <= self.years[1]
        if isinstance(value, float):
            finite = math.isfinite(value)
            return not 0 < abs(value) < self.least_double if finite else bool(self.non_finite)
        return not isinstance(value, int) or -(2**63) <= value < 2**63
