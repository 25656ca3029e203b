import math
import random
import re
import sqlite3
import subprocess
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import rulebook
from rulebook import RulebookError
from rulebook.exporters.sql.dialects import DIALECTS, SQLITE
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.query import to_sql
from rulebook.language.identity import fingerprint
from tests import datasets
from tests.exporters import books
from tests.exporters.running import assert_outputs, on_duckdb, on_sqlite, oracle_outputs
from tests.strategies import Maker, boundary_rows, ensembles, models

embedded = pytest.mark.parametrize(
    ("dialect", "run"), [("sqlite", on_sqlite), ("duckdb", on_duckdb)]
)
LOAN = {"id": 7, "Amount": None, "Income": 50, "Job Years": 9, "Home": "rent", "Records": "yes"}


@embedded
@settings(max_examples=50)
@given(model=models() | ensembles(), flat=st.booleans())
def test_random_rules_mean_the_same_in_sql(dialect, run, model, flat):
    rows = boundary_rows(model, most=100)
    assert_outputs(model, rows, run(to_sql(model, dialect, "loans", flat=flat), rows))


@settings(max_examples=40)
@given(model=models() | ensembles())
def test_each_output_is_also_a_bare_expression(model):
    rows = boundary_rows(model, most=50)
    parts = (
        f'{to_sql(model, "sqlite", expression=name)} AS "{name}"'
        for name in oracle_outputs(model, rows[0])
    )
    assert_outputs(model, rows, on_sqlite(f"SELECT {', '.join(parts)} FROM loans", rows))


@embedded
def test_the_result_is_the_tables_columns_then_the_outputs(dialect, run):
    (result,) = run(to_sql(books.credit(), dialect, "loans"), [LOAN])
    outputs = {
        "prediction": "bad", "rule": "prior_record", "probability_bad": None,
        "probability_good": None, "reason": "Adverse record", "used_stand_in": True,
    }  # fmt: skip
    assert list(result.items()) == [*LOAN.items(), *outputs.items()]


@embedded
def test_whole_classes_stay_whole(dialect, run):
    model = books.book(
        "input x: number", "if x > 0 then 10", "else 2", target="y: one of (10, 2, 1)"
    )
    results = run(to_sql(model, dialect, "loans"), [{"x": 1}, {"x": 0}])
    assert [repr(result["prediction"]) for result in results] == ["10", "2"]


@embedded
def test_columns_and_outputs_take_other_names(dialect, run):
    row = {name.replace("Job Years", "tenure"): value for name, value in LOAN.items()}
    options = {"columns": {"Job Years": "tenure"}, "names": {"prediction": "the answer"}}
    (result,) = run(
        to_sql(books.credit(), dialect, "main.loans" if run is on_sqlite else "loans", **options),
        [row],
    )
    assert result["the answer"] == "bad" and "prediction" not in result


def test_a_view_over_a_table_whose_name_holds_a_dot():
    model = books.book("input x: number", "if x > 0 then 1", "else 2")
    database = duckdb.connect()
    database.execute('CREATE SCHEMA risk; CREATE TABLE risk."v1.2" AS SELECT 5 AS x')
    database.execute(to_sql(model, table='risk."v1.2"', view="risk.scored"))
    assert database.execute("FROM risk.scored").fetchall() == [(5, 1.0, "1")]


@pytest.mark.parametrize("expression", [False, True])
def test_a_missing_column_is_an_error_and_not_text(expression):
    model = books.book("input width: number", "if width > 0 then 1", "else 2")
    sql = to_sql(model, "sqlite", None if expression else "loans", expression=expression)
    with pytest.raises(sqlite3.OperationalError, match="width"):
        on_sqlite(f"SELECT {sql} FROM loans" if expression else sql, [{"height": 1}])


