"""The options that settle what a table leaves ambiguous."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rulebook.errors import RulebookError
from rulebook.options import OptionGroup, choice, option, option_name, refuse_unknown
from rulebook.tables.spelling import text_of


@dataclass(frozen=True)
class ReadOptions(OptionGroup):
    """Every command that reads a table takes these, with dashes."""

    file_format: str | None = choice(
        "Default: as found.",
        choices=("csv", "parquet", "excel", "jsonl", "sas", "xport", "spss", "stata", "arff"),
    )
    encoding: str = option(
        "The encoding of a text file, such as cp1252 or gbk.", "utf-8", text=True, required=True
    )
    separator: str | None = option(
        "The character between cells, `tab`, or `space` for any run of them.", text=True
    )
    sheet: str | None = option("The Excel sheet to read, by name or number.")
    header_row: int | None = option("The row that holds the column names, from 1.", whole=1)
    names: tuple[str, ...] = option(
        "The column names of a file that has no header, as in a,b,c.", (), many=True, text=True
    )
    skip_rows: tuple[int, ...] = option(
        "A row to leave out, such as units or totals.", (), many=True, whole=1
    )
    keep_rows: tuple[int, ...] = option(
        "A row that is data, though blank or like totals.", (), many=True, whole=1
    )
    decimal: str | None = choice("The decimal mark.", choices=(".", ","))
    date_order: str | None = choice("For dates such as 01/02/2024.", choices=("dmy", "mdy", "ymd"))
    first_year: int | None = option(
        "The earliest year that two digits can mean, such as 1930.", whole=1, most=9900
    )
    na_values: tuple[str, ...] = option(
        "Another text or number that means a missing value.", (), many=True
    )
    units: tuple[str, ...] = option(
        "A text to ignore beside numbers, such as kg or %.", (), many=True, text=True
    )
    number_duplicates: bool = option("Add its position to a column name that repeats.", False)
    keep_spellings: bool = option("Learn labels that differ only in case as different.", False)
    merge_spellings: bool = option("Learn classes that differ only in case as one.", False)
    allow_near_labels: bool = option(
        "Score a label that nearly matches a listed one as unlisted, and do not stop.", False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "units", tuple(filter(None, self.units)))
        object.__setattr__(self, "na_values", tuple(map(text_of, self.na_values)))
        if len(self.names) == 1:
            object.__setattr__(self, "names", tuple(self.names[0].split(",")))
        if self.keep_spellings and self.merge_spellings:
            raise RulebookError(
                f"Pass {option_name('keep_spellings', True)} or "
                f"{option_name('merge_spellings', True)}, not both."
            )
        mark = {"tab": "\t", "\\t": "\t"}.get(self.separator or "", self.separator)
        object.__setattr__(self, "separator", mark)
        if (
            mark is not None
            and mark != "space"
            and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0')
        ):
            raise RulebookError(
                f"{option_name('separator')} takes one ASCII character, such as `;`, or `tab` or "
                "`space`."
            )
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except (LookupError, UnicodeError):
            raise RulebookError(
                f"{option_name('encoding')}: `{self.encoding}` is not known. Try utf-8, cp1252, "
                "utf-16 or gbk."
            ) from None


DEFAULTS = ReadOptions()


def reading_options(given: Mapping[str, Any]) -> ReadOptions:
    """The options from keyword arguments, with a clear error for an unknown one."""
    if not given:
        return DEFAULTS
    refuse_unknown(given, ReadOptions)
    return ReadOptions(**given)
