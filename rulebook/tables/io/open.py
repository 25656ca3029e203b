"""The one way in: any frame, array or file as a `RawTable`."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePath
from typing import Any, BinaryIO

import pyarrow as pa

from rulebook.errors import RulebookError
from rulebook.files import PathLike
from rulebook.options import option_name
from rulebook.tables.io.memory import arrow_source, memory_source
from rulebook.tables.io.statistical import READERS, read_arff, read_statistical
from rulebook.tables.options import DEFAULTS, ReadOptions
from rulebook.tables.raw_table import Origin, RawTable

STANDARD_INPUT = "-"
SUFFIXES = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet", ".pq": "parquet"}
SUFFIXES |= dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel")
SUFFIXES |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
SUFFIXES |= {
    ".sas7bdat": "sas",
    ".xpt": "xport",
    ".sav": "spss",
    ".zsav": "spss",
    ".dta": "stata",
    ".arff": "arff",
}

_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b'{"': "jsonl",
    bytes(12) + b"\xc2\xea\x81\x60": "sas",
    b"HEADER RECORD***": "xport",
    b"$FL2": "spss",
    b"$FL3": "spss",
    b"<stata_dta>": "stata",
    b"@relation": "arff",
    b"@RELATION": "arff",
}
_UNREAD = {
    b"ARROW1": "an Arrow or Feather file", b"SQLite format 3": "a SQLite database",
    b"%PDF": "a PDF", b"\x89HDF": "an HDF5 file", b"\x93NUMPY": "a numpy file",
    b"Obj\x01": "an Avro file", b"ORC\x0a": "an ORC file", b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture", b"MATLAB 5": "a MATLAB file", b"X\n\0\0\0": "an R data file",
    b"RDX2\n": "an R data file", b"RDX3\n": "an R data file", b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle", b"\0\x01\0\0Standard": "an Access database",
    b"BZh91AY": "compressed with bzip2", b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd", b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
}  # fmt: skip
_GZIP = b"\x1f\x8b"
_PARQUET_BATCH_CELLS = 1 << 20


def open_table(data: Any, reading: ReadOptions | None = None) -> RawTable:
    """The whole table. A `RawTable` is passed on, so that a file or pipe need be read only once."""
    if isinstance(data, RawTable):
        return data
    if isinstance(data, str | os.PathLike):
        (source,) = table_parts(data, reading or DEFAULTS, whole=True)
        return source
    return memory_source(data, Origin(reading or DEFAULTS))


def table_parts(path: PathLike, reading: ReadOptions, whole: bool = False) -> Iterator[RawTable]:
    """A file in one or more parts. Unless `whole`, CSV and Parquet take bounded memory."""
    name = os.fspath(path)
    origin = Origin(reading, "Standard input" if name == STANDARD_INPUT else name)
    try:
        with ExitStack() as stack:
            file: Any = (
                sys.stdin.buffer
                if name == STANDARD_INPUT
                else stack.enter_context(open(name, "rb"))
            )
            if not hasattr(file, "peek"):
                file = io.BufferedReader(file)
            if file.peek(2).startswith(_GZIP):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            yield from _parts(file, _format(name, file.peek(16), origin), origin, whole, stack)
    except UnicodeError:
        raise RulebookError(
            f"{origin.title} is not {reading.encoding} text. Name its encoding with "
            f"{option_name('encoding')}. The usual ones are cp1252 (Western Windows), utf-16 "
            "(Excel's Unicode text), cp1251 (Cyrillic), gbk (Chinese), shift_jis (Japanese), "
            "cp949 (Korean) and utf-8."
        ) from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise RulebookError(f"Cannot read {origin.title}: {cause}.") from None


def _format(name: str, start: bytes, origin: Origin) -> str:
    if not start:
        raise RulebookError(f"{origin.title} is empty: it has no header and no rows.")
    unread = (what for signature, what in _UNREAD.items() if start.startswith(signature))
    if what := "a DuckDB database" if start[8:12] == b"DUCK" else next(unread, None):
        raise RulebookError(
            f"{origin.title} is {what}, which is not read as a table. Save the table as CSV or "
            "Parquet."
        )
    if start.startswith(b"rulebook 1"):
        raise RulebookError(f"{origin.title} is a rule file, not a table. Are the two swapped?")
    by_name = SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix)
    by_content = (found for signature, found in _SIGNATURES.items() if start.startswith(signature))
    return origin.reading.file_format or by_name or next(by_content, "csv")


def _parts(
    file: Any, form: str, origin: Origin, whole: bool, stack: ExitStack
) -> Iterator[RawTable]:
    origin.is_sheet = form in ("csv", "excel")
    if origin.reading.sheet is not None and form != "excel":
        origin.note(
            "sheet",
            f"{origin.title} is not a workbook, so {option_name('sheet')} does not apply to it.",
        )
    if form == "parquet":
        return _parquet_sources(_seekable(file, stack), origin, whole)
    if form == "excel":
        from rulebook.tables.io.excel import workbook_sources

        return workbook_sources(_seekable(file, stack), origin)
    if form in READERS:
        return _whole(read_statistical(_seekable(file, stack), form, origin), origin)
    text = io.TextIOWrapper(file, origin.reading.encoding, newline="")
    stack.callback(lambda: text.closed or text.detach())  # or it would close standard input
    if form == "csv":
        from rulebook.tables.io.csv import delimited_sources

        return delimited_sources(text, origin, whole)
    from rulebook.tables.io.jsonl import read_records

    return _whole(
        read_arff(text, origin) if form == "arff" else read_records(text.read(), origin), origin
    )


def _whole(table: pa.Table, origin: Origin) -> Iterator[RawTable]:
    return iter([arrow_source(table, origin, range(1, table.num_rows + 1))])


def _seekable(file: BinaryIO, stack: ExitStack) -> BinaryIO:
    if file.seekable() and not isinstance(file, gzip.GzipFile):
        return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


def _parquet_sources(file: BinaryIO, origin: Origin, whole: bool) -> Iterator[RawTable]:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file, buffer_size=0 if whole else 1 << 16, pre_buffer=False)
    if whole or parquet.metadata.num_rows == 0:
        tables = iter([parquet.read()])
    else:
        size = max(1024, _PARQUET_BATCH_CELLS // max(1, parquet.metadata.num_columns))
        tables = (pa.Table.from_batches([batch]) for batch in parquet.iter_batches(size))
    done = 0
    for table in tables:
        yield arrow_source(table, origin, range(done + 1, done + table.num_rows + 1))
        done += table.num_rows
