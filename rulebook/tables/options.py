"""The options that settle what a table leaves ambiguous."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from rulebook.errors import RulebookError
from rulebook.keywords import option, refuse_unknown

_CHOICES = {
    "file_format": ("csv", "parquet", "excel", "jsonl"),
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy", "ymd"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Every command that reads a table takes these, with dashes."""

    file_format: str | None = option("csv, parquet, excel or jsonl. Default: as found.")
    encoding: str = option("The encoding of a text file, such as cp1252 or gbk.", "utf-8")
    separator: str | None = option("The character between cells, or `tab`.")
    sheet: str | None = option("The Excel sheet to read, by name or number.")
    header_row: int | None = option("The row that holds the column names, from 1.")
    skip_rows: tuple[int, ...] = option("A row to leave out, such as units or totals.", ())
    keep_rows: tuple[int, ...] = option("A row that is data, though blank or like totals.", ())
    decimal: str | None = option("The decimal mark: . or ,")
    date_order: str | None = option("dmy, mdy or ymd, for dates such as 01/02/2024.")
    na_values: tuple[str, ...] = option("Another text that means a missing value.", ())
    units: tuple[str, ...] = option("A text to ignore beside numbers, such as kg or %.", ())
    number_duplicates: bool = option("Add its position to a column name that repeats.", False)
    keep_spellings: bool = option("Learn labels that differ only in case as different.", False)
    allow_near_labels: bool = option(
        "Score a label that nearly matches a listed one as unlisted, and do not stop.", False
    )

    def __post_init__(self) -> None:
        for name in ("skip_rows", "keep_rows", "na_values", "units"):
            given = getattr(self, name) or ()
            object.__setattr__(self, name, (given,) if isinstance(given, str | Real) else (*given,))
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        self._check()

    def _check(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                listed = " or ".join(f"`{choice}`" for choice in choices)
                raise RulebookError(f"--{name.replace('_', '-')} takes {listed}.")
        texts = (*self.na_values, *self.units, self.encoding, self.separator or "")
        if not all(isinstance(text, str) for text in texts) or not all(self.units):
            raise RulebookError("--na-values, --units, --encoding and --separator take text.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise RulebookError("--separator takes one ASCII character, such as `;`, or `tab`.")
        rows = (*self.skip_rows, *self.keep_rows, 1 if self.header_row is None else self.header_row)
        if not all(isinstance(row, Integral) and int(row) > 0 for row in rows):
            raise RulebookError("--header-row, --skip-rows and --keep-rows count rows from 1.")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except (LookupError, UnicodeError):
            raise RulebookError(
                f"--encoding: `{self.encoding}` is not known. Try utf-8, cp1252, utf-16 or gbk."
            ) from None


DEFAULTS = ReadOptions()


def reading_options(given: Mapping[str, Any]) -> ReadOptions:
    """The options from keyword arguments, with a clear error for an unknown one."""
    if not given:
        return DEFAULTS
    refuse_unknown(given, ReadOptions)
    return ReadOptions(**given)
