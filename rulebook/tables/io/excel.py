"""Excel and OpenDocument workbooks. Cells become text, so that one reader serves all sheets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, BinaryIO

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rulebook.errors import RulebookError
from rulebook.options import option_name
from rulebook.tables.arrow import from_texts
from rulebook.tables.io.footer import Block, sheet_sources
from rulebook.tables.io.header import HEAD_ROWS, LIKE_THOUSANDS, find_layout
from rulebook.tables.raw_table import Origin, RawTable
from rulebook.tables.spelling import name_key, quoted_names, shown, text_of


def workbook_sources(file: BinaryIO, origin: Origin) -> Iterator[RawTable]:
    try:
        sheet = _chosen_sheet(CalamineWorkbook.from_filelike(file), origin)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise RulebookError(f"{origin.title} cannot be read as a workbook: {error}.") from None
    head = rows[: HEAD_ROWS + (origin.reading.header_row or 0)]
    layout = find_layout([[text_of(cell) for cell in row] for row in head], origin)
    body = rows[layout.header_row :]
    columns = [from_texts(_texts(cells, origin)) for cells in zip(*body, strict=True)]
    blocks = [Block(columns, np.arange(len(body)) + layout.header_row + 1)] if body else []
    return sheet_sources(blocks, layout, origin, whole=True)


def _chosen_sheet(book: CalamineWorkbook, origin: Origin) -> Any:
    wanted, names = origin.reading.sheet, book.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        choices = numbered | {name_key(name): name for name in names}
        if name_key(str(wanted)) not in choices:
            raise RulebookError(
                f"{origin.title} has no sheet {shown(wanted)}. {option_name('sheet')} takes one of "
                f"{quoted_names(names)}, or its number from 1."
            )
        return book.get_sheet_by_name(choices[name_key(str(wanted))], load_merged_cells=False)
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in sheets if sheet.width and sheet.height]
    tables = [sheet for sheet in filled if sheet.width > 1] or filled
    if not tables:
        raise RulebookError(f"{origin.title} is empty: no visible sheet holds a table.")
    first = tables[0]
    if any(sheet.width * sheet.height > first.width * first.height for sheet in filled):
        raise RulebookError(
            f"{origin.title} has several sheets: {quoted_names([sheet.name for sheet in filled])}. "
            f"Choose one with {option_name('sheet')}."
        )
    if len(filled) > 1:
        origin.note(
            "sheet",
            f"{origin.title}: read sheet {shown(first.name)}. {option_name('sheet')} picks "
            "another.",
        )
    return first


def _texts(cells: Sequence[Any], origin: Origin) -> list[str | None]:
    """A column's cells. Real numbers are written so that no decimal mark can misread them."""
    beside_commas = any(isinstance(cell, str) and "," in cell for cell in cells)

    def written(cell: Any) -> str | None:
        if isinstance(cell, str):
            return cell or None
        text = text_of(cell.total_seconds() if isinstance(cell, timedelta) else cell)
        if not isinstance(cell, float | timedelta):
            return text
        if origin.reading.decimal == ",":
            return text.replace(".", ",")
        return text + "0" if beside_commas and LIKE_THOUSANDS.fullmatch(text) else text

    return [written(cell) for cell in cells]
