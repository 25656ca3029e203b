"""Taking over a policy from SQL or a workbook, and running the original beside the rules."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulebook.databases.verify.run import Verification
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialect import Dialect
from rulebook.files import PathLike, read_text
from rulebook.importers.policies.kinds import Known, known_from
from rulebook.ir.model import Model
from rulebook.options import option_name
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions

WORKBOOK_SUFFIXES, SQL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods"), (".sql",)
_MOST_BYTES = 16 << 20


def read_sql_file(path: PathLike) -> str:
    return read_text(path, _MOST_BYTES)


def import_sql(
    text: str,
    dialect: str | None,
    target: str | None,
    data: Any,
    db: str | None,
    table: str | None,
    reading: ReadOptions | None,
    title: str = "The SQL",
) -> Model:
    from rulebook.importers.policies.sql import read_sql

    if not isinstance(text, str):
        raise RulebookError("Expected SQL as text. For a file, use `rulebook.from_model`.")
    return read_sql(
        text, _dialect(dialect, db), target, _known(data, db, table, reading, text), title
    )


def import_workbook(
    path: PathLike,
    target: str | None,
    data: Any,
    db: str | None,
    table: str | None,
    reading: ReadOptions,
) -> Model:
    from rulebook.importers.policies.workbook import read_workbook

    return read_workbook(
        path,
        target,
        _known(data, db, table, replace(reading, sheet=None)),
        reading.sheet and str(reading.sheet),
    )


def is_policy(path: Any) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in (
        *WORKBOOK_SUFFIXES,
        *SQL_SUFFIXES,
    )


def import_policy(
    path: PathLike,
    data: Any,
    reading: ReadOptions,
    target: str | None = None,
    dialect: str | None = None,
    db: str | None = None,
    table: str | None = None,
    **others: Any,
) -> Model:
    for name in others:
        raise RulebookError(f"{option_name(name)} is for a trained model, and {path} is a policy.")
    if Path(path).suffix.lower() in SQL_SUFFIXES:
        return import_sql(read_sql_file(path), dialect, target, data, db, table, reading, str(path))
    return import_workbook(path, target, data, db, table, reading)


def _dialect(dialect: str | None, db: str | None) -> str:
    from rulebook.databases.engines.urls import read_url

    return dialect or {"sc": "spark"}.get(scheme := read_url(db).scheme if db else "ansi", scheme)


def _known(
    data: Any, db: str | None, table: str | None, reading: ReadOptions | None, text: str = ""
) -> Known:
    if table is None:
        return Known() if data is None else known_from(data, reading, text)
    if db is None:
        raise RulebookError(
            f"{option_name('table')} names a table in a database, so it needs {option_name('db')}."
        )
    from rulebook.databases.kinds import kinds_in

    return Known(*kinds_in(db, table))


def verify_against(
    model: Model,
    path: PathLike,
    dialect: str | None,
    data: Any,
    db: str | None,
    table: str | None,
    reading: ReadOptions | None,
    sample_rows: int,
) -> Verification:
    """On probes made from both, on `data`, and on a sample of `table`."""
    from sqlglot import exp

    from rulebook.databases.verify.original import Original, compare_with_original
    from rulebook.importers.policies.sql import NULL_CLASS, read_sql
    from rulebook.importers.policies.sql_text import deep_enough, family_of, policy_in, reader_for

    if isinstance(path, str) and re.search(r"\bwhen\s", path, re.IGNORECASE):
        raise RulebookError(
            f"{option_name('against')} takes the path of a file. Save the SQL first."
        )
    text, written = read_sql_file(path), _dialect(dialect, db)
    source = None if data is None else open_table(data, reading)
    known = _known(source, db, table, None, text)
    # The rules' own declarations stand in where no table shows a kind.
    known = replace(
        known, kinds={one.name: one.value_kind for one in model.inputs} | dict(known.kinds)
    )
    try:
        imported = read_sql(text, written, model.final.target.name, known, str(path))
    except RulebookError:  # the engine may well run what rules cannot say
        imported = None
    with deep_enough(str(path)):
        expression = policy_in(text, written, model.final.target.name).expression
        names = {
            column.name: known.name_of(column.name, [one.name for one in model.inputs])
            for column in expression.find_all(exp.Column)
        }

        def in_dialect(engine: Dialect) -> str:
            def bare(node: Any) -> Any:
                return (
                    exp.column(names[node.name], quoted=True)
                    if isinstance(node, exp.Column)
                    else node
                )

            return str(expression.transform(bare).sql(reader_for(engine.name), comments=False))

        url = db or ("duckdb://" if written == "duckdb" else "sqlite://")
        original = Original(
            in_dialect,
            set(names.values()),
            known.integers,
            imported,
            NULL_CLASS,
            family_of(written) == "sqlite",
        )
        return compare_with_original(model, original, source, url, table, sample_rows)
