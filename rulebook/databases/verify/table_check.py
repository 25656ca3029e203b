"""A user's table against the rules: its column types, its labels, and a sample of its rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from rulebook.databases.columns import (
    Family,
    TableColumn,
    match_columns,
    wrong_types,
)
from rulebook.databases.engines.engine import Engine
from rulebook.databases.labels import commonest, unlisted_labels
from rulebook.databases.verify.answers import Check, fetched_inputs, predicted
from rulebook.databases.verify.script import agreement, output_storage
from rulebook.display import counted
from rulebook.errors import did_you_mean
from rulebook.exporters.sql.names import table_reference
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import storage_of
from rulebook.ir.schema import Input, Label
from rulebook.language.literals import print_value
from rulebook.options import option_name

_MOST_LABELS = 10


@dataclass
class TableFindings:
    problems: list[str]  # the SQL would fail or mislead on this table
    notes: list[str] = field(default_factory=list)
    sample: Check | None = None


def check_table(engine: Engine, query: Query, table: str, sample_rows: int) -> TableFindings:
    source = table_reference(table, engine.dialect)
    types = engine.column_types(source)
    columns = match_columns(query, types, f"Table {table}")
    findings = TableFindings(wrong_types(query, columns))
    if findings.problems:
        return findings
    folded = {engine.dialect.fold(name) for name in types}
    findings.notes += (
        f"The table already has a column `{name}`, so the result would have two."
        f" Export with {option_name('output_names', {output: 'NEW_NAME'})}."
        for output, name in query.output_names.items()
        if engine.dialect.fold(name) in folded
    )
    for declared in query.model.used_inputs:
        column = columns[declared.name]
        if declared.labels:
            if not declared.is_text:
                findings.notes += _unknown_labels(engine, source, declared, column)
        elif column.family is Family.TEXT:
            findings.problems += _unreadable_text(engine, source, declared, column)
    if not findings.problems:
        findings.sample = Check(f"SQL on {engine.title}", f"rows of {table}")
        _compare_sample(engine, query, source, columns, sample_rows, findings.sample)
        if not findings.sample.n_rows:
            findings.notes.append(f"Table {table} has no rows, so only its types were checked.")
    return findings


def _unknown_labels(engine: Engine, source: str, declared: Input, column: TableColumn) -> list[str]:
    unknown = unlisted_labels(engine, source, declared, column)
    fate = (
        "it equals no listed label"
        if declared.other_as is None
        else f"it is read as {print_value(declared.other_as)}"
    )
    advised = [(label, count, _advice(label, declared)) for label, count in unknown]
    advised.sort(key=lambda found: not found[2])
    notes = [
        f"Column `{column.name}` holds the unknown label {print_value(label)} in"
        f" {counted(count, 'row')}; {fate}.{advice}"
        for label, count, advice in advised[:_MOST_LABELS]
    ]
    if len(unknown) > _MOST_LABELS:
        notes.append(f"Column `{column.name}` holds more unknown labels than these.")
    return notes


def _advice(label: Label, declared: Input) -> str:
    if not isinstance(label, str):
        return ""
    if not label.strip():
        return " If it means missing, store NULL."
    if (near := did_you_mean(label.strip(), map(str, declared.labels))) is None:
        return ""
    return f" If it means {print_value(near)}, add `{print_value(label)} as {print_value(near)}`."


def _unreadable_text(
    engine: Engine, source: str, declared: Input, column: TableColumn
) -> list[str]:
    """SQLite keeps dates and booleans as text, and the SQL takes what it cannot read as missing."""
    raw = f"t.{engine.quoted(column.name)}"
    value = engine.dialect.reader(storage_of(declared)).format(raw)
    return [
        f"Column `{column.name}` holds {print_value(text)} in {counted(count, 'row')}, which the"
        f" SQL cannot read as a {declared.kind} and would take as missing."
        for text, count in commonest(engine, source, raw, f"{raw} <> '' AND {value} IS NULL")[:3]
    ]


def _compare_sample(
    engine: Engine,
    query: Query,
    source: str,
    columns: dict[str, TableColumn],
    n_rows: int,
    check: Check,
) -> None:
    model, outputs = query.model, query.output_names
    names = dict.fromkeys(column.name for column in columns.values())
    kept = ", ".join(f"t.{engine.quoted(name)}" for name in names) or "1 AS rb_row"
    wanted = [column.exact(engine.dialect, "s") for column in columns.values()]
    wanted += (f"s.{engine.quoted(name)}" for name in outputs.values())
    listed = ", ".join(f"{text} AS rb_{i}" for i, text in enumerate(wanted))
    with engine.drawing(0) as number:
        sample = f"(SELECT {kept} FROM {source} AS t ORDER BY {number} LIMIT {n_rows})"
        fetched = engine.fetch(f"SELECT {listed} FROM (\n{query.select(sample)}) AS s")
    if not fetched:
        return
    typed = fetched_inputs(model, columns, fetched)
    origins = ["sampled"] * len(fetched)
    cases = zip(origins, typed.rows(), predicted(model, typed), strict=True)
    check.compare(
        model,
        cases,
        (dict(zip(outputs, r[len(columns) :], strict=True)) for r in fetched),
        rounded=query.is_plain,
    )


def broken_assumptions(engine: Engine, plain_query: Query, table: str) -> list[str]:
    """Counts, on the whole table, the rows on which the plain SQL differs from the exact SQL."""
    wanted, dialect = list(plain_query.output_names), engine.dialect
    plain_names, exact_names = (
        {o: f"rb_{side}_{i}" for i, o in enumerate(wanted)} for side in ("plain", "exact")
    )
    inner = replace(plain_query, names=plain_names).select(table_reference(table, dialect))
    both = replace(plain_query, plain=False, names=exact_names, outputs=wanted).select(
        f"(\n{inner})"
    )
    agreements = (
        agreement(
            plain_names[o],
            exact_names[o],
            output_storage(plain_query.model, o),
            plain_query,
            is_exact=False,
        )
        for o in wanted
    )
    ((differing,),) = engine.fetch(
        f"SELECT COUNT(*) FROM (\n{both}) AS s WHERE CASE WHEN {' AND '.join(agreements)} THEN 0 "
        "ELSE 1 END = 1"
    )
    return [
        f"On {counted(differing, 'row')} of {table} the plain SQL gives another answer, so the "
        "table breaks what its header assumes. Clean those values, or use the exact export."
    ] * bool(differing)
