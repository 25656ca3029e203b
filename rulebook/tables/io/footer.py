"""The rows below the header of a sheet: which are data, and which must be refused."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulebook.arrays import Mask
from rulebook.display import listing
from rulebook.options import option_name
from rulebook.tables.arrow import Arrow, among, chunks_of, from_numpy, is_text, to_mask
from rulebook.tables.encoding import encode_cells
from rulebook.tables.io.header import Layout, is_number, ragged_row, refuse_row
from rulebook.tables.io.memory import arrow_source
from rulebook.tables.parse.numbers import read_numbers
from rulebook.tables.raw_table import CellError, Origin, RawTable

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


def sheet_sources(
    blocks: Iterable[Block], layout: Layout, origin: Origin, whole: bool
) -> Iterator[RawTable]:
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


def _data_rows(block: Block, layout: Layout, origin: Origin) -> Block:
    """Without skipped and blank rows, and without the columns that trailing separators make."""
    dropped = np.isin(block.rows, origin.reading.skip_rows)
    if dropped.any():
        _note_skipped(block.rows[dropped].tolist(), origin)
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


def _note_skipped(rows: list[int], origin: Origin) -> None:
    """One --skip-rows serves every table of a command, though it may be meant for only one."""
    named = listing([f"row {row}" for row in rows])
    origin.note(
        f"skipped {rows[0]:12}", f"{origin.title}: {option_name('skip_rows')} leaves out {named}."
    )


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
            refuse_row(origin, number, first, last[first], "a totals row")
    elif places == [0] and len(last) > 2 and block.rows[-2:][0] < number - 1:
        refuse_row(origin, number, first, last[first], "a footnote")
    sums = places if is_number(last[first]) else places[1:]
    could_be_sums = len(block.rows) > 3 and (len(sums) > 1 or (sums and has_blanks))
    could_be_sums = could_be_sums and all(is_number(last[place]) for place in sums)
    if could_be_sums and all(_ends_with_its_sum(block.columns[place], origin) for place in sums):
        refuse_row(origin, number, sums[0], last[sums[0]], "a totals row")


def _ends_with_its_sum(column: Arrow, origin: Origin) -> bool:
    try:
        numbers = (
            read_numbers(column, "", Origin(origin.reading)).values if is_text(column) else column
        )
    except CellError:
        return False
    values = encode_cells(numbers)
    above = values[:-1][np.isfinite(values[:-1])]
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.count_nonzero(above) > 1) and math.isclose(above.sum(), values[-1])
