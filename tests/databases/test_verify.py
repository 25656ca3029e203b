"""`verify` catches an export that is wrong in each of the ways that its probes look for."""

import json
import sys
from dataclasses import replace

import duckdb
import pandas as pd
import pytest
import sqlglot

import rulebook
from rulebook.databases.verify import answers
from rulebook.databases.verify.probes import ProbeKind, make_probes
from rulebook.databases.verify.run import verify_model
from rulebook.databases.verify.script import verification_query
from rulebook.exporters.layout import one_line
from rulebook.exporters.sql.dialects import DUCKDB
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage
from tests import oracle
from tests.commands import run
from tests.exporters import books

READ_NUMBER = one_line(DUCKDB.readers[Storage.NUMBER]).format('t."Income"')


@pytest.fixture
def spoil(monkeypatch):
    """Makes one replacement in every exported SELECT."""

    def replace_text(right, wrong):
        select = Query.select

        def spoiled(query, table):
            text = select(query, table)
            assert right in text
            return text.replace(right, wrong)

        monkeypatch.setattr(Query, "select", spoiled)

    return replace_text


@pytest.fixture
def credit_file(tmp_path):
    (path := tmp_path / "credit.rules").write_text(books.CREDIT)
    return path


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        (ProbeKind.RULE, "row('bad', 'r2'", "row('good', 'r2'"),
        (ProbeKind.RULE, "0.5812e0", "0.5813e0"),
        (ProbeKind.THRESHOLD, '"Amount" > 1400', '"Amount" >= 1400'),
        (ProbeKind.THRESHOLD, "100.1e0", "100.10000000000001e0"),
        (ProbeKind.THRESHOLD, "100.1e0", "100.09999999999998e0"),
        (ProbeKind.THRESHOLD, '"burden" > 12', '"burden" >= 12'),
        (ProbeKind.THRESHOLD, 'NULLIF(rb_input."Income", 0)', 'rb_input."Income"'),
        (ProbeKind.BLANK, ' OR rb_input."Income" IS NULL', ""),
        (ProbeKind.BLANK, "END, 5e0", "END, 0e0"),
        (ProbeKind.NAN, READ_NUMBER, 't."Income"'),
        (ProbeKind.INFINITE, ' OR isinf(t."Income"::DOUBLE)', ""),
        (ProbeKind.LISTED, "'Owner' THEN 'owner'", "'Owner' THEN 'rent'"),
        (ProbeKind.UNSEEN, "'rent') THEN 'owner'", "'rent') THEN 'rent'"),
        (
            ProbeKind.ODD,
            '"Records" END AS VARCHAR) COLLATE C',
            '"Records" END AS VARCHAR) COLLATE NOCASE',
        ),
        (ProbeKind.ODD, 'ELSE t."Records" END', 'ELSE rtrim(t."Records") END'),
    ],
)
def test_wrong_sql_is_caught_by_its_kind_of_probe(spoil, monkeypatch, kind, right, wrong):
    probes = make_probes(model := books.credit())
    of_kind = replace(probes, rows=[probe for probe in probes.rows if probe.kind is kind])
    monkeypatch.setattr("rulebook.databases.verify.run.make_probes", lambda model: of_kind)
    assert verify_model(model, db="duckdb://").ok
    spoil(right, wrong)
    sql, python = verify_model(model, db="duckdb://").checks
    assert sql.n_differing and not python.n_differing


def test_a_wrong_threshold_inside_a_named_condition_is_caught(spoil):
    model = books.book(
        *books.numbers(3),
        "let s1 = x0 <= 5 or (x0 is missing and (x1 > 7 or (x1 is missing and x2 <= 9)))",
        "if s1 then 1",
        "else 2",
    )
    spoil('"x2" <= 9', '"x2" < 9')
    (example, *_) = verify_model(model).checks[0].examples
    assert example.row["x2"] == 9


def test_wrong_python_is_caught(monkeypatch):
    export = answers.to_python
    monkeypatch.setattr(answers, "to_python", lambda m: export(m).replace("> 1400", ">= 1400"))
    sql, python = verify_model(books.credit()).checks
    assert python.n_differing and not sql.n_differing


@pytest.mark.parametrize(
    "build", [books.credit, lambda: books.long_list(450), lambda: books.deep_tree(30)]
)
def test_the_probes_reach_every_rule(build):
    model = build()
    rows = (probe.row for probe in make_probes(model).rows if probe.kind is ProbeKind.RULE)
    assert {oracle.decide(model, row)[1] for row in rows} >= set(model.rule_names[:-1])


