"""A tree that is counted inside an engine is the one that is grown in memory."""

import os
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError, warehouse
from rulebook.databases.learning import counting, growing
from rulebook.databases.learning.fit import fit_in_engine
from rulebook.databases.sampling import EngineTable
from rulebook.exporters.storage import Storage
from rulebook.tables.options import ReadOptions
from rulebook.trees.options import FitOptions
from tests import datasets
from tests.commands import run
from tests.databases.engines import on, spark_cluster

pytestmark = pytest.mark.filterwarnings("ignore::rulebook.RulebookWarning")
ENGINES = on("sqlite", "duckdb", "postgres", "mysql", "spark")
_STORAGES = {"f": Storage.NUMBER, "i": Storage.WHOLE, "b": Storage.BOOLEAN, "M": Storage.TIMESTAMP}


def assert_as_in_memory(engine, frame, target, **options):
    if engine.dialect.name in ("sqlite", "mysql"):  # which have no booleans
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(bool), int))
    schema = {name: _STORAGES.get(frame[name].dtype.kind, Storage.TEXT) for name in frame}
    records = [
        [
            None if pd.isna(v) else v.to_pydatetime() if isinstance(v, pd.Timestamp) else v
            for v in row
        ]
        for row in frame.astype(object).values
    ]
    with engine.scratch_table(schema, records) as name:
        ours = fit_in_engine(
            EngineTable(engine, name), target, FitOptions(prune="none", **options), ReadOptions()
        )
    theirs = rulebook.fit(frame, target, prune="none", **options)
    assert [(r.condition, r.value, r.shares) for r in rulebook.Rulebook(ours.model).rules] == [
        (r.condition, r.value, r.shares) for r in theirs.rules
    ]
    assert [rule.rows for rule in ours.rules()] == [rule.rows for rule in theirs.training.rules()]
    return ours


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_the_credit_tree_in_two_queries_a_level(engine):
    learned = assert_as_in_memory(
        engine, datasets.load("credit_data").head(1500), "Status", max_depth=3
    )
    assert "in 8 passes" in learned.notes[0] or "in 7 passes" in learned.notes[0]


@pytest.mark.parametrize("engine", on("duckdb"), indirect=True)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        (
            "credit_data",
            {
                "criterion": "entropy",
                "max_leaf_nodes": 25,
                "min_samples_leaf": 0.01,
                "smoothing": 5,
            },
        ),
        (
            "credit_data",
            {
                "max_depth": 5,
                "monotone": {"Income": "-", "Amount": "+"},
                "class_weight": "balanced",
            },
        ),
        *((name, {"max_depth": 5}) for name in datasets.SCORED),
    ],
)
def test_the_reference_sets(engine, name, options):
    assert_as_in_memory(engine, datasets.load(name), datasets.DATASETS[name]["target"], **options)


def random_table(seed, n=300):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "tied": random.integers(6, size=n).astype(float),
            "smooth": random.lognormal(size=n) * 10.0 ** random.integers(-3, 6),
            "label": random.choice(["a", "b", "c'", "D"], n),
            "flag": random.random(n) < 0.3,
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(10**6, size=n), "s"),
        }
    )
    frame["twin"] = frame["tied"]
    signal = frame["tied"] / 3 + (frame["label"] == "b") + frame["flag"] + random.normal(size=n)
    for name in ("tied", "smooth", "label"):
        frame[name] = frame[name].mask(random.random(n) < 0.1)
    y = [
        signal > 1.5,
        pd.cut(signal, 3, labels=["low", "mid", "high"]).astype(str),
        signal.round(2),
    ][seed % 3]
    return frame.assign(y=y, w=random.integers(1, 4, n) / 2)


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_ties_blanks_and_weights(engine):
    for seed in range({"duckdb": 12, "spark": 1}.get(engine.dialect.name, 3)):
        weights = {"sample_weight": "w"} if seed % 2 == 0 else {"exclude": ["w"]}
        depth = 2 if engine.dialect.name == "spark" else 5
        assert_as_in_memory(
            engine,
            random_table(seed),
            "y",
            max_depth=depth,
            min_samples_leaf=1 + seed % 4,
            **weights,
        )


