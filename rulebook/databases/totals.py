"""Scores a table inside its database, and fetches only totals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from rulebook.databases.columns import (
    TableColumn,
    find_column,
    match_columns,
    refuse_wrong_types,
)
from rulebook.databases.engines.connect import connect
from rulebook.databases.engines.engine import Engine
from rulebook.databases.records import fetched_array, plain
from rulebook.errors import RulebookError
from rulebook.evaluation.totals import Totals, class_totals, number_totals
from rulebook.exporters.sql.names import table_reference
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage
from rulebook.ir.model import Model
from rulebook.ir.outputs import PREDICTION, RULE
from rulebook.ir.schema import TargetKind
from rulebook.language.identity import recorded_weights
from rulebook.options import given
from rulebook.tables.schema.convert import conform

_MOST_GROUPS = 1_000_000


def engine_totals(
    model: Model,
    url: str,
    table: str,
    columns: Mapping[str, str] | None = None,
    sample_weight: str | None = None,
) -> Totals:
    """Rows per rule, and the confusion matrix or the sums of errors."""
    with connect(url) as engine:
        source, where = table_reference(table, engine.dialect), f"Table {table}"
        types = engine.column_types(source)
        query = Query(model, engine.dialect, columns or {})
        refuse_wrong_types(query, match_columns(query, types, where))
        # The table may hold earlier predictions under the usual names.
        names = {output: f"rb_output_{i}" for i, output in enumerate(query.output_names)}
        scored = f"(\n{replace(query, names=names).select(source)}) AS s"
        rule, prediction = (f"s.{engine.quoted(names[output])}" for output in (RULE, PREDICTION))
        target = find_column(model.target.name, types, engine.dialect, where)
        weights = given(sample_weight, recorded_weights(model))
        is_weighted = weights and (sample_weight or weights.casefold() in map(str.casefold, types))
        weight = (
            _number(engine, find_column(str(weights), types, engine.dialect, where))
            if is_weighted
            else "1"
        )
        if is_weighted and engine.fetch(
            f"SELECT 1 FROM {source} AS s WHERE {weight} IS NULL OR {weight} < 0 LIMIT 1"
        ):
            raise RulebookError(
                f"Column `{weights}` is the weight, so it must be 0 or more on every row."
            )
        if model.target.kind is TargetKind.CLASS:
            return _class_totals(engine, model, scored, rule, prediction, target, weight)
        is_rate = model.target.kind is TargetKind.RATE and model.target.exposure is not None
        extent = str(model.target.exposure)
        exposure = find_column(extent, types, engine.dialect, where) if is_rate else None
        return _number_totals(engine, model, scored, rule, prediction, target, exposure, weight)


def _class_totals(
    engine: Engine,
    model: Model,
    scored: str,
    rule: str,
    prediction: str,
    target: TableColumn,
    weight: str,
) -> Totals:
    exact = engine.dialect.reader(Storage.TEXT).format  # GROUP BY may ignore case
    said = exact(prediction) if isinstance(model.target.classes[0], str) else prediction
    groups = engine.fetch(
        f"SELECT g.a, g.b, g.c, COUNT(*), SUM(g.w), SUM(g.w * g.w) FROM (SELECT {weight} AS w, "
        f"{exact(rule)} AS a, {said} AS b, {target.exact(engine.dialect, 's')} AS c FROM "
        f"{scored}) AS g GROUP BY g.a, g.b, g.c LIMIT {_MOST_GROUPS + 1}"
    )
    if len(groups) > _MOST_GROUPS:
        raise RulebookError(f"Column `{target.name}` holds too many values to be the classes.")
    if not groups:
        return class_totals(model, [])
    name = model.target.name
    found = pa.table({name: fetched_array([group[2] for group in groups])})
    actual: list[Any] = conform(found, [], target=model.target).columns[name].to_list()
    return class_totals(
        model,
        [
            (plain(g[0]), plain(g[1]), true, *map(plain, g[3:]))
            for g, true in zip(groups, actual, strict=True)
        ],
    )


def _number_totals(
    engine: Engine,
    model: Model,
    scored: str,
    rule: str,
    prediction: str,
    target: TableColumn,
    exposure: TableColumn | None,
    weight: str,
) -> Totals:
    # A relative hazard is measured on rows in order of time, so only its counts come from here.
    known = (
        "1 = 0"
        if model.target.kind is TargetKind.HAZARD
        else "g.y IS NOT NULL AND g.x > 0 AND g.w > 0"
    )
    actual = "0" if model.target.kind is TargetKind.HAZARD else _number(engine, target)
    error = "(g.y - g.p * g.x)"
    weighted = (
        "1",
        "g.w",
        "g.y",
        "g.p * g.x",
        "g.x",
        f"{error} * {error}",
        f"ABS{error}",
        "g.y * g.y",
    )
    amounts = ("1", *(f"g.w * {amount}" for amount in weighted))
    sums = ", ".join(
        f"SUM(CASE WHEN {known} THEN {amount} END) AS s{i}" for i, amount in enumerate(amounts)
    )
    groups = engine.fetch(
        f"SELECT g.a, COUNT(*), {sums} FROM (SELECT "
        f"{engine.dialect.reader(Storage.TEXT).format(rule)} AS a, {prediction} AS p, {actual} AS "
        f"y, {weight} AS w, {_number(engine, exposure) if exposure else 1} AS x FROM {scored}) AS "
        "g GROUP BY g.a"
    )
    return number_totals(model, [list(map(plain, group)) for group in groups])


def _number(engine: Engine, column: TableColumn) -> str:
    if not column.holds_numbers:
        raise RulebookError(f"Column `{column.name}` is {column.type}, not a number.")
    return engine.dialect.reader(Storage.NUMBER).format(f"s.{engine.quoted(column.name)}")
