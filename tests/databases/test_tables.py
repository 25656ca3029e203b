"""Work on a user's own table: checking it, totals, samples, and a Spark DataFrame."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import rulebook
from rulebook import RulebookError
from rulebook.databases.engines.connect import connect
from rulebook.databases.sampling import EngineTable
from rulebook.databases.verify.run import verify_model
from rulebook.evaluation.totals import read_answered, row_totals
from rulebook.exporters.sql.query import Query
from rulebook.scoring.predict import predictor_of
from rulebook.tables.options import ReadOptions
from tests.commands import run
from tests.databases.engines import on
from tests.exporters import books

COLUMNS = {
    "Amount": "DECIMAL(12, 2)",
    "Income": "FLOAT4",
    "Job Years": "INTEGER",
    "Home": "TEXT",
    "Records": "TEXT",
    "Status": "TEXT",
}
LOANS = [
    (1400.01, 100.1, 9, "rent", "no", "bad"),
    (1400.0, 100.1, 1, "Rent", "no", "good"),
    (None, None, None, "Rent", "yes", "good"),
    (5000.0, 2.5, 3, "boat", "yes", None),
    (1.0, 500.0, 1, None, None, "bad"),
]


def create_loans(database, **changes):
    columns = {
        name: kind.replace("FLOAT4", "FLOAT" if database.name == "mysql" else "REAL")
        for name, kind in (COLUMNS | changes).items()
    }
    rows = [", ".join("NULL" if value is None else repr(value) for value in row) for row in LOANS]
    database.create_loans(columns, rows)


def test_a_table_that_fits(database):
    create_loans(database)
    before = database.file and database.file.read_bytes()
    result = verify_model(books.credit(), db=database.url, table="loans")
    assert result.ok, str(result)
    assert result.checks[-1].n_rows == len(LOANS)
    assert '"Rent" in 2 rows; it is read as "owner". If it means "rent"' in str(result)
    assert '"boat" in 1 row; it is read as "owner".\n' in str(result)
    assert before == (database.file and database.file.read_bytes())


def test_a_table_that_does_not_fit(database):
    create_loans(database, **{"Job Years": "TEXT"})
    result = verify_model(books.credit(), db=database.url, table="loans")
    assert not result.ok and result.problems[0].startswith("Column `Job Years` is ")
    with pytest.raises(RulebookError, match=r"no column `Incomes`\. Did you mean `Income`"):
        verify_model(books.credit(), db=database.url, table="loans", columns={"Income": "Incomes"})
    with pytest.raises(RulebookError, match="lones"):
        verify_model(books.credit(), db=database.url, table="lones")


@pytest.mark.parametrize("database", on("duckdb", "postgres"), indirect=True)
def test_the_sample_catches_what_only_the_tables_own_types_show(database, monkeypatch):
    create_loans(database)
    select = Query.select
    by_way_of_text = lambda *given: select(*given).replace('"Income"::', '"Income"::text::')  # noqa: E731
    monkeypatch.setattr(Query, "select", by_way_of_text)
    model = rulebook.parse(books.CREDIT.replace("Income <= 100.1", "Income < 100.1")).model
    on_probes, _, on_sample = verify_model(model, db=database.url, table="loans").checks
    assert (on_probes.n_differing, on_sample.n_differing) == (0, 1)


@pytest.mark.parametrize("database", on("sqlite"), indirect=True)
def test_sqlite_text_that_is_no_date_is_a_problem(database):
    database.create_loans({"day": "DATE"}, ["'2024-03-01'", "'1/3/2024'"])
    model = books.book("input day: date", "if day < 2024-01-01 then 1", "else 2")
    (problem,) = verify_model(model, db=database.url, table="loans").problems
    assert '"1/3/2024" in 1 row' in problem


def local_totals(model):
    table = read_answered(
        model,
        pd.DataFrame(LOANS, columns=list(COLUMNS)),
        ReadOptions(allow_near_labels=True),
    )
    return row_totals(model, table, predictor_of(model).score(table))


def engine_totals(model, url):
    return rulebook.Rulebook(model).evaluate("loans", db=url, allow_near_labels=True).totals


def test_totals_equal_those_of_the_rows(database):
    create_loans(database, Income="DECIMAL(9, 1)")
    ours, theirs = (
        local_totals(books.credit()),
        engine_totals(books.credit(), database.url),
    )
    groups = [
        sorted(zip(t.rule, t.decision, t.actual, t.count, strict=True)) for t in (ours, theirs)
    ]
    assert groups[0] == groups[1]

    for target in ("Amount: number", "Amount: rate per `Job Years`"):
        model = books.book(
            "input Income: number", "if Income > 50 then 700.5", "else 10", target=target
        )
        ours, theirs = local_totals(model), engine_totals(model, database.url)
        for part in (
            "rows",
            "known",
            "actual",
            "expected",
            "exposure",
            "squared_error",
            "absolute_error",
        ):
            np.testing.assert_allclose(getattr(theirs, part), getattr(ours, part), rtol=1e-12)


def sample_table(url, table, *how):
    with connect(url) as engine:
        return EngineTable(engine, table).sample(*how)


def test_a_sample_is_random_repeatable_and_says_its_size(database):
    database.create_loans(
        {"id": "INTEGER", "cost": "DECIMAL(9, 2)"}, [f"{i}, 0.25" for i in range(300)]
    )
    first, again, other = (sample_table(database.url, "loans", 100, seed) for seed in (1, 1, 2))
    ids = first.data["id"].to_pylist()
    assert len(set(ids)) == 100 and 110 < np.mean(ids) < 190
    assert first.data.equals(again.data) and not first.data.equals(other.data)
    assert first.data["cost"][0].as_py() == 0.25
    assert str(first).startswith("Sampled 100 of the 300 rows")
    assert str(sample_table(database.url, "loans", 500)) == "Read all 300 rows of loans."


@pytest.mark.parametrize("database", on("sqlite"), indirect=True)
def test_the_commands_that_take_a_database(database, tmp_path):
    create_loans(database)
    book, source = tmp_path / "fitted.rules", ("--db", database.url, "--table", "loans")
    fitted = run("fit", *source, "--target", "Status", "--prune", "none", "-o", book)
    assert fitted.exit_code == 0 and "Read all 5 rows" in fitted.stderr
    assert run("evaluate", book, *source).exit_code == 0
    assert run("verify", book, *source).exit_code == 0


@pytest.mark.xdist_group("spark")
def test_a_spark_frame_is_scored_by_a_plain_query(spark):
    frame = spark.sql(
        "SELECT id, id * 700 AS Amount, 50 AS Income, 9 AS `Job Years`, 'rent' AS Home,"
        " 'no' AS Records, 1 AS `{odd}` FROM range(4)"
    )
    scored = rulebook.parse(books.CREDIT).predict(frame)
    plan = scored._jdf.queryExecution().executedPlan().toString()
    assert "Python" not in plan and "Join" not in plan and "Exchange" not in plan
    assert scored.columns[: len(frame.columns) + 2] == [*frame.columns, "prediction", "rule"]
    assert [row.rule for row in scored.collect()] == ["else", "else", "else", "r2"]
    with pytest.raises(RulebookError, match="no column `Income`"):
        rulebook.parse(books.CREDIT).predict(frame.drop("Income"))


def test_a_boolean_column_serves_an_imported_flag(database):
    source = DecisionTreeRegressor().fit(pd.DataFrame({"flag": [False, True]}), [1.0, 2.0])
    database.create_loans({"flag": "BOOLEAN"}, ["TRUE", "FALSE", "NULL"])
    result = rulebook.from_model(source).verify(db=database.url, table="loans")
    assert result.ok and result.checks[-1].n_rows == 3, str(result)


def test_a_strategy_is_counted_inside_the_engine(database):
    rows = [
        "1, 'bad', 10, '2024-01-31'",
        "1, 'good', 20, '2024-02-01'",
        "9, 'good', 40, '2024-02-29'",
        "9, NULL, NULL, NULL",
    ]
    database.create_loans(
        {"x": "INTEGER", "y": "TEXT", "money": "DECIMAL(9, 2)", "day": "DATE"}, rows
    )
    policy = rulebook.parse(
        'rulebook 1\ndecide action: one of ("yes", "no")\noutcome y = "bad"\n'
        'input x: number\nif x < 5 then "no"\nelse "yes"'
    )
    result = policy.evaluate("loans", db=database.url, amount="money", by="day:month")
    assert result.actions[["rows", "events", "amount", "event_amount"]].to_numpy().tolist() == [
        [2, 0, 40, 0],
        [2, 1, 30, 10],
    ]
    assert result.groups.rows.groupby("group").sum().to_dict() == {
        "(missing)": 1,
        "2024-01": 1,
        "2024-02": 2,
    }
