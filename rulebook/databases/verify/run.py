"""Runs the exported SQL and Python, and compares every output with that of `predict`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rulebook.databases.engines.connect import connect
from rulebook.databases.engines.engine import Engine
from rulebook.databases.verify.answers import (
    Check,
    Outputs,
    predicted,
    python_answerer,
    sql_answers,
    table_of,
)
from rulebook.databases.verify.probes import ProbeKind, Probes, engine_takes, make_probes
from rulebook.databases.verify.table_check import broken_assumptions, check_table
from rulebook.display import Grid, counted, json_ready
from rulebook.errors import RulebookError
from rulebook.exporters.sql.query import Query
from rulebook.ir.evaluation import Row
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind
from rulebook.language.identity import fingerprint
from rulebook.language.literals import print_row
from rulebook.options import option_name
from rulebook.progress import progress
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.tables.schema.missing_codes import typed_codes
from rulebook.tables.table import Column, Table

SAMPLE_ROWS = 10_000
_BATCH_ROWS = 100_000


@dataclass(repr=False)
class Verification:
    fingerprint: str
    checks: list[Check] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # with the user's table
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems and not any(check.n_differing for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok

    def as_json(self) -> dict[str, Any]:
        checks = [
            vars(check)
            | {"examples": [json_ready(example._asdict()) for example in check.examples]}
            for check in self.checks
        ]
        return {"ok": self.ok} | vars(self) | {"checks": checks}

    def grid(self) -> Grid:
        cells = [(c.export, c.rows, f"{c.n_rows:,}", f"{c.n_differing:,}") for c in self.checks]
        return Grid(("Export", "Checked on", "Rows", "Differing"), cells, "llrr")

    def __repr__(self) -> str:
        parts = [str(self.grid())]
        parts += (
            f"{check.export} differs on this row ({origin}):\n  {print_row(row.items())}\n"
            f"  predict: {print_row(expected.items())}\n"
            f"  {check.side + ':':8} {print_row(got.items())}"
            for check in self.checks
            for origin, row, expected, got in check.examples
        )
        remarks = [*(f"problem: {p}" for p in self.problems), *(f"note: {n}" for n in self.notes)]
        verdict = "Verified: no row differs from predict" if self.ok else "Not verified"
        return "\n\n".join(
            filter(None, [*parts, "\n".join(remarks), f"{verdict} (rules {self.fingerprint})."])
        )


def verify_model(
    model: Model,
    data: Any = None,
    db: str | None = None,
    table: str | None = None,
    reading: ReadOptions | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
    flat: bool = False,
    plain: bool = False,
    sample_rows: int = SAMPLE_ROWS,
) -> Verification:
    """Checks generated probes, `data` if given, and `table` in the database at the URL `db`.

    The default engine is SQLite, in memory. `columns`, `names` and `flat` are those of `to_sql`.
    """
    if table is not None and db is None:
        raise RulebookError(
            f"{option_name('table')} names a table in a database, so it needs {option_name('db')}."
        )
    if sample_rows < 1:
        raise RulebookError(f"{option_name('sample_rows')} must be 1 or more.")
    source = None if data is None else open_table(data, reading)
    with connect("sqlite://" if db is None else db) as engine:
        query = Query(model, engine.dialect, columns or {}, names or {}, flat, plain)
        found = None if table is None else check_table(engine, query, table, sample_rows)
        result = verify_on(engine, query, source)
        if found is not None and query.is_plain and not found.problems:
            found.problems += broken_assumptions(engine, query, str(table))
            agrees = f"The plain SQL agrees with the exact SQL on every row of {table}."
            found.notes += [agrees] * (not found.problems)
    if found is not None:
        result.checks += filter(None, [found.sample])
        result.problems += found.problems
        result.notes += found.notes
    return result


def verify_on(engine: Engine, query: Query, data: RawTable | None = None) -> Verification:
    model, result = query.model, Verification(fingerprint(query.model))
    probes, in_python = make_probes(model), python_answerer(model)
    origins, rows = [str(p.kind) for p in probes.rows], [p.row for p in probes.rows]
    sets = {"probes": iter([(origins, rows, table_of(model, rows))])}
    if data is not None:
        typed = conform(data, model.used_inputs)
        sets["data"] = _batches(_as_they_are(model, data), typed)
        result.notes += typed.notes
    with progress("Verifying", len(probes.rows) + (data.n_rows if data else 0)) as advance:
        for name, batches in sets.items():
            sql, python = Check(f"SQL on {engine.title}", name), Check("Python", name)
            for origins, rows, table in batches:
                answers = predicted(model, table)
                cases = list(zip(origins, rows, answers, strict=True))
                python.compare(model, cases, map(in_python, rows))
                _compare_sql(engine, query, cases, sql)
                advance(len(rows))
            result.checks += (sql, python)
            if skipped := python.n_rows - sql.n_rows:
                result.notes.append(
                    f"{engine.title} was spared {counted(skipped, 'row')} of the {name}, with"
                    " values that it cannot store or whose arithmetic it may refuse"
                    + ", or that plain SQL assumes away" * query.is_plain
                    + "."
                )
    advice = f" Add rows with {option_name('data')}." if data is None else ""
    result.notes += (gap + advice for gap in _gaps(probes, len(model.lists)))
    return result


def _gaps(probes: Probes, n_lists: int) -> Iterator[str]:
    if probes.n_reached < probes.n_rules:
        missed = counted(probes.n_rules - probes.n_reached, "rule")
        yield f"No probe was found that reaches {missed}."
    if probes.n_lists < n_lists:
        yield (
            f"The probes run through all {n_lists:,} members, but aim at the rules of"
            f" {probes.n_lists:,}, drawn at random."
        )


def _compare_sql(
    engine: Engine, query: Query, cases: Sequence[tuple[str, Row, Outputs]], check: Check
) -> None:
    taken = [case for case in cases if engine_takes(query.model, query.dialect, case[1])]
    taken = _as_assumed(taken) if query.is_plain else taken
    answers = sql_answers(engine, query, [row for _, row, _ in taken])
    check.compare(query.model, taken, answers, rounded=query.is_plain)


def _as_assumed(cases: list[tuple[str, Row, Outputs]]) -> list[tuple[str, Row, Outputs]]:
    """Without the probes that plain SQL assumes away: NaN, and text that a collation may blur."""
    odd, usual = set[tuple[str, Any]](), set[tuple[str, Any]]()
    for kind, row, _ in cases:
        if kind != ProbeKind.MIXED:
            (odd if kind == ProbeKind.ODD else usual).update(row.items())
    odd -= usual
    return [c for c in cases if odd.isdisjoint(c[1].items()) and all(v == v for v in c[1].values())]


def _as_they_are(model: Model, source: RawTable) -> Table:
    """The cells as a database would hold them: not tidied, and with their special codes."""
    reading, columns = source.origin.reading, {}
    for declared in model.used_inputs:
        kind = declared.value_kind
        codes = (
            *reading.na_values,
            *(code for code in declared.missing_codes if isinstance(code, str)),
        )
        words = tuple(
            code for code in codes if kind is not Kind.LABELS and not typed_codes([code], kind)
        )
        origin = replace(
            source.origin,
            is_sheet=False,
            reading=replace(reading, na_values=words, allow_near_labels=True),
        )
        plain = Input(declared.name, declared.kind, declared.labels)
        column = conform(replace(source, origin=origin), [plain]).columns[declared.name]
        if source.origin.is_sheet and "" in declared.codes:  # a blank cell may be that label
            blank = np.int32(plain.n_codes + len(column.unlisted) - 1)
            column = Column(
                plain, np.where(column.is_missing(), blank, column.values), (*column.unlisted, "")
            )
        columns[declared.name] = column
    return Table(columns, source.n_rows)


def _batches(raw: Table, typed: Table) -> Iterator[tuple[list[str], list[Row], Table]]:
    for start in range(0, raw.n_rows, _BATCH_ROWS):
        places = np.arange(start, min(start + _BATCH_ROWS, raw.n_rows))
        origins = [f"row {place + 1}" for place in places.tolist()]
        yield origins, raw.take(places).rows(), typed.take(places)