@pytest.mark.parametrize("engine", on("duckdb"), indirect=True)
def test_with_little_room_for_values(engine, monkeypatch):
    monkeypatch.setattr(growing, "MOST_GROUPS", 60)
    assert_as_in_memory(engine, random_table(3), "y", max_depth=3)


@pytest.fixture
def payments(tmp_path, monkeypatch):
    """A database whose table counts as large.

    Its first rows hold neither a blank nor the rarest shop.
    """
    monkeypatch.setattr(warehouse, "MOST_FETCHED_ROWS", 4000)
    monkeypatch.setattr("rulebook.databases.learning.schema.SCHEMA_ROWS", 1000)
    random, n = np.random.default_rng(0), 60_000
    frame = pd.DataFrame(
        {
            "amount": random.lognormal(size=n),
            "noise": random.normal(size=n),
            "shop": random.choice(["a", "b"], n),
        }
    )
    frame.loc[frame.index[-40:], "shop"], frame.loc[7, "noise"] = "rare", np.nan
    risk = np.where(frame["shop"] == "rare", 0.9, np.where(frame["amount"] > 8, 0.2, 0.001))
    frame["fraud"] = random.random(n) < risk
    with duckdb.connect(path := tmp_path / "risk.duckdb") as database:
        database.execute("CREATE TABLE payments AS FROM frame")
    return frame, f"duckdb:///{path}"


def test_the_default_tree_is_pruned_and_its_rates_are_those_of_all_rows(payments):
    frame, url = payments
    book = rulebook.fit("payments", "fraud", db=url)
    assert "all 60,000 rows" in book.training.notes[0] and set(book.inputs) == {"amount", "shop"}
    assert book.refit(frame) == book == book.refit("payments", db=url)
    assert "missing as" not in next(
        line for line in str(book).splitlines() if "input noise" in line
    )
    assert (
        "all 40 rows"
        in rulebook.fit("payments", "fraud", db=url, where="shop = 'rare'").training.notes[0]
    )


def test_rows_too_alike_for_a_hash_are_pruned_without_one(payments):
    _, url = payments
    with duckdb.connect(url.removeprefix("duckdb:///")) as database:
        database.execute(
            "CREATE VIEW coarse AS SELECT amount > 8 AS large, noise > 0 AS up, shop, fraud FROM "
            "payments"
        )
    assert set(rulebook.fit("coarse", "fraud", db=url).inputs) == {"large", "shop"}


def test_other_learners_keep_the_rare_class_and_are_measured_on_all_rows(payments, tmp_path):
    frame, url = payments
    book = rulebook.distill("payments", "fraud", db=url, size=4)
    assert "keeps the rare classes" in book.training.notes[0] and "sample_weight" not in str(book)
    assert book.refit(frame) == book and sum(rule.rows for rule in book.training.rules()) == len(
        frame
    )
    card = rulebook.scorecard("payments", "fraud", db=url, size=4)
    assert card.predict_proba(frame)[True].mean() == pytest.approx(frame["fraud"].mean(), rel=0.25)
    book.save(path := tmp_path / "a.rules")
    for command in (
        ["refit", path, "--table"],
        ["diff", path, path, "--data"],
        ["report", path, "--train"],
        ["fit", "--like", path, "--table"],
    ):
        assert (result := run(*command, "payments", "--db", url)).exit_code == 0, result.output


def test_a_folder_goes_through_duckdb(payments, tmp_path):
    frame, _ = payments
    (folder := tmp_path / "days").mkdir()
    frame[:30_000].to_parquet(folder / "a.parquet")
    frame[30_000:].to_parquet(folder / "b.parquet")
    book = rulebook.fit(folder, "fraud", prune="none", max_depth=2)
    assert "DuckDB reads" in book.training.notes[0]
    assert book.score(frame).equals(
        rulebook.fit(frame, "fraud", prune="none", max_depth=2).score(frame)
    )