def test_a_mismatch_exits_1_and_shows_the_row(spoil, credit_file):
    assert "Verified" in run("verify", credit_file).stdout
    spoil('"Amount" > 1400', '"Amount" >= 1400')
    result = run("verify", credit_file)
    assert result.exit_code == 1
    assert "Amount = 1400," in result.stdout and 'export:  prediction = "bad"' in result.stdout
    report = json.loads(run("verify", credit_file, "--json").stdout)
    assert not report["ok"] and report["checks"][0]["examples"][0]["row"]["Amount"] == 1400


def test_rows_of_the_data_are_checked_too(spoil, credit_file, tmp_path):
    data = tmp_path / "loans.csv"
    data.write_text("Amount,Income,Job Years,Home,Records\n9,9,9,rent,no\n1234.5,9,9,rent,no\n")
    spoil('"Amount" > 1400', '("Amount" > 1400 OR "Amount" = 1234.5)')
    result = run("verify", credit_file, "--data", data)
    assert result.exit_code == 1 and "(row 2)" in result.stdout


def test_labels_too_large_for_sql_are_refused():
    model = books.book(f"input x: one of (1, {10**20})", "if x = 1 then 1", "else 2")
    with pytest.raises(rulebook.RulebookError, match="64 bits"):
        verify_model(model)


def test_rules_that_read_no_input():
    assert rulebook.Rulebook(books.book("else 1")).verify().checks[0].n_rows == 1


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "tsql"])
def test_the_query_for_an_engine_out_of_reach_parses_and_reads_no_table(dialect):
    (query,) = sqlglot.parse(verification_query(books.every_kind(), dialect), dialect)
    assert all(table.name.startswith("rb_") for table in query.find_all(sqlglot.exp.Table))


def test_the_command_writes_that_query(credit_file, tmp_path):
    result = run("verify", credit_file, "--dialect", "snowflake", "-o", tmp_path / "check.sql")
    assert result.exit_code == 0 and "Nothing is verified yet" in result.stderr
    assert "EXPECTED_PREDICTION" in (tmp_path / "check.sql").read_text()


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://ann:hunter2@/risk?host={folder}", "Cannot connect"),
        ("postgresql://ann:x@hunter2/#@/risk?host={folder}", "Cannot connect"),
        ("postgresql:///risk?host={folder}&password=x@hunter2", "Cannot connect"),
        ("postgresql://ann:hunter2@/risk?host={folder}&colour=red", "colour"),
        ("mysql://ann:hunter2@localhost/risk?unix_socket={folder}/none", "Cannot connect"),
        ("postgresql://ann:hunter2", "Cannot read the database URL"),
        ("host={folder} password=hunter2", "takes a URL"),
        ("snowflake://ann:hunter2@account/risk", "verify --dialect"),
        ("sqlite:///{folder}/none.db", "no database file"),
        ("duckdb:///{folder}/credit.rules", "Cannot connect"),
    ],
)
def test_an_unreachable_database_is_a_clear_error_without_the_password(credit_file, url, message):
    result = run("verify", credit_file, "--db", url.format(folder=credit_file.parent))
    assert result.exit_code == 2 and message in result.stderr
    assert "hunter2" not in result.stdout + result.stderr
    assert [path.name for path in credit_file.parent.iterdir()] == ["credit.rules"]


def test_a_missing_driver_names_the_extra(monkeypatch, credit_file):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    result = run("verify", credit_file, "--db", "duckdb://")
    assert result.exit_code == 2 and 'pip install ".[db]"' in result.stderr


def test_against_checks_the_column_types_and_calls_the_sql_yours(tmp_path):
    (rules := tmp_path / "a.rules").write_text(
        'rulebook 1\npredict y: one of ("a", "b")\ninput plan: text\n'
        'if plan = "yes" then "a"\nelse "b"\n'
    )
    (sql := tmp_path / "a.sql").write_text("CASE WHEN plan = 'yes' THEN 'b' ELSE 'a' END")
    with duckdb.connect(path := tmp_path / "a.duckdb") as db:
        db.execute("CREATE TABLE plans AS SELECT true AS plan")
    result = run("verify", rules, "--against", sql, "--db", f"duckdb:///{path}", "--table", "plans")
    assert "problem: Column `plan` is BOOLEAN" in result.stdout
    assert 'yours:   prediction = "b"' in result.stdout


def test_rows_are_asked_for_only_if_none_were_given(monkeypatch):
    monkeypatch.setattr("rulebook.databases.verify.probes._MEMBER_RULES", 0)
    table = pd.DataFrame({"x": range(100), "y": [0.5] * 50 + [1.5] * 50})
    model = rulebook.fit(table, target="y", algorithm="boosting", n_estimators=2).model
    assert "drawn at random. Add rows" in str(verify_model(model))
    assert verify_model(model, table).notes[-1].endswith("drawn at random.")
