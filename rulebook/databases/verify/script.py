"""One self-contained query that verifies the SQL on an engine that we cannot connect to."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulebook.databases.engines.engine import SCRATCH
from rulebook.databases.verify.answers import (
    ABSOLUTE_TOLERANCE,
    RELATIVE_TOLERANCE,
    input_schema,
    is_rounded,
    predicted,
    table_of,
)
from rulebook.databases.verify.probes import engine_takes, make_probes
from rulebook.errors import RulebookError
from rulebook.exporters.identifiers import Namer
from rulebook.exporters.layout import render
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.dialects import dialect_named
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.names import column_name, with_line_breaks
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage, storage_of
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    POINTS,
    PROBABILITY,
    all_outputs,
    outputs_of,
)
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform

_LEAST_BYTES = 20_000  # of probes, however long the query itself is
_MOST_DATA_ROWS = 1000


def verification_query(
    model: Model,
    dialect: str,
    data: Any = None,
    reading: ReadOptions | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
    flat: bool = False,
) -> str:
    """The export over probes, and the first rows of `data`, with the answers of `predict` inline.

    It reads no table, and returns the rows on which the engine answers otherwise.
    """
    engine = dialect_named(dialect)
    query = Query(model, engine, columns or {}, names or {}, flat)
    if engine.is_plain_only:
        raise RulebookError(
            f"There is no self-checking query for {engine.title}. Compare its output with that of "
            "`predict`."
        )
    probes = [(str(kind), row) for kind, row in make_probes(model).rows]
    if data is not None:
        typed = conform(data, model.used_inputs, reading)
        first = typed.take(np.arange(min(typed.n_rows, _MOST_DATA_ROWS))).rows()
        probes += ((f"row {number}", row) for number, row in enumerate(first, 1))
    probes = [(origin, row) for origin, row in probes if engine_takes(model, engine, row)]
    answers = predicted(model, table_of(model, [row for _, row in probes]))

    inputs, outputs = input_schema(model), query.output_names
    namer = Namer([*query.column_names.values(), *outputs.values()])
    expected = {output: namer.fresh(f"expected {output}") for output in outputs}
    schema = {namer.fresh("probe"): Storage.TEXT}
    schema |= {query.column_names[name]: storage for name, storage in inputs.items()}
    schema |= {name: output_storage(model, output) for output, name in expected.items()}
    records = [
        _literals([origin, *row.values(), *(answer[o] for o in outputs)], schema, engine)
        for (origin, row), answer in zip(probes, answers, strict=True)
    ]
    select = query.select(SCRATCH)
    room = max(engine.script_bytes - len(select.encode()), _LEAST_BYTES)
    kept = records[:: math.ceil(sum(len(r.encode()) + 20 for r in records) / room)]
    text = render(
        "sql/verification.sql",
        dialect=engine,
        n_probes=len(records),
        records=kept,
        columns=[
            (column_name(name, engine), engine.types[storage]) for name, storage in schema.items()
        ],
        probes=SCRATCH,
        select=select,
        agreements=[
            agreement(name, expected[output], schema[expected[output]], query)
            for output, name in outputs.items()
        ],
    )
    return with_line_breaks(text)


def output_storage(model: Model, name: str) -> Storage:
    for stage in model.stages:
        if name == outputs_of(stage)[0].name:
            return storage_of(stage.target.as_input())
    role = next((output.role for output in all_outputs(model) if output.name == name), None)
    return {PROBABILITY: Storage.NUMBER, POINTS: Storage.WHOLE, None: Storage.BOOLEAN}.get(
        role, Storage.TEXT
    )


def _literals(values: Sequence[Any], schema: Mapping[str, Storage], dialect: Dialect) -> str:
    return ", ".join(
        literal(float(value) if kept is Storage.NUMBER and value is not None else value, dialect)
        for value, kept in zip(values, schema.values(), strict=True)
    )


def agreement(
    output: str, expected: str, storage: Storage, query: Query, is_exact: bool = True
) -> str:
    dialect = query.dialect
    got, wanted = (f"s.{column_name(name, dialect)}" for name in (output, expected))
    reader = dialect.reader(storage) if storage in (Storage.TEXT, Storage.NUMBER) else "{0}"
    ours, theirs = reader.format(got), reader.format(wanted)
    same = f"{ours} = {theirs}"
    if storage is Storage.NUMBER and (is_rounded(query.model) or not is_exact):
        relative, absolute = (literal(t, dialect) for t in (RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE))
        same = f"ABS({ours} - {theirs}) <= {absolute} + ABS({theirs}) * {relative}"
    return f"({same} OR ({got} IS NULL AND {wanted} IS NULL))"