def test_sqlite_reads_a_table_of_text_as_imported_from_csv():
    model = books.book(
        "input x: number", "input at: timestamp", "input vip: boolean",
        "if x is missing then 0", "if x < 9 then 1",
        "if at > 2024-03-01T09:30:00.5 then 2", "if vip then 3", "else 4",
    )  # fmt: skip
    cells = [
        ("", "", ""), ("8.5", "", ""), ("10", "2024-03-01T09:30:00.500001", ""),
        ("10", "2024-03-01 10:30:00.9+01:00", ""), ("10", "2024-03-01T09:30:00.5Z", "True"),
        ("10", "2024-03-01", "false"),
    ]  # fmt: skip
    rows = [dict(zip(("x", "at", "vip"), row, strict=True)) for row in cells]
    results = on_sqlite(to_sql(model, "sqlite", "loans"), rows)
    assert [result["prediction"] for result in results] == [0, 1, 2, 2, 3, 4]


def test_nan_in_a_parquet_file_is_missing(tmp_path):
    pq.write_table(pa.table({"x": [1.0, 2.0, math.nan]}), tmp_path / "x.parquet")
    model = books.book("input x: number", "if x <= 5 then 1", "if x > 5 then 2", "else 3")
    sql = to_sql(model, table=f'"{tmp_path}/x.parquet"')
    assert [row[1] for row in duckdb.sql(sql).fetchall()] == [1, 1, 3]


def test_sqlite_reads_every_double_exactly():
    source = random.Random(0)
    short = [round(source.uniform(0, 1000), 6) for _ in range(40_000)]
    wide = [source.random() * 10.0 ** source.randint(-320, 308) for _ in range(2000)]
    numbers = [605.975797, *short, *wide]
    values = ", ".join(f"({literal(number, SQLITE)})" for number in numbers)
    assert [row[0] for row in sqlite3.connect(":memory:").execute(f"VALUES {values}")] == numbers
    assert sum(literal(number, SQLITE) == repr(number) for number in short) > 0.98 * len(short)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_text_is_fit_for_review(dialect):
    sql = to_sql(model := books.credit(), dialect, "loans")
    assert fingerprint(model) in sql.splitlines()[1]
    assert re.search("(?i)amount.? > 1400 THEN", sql) and "100.1" in sql
    if not DIALECTS[dialect].is_plain_only:
        guarded = to_sql(books.long_list(50), dialect, "loans")
        assert len(re.findall(r"(?i)t\..x0.", guarded)) <= 6  # in its one guard, not in 50 tests


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite", "tsql"])
def test_a_short_list_is_short_sql_with_each_outcome_once(dialect):
    book = rulebook.distill(datasets.load("credit_data"), target="Status")
    sql = book.to_sql(dialect, "loans")
    assert len(sql.splitlines()) <= 70 and "GROUP BY" not in sql
    assert all(sql.count(repr(outcome.shares[0])) == 1 for outcome in book.model.outcomes)
    plain = book.to_sql(dialect, plain=True, expression=True)
    code = [line for line in plain.splitlines() if not line.startswith("--")]
    assert len(code) == len(book.model.outcomes) + 2  # and CASE and END


@embedded
@pytest.mark.parametrize("build", [books.credit, lambda: books.long_list(30)])
def test_only_the_outputs_that_are_asked_for(dialect, run, build):
    row = LOAN | {f"x{i}": 0 for i in range(20)}
    (every,) = run(to_sql(build(), dialect, "loans"), [row])
    (result,) = run(to_sql(build(), dialect, "loans", outputs="rule"), [row])
    assert result == row | {"rule": every["rule"]}


def test_names_as_warehouses_want_them():
    assert 't."AMOUNT"' in to_sql(books.credit(), "snowflake")
    model = books.book("input x: number", "if x > 0 then 1", "else 2")
    assert "`my-proj.ds.loans`" in to_sql(model, "bigquery", "`my-proj.ds.loans`")
    assert "`ds.events_*`" in to_sql(model, "bigquery", "ds.events_*")


