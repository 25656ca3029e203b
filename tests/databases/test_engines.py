"""The exported SQL on seven real engines."""

import math
import subprocess
import sys
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cache

import numpy as np
import pytest

import rulebook
from rulebook.databases.records import plain
from rulebook.databases.verify import script
from rulebook.databases.verify.answers import (
    Check,
    input_schema,
    predicted,
    python_answerer,
    sql_answers,
    table_of,
)
from rulebook.databases.verify.probes import engine_takes
from rulebook.databases.verify.run import verify_on
from rulebook.exporters.sql.dialects import DIALECTS
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.names import column_name
from rulebook.exporters.sql.query import Query, to_sql
from rulebook.exporters.storage import Storage
from rulebook.solver.regions import row_matching
from rulebook.tables.io.open import open_table
from tests import datasets, oracle
from tests.databases.engines import on, spark_connect_server, trino_server
from tests.exporters import books
from tests.exporters.running import assert_outputs, with_any_reasons
from tests.strategies import Maker, boundary_rows, strategy_of

N_RANDOM = {"spark": 6, "clickhouse": 12}


def test_random_rules_agree_with_the_oracle(engine):
    for seed in range(N_RANDOM.get(engine.dialect.name, 24)):
        model = Maker(seed).model(is_ensemble=seed % 2)
        rows = [r for r in boundary_rows(model, most=150) if engine_takes(model, engine.dialect, r)]
        query = Query(model, engine.dialect, flat=seed % 5 == 4)
        assert_outputs(model, rows, sql_answers(engine, query, rows))


def test_random_strategies_and_their_reasons_agree_with_the_oracle(engine):
    for seed in range(N_RANDOM.get(engine.dialect.name, 24) + 2):
        model = with_any_reasons(strategy_of(seed))
        rows = [r for r in boundary_rows(model, most=80) if engine_takes(model, engine.dialect, r)]
        assert_outputs(model, rows, sql_answers(engine, Query(model, engine.dialect), rows))


@pytest.mark.parametrize(
    "build",
    [books.awkward_names, books.awkward_labels, books.awkward_numbers, books.every_kind],
)
def test_awkward_rules(engine, build):
    result = verify_on(engine, Query(build(), engine.dialect))
    assert result.ok, str(result)


def test_plain_sql_agrees_where_its_assumptions_hold(engine):
    for seed in range(N_RANDOM.get(engine.dialect.name, 24)):
        model = strategy_of(seed) if seed % 3 == 2 else Maker(seed).model(is_ensemble=seed % 3)
        result = verify_on(engine, Query(model, engine.dialect, plain=True))
        assert result.ok, f"{seed}: {result}"


@pytest.mark.parametrize("engine", on("mariadb", "mysql"), indirect=True)
def test_a_mysql_view_reads_under_another_collation(engine):
    model = books.book(
        "input vip: boolean", "input city: text", 'if vip and city = "" then 1',
        'if city = "Zürich" then 2', "else 3",
    )  # fmt: skip
    engine.fetch("CREATE TABLE kept (vip TINYINT, city VARCHAR(9))")
    engine.fetch("INSERT INTO kept VALUES (1, ''), (0, 'Zürich'), (0, '')")
    engine.fetch("SET NAMES latin1")
    engine.fetch(to_sql(model, "mysql", "kept", view="scored"))
    engine.fetch("SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci")
    stored = engine.fetch("SELECT prediction FROM scored ORDER BY 1")
    engine.fetch("DROP VIEW scored")
    engine.fetch("DROP TABLE kept")
    assert stored == [(1,), (2,), (3,)]


SCORING_A_FRAME = """
import sys, rulebook
from pyspark.sql import SparkSession
frame = SparkSession.builder.remote(sys.argv[1]).getOrCreate().range(3).toDF("x")
book = rulebook.parse('rulebook 1\\npredict y: number\\ninput x: number\\nif x > 0 then 1\\nelse 2')
print([row.prediction for row in book.score(frame).orderBy("x").collect()])
"""


def test_spark_connect(tmp_path):
    """In processes of their own, since one process cannot hold both kinds of session."""
    rulebook.Rulebook(books.every_kind()).save(path := tmp_path / "kinds.rules")
    with spark_connect_server(tmp_path) as url:
        verified, scored = (
            subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
            for arguments in (
                ["-m", "rulebook", "verify", path, "--db", url],
                ["-c", SCORING_A_FRAME, url],
            )
        )
    assert verified.returncode == 0 and "Spark" in verified.stdout, verified.stderr
    assert scored.stdout.strip() == "[2.0, 1.0, 1.0]", scored.stderr


