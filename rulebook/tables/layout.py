"""Finding the table in a sheet: its header, and the rows that are not data."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulebook.errors import RulebookError
from rulebook.tables.arrays import Arrow, Mask, among, chunks_of, from_numpy, is_text, to_mask
from rulebook.tables.frames import arrow_source
from rulebook.tables.numbers import NOTATIONS, read_numbers
from rulebook.tables.positions import positions_of
from rulebook.tables.source import CellError, Origin, Source
from rulebook.tables.spelling import MISSING_MARKERS, shown, tidy

MAX_COLUMNS = 100_000
HEAD_ROWS = 100  # the layout is judged on this many rows
Rows = Sequence[Sequence[str]]

_POINT, _COMMA = (re.compile(NOTATIONS[mark]) for mark in ".,")
_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt(summe)?|totale|totaal|somme|suma|итого|всего"
    r"|合计|总计|合計|総計|합계)( général| general)?\s*:?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Block:
    """Consecutive rows as columns of text, with empty cells null, and their row numbers."""

    columns: list[Arrow]
    rows: NDArray[np.int64]

    def only(self, kept: Mask) -> Block:
        flags = from_numpy(kept)
        return Block([column.filter(flags) for column in self.columns], self.rows[kept])


@dataclass(frozen=True)
class Layout:
    header_row: int  # from 1
    names: list[str | None]  # for every cell of a row; None where a column is empty and unnamed

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def least_width(self) -> int:
        """The cells that a row must have: trailing separators are optional."""
        return max(place for place, name in enumerate(self.names, 1) if name is not None)


def filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_length(rows: Rows) -> int:
    """The commonest number of cells, titles and blank rows aside."""
    lengths = Counter(len(row) for row in rows if filled(row) > 1)
    return max(lengths, key=lambda length: lengths[length], default=1)


def find_layout(head: Rows, origin: Origin) -> Layout:
    """The layout of a sheet that starts with these rows."""
    reading = origin.reading
    head = [[] if number in reading.skip_rows else row for number, row in enumerate(head, 1)]
    if not any(map(filled, head)):
        raise RulebookError(f"{origin.title} is empty: it has no header and no rows.")
    if max(map(len, head)) > MAX_COLUMNS:
        raise RulebookError(f"{origin.title} has more columns than the limit of {MAX_COLUMNS:,}.")
    number = reading.header_row or _header_row(head)
    if number > len(head) or not filled(head[number - 1]):
        raise RulebookError(f"{origin.title}: row {number} holds no names. Check --header-row.")
    header = [tidy(cell) for cell in head[number - 1]]
    body = {
        n: [cell.strip() for cell in row]
        for n, row in enumerate(head, 1)
        if n > number and filled(row)
    }
    has_title = any(map(filled, head[: number - 1]))
    if reading.header_row is None:
        _check_header(header, number, list(body.values()), has_title, origin)
        if has_title:
            origin.note("title", f"{origin.title}: row {number} is taken as the header.")
    _check_units(body, origin)
    names: list[str | None] = [name or None for name in header]
    for place, name in enumerate(header):
        if not name and any(place < len(row) and row[place] for row in body.values()):
            names[place] = f"Unnamed: {place}"
    return Layout(number, names + [None] * (usual_length(list(body.values())) - len(names)))


def shows_decimal_commas(rows: Rows) -> bool:
    cells = (cell.strip() for row in rows for cell in row if "," in cell)
    return any(_COMMA.fullmatch(cell) and not _POINT.fullmatch(cell) for cell in cells)


def ragged_row(origin: Origin, number: int, cells: int, layout: Layout) -> RulebookError:
    return RulebookError(
        f"{origin.title}, row {number}: this row is ragged. The header has {layout.least_width} "
        f"columns, and the row has {cells}. Put quotes around cells that hold the separator, or "
        f"leave the row out with --skip-rows {number}. If the header was misjudged, pass "
        "--header-row or --separator."
    )


def sheet_sources(
    blocks: Iterable[Block], layout: Layout, origin: Origin, whole: bool
) -> Iterator[Source]:
    """The data rows, all together or a block at a time. There is always at least one source."""
    cleaned = (_data_rows(block, layout, origin) for block in blocks)
    parts: Iterable[Block] = (block for block in cleaned if len(block.rows))
    names = [name for name in layout.names if name is not None]
    if whole:
        parts = [_joined(list(parts), len(names))]
    current = None
    for following in chain(parts, [None]):
        if following is None:  # the last rows are held back until they have been checked
            current = current or _joined([], len(names))
            check_last_row(current, layout, origin)
        if current is not None:
            yield arrow_source(pa.Table.from_arrays(current.columns, names), origin, current.rows)
        current = following


def _header_row(head: Rows) -> int:
    """The first row that is no title, export detail or row of group names."""
    length = usual_length(head)
    width = max((filled(row) for row in head if len(row) == length), default=1)
    for number, (row, following) in enumerate(pairwise([*head, ["end"]]), 1):
        count = filled(row)
        if count >= max(width, 1) or (count and count == width - 1 == len(row) - 1 and not row[0]):
            return number
        is_detail = count == 2 and (row[0].startswith("#") or row[0].rstrip().endswith(":"))
        if 2 * count > width and not is_detail and filled(following):
            return number
    return 1


def _is_number(cell: str) -> bool:
    return bool(_POINT.fullmatch(cell) or _COMMA.fullmatch(cell))


def _numeric_places(rows: Rows, width: int) -> list[int]:
    """The columns that hold numbers and nothing else in these rows."""
    places = []
    for place in range(width):
        cells = (row[place] for row in rows if place < len(row))
        present = [cell for cell in cells if cell.lower() not in MISSING_MARKERS]
        if present and all(map(_is_number, present)):
            places.append(place)
    return places


def _check_header(
    header: list[str], number: int, body: Rows, has_title: bool, origin: Origin
) -> None:
    if any("\0" in name for name in header):
        raise RulebookError(
            f"{origin.title} is not a text table in this encoding. If it is text, pass --encoding, "
            "such as utf-16-le."
        )
    if not any(map(_is_number, header)):
        return
    above_numbers = [header[place] for place in _numeric_places(body, len(header))]
    if not above_numbers or not all(_is_number(name) or not name for name in above_numbers):
        return
    if not has_title and all(name.isdecimal() for name in above_numbers):
        counted = [int(name) for name in above_numbers]  # such as years, or pandas' default names
        if counted == list(range(counted[0], counted[0] + len(counted))) and (
            len(counted) > 1 or counted == [0]
        ):
            return
    raise RulebookError(
        f"{origin.title}, row {number}: this looks like data ({shown(above_numbers[0])}), not like "
        "a header. Add a row of column names, or say which row holds them with --header-row."
    )


def _check_units(body: dict[int, list[str]], origin: Origin) -> None:
    """Refuse a first row that has only words where the other rows have numbers."""
    if not body:
        return
    (number, first), *_ = body.items()
    if number in origin.reading.keep_rows or any(map(_is_number, first)):
        return
    absent = MISSING_MARKERS | {text.lower() for text in origin.reading.na_values}
    words = [place for place, cell in enumerate(first) if cell.lower() not in absent]
    numeric = _numeric_places(list(body.values())[1:], len(first))
    units = [place for place in words if place in numeric and not re.search(r"\d\d", first[place])]
    if len(units) > 1 or (units and units == words and len(first) > 1):
        what = "a row of units, or a second header row (see --header-row)"
        _refuse_row(origin, number, units[0], first[units[0]], what)


def _refuse_row(origin: Origin, number: int, place: int, cell: str, what: str) -> NoReturn:
    raise RulebookError(
        f"{origin.title}, row {number}, column {place + 1}: {shown(cell)} makes this look like "
        f"{what}. Leave it out with --skip-rows {number}, or keep it with --keep-rows {number}."
    )


def _data_rows(block: Block, layout: Layout, origin: Origin) -> Block:
    """Without skipped and blank rows, and without the columns that trailing separators make."""
    dropped = np.isin(block.rows, origin.reading.skip_rows)
    columns = []
    for place, (name, column) in enumerate(zip(layout.names, block.columns, strict=True), 1):
        if name is not None:
            columns.append(column)
        elif (stray := ~_blank(column) & ~dropped).any():
            raise ragged_row(origin, int(block.rows[stray.argmax()]), place, layout)
    if len(columns) > 1:  # in a single column, a blank is a missing value
        blank = _blank_rows(columns)
        dropped |= blank & ~np.isin(block.rows, origin.reading.keep_rows)
        if (blank & dropped).any():
            first = block.rows[(blank & dropped).argmax()]
            origin.note("blank", f"{origin.title}: blank rows, such as row {first}, are skipped.")
    block = Block(columns, block.rows)
    return block.only(~dropped) if dropped.any() else block


def _blank_rows(columns: list[Arrow]) -> Mask:
    blank = _blank(columns[0])
    for column in columns[1:]:
        if blank.any():
            blank[blank] = _blank(column.filter(from_numpy(blank)))
    return blank


def _blank(column: Arrow) -> Mask:
    return to_mask(pc.is_null(column)) | to_mask(pc.utf8_is_space(column))


def _joined(blocks: list[Block], width: int) -> Block:
    columns = [
        pa.chunked_array(
            [c for block in blocks for c in chunks_of(block.columns[place])], pa.string()
        )
        for place in range(width)
    ]
    return Block(columns, np.concatenate([np.empty(0, np.int64), *(b.rows for b in blocks)]))


def check_last_row(block: Block, layout: Layout, origin: Origin) -> None:
    """Refuse totals or a footnote below the data."""
    number = int(block.rows[-1]) if len(block.rows) else 0
    if number <= layout.header_row + 1 or number in origin.reading.keep_rows:
        return
    values = (column[-1].as_py() for column in block.columns)
    last = ["" if value is None or value != value else str(value).strip() for value in values]
    places = [place for place, cell in enumerate(last) if cell]
    if not places:
        return
    first, has_blanks = places[0], len(places) < len(last)
    if _TOTAL.fullmatch(last[first]) and any(re.search(r"\d", cell) for cell in last):
        if has_blanks or among(block.columns[first], [last[first]]).sum() == 1:
            _refuse_row(origin, number, first, last[first], "a totals row")
    elif places == [0] and len(last) > 2 and block.rows[-2:][0] < number - 1:
        _refuse_row(origin, number, first, last[first], "a footnote")
    sums = places if _is_number(last[first]) else places[1:]
    could_be_sums = len(block.rows) > 3 and (len(sums) > 1 or (sums and has_blanks))
    could_be_sums = could_be_sums and all(_is_number(last[place]) for place in sums)
    if could_be_sums and all(_ends_with_its_sum(block.columns[place], origin) for place in sums):
        _refuse_row(origin, number, sums[0], last[sums[0]], "a totals row")


def _ends_with_its_sum(column: Arrow, origin: Origin) -> bool:
    try:
        numbers = (
            read_numbers(column, "", Origin(origin.reading)).values if is_text(column) else column
        )
    except CellError:
        return False
    values = positions_of(numbers)
    above = values[:-1][np.isfinite(values[:-1])]
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.count_nonzero(above) > 1) and math.isclose(above.sum(), values[-1])
