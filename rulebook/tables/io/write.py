"""Writing tables a part at a time, as CSV or Parquet."""

from __future__ import annotations

import gzip
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import PurePath
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from rulebook.errors import RulebookError
from rulebook.files import PathLike, atomic_writer
from rulebook.tables.arrow import (
    Arrow,
    from_numpy,
    from_texts,
    holds_any,
    matching,
    single,
    text_bytes,
    to_arrow,
    to_mask,
    try_cast,
)
from rulebook.tables.io.memory import cells_from_arrow
from rulebook.tables.io.open import SUFFIXES
from rulebook.tables.raw_table import RawTable
from rulebook.tables.spelling import name_key, shown
from rulebook.threads import in_parallel, thread_count

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
# Signed numbers in any notation, and a lone sign, compute nothing.
_HARMLESS = (
    r"^\s*(?:[+-][$€£¥]?[\d.,' \x{a0}\x{202f}]*(?:[eE][+-]?\d+)?%?|--|-(?i:inf|infinity))\s*$"
)


def with_outputs(source: RawTable, outputs: Mapping[str, Arrow]) -> pa.Table:
    """A file's columns as they were found, then the outputs under names that are still free."""
    names = list(source.names)
    taken = set(map(name_key, names))
    for output in outputs:
        name, number = output, 1
        while name_key(name) in taken or (name != output and name in outputs):
            number += 1
            name = f"{output}_{number}"
        if name != output:
            source.origin.note(
                "output", f"it is kept, and the output is named {shown(name)}.", output
            )
        names.append(name)
    return pa.Table.from_arrays([*source.arrow.columns, *outputs.values()], names)


def write_tables(
    tables: Iterable[pa.Table],
    path: PathLike | None,
    form: str | None = None,
    guard_formulas: bool = True,
) -> None:
    """To standard output if there is no path. The format follows the path's suffix by default."""
    name = "-" if path is None else os.fspath(path).lower()
    suffix = PurePath(name.removesuffix(".gz")).suffix
    form = form or SUFFIXES.get(suffix, "csv")
    if form not in ("csv", "parquet"):
        raise RulebookError(f"Tables are written as csv or parquet, not as {form}.")
    parts = iter(tables)
    first = next(parts)  # most faults in the input show here, before anything is written
    with ExitStack() as stack:
        file: Any = (
            sys.stdout.buffer
            if path is None or name == "-"
            else stack.enter_context(atomic_writer(path))
        )
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        if form == "parquet":
            _write_parquet(first.schema, chain([first], parts), file)
            return
        separator = "\t" if suffix == ".tsv" else ","
        header = [from_texts([name]) for name in first.column_names]
        for columns in chain([header], (table.columns for table in chain([first], parts))):
            file.writelines(_csv_lines(columns, separator, guard_formulas))


def _write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(file, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _csv_lines(columns: list[Arrow], separator: str, guard_formulas: bool) -> Iterator[pa.Buffer]:
    """Arrow's own writer would put quotes around every text, numbers read from a CSV included."""

    def written(column: Arrow) -> Arrow:
        text, is_users_text = _as_text(single(column))
        if is_users_text and guard_formulas:
            text = _without_formulas(text)
        return _quoted(text, separator) if is_users_text else text

    cells = in_parallel(written, columns, thread_count() if len(columns[0]) > 1000 else 1)
    cells[-1] = _joined(cells[-1], "\n")
    return text_bytes(_joined(*cells, between=separator))


def _as_text(column: Arrow) -> tuple[Arrow, bool]:
    """The cells as text, and whether that text could hold any character."""
    if pa.types.is_dictionary(column.type):
        column = to_arrow(cells_from_arrow(column))
    try:
        return column.cast(pa.string()), not pa.types.is_primitive(column.type)
    except pa.ArrowException:  # lists, records and bytes
        values = column.to_pylist()
        texts = [
            None if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in values
        ]
        return from_texts(texts), True


def _without_formulas(text: Arrow) -> Arrow:
    """With an apostrophe before any cell that a spreadsheet would run."""
    if not holds_any(text, b"=+-@\t\r\xef"):
        return text
    if not holds_any(text, b"=+@\t\r\xefnN") and try_cast(text, pa.float64()) is not None:
        return text  # negative numbers are common, and this finds them sooner
    risky = matching(text, _FORMULA)
    if risky.any():
        risky &= ~matching(text, _HARMLESS)
    return pc.if_else(from_numpy(risky), _joined("'", text), text) if risky.any() else text


def _quoted(text: Arrow, separator: str) -> Arrow:
    """Other separators are quoted too, since a spreadsheet may split there and start a formula."""
    needed = to_mask(pc.equal(text, from_texts([""])[0]))
    if holds_any(text, f'{separator};\t"\r\n'.encode()):
        needed = needed | matching(text, f'[{separator};\t"\r\n]')
    if not needed.any():
        return text
    return pc.if_else(
        from_numpy(needed), _joined('"', pc.replace_substring(text, '"', '""'), '"'), text
    )


def _joined(*parts: Arrow | str, between: str = "") -> Arrow:
    arguments = [
        from_texts([part])[0] if isinstance(part, str) else part for part in (*parts, between)
    ]
    return pc.binary_join_element_wise(*arguments, null_handling="replace")