def test_trino(tmp_path):
    dialect = DIALECTS["trino"]
    models = [books.credit(), books.every_kind(), books.awkward_labels(), books.boosted(3, 2)]
    models += (Maker(seed).model(seed % 2) for seed in range(16))
    with trino_server(tmp_path) as fetch:
        for model in (model for model in models if model.used_inputs):
            schema = {"i": Storage.WHOLE, **input_schema(model)}
            rows = [r for r in boundary_rows(model, most=40) if engine_takes(model, dialect, r)]
            rows = [row for row in rows if all(value == value for value in row.values())]
            cells = (
                (
                    f"CAST({literal(({'i': i} | row)[name], dialect)} AS {dialect.types[kept]})"
                    for name, kept in schema.items()
                )
                for i, row in enumerate(rows)
            )
            values = ", ".join(f"({', '.join(own)})" for own in cells)
            names = ", ".join(column_name(name, dialect) for name in schema)
            bare = to_sql(model, "trino", expression=True)
            got = fetch(f"SELECT {bare} FROM (VALUES {values}) AS t ({names}) ORDER BY i")
            expected = [oracle.decide(model, row)[0] for row in rows]
            assert [plain(one) for (one,) in got] == (
                expected if model.target.classes else pytest.approx(expected, rel=1e-12)
            )


@pytest.mark.parametrize(
    "build",
    [books.awkward_labels, books.awkward_numbers, books.credit, lambda: books.boosted(3, 2)],
)
def test_views_and_bare_expressions(engine, build):
    """An engine may store a view as text that it has printed itself."""
    model, name = build(), engine.dialect.name
    rows = [
        row for row in boundary_rows(model, most=60) if engine_takes(model, engine.dialect, row)
    ]
    schema = {"i": Storage.WHOLE, **input_schema(model)}
    records = [[i, *map(row.get, input_schema(model))] for i, row in enumerate(rows)]
    view = to_sql(model, name, "kept", view="scored")
    expected = [(oracle.decide(model, row)[0],) for row in rows]
    with engine.scratch_table(schema, records) as table:
        bare = to_sql(model, name, expression=True)
        assert engine.fetch(f"SELECT {bare} FROM {table} ORDER BY i") == expected
        if name == "spark":  # which has no catalog here
            return
        engine.fetch(
            f"CREATE TABLE kept {'ENGINE Memory' * (name == 'clickhouse')} AS SELECT * FROM {table}"
        )
    engine.fetch(view)
    stored = engine.fetch("SELECT prediction FROM scored ORDER BY i")
    engine.fetch("DROP VIEW scored")
    engine.fetch("DROP TABLE kept")
    assert stored == expected


@pytest.fixture(scope="module", params=[{}, {"missing": "surrogate", "max_depth": 3}])
def fitted(request):
    return rulebook.fit(datasets.load("credit_data"), target="Status", **request.param).model


def test_fitted_rules(engine, fitted):
    data = open_table(datasets.load("credit_data").head(1000))
    result = verify_on(engine, Query(fitted, engine.dialect), data)
    assert result.ok, str(result)
    assert result.checks[2].n_rows == 1000


def test_the_query_that_checks_itself(engine, monkeypatch):
    name = engine.dialect.name
    assert engine.fetch(script.verification_query(books.every_kind(), name)) == []
    assert engine.fetch(script.verification_query(books.boosted(3, 1), name)) == []

    moved = rulebook.parse(books.CREDIT.replace("> 1400", ">= 1400")).model
    select = Query.select
    monkeypatch.setattr(Query, "select", lambda q, table: select(replace(q, model=moved), table))
    differing = engine.fetch(script.verification_query(books.credit(), name))
    assert differing and {row[1] for row in differing} == {1400}


def values_of(engine, model, kind, values):
    """The predictions for a column of a given type, in the order of the values."""
    if engine.dialect.name == "spark":
        rows = ", ".join(f"({i}, CAST({value} AS {kind}))" for i, value in enumerate(values))
        engine.fetch(f"CREATE OR REPLACE TEMPORARY VIEW typed (i, x) AS VALUES {rows}")
    else:
        engine.fetch("DROP TABLE IF EXISTS typed")
        engine.fetch(f"CREATE TEMPORARY TABLE typed (i INTEGER, x {kind})")
        rows = ", ".join(f"({i}, {value})" for i, value in enumerate(values))
        engine.fetch(f"INSERT INTO typed VALUES {rows}")
    sql = to_sql(model, engine.dialect.name, "typed")
    return [row[0] for row in engine.fetch(f"SELECT prediction FROM (\n{sql}) AS s ORDER BY i")]


def ladder(kind, cuts):
    """Tells below, on and above each cut apart."""
    rules = [
        f"if x {sign} {cut} then {2 * i + j}"
        for i, cut in enumerate(cuts)
        for j, sign in enumerate(["<", "<="])
    ]
    return books.book(f"input x: {kind}", *rules, "else -1")


