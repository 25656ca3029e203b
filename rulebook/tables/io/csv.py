"""CSV and its relatives, a block of lines at a time.

Arrow parses blocks whose lines are all regular. The csv module takes the others, and so it alone
decides what a quote means across lines and which row is at fault.
"""

from __future__ import annotations

import codecs
import csv
import io
import mmap
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rulebook.errors import RulebookError
from rulebook.tables.arrow import from_texts, holds_any
from rulebook.tables.io.footer import Block, sheet_sources
from rulebook.tables.io.header import (
    HEAD_ROWS,
    Layout,
    filled,
    find_layout,
    may_group_by_points,
    ragged_row,
    shows_decimal_commas,
    usual_length,
)
from rulebook.tables.raw_table import Origin, RawTable

MAX_LINE = 1 << 24  # characters
BLOCK_SIZE = 1 << 22
_SPACED_CELL, _SPACED_LINES = re.compile(r'(?:"[^"]*")+|\S+'), 50_000
_SEPARATORS = "\t;,|"  # of two that fit equally well, the first is less likely to be inside cells


class _Lines:
    """The text of a file by lines or by blocks of whole lines; lines can be put back."""

    def __init__(self, file: TextIO, origin: Origin) -> None:
        self._file, self._origin = file, origin
        self._returned = io.StringIO()
        self.has_spaces = origin.reading.separator == "space"

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self._returned.readline() or self._tabbed(self._file.readline(MAX_LINE))
        if len(line) >= MAX_LINE:
            raise RulebookError(
                f"{self._origin.title} has a line beyond the limit of {MAX_LINE:,} characters."
            )
        if not line:
            raise StopIteration
        return line

    def put_back(self, text: str) -> None:
        self._returned = io.StringIO(text + self._returned.read(), newline="")

    def block(self) -> str:
        if self.has_spaces:
            return "".join(islice(self, _SPACED_LINES))
        return "".join((self._returned.read(), self._file.read(BLOCK_SIZE), next(self, "")))

    def _tabbed(self, line: str) -> str:
        """With a tab for each run of spaces, if those part the cells."""
        return "\t".join(_SPACED_CELL.findall(line)) + "\n" if line and self.has_spaces else line


def delimited_sources(file: TextIO, origin: Origin, whole: bool) -> Iterator[RawTable]:
    lines = _Lines(file, origin)
    found = list(islice(lines, HEAD_ROWS + (origin.reading.header_row or 0)))
    first = [line.removeprefix("\ufeff") for line in found[:1]] + found[1:]
    separator = (
        "\t" if lines.has_spaces else origin.reading.separator or _likeliest_separator(first)
    )
    head = _sample(first, separator)
    origin.has_decimal_commas = (
        separator != "," and shows_decimal_commas(head)
    ) or may_group_by_points(head, separator)
    layout = find_layout(head, origin)
    lines.put_back("".join(first))
    for number in range(1, layout.header_row + 1):
        _record(next(lines, ""), lines, separator, number, origin)
    blocks: Iterable[Block] = _blocks(lines, separator, layout, origin)
    if (
        whole
        and not lines.has_spaces
        and len(head) == len(first) > layout.header_row
        and _is_plain_file(file, origin)
    ):
        # One call on the whole file spares decoding it, and keeps every core busy.
        start = len("".join(found[: layout.header_row]).encode())
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if block := _regular_rows(content, start, separator, layout.header_row + 1, layout):
            blocks = [block]
    return sheet_sources(blocks, layout, origin, whole)


def _is_plain_file(file: TextIO, origin: Origin) -> bool:
    """Whether the text is that of a large UTF-8 file on disk, with no compression."""
    is_on_disk = (
        isinstance(getattr(file.buffer, "raw", None), io.FileIO) and file.name == origin.path
    )
    is_utf8 = codecs.lookup(origin.reading.encoding).name == "utf-8"
    return is_on_disk and is_utf8 and os.path.getsize(file.name) > BLOCK_SIZE


def _sample(lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the full reading reports it, with the row
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "))
    return rows


def _likeliest_separator(lines: list[str]) -> str:
    """The one that gives most rows the same number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        rows = [row for row in _sample(lines, separator) if filled(row)]
        length = usual_length(rows)
        regular = [number for number, row in enumerate(rows) if len(row) == length > 1]
        if not regular or (regular[0] > 0 and 2 * len(regular) <= max(2, len(rows) - regular[0])):
            return 0, int(separator == ",")
        return len(regular), length

    text = "".join(lines)
    present = [separator for separator in _SEPARATORS if separator in text or separator == ","]
    return max(present, key=fit) if len(present) > 1 else ","


def _blocks(lines: _Lines, separator: str, layout: Layout, origin: Origin) -> Iterator[Block]:
    number = layout.header_row + 1
    while text := lines.block():
        ended = text if text[-1] in "\r\n" else f"{text}\n"
        block = _regular_rows(ended.encode(), 0, separator, number, layout)
        block = block or _any_rows(text, lines, separator, number, layout, origin)
        number += len(block.rows)
        yield block


def _regular_rows(
    content: bytes | mmap.mmap, start: int, separator: str, first: int, layout: Layout
) -> Block | None:
    """The rows from byte `start` on. None unless each line is one row of the header's width."""
    has_quotes = content.find(b'"', start) >= 0
    if has_quotes and content[-1:] not in b"\r\n":
        return None  # the file may be cut off inside quotes
    if content[start : start + 64].lstrip(b" ").startswith(codecs.BOM_UTF8):
        return None
    if has_quotes and content.find(b' "', start) >= 0:
        openings = (f'{before} "'.encode() for before in (separator, " ", "\n"))
        if content[start : start + 2] == b' "' or any(
            content.find(one, start) >= 0 for one in openings
        ):
            return None  # Arrow takes a quote after a space as part of the cell
    names = [str(place) for place in range(layout.width)]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pa.csv.ReadOptions(column_names=names),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes and any(holds_any(column, b"\r\n") for column in table.columns):
        return None
    return Block(table.columns, np.arange(first, first + table.num_rows))


def _any_rows(
    text: str, rest: _Lines, separator: str, first: int, layout: Layout, origin: Origin
) -> Block:
    """The rows that start in this text. The last one may go on in the rest of the file."""
    lines = io.StringIO(text, newline="")
    width, least = layout.width, layout.least_width
    rows = []
    for number, line in enumerate(lines, first):
        row = _record(line, chain(lines, rest), separator, number, origin)
        if len(row) != width:
            is_data = filled(row) and number not in origin.reading.skip_rows
            if is_data and (len(row) < least or filled(row[width:])):
                raise ragged_row(origin, number, len(row), layout)
            row = (row + [""] * width)[:width]
        rows.append(row)
    columns = [from_texts([cell or None for cell in cells]) for cells in zip(*rows, strict=True)]
    return Block(columns, np.arange(first, first + len(rows)))


def _record(
    line: str, rest: Iterator[str], separator: str, number: int, origin: Origin
) -> list[str]:
    """The cells of the row that starts on this line."""
    if '"' not in line:
        return line.rstrip("\r\n").split(separator)
    lines = chain([line], rest)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=True)
    try:
        return next(reader)
    except csv.Error:
        # Text after a closing quote is harmless within a line. Across lines it swallows rows.
        rows = _sample([line, "end"], separator)
        if reader.line_num == 1 and len(rows) == 2:
            return rows[0]
    raise RulebookError(
        f"{origin.title}, row {number}: a quote opens a cell and is not closed within "
        f"{csv.field_size_limit():,} characters. Close it; inside a cell, write a quote twice."
    )
