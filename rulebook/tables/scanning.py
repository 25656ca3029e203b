"""The quick way through a large CSV file: plain numbers go straight into arrays, in threads."""

from __future__ import annotations

import mmap
import re
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulebook.tables.arrays import Arrow, Cells, from_numpy, holds_any, text_bytes, to_arrow
from rulebook.tables.body import Block, check_last_row
from rulebook.tables.layout import Layout, Rows
from rulebook.tables.scan_kernels import HAS_FRACTIONS, HAS_GAPS, NOT_PLAIN, count_lines, scan_rows
from rulebook.tables.source import Origin, Source
from rulebook.threads import in_parallel, thread_count

PIECE_SIZE = 1 << 21
_MAY_BE_PLAIN = re.compile(r"|NA|-?[\d.,]+([eE][+-]?\d+)?")


class _IrregularError(Exception):
    """The file needs the general reader."""


def scanned_source(
    path: str, start: int, sample: Rows, separator: str, layout: Layout, origin: Origin
) -> Source | None:
    """The rows from byte `start` on, of which `sample` are the first. None if any is irregular."""
    mark = origin.reading.decimal or ("," if origin.has_decimal_commas else ".")
    if mark == separator or any(len(row) != layout.width for row in sample):
        return None
    by_column = enumerate(zip(*sample, strict=True))
    numeric = {place for place, cells in by_column if all(map(_MAY_BE_PLAIN.fullmatch, cells))}
    try:
        scanner = _Scanner(_pieces(path, start), separator, mark, layout.width)
        columns = scanner.columns(numeric)
    except (_IrregularError, pa.ArrowInvalid, OSError):  # also if not UTF-8, or not mappable
        return None
    rows = np.arange(scanner.n_rows) + layout.header_row + 1
    check_last_row(Block(list(map(to_arrow, columns)), rows), layout, origin)

    def as_written(place: int) -> Cells:
        if place not in numeric:
            return columns[place]
        return scanner.columns(numeric - {place})[place]

    names = list(map(str, layout.names))
    return Source(origin, names, len(rows), columns.__getitem__, rows, fetch_text=as_written)


def _pieces(path: str, start: int) -> list[NDArray[np.uint8]]:
    """Runs of whole lines. Line ends at the close of the file become one."""
    with open(path, "rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    pieces = []
    while 0 < (end := content.find(b"\n", start + PIECE_SIZE) + 1) < len(content) - PIECE_SIZE // 2:
        pieces.append(np.frombuffer(content, np.uint8, end - start, start))
        start = end
    if max([len(content) - start, *map(len, pieces)]) > 1 << 26:
        raise _IrregularError
    return [*pieces, np.frombuffer(content[start:].rstrip(b"\r\n") + b"\n", np.uint8)]


class _Scanner:
    def __init__(
        self, pieces: list[NDArray[np.uint8]], separator: str, mark: str, width: int
    ) -> None:
        self._pieces, self._width = pieces, width
        self._marks = ord(separator), ord(mark)
        self._starts = [0, *accumulate(in_parallel(count_lines, pieces, thread_count()))]
        self.n_rows = self._starts[-1]

    def columns(self, numeric: set[int]) -> list[Cells]:
        """Numbers for the columns in `numeric`, which loses those that turn out not to be plain."""
        order = sorted(range(self._width), key=lambda place: place not in numeric)
        slots = np.empty(self._width, np.int64)
        slots[order] = [*range(len(numeric)), *range(-1, len(numeric) - self._width - 1, -1)]
        numbers = np.empty((len(numeric), self.n_rows))
        jobs = range(len(self._pieces))
        parts = in_parallel(lambda piece: self._scan(piece, slots, numbers), jobs, thread_count())
        findings = np.bitwise_or.reduce([findings for findings, _ in parts])

        def finished(place: int) -> Cells | None:
            if place not in numeric:
                return pa.chunked_array([texts[-1 - slots[place]] for _, texts in parts])
            values, found = numbers[slots[place]], findings[place]
            if found & NOT_PLAIN or (found & HAS_GAPS and np.isnan(values).all()):
                return None
            if found & (HAS_GAPS | HAS_FRACTIONS):
                return values
            whole = values.view(np.int64)
            whole[:] = values
            return whole

        columns = in_parallel(finished, range(self._width), thread_count())
        if doubtful := {place for place, cells in enumerate(columns) if cells is None}:
            numeric -= doubtful
            return self.columns(numeric)
        return columns

    def _scan(self, piece: int, slots: Any, numbers: Any) -> tuple[NDArray[np.int64], list[Arrow]]:
        data, first_row = self._pieces[piece], self._starts[piece]
        n_rows = self._starts[piece + 1] - first_row
        bounds = np.empty((self._width - len(numbers), 2 * n_rows), np.int32)
        findings = np.zeros(self._width, np.int64)
        if not scan_rows(data, *self._marks, slots, numbers, first_row, bounds, findings):
            raise _IrregularError
        return findings, [_texts(data, cells) for cells in bounds]


def _texts(data: NDArray[np.uint8], bounds: NDArray[np.int32]) -> Arrow:
    """Seen as strings, the bounds give each cell and then what lies between it and the next."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    spans = pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)
    cells = spans.take(from_numpy(np.arange(0, len(bounds), 2), bounds[::2] == bounds[1::2]))
    if not all(content.to_pybytes().isascii() for content in text_bytes(cells)):
        cells.validate(full=True)
    return pc.replace_substring(cells, '""', '"') if holds_any(cells, b'"') else cells
