"""Which files DuckDB reads for us, so that they need not fit in memory."""

from __future__ import annotations

import glob
import os
from pathlib import Path
from typing import Any

from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialects import DUCKDB
from rulebook.exporters.sql.literals import literal

_MEMORY_PER_BYTE = {".parquet": 12, ".csv": 4}  # that a fit needs for each byte of a file
_LAPTOP_MEMORY = 8e9  # where the system does not say


def readable_files(data: Any) -> list[Path]:
    """The Parquet or CSV file, or those in a folder if they are of one kind."""
    if not isinstance(data, str | os.PathLike) or not os.path.exists(data):
        return []
    path = Path(data).resolve()
    if (path / "_delta_log").is_dir():
        raise RulebookError(
            f"{data} is a Delta table, whose files hold deleted rows too. Read it with Spark, and "
            "pass the DataFrame."
        )
    inside = [path]
    if path.is_dir():  # without what a job keeps there for itself, such as _temporary
        parts = (file.relative_to(path).parts for file in sorted(path.rglob("*")))
        inside = [path.joinpath(*own) for own in parts if all(map(_is_data, own))]
    files = [file for file in inside if file.suffix in _MEMORY_PER_BYTE and file.is_file()]
    return files if len({file.suffix for file in files}) == 1 else []


def _is_data(name: str) -> bool:
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def fit_in_memory(files: list[Path]) -> bool:
    memory = _LAPTOP_MEMORY
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return sum(file.stat().st_size * _MEMORY_PER_BYTE[file.suffix] for file in files) <= memory


def reading_sql(files: list[Path]) -> str:
    listed = ", ".join(literal(glob.escape(str(file)), DUCKDB) for file in files)
    if files[0].suffix == ".parquet":
        return f"read_parquet([{listed}], union_by_name = true)"
    return f"read_csv([{listed}], header = true, nullstr = ['', 'NA'], union_by_name = true)"
