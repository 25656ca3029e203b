"""Finding the header of a sheet, and with it the columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import NoReturn

from rulebook.errors import RulebookError
from rulebook.options import option_name
from rulebook.tables.parse.numbers import NOTATIONS
from rulebook.tables.raw_table import Origin
from rulebook.tables.spelling import MISSING_MARKERS, shown, tidy

MAX_COLUMNS = 100_000
HEAD_ROWS = 100  # the layout is judged on this many rows
TextRows = Sequence[Sequence[str]]

LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_POINT, _COMMA = (re.compile(NOTATIONS[mark]) for mark in ".,")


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


def usual_length(rows: TextRows) -> int:
    """The commonest number of cells, titles and blank rows aside."""
    lengths = Counter(len(row) for row in rows if filled(row) > 1)
    return max(lengths, key=lambda length: lengths[length], default=1)


def find_layout(head: TextRows, origin: Origin) -> Layout:
    """The layout of a sheet that starts with these rows."""
    reading = origin.reading
    head = [[] if number in reading.skip_rows else row for number, row in enumerate(head, 1)]
    if not any(map(filled, head)):
        raise RulebookError(f"{origin.title} is empty: it has no header and no rows.")
    if max(map(len, head)) > MAX_COLUMNS:
        raise RulebookError(f"{origin.title} has more columns than the limit of {MAX_COLUMNS:,}.")
    if reading.names:
        return _named_layout(head, origin)
    number = reading.header_row or _header_row(head)
    if number > len(head) or not filled(head[number - 1]):
        raise RulebookError(
            f"{origin.title}: row {number} holds no names. Check {option_name('header_row')}."
        )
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


def _named_layout(head: TextRows, origin: Origin) -> Layout:
    """The names were given. They replace those of `header_row`, if that was given too."""
    names, number = [tidy(name) for name in origin.reading.names], origin.reading.header_row or 0
    rows = [row for row in head[number:] if filled(row)]
    width = max(usual_length(rows), len(names))
    if rows and (
        max(map(len, rows)) < len(names) or all(filled(row[len(names) :]) for row in rows)
    ):
        raise RulebookError(
            f"{origin.title} has {usual_length(rows):,} columns, but {option_name('names')} gives "
            f"{len(names):,}."
        )
    if rows and [tidy(cell) for cell in rows[0]] == names:
        number = head.index(rows[0]) + 1
    return Layout(number, [*names, *[None] * (width - len(names))])


def may_group_by_points(rows: TextRows, separator: str) -> bool:
    """Whether points may part thousands, as in `1.500` beside `950`, with nothing against it."""
    cells = [cell.strip() for row in rows for cell in row]
    dotted = [cell for cell in cells if "." in cell and is_number(cell)]
    if not dotted or not all(map(LIKE_THOUSANDS.fullmatch, dotted)):
        return False
    # A program that writes `2.000` for two does not write a bare `950` in that column.
    columns = ([cell.strip() for cell in column] for column in zip_longest(*rows, fillvalue=""))
    return separator == ";" or any(
        any(cell.endswith("0") and LIKE_THOUSANDS.fullmatch(cell) for cell in column)
        and any(len(cell) == 3 and cell.isdecimal() for cell in column)
        for column in columns
    )


def shows_decimal_commas(rows: TextRows) -> bool:
    cells = (cell.strip() for row in rows for cell in row if "," in cell)
    return any(_COMMA.fullmatch(cell) and not _POINT.fullmatch(cell) for cell in cells)


def ragged_row(origin: Origin, number: int, cells: int, layout: Layout) -> RulebookError:
    return RulebookError(
        f"{origin.title}, row {number}: this row is ragged. The header has {layout.least_width} "
        f"columns, and the row has {cells}. Put quotes around cells that hold the separator, or "
        f"leave the row out with {option_name('skip_rows', number)}. If the header was misjudged, "
        f"pass {option_name('header_row')} or {option_name('separator')}."
    )


def _header_row(head: TextRows) -> int:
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


def is_number(cell: str) -> bool:
    return bool(_POINT.fullmatch(cell) or _COMMA.fullmatch(cell))


def _numeric_places(rows: TextRows, width: int) -> list[int]:
    """The columns that hold numbers and nothing else in these rows."""
    places = []
    for place in range(width):
        cells = (row[place] for row in rows if place < len(row))
        present = [cell for cell in cells if cell.lower() not in MISSING_MARKERS]
        if present and all(map(is_number, present)):
            places.append(place)
    return places


def _check_header(
    header: list[str], number: int, body: TextRows, has_title: bool, origin: Origin
) -> None:
    if any("\0" in name for name in header):
        raise RulebookError(
            f"{origin.title} is not a text table in this encoding. If it is text, pass "
            f"{option_name('encoding')}, such as utf-16-le."
        )
    recurring = [
        name
        for place, name in enumerate(header)
        if name and any(row[place : place + 1] == [name] for row in body)
    ]
    if len(recurring) >= max(2, len(header) / 2):
        _refuse_as_data(recurring[0], number, origin)
    if not any(map(is_number, header)):
        return
    above_numbers = [header[place] for place in _numeric_places(body, len(header))]
    if not above_numbers or not all(is_number(name) or not name for name in above_numbers):
        return
    if not has_title and all(name.isdecimal() for name in above_numbers):
        counted = [int(name) for name in above_numbers]  # such as years, or pandas' default names
        if counted == list(range(counted[0], counted[0] + len(counted))) and (
            len(counted) > 1 or counted == [0]
        ):
            return
    _refuse_as_data(above_numbers[0], number, origin)


def _refuse_as_data(cell: str, number: int, origin: Origin) -> NoReturn:
    raise RulebookError(
        f"{origin.title}, row {number}: this looks like data ({shown(cell)}), not like a header. "
        f"Give the column names with {option_name('names')}, or say which row holds them with "
        f"{option_name('header_row')}. If the header is repeated below, remove the copies."
    )


def _check_units(body: dict[int, list[str]], origin: Origin) -> None:
    """Refuse a first row that has only words where the other rows have numbers."""
    if not body:
        return
    (number, first), *_ = body.items()
    if number in origin.reading.keep_rows or any(map(is_number, first)):
        return
    absent = MISSING_MARKERS | {text.lower() for text in origin.reading.na_values}
    words = [place for place, cell in enumerate(first) if cell.lower() not in absent]
    numeric = _numeric_places(list(body.values())[1:], len(first))
    units = [place for place in words if place in numeric and not re.search(r"\d\d", first[place])]
    if len(units) > 1 or (units and units == words and len(first) > 1):
        what = f"a row of units, or a second header row (see {option_name('header_row')})"
        refuse_row(origin, number, units[0], first[units[0]], what)


def refuse_row(origin: Origin, number: int, place: int, cell: str, what: str) -> NoReturn:
    raise RulebookError(
        f"{origin.title}, row {number}, column {place + 1}: {shown(cell)} makes this look like "
        f"{what}. Leave it out with {option_name('skip_rows', number)}, or keep it with "
        f"{option_name('keep_rows', number)}."
    )
