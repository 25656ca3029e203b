"""The SQL that a policy came from, run beside the rules."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulebook.databases.columns import TableColumn, match_columns, wrong_types
from rulebook.databases.engines.connect import connect
from rulebook.databases.engines.engine import Engine
from rulebook.databases.verify.answers import Check, fetched_inputs, predicted, table_of
from rulebook.databases.verify.probes import engine_takes, make_probes
from rulebook.databases.verify.run import Verification
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.dialects import SQLITE
from rulebook.exporters.sql.names import table_reference
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage, storage_of
from rulebook.ir.evaluation import Row
from rulebook.ir.model import Model
from rulebook.ir.outputs import outputs_of
from rulebook.ir.rewrite import free_name
from rulebook.language.identity import fingerprint
from rulebook.options import option_name
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Table

_MOST_DATA_ROWS = 100_000


class Original(NamedTuple):
    expression: Callable[[Dialect], str]  # on bare columns, in the engine's own words
    columns: Collection[str]
    integers: Collection[str]
    as_rules: Model | None  # to aim probes at its thresholds too
    null_class: str
    is_of_sqlite: bool


class _OriginalCheck(Check):
    side = "yours"


def compare_with_original(
    model: Model,
    original: Original,
    data: RawTable | None,
    url: str,
    table: str | None,
    sample_rows: int,
) -> Verification:
    models = [one for one in (original.as_rules, model) if one]
    inputs = {
        one.name: one for each in models for one in each.inputs if one.name in original.columns
    }
    inputs |= {one.name: one for one in model.used_inputs}
    result = Verification(fingerprint(model))
    with connect(url) as engine:
        if engine.dialect is SQLITE and not original.is_of_sqlite:  # as it was meant
            engine.fetch("PRAGMA case_sensitive_like = ON")
        if table is not None:
            query = Query(model, engine.dialect)
            types = engine.column_types(table_reference(table, engine.dialect))
            columns = match_columns(query, types, f"Table {table}")
            result.problems += wrong_types(query, columns)
            if not result.problems:
                check = _on_table(engine, model, original, table, columns, sample_rows)
                result.checks.append(check)
        if unknown := set(original.columns) - set(inputs):
            if table is None:
                raise RulebookError(
                    f"The SQL reads `{min(unknown)}`, which the rules do not. Run both on a "
                    f"table, with {option_name('db')} and {option_name('table')}."
                )
            return result
        probes = [
            {**dict.fromkeys(inputs), **probe.row}
            for one in models
            for probe in make_probes(one).rows
        ]
        # What no real table of these types holds.
        sets = {
            "probes": [
                whole
                for row in probes
                for whole in _storable(row, original.integers)
                if all(engine_takes(m, engine.dialect, whole) for m in models)
            ]
        }
        if data is not None:
            typed = conform(data, [replace(one, missing_codes=()) for one in inputs.values()])
            sets["data"] = typed.take(np.arange(min(typed.n_rows, _MOST_DATA_ROWS))).rows()
        schema = {
            n: Storage.WHOLE if n in original.integers else storage_of(one)
            for n, one in inputs.items()
        }
        number = free_name("rb_row", schema)
        for name, rows in sets.items():
            records = [
                [i, *(_stored(row[n], schema[n]) for n in schema)] for i, row in enumerate(rows)
            ]
            with engine.scratch_table({number: Storage.WHOLE} | schema, records) as scratch:
                got = engine.fetch(
                    f"SELECT {original.expression(engine.dialect)} FROM {scratch} ORDER BY "
                    f"{engine.quoted(number)}"
                )
            result.checks.append(
                _compared(
                    engine,
                    model,
                    original,
                    name,
                    rows,
                    table_of(model, rows),
                    [one for (one,) in got],
                )
            )
    return result


def _stored(value: Any, storage: Storage) -> Any:
    return int(value) if value is not None and storage is Storage.WHOLE else value


def _storable(row: Row, integers: Collection[str]) -> list[Row]:
    """With whole numbers on each side of a probe's, and none if it holds NaN or an infinity."""
    numbers = {name: value for name, value in row.items() if isinstance(value, float)}
    if not all(not value or 1e-300 < abs(value) < 1e9 for value in numbers.values()):
        return []
    fractions = {n: value for n, value in numbers.items() if n in integers and value % 1}
    return [
        {**row, **{name: float(whole(value)) for name, value in fractions.items()}}
        for whole in (math.floor, math.ceil)[: 1 + bool(fractions)]
    ]


def _on_table(
    engine: Engine,
    model: Model,
    original: Original,
    table: str,
    columns: dict[str, TableColumn],
    n_rows: int,
) -> Check:
    source = table_reference(table, engine.dialect)
    wanted = [
        original.expression(engine.dialect),
        *(one.exact(engine.dialect) for one in columns.values()),
    ]
    listed = ", ".join(f"{text} AS rb_{i}" for i, text in enumerate(wanted))
    with engine.drawing(0) as number:
        got = engine.fetch(f"SELECT {listed} FROM {source} AS t ORDER BY {number} LIMIT {n_rows}")
    typed = fetched_inputs(model, columns, [row[1:] for row in got])
    return _compared(
        engine, model, original, f"rows of {table}", typed.rows(), typed, [row[0] for row in got]
    )


def _compared(
    engine: Engine,
    model: Model,
    original: Original,
    title: str,
    rows: list[Row],
    table: Table,
    got: list[Any],
) -> Check:
    check = _OriginalCheck(f"The original on {engine.title}", title)
    name = outputs_of(model.final)[0].name
    if rows:
        answers = ({name: original.null_class if value is None else value} for value in got)
        check.compare(
            model,
            zip([title] * len(rows), rows, predicted(model, table), strict=True),
            answers,
            rounded=not model.final.target.classes,
        )
    return check