@pytest.mark.parametrize("dialect", ["mysql", "tsql"])
def test_sql_for_a_client_with_a_code_page_is_ascii(dialect):
    model = books.book("input city: text", 'if city = "Zürich" then 1', "else 2")
    assert to_sql(model, dialect).isascii()


@embedded
def test_text_timestamps_with_an_offset_are_read_in_utc(dialect, run):
    model = books.book("input at: timestamp", "if at = 2024-03-01T09:00:00 then 1", "else 2")
    times = ["10:00:00+01:00", "08:00:00-0100", "08:00:00-01", "09:00:00Z", "09:00:00+01:00"]
    results = run(to_sql(model, dialect, "loans"), [{"at": f"2024-03-01 {t}"} for t in times])
    assert [result["prediction"] for result in results] == [1, 1, 1, 1, 2]


def test_deep_members_leave_sqlites_parser_room_for_the_users_query():
    source = random.Random(0)
    rules = books.leaf_rules(range(10), source.randint, source.random)
    model = books.book(*books.numbers(10), "combine sum", "member t1:", *rules, "else 0")
    row = {f"x{i}": 0 for i in range(10)}
    sql = f"WITH mine AS (SELECT * FROM ({to_sql(model, 'sqlite', 'loans')})) SELECT * FROM mine"
    assert_outputs(model, [row], on_sqlite(sql, [row]))


def test_dates_stand_as_the_rule_file_has_them():
    assert "< DATE '1965-06-01'" in to_sql(books.every_kind())


def test_a_large_tree_nests_unless_asked_not_to():
    model = books.full_tree(5)
    assert to_sql(model).count("rb_x0 <=") == 1
    flat = to_sql(model, flat=True)
    assert flat.count("WHEN rb_x0") == 32 and flat.count("THEN CASE") == 0


@pytest.mark.parametrize(
    "dialect", ["bigquery", "snowflake", "tsql", "trino", "redshift", "oracle"]
)
def test_dialects_that_cannot_run_here_parse(dialect):
    fixed = [books.credit(), books.every_kind(), books.awkward_numbers(), books.boosted(3, 2)]
    if dialect == "tsql":
        fixed[2] = books.awkward_names()
    for model in [*fixed, *(Maker(seed).model(seed % 2) for seed in range(10))]:
        columns = (
            {one.name: f"c{i}" for i, one in enumerate(model.inputs)}
            if dialect in ("bigquery", "oracle")
            else {}
        )
        (select,) = sqlglot.parse(to_sql(model, dialect, "risk.loans", columns=columns), dialect)
        assert "prediction" in map(str.lower, select.named_selects)


def test_case_nests_within_sql_servers_limit():
    tree = sqlglot.parse_one(to_sql(books.full_tree(9), "tsql", expression=True), "tsql")

    def depth(node):
        return (depth(node.parent) if node.parent else 0) + isinstance(node, sqlglot.exp.Case)

    assert max(map(depth, tree.find_all(sqlglot.exp.Case))) <= 10


def two_rates():
    return books.book("input Rate: number", "input rate: number", "if rate > 1 then 1", "else 2")