@pytest.mark.parametrize("engine", on("duckdb"), indirect=True)
@pytest.mark.parametrize(
    "change", ["DELETE FROM t WHERE x = 7", "UPDATE t SET z = z + 500 WHERE x = 7"]
)
def test_a_table_that_changes_gives_an_error(engine, monkeypatch, change):
    engine.fetch(
        "CREATE TABLE t AS SELECT i % 997 AS x, i * 7 % 991 AS z, (i % 997 > 300) != (i % 11 = "
        "0) AS y FROM range(5000) AS r(i)"
    )
    histograms = counting.Counter.histograms

    def changing(counter, router, nodes):
        if nodes != [0]:
            engine.fetch(change)
        return histograms(counter, router, nodes)

    monkeypatch.setattr(counting.Counter, "histograms", changing)
    with pytest.raises(RulebookError, match="changed while"):
        fit_in_engine(
            EngineTable(engine, "t"), "y", FitOptions(prune="none", max_depth=3), ReadOptions()
        )


@pytest.mark.xdist_group("spark")
def test_a_spark_frame(spark, monkeypatch):
    monkeypatch.setattr(warehouse, "MOST_FETCHED_ROWS", 100)
    frame = spark.sql("SELECT id * 37 % 101 AS x, id * 37 % 101 > 60 AS y FROM range(500)")
    assert rulebook.fit(frame, "y", prune="none").rules[0].condition == "x <= 60"
    assert not spark.catalog.listTables(pattern="rb_*")


ON_A_CLUSTER = """
import sys, rulebook.warehouse
from pyspark.sql import SparkSession
rulebook.warehouse.MOST_FETCHED_ROWS = 100
settings = {"spark.master": sys.argv[1], "spark.driver.host": "127.0.0.1"}
settings["spark.ui.enabled"] = "false"
spark = SparkSession.builder.config(map=settings).getOrCreate()
frame = spark.range(0, 500, 1, 4).selectExpr("id * 37 % 101 AS x", "id * 37 % 101 > 60 AS y")
print(rulebook.fit(frame, "y", prune="none", max_depth=1).rules[0].condition)
"""


def test_a_standalone_cluster(tmp_path):
    with spark_cluster(tmp_path) as url:
        ran = subprocess.run(
            [sys.executable, "-c", ON_A_CLUSTER, url], capture_output=True, text=True, cwd=tmp_path,
            env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}, timeout=300,
        )  # fmt: skip
    assert ran.stdout.strip() == "x <= 60", ran.stderr[-2000:]


@pytest.mark.parametrize("engine", on("postgres"), indirect=True)
def test_a_dropped_connection_is_an_error(engine, postgres_url, monkeypatch):
    monkeypatch.setattr(warehouse, "MOST_FETCHED_ROWS", 100)
    engine.fetch(
        "CREATE VIEW drawn AS SELECT i % 97 AS x, i % 97 > 30 AS y FROM generate_series(1, 500) "
        "AS i; COMMIT"
    )
    histograms = counting.Counter.histograms

    def dropping(*arguments):
        engine.fetch(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE query LIKE "
            "'%rb_key%' AND pid <> pg_backend_pid()"
        )
        return histograms(*arguments)

    monkeypatch.setattr(counting.Counter, "histograms", dropping)
    with pytest.raises(RulebookError, match="connection"):
        rulebook.fit("drawn", "y", db=postgres_url)
    engine.fetch("DROP VIEW drawn; COMMIT")


@pytest.mark.parametrize("engine", on("duckdb"), indirect=True)
def test_an_event_that_the_sample_lacks(engine, monkeypatch):
    monkeypatch.setattr("rulebook.databases.learning.schema.SCHEMA_ROWS", 200)
    engine.fetch(
        "CREATE TABLE t AS SELECT i AS id, sin(i) AS x, (sin(i) > 0.999999)::INT AS y FROM "
        "range(50000) AS r(i)"
    )
    learned = fit_in_engine(EngineTable(engine, "t"), "y", FitOptions(event=1), ReadOptions())
    assert [one.name for one in learned.model.used_inputs] == ["x"]
    assert max(rule.event_rate or 0 for rule in learned.rules()) > 0.8