def test_columns_of_other_numeric_types(engine):
    name = engine.dialect.name
    single = float if name == "sqlite" else lambda text: float(np.float32(text))
    cents = [str(Decimal(n) / 100) for n in range(1, 60_000, 1999)]
    columns = [
        ("FLOAT" if name == "mysql" else "REAL", ["0.1", "0.7", "16777216"], single),
        ("DECIMAL(38, 18)", cents, float),
        ("BIGINT", ["16777217", "9007199254740993", "-3"], float),
    ]
    cuts = sorted({0.1, 0.7, 16777217, 2**53, *map(float, cents)})
    model = ladder("number", cuts)
    for kind, texts, stored in columns:
        expected = predicted(model, table_of(model, [{"x": stored(text)} for text in texts]))
        assert values_of(engine, model, kind, texts) == [one["prediction"] for one in expected], (
            kind
        )


def test_date_and_timestamp_columns_serve_either_kind(engine):
    plain = {"mysql": "DATETIME(6)", "spark": "TIMESTAMP_NTZ", "clickhouse": "DateTime64(6, 'UTC')"}
    stamp = plain.get(engine.dialect.name, "TIMESTAMP")
    days, noon = ladder("date", [date(2024, 3, 1)]), ladder("timestamp", ["2024-03-01T12:00:00"])
    dates = ["'2024-02-29'", "'2024-03-01'", "'2024-03-02'"]
    times = [
        "'2024-02-29 23:59:59.999999'",
        "'2024-03-01 12:00:00'",
        "'2024-03-01 12:00:00.000001'",
    ]
    assert values_of(engine, days, "DATE", dates) == [0, 1, -1]
    assert values_of(engine, noon, "DATE", dates) == [0, 0, -1]
    assert values_of(engine, days, stamp, times) == [0, 1, 1]
    assert values_of(engine, noon, stamp, times) == [0, 1, -1]


@pytest.mark.parametrize("engine", on("duckdb", "postgres", "clickhouse", "spark"), indirect=True)
def test_zoned_times_are_compared_in_utc(engine):
    name = engine.dialect.name
    kind = {"spark": "TIMESTAMP", "clickhouse": "DateTime64(6, 'Asia/Tokyo')"}.get(
        name, "TIMESTAMPTZ"
    )
    if kind == "TIMESTAMPTZ":
        engine.fetch("SET TimeZone = 'Asia/Tokyo'")
    tokyo = ["'2024-03-01 08:59:59'", "'2024-03-01 09:00:00'", "'2024-03-01 09:00:01'"]
    assert values_of(engine, ladder("timestamp", ["2024-03-01T00:00:00"]), kind, tokyo) == [
        0,
        1,
        -1,
    ]
    assert values_of(engine, ladder("date", ["2024-03-01"]), kind, tokyo) == [0, 1, 1]


def test_a_columns_collation_does_not_blur_labels(engine):
    kind = {
        "sqlite": "TEXT COLLATE NOCASE", "duckdb": "VARCHAR COLLATE NOCASE", "postgres": "CHAR(5)",
        "mysql": "VARCHAR(5) CHARACTER SET latin1", "spark": "STRING COLLATE UTF8_LCASE",
        "clickhouse": "Enum('a', 'A', 'é', 'e')",
    }[engine.dialect.name]  # fmt: skip
    model = books.book(
        'input x: one of ("a", "é", "z")',
        'if x = "a" then 1',
        'if x in ("é", "z") then 2',
        "else 3",
    )
    assert values_of(engine, model, kind, ["'a'", "'A'", "'é'", "'e'"]) == [1, 3, 2, 3]


@pytest.mark.parametrize("engine", on("mariadb", "mysql"), indirect=True)
def test_mysql_in_other_modes(engine):
    engine.fetch("SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci")
    engine.fetch("SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE'")
    result = verify_on(engine, Query(books.awkward_labels(), engine.dialect))
    assert result.ok, str(result)


large = pytest.mark.parametrize(
    ("build", "size"),
    [(books.long_list, [10_000]), (books.deep_tree, [150]), (books.full_tree, [11]),
     (books.forest, [500, 3]), (books.boosted, [1500, 1])],
)  # fmt: skip


@cache
def large_cases(build, *size):
    model, source = build(*size), np.random.default_rng(0)
    rules, rows = model.lists[0].rules, []
    for position in source.integers(len(rules), size=300):
        anything = {one.name: source.choice([math.nan, *range(-9, 9)]) for one in model.inputs}
        rows.append(anything | row_matching(model.symbols.guard(rules[position].condition)).row)
    return model, list(
        zip(map(str, rows), rows, predicted(model, table_of(model, rows)), strict=True)
    )


@pytest.mark.parametrize("engine", on("sqlite", "duckdb", "postgres"), indirect=True)
@large
def test_large_models(engine, build, size):
    model, cases = large_cases(build, *size)
    check = Check("SQL", "random rows")
    check.compare(
        model, cases, sql_answers(engine, Query(model, engine.dialect), [c[1] for c in cases])
    )
    assert not check.examples
    assert len({str(answer) for _, _, answer in cases}) > 20


@large
def test_large_models_in_python(build, size):
    model, cases = large_cases(build, *size)
    check = Check("Python", "random rows")
    check.compare(model, cases, map(python_answerer(model), (row for _, row, _ in cases)))
    assert not check.examples