@pytest.mark.parametrize(
    ("model", "dialect", "options", "message"),
    [
        (two_rates, "duckdb", {}, "cannot tell the columns `rate` and `Rate` apart"),
        (two_rates, "sqlite", {}, "cannot tell the columns"),
        (lambda: books.awkward_names(["x" * 63 + "1", "x" * 63 + "2"]), "postgres", {}, "apart"),
        (lambda: books.awkward_names(["Rule"]), "duckdb", {}, "names=..rule.: .NEW_NAME"),
        (lambda: books.awkward_names(["${env:HOME}"]), "spark", {}, "does not allow the name"),
        (lambda: books.awkward_names(["a.b"]), "bigquery", {}, "columns="),
        (lambda: books.book('else 1 because "\\u0000"'), "postgres", {}, "cannot hold"),
        (books.awkward_numbers, "tsql", {}, "cannot hold the value 5e-324"),
        (lambda: books.boosted(500, 1), "duckdb", {"expression": True}, "Export a SELECT"),
        (lambda: books.awkward_names(list(map(str, range(2001)))), "sqlite", {}, "values per row"),
        (lambda: books.awkward_names(["x" * 142]), "tsql", {}, "does not allow the name"),
        (lambda: books.boosted(200, 5), "bigquery", {"view": "v"}, "a view of BigQuery takes"),
        (books.credit, "duckdb", {"outputs": "prediction,score"}, "no output `score`"),
        (books.credit, "postgre", {}, "Did you mean `postgres`"),
        (books.credit, "duckdb", {"columns": {"income": "x"}}, "Did you mean `Income`"),
        (books.credit, "duckdb", {"expression": "score"}, "no output `score`"),
        (books.credit, "duckdb", {"table": "risk..loans"}, "Cannot read the table name"),
    ],
)
def test_an_export_that_would_not_keep_the_meaning_fails(model, dialect, options, message):
    with pytest.raises(RulebookError, match=message):
        to_sql(model(), dialect, **options)


def test_names_that_differ_in_case_work_where_the_engine_or_a_mapping_keeps_them_apart():
    assert 't."rate"' in to_sql(two_rates(), "postgres")
    sql = to_sql(two_rates(), "duckdb", "loans", columns={"rate": "rate_1"})
    assert on_duckdb(sql, [{"Rate": 0, "rate_1": 5}])[0]["prediction"] == 1


def test_exporting_loads_nothing_heavy():
    script = (
        "import sys, rulebook; from tests.exporters.books import CREDIT;"
        "book = rulebook.parse(CREDIT); book.to_sql(); book.to_python(); book.to_json();"
        "print(sorted({'pandas', 'numba', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


PLANS = """rulebook 1
predict offer: one of ("no", "yes")
input plan: {kind}
if plan = "{label}" then "yes"
else "no"
"""


@pytest.mark.parametrize("shape", [{}, {"expression": True}])
@pytest.mark.parametrize(
    ("kind", "label", "other"), [("text", "yes", "no"), ('one of ("F", "T")', "T", "F")]
)
def test_labels_that_duckdb_loaded_as_booleans_are_an_error(tmp_path, kind, label, other, shape):
    (path := tmp_path / "a.csv").write_text(f"plan\n{label}\n{other}\n")
    sql = rulebook.parse(PLANS.format(kind=kind, label=label)).to_sql(table="plans", **shape)
    sql = f"SELECT\n{sql} AS prediction FROM plans" if shape else sql
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE plans AS FROM '{path}'")
        with pytest.raises(duckdb.Error, match="plan is BOOLEAN"):
            db.execute(sql).fetchall()
        db.execute(f"CREATE OR REPLACE TABLE plans AS FROM read_csv('{path}', all_varchar = true)")
        assert db.sql(sql).df().prediction.tolist() == ["yes", "no"]


def test_other_labels_are_read_without_a_test_for_booleans():
    assert "BOOLEAN" not in rulebook.parse(PLANS.format(kind="text", label="gold")).to_sql()


def test_an_output_may_be_given_the_name_of_the_target():
    deciding = 'decide act: one of ("go", "stop")\nif predicted.value = "yes" then "go"\n'
    book = rulebook.parse(PLANS.format(kind="text", label="gold") + deciding + 'else "stop"')
    sql = book.to_sql(table="loans", names={"prediction": "offer"})
    assert on_duckdb(sql, [{"plan": "gold"}])[0]["offer"] == "yes"
    assert on_duckdb(sql, [{"plan": "gold", "offer": "no"}])[0]["act"] == "go"
    with pytest.raises(RulebookError, match="cannot tell the output `plan`"):
        book.to_sql(names={"prediction": "plan"})
