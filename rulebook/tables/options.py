"""The options that settle what a table leaves ambiguous."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from rulebook.errors import RulebookError, did_you_mean

FORMATS = ("csv", "parquet", "excel", "jsonl")
_CHOICES = {"file_format": FORMATS, "decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd")}


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class ReadOptions:
    """Every command that reads a table takes these, with dashes."""

    file_format: str | None = _option(None, "csv, parquet, excel or jsonl. Default: as found.")
    encoding: str = _option("utf-8", "The encoding of a text file, such as cp1252 or gbk.")
    separator: str | None = _option(None, "The character between cells, or `tab`.")
    sheet: str | None = _option(None, "The Excel sheet to read, by name or number.")
    header_row: int | None = _option(None, "The row that holds the column names, from 1.")
    skip_rows: tuple[int, ...] = _option((), "Rows to leave out, such as units or totals.")
    keep_rows: tuple[int, ...] = _option((), "Rows that look like units or totals but are data.")
    decimal: str | None = _option(None, "The decimal mark: a point or a comma.")
    date_order: str | None = _option(None, "dmy, mdy or ymd, for dates such as 01/02/2024.")
    na_values: tuple[str, ...] = _option((), "More texts that mean a missing value.")
    units: tuple[str, ...] = _option((), "Texts to ignore beside numbers, such as kg or %.")
    number_duplicates: bool = _option(False, "Add its position to a column name that repeats.")
    keep_spellings: bool = _option(False, "Learn labels that differ only in case as different.")
    allow_near_labels: bool = _option(
        False, "Score a label that nearly matches a listed one as unlisted, and do not stop."
    )

    def __post_init__(self) -> None:
        for name in ("skip_rows", "keep_rows", "na_values", "units"):
            given = getattr(self, name) or ()
            object.__setattr__(self, name, (given,) if isinstance(given, str | int) else (*given,))
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        self._check()

    def _check(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                listed = " or ".join(f"`{choice}`" for choice in choices)
                raise RulebookError(f"--{name.replace('_', '-')} takes {listed}.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise RulebookError("--separator takes one ASCII character, such as `;`, or `tab`.")
        rows = (*self.skip_rows, *self.keep_rows, 1 if self.header_row is None else self.header_row)
        if not all(isinstance(row, int) and row > 0 for row in rows):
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
    known = [option.name for option in fields(ReadOptions)]
    for name in given:
        if name not in known:
            near = did_you_mean(name, known)
            advice = f"Did you mean `{near}`?" if near else f"The options are {', '.join(known)}."
            raise RulebookError(f"`{name}` is not an option for reading a table. {advice}")
    return ReadOptions(**given) if given else DEFAULTS
