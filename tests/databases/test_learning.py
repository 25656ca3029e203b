"""A tree that is counted inside an engine is the one that is grown in memory."""

import os
import re
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rulebook
from rulebook import RulebookError
from rulebook.databases.engines.connect import connect
from rulebook.databases.learning import bins, counting, growing
from rulebook.databases.learning.fit import fit_in_engine
from rulebook.databases.sampling import EngineTable
from rulebook.exporters.storage import Storage
from rulebook.tables.options import ReadOptions
from rulebook.trees.options import FitOptions
from rulebook.warehouse import opening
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
    assert [rule.known for rule in ours.rules()] == [rule.known for rule in theirs.training.rules()]
    return ours


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_the_credit_tree_in_two_queries_a_level(engine):
    learned = assert_as_in_memory(
        engine, datasets.load("credit_data").head(1500), "Status", max_depth=3
    )
    assert int(re.search(r"in (\d+) passes", learned.notes[0])[1]) <= 2 * 3 + 3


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
        ("credit_data", {"max_depth": 5, "min_events_leaf": 40}),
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
        signal.round(2) * np.pi,  # no mean lies on a tie of rounding
    ][seed % 3]
    return frame.assign(y=y, w=random.integers(1, 4, n) / 2)


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_ties_blanks_and_weights(engine):
    for seed in range({"spark": 1}.get(engine.dialect.name, 3)):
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
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(60, 400),
    least=st.integers(1, 9),
    weighted=st.booleans(),
)
def test_any_table(engine, seed, n, least, weighted):
    weights = {"sample_weight": "w"} if weighted else {"exclude": ["w"]}
    assert_as_in_memory(
        engine, random_table(seed, n), "y", max_depth=4, min_samples_leaf=least, **weights
    )


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_bins_with_too_many_values_are_first_cut_in_parts(engine, monkeypatch):
    monkeypatch.setattr(growing, "MOST_GROUPS", 200)
    monkeypatch.setattr(bins, "_BINS", 18)
    inside, parts_asked = counting.Counter.inside, []

    def noting(counter, tree, entries, parts, by_value):
        parts_asked.append(parts)
        return inside(counter, tree, entries, parts, by_value)

    monkeypatch.setattr(counting.Counter, "inside", noting)
    assert_as_in_memory(
        engine,
        random_table(3, 1500)[["smooth", "at", "y"]],
        "y",
        max_depth=1 if engine.dialect.name == "spark" else 3,
    )
    assert any(parts_asked)


@pytest.fixture
def payments(tmp_path, monkeypatch):
    """A database whose table counts as large.

    Its first rows hold neither a blank nor the rarest shop.
    """
    monkeypatch.setattr(opening, "MOST_FETCHED_ROWS", 4000)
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
    alerts = rulebook.mine("payments", "fraud", db=url, budget=0.02)
    assert 0.005 < alerts.predict(frame).mean() < 0.025 and "On all the rows" in str(
        alerts.training
    )
    book.save(path := tmp_path / "a.rules")
    for command in (
        ["refit", path, "--table"],
        ["diff", path, path, "--data"],
        ["report", path, "--train"],
        ["fit", "--like", path, "--table"],
        ["mine", "--target", "fraud", "--budget", "2%", "--table"],
    ):
        assert (result := run(*command, "payments", "--db", url)).exit_code == 0, result.output


def test_a_folder_goes_through_duckdb(payments, tmp_path):
    frame, _ = payments
    (folder := tmp_path / "days").mkdir()
    frame[:30_000].to_parquet(folder / "a.parquet")
    frame[30_000:].to_parquet(folder / "b.parquet")
    (folder / "_temporary").mkdir()
    frame[:9].to_parquet(folder / "_temporary" / "a.parquet")
    book = rulebook.fit(folder, "fraud", prune="none", max_depth=2)
    assert book.evaluate(folder).rows == len(frame)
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
    monkeypatch.setattr(opening, "MOST_FETCHED_ROWS", 100)
    frame = spark.sql("SELECT id * 37 % 101 AS x, id * 37 % 101 > 60 AS y FROM range(500)")
    book = rulebook.fit(frame, "y", prune="none")
    assert book.rules[0].condition == "x <= 60" and book.evaluate(frame)["accuracy"] == 1
    assert book.refit(frame) == book and book.monitor(frame, frame).ok
    assert not spark.catalog.listTables(pattern="rb_*")


ON_A_CLUSTER = """
import os, signal, sys, threading, time, rulebook.warehouse.opening
from pyspark.sql import SparkSession
rulebook.warehouse.opening.MOST_FETCHED_ROWS = 100
settings = {"spark.master": sys.argv[1], "spark.driver.host": "127.0.0.1"}
settings["spark.ui.enabled"] = "false"
spark = SparkSession.builder.config(map=settings).getOrCreate()
frame = spark.read.parquet("rows.parquet").repartition(4)
print(rulebook.fit(frame, "y", prune="none", max_depth=2).fingerprint)

def interrupt():
    while not jobs():
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGINT)

jobs = spark.sparkContext.statusTracker().getActiveJobsIds
while jobs():
    time.sleep(0.05)
threading.Thread(target=interrupt).start()
try:
    rulebook.fit(spark.sql("SELECT id % 3 y FROM range(100000000000000) WHERE id % 2 > 0"), "y")
except KeyboardInterrupt:
    while jobs():
        time.sleep(0.05)
    print("cancelled")
"""


def test_a_standalone_cluster_gives_the_tree_and_heeds_ctrl_c(tmp_path):
    frame = random_table(0, 500).drop(columns=["at", "w"])
    frame.to_parquet(tmp_path / "rows.parquet")
    in_memory = rulebook.fit(frame, "y", prune="none", max_depth=2)
    with spark_cluster(tmp_path) as url:
        ran = subprocess.run(
            [sys.executable, "-c", ON_A_CLUSTER, url], capture_output=True, text=True, cwd=tmp_path,
            env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}, timeout=300,
        )  # fmt: skip
    assert ran.stdout.split() == [in_memory.fingerprint, "cancelled"], ran.stderr[-2000:]


@pytest.mark.parametrize("engine", on("postgres"), indirect=True)
def test_a_dropped_connection_is_an_error(engine, postgres_url, monkeypatch):
    monkeypatch.setattr(opening, "MOST_FETCHED_ROWS", 100)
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


ENDLESS = {
    "sqlite": "(WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) "
    "SELECT MAX(i) FROM r) > 0",
    "duckdb": "(SELECT MAX(hash(i)) FROM range(100000000000000) AS r(i)) > 0",
    "postgres": "pg_sleep(600) IS NULL",
    "mysql": "SLEEP(600) = 0",
}
RUNNING = {
    "postgres": "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    "mysql": "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'",
}
INTERRUPTED = """
import os, signal, sys, threading, rulebook
from rulebook.databases.sampling import EngineTable

count = EngineTable.n_rows.func

def interrupted(table):
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    return count(table)

EngineTable.n_rows = property(interrupted)
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    rulebook.fit("loans", "y", db=sys.argv[1], where=sys.argv[2])
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize("database", on(*ENDLESS), indirect=True)
def test_ctrl_c_cancels_the_query(database):
    database.execute("CREATE TABLE loans AS SELECT 1 AS x, 0 AS y")
    command = [sys.executable, "-c", INTERRUPTED, database.url, ENDLESS[database.name]]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.stdout.strip() == "stopped", ran.stderr[-2000:]
    if database.name in RUNNING:
        with connect(database.url) as engine:
            assert not engine.fetch(RUNNING[database.name])


@pytest.mark.parametrize("engine", on("duckdb", "postgres"), indirect=True)
def test_untidy_and_blank_classes(engine):
    frame = random_table(0).drop(columns="w")
    classes = frame["y"].map({True: "bad", False: "good"})
    untidy = classes.mask(frame.index % 7 == 0, "").mask(frame.index % 9 == 0, "bad ")
    assert_as_in_memory(engine, frame.assign(y=untidy), "y", max_depth=2)
    numbers = "SELECT CAST(y AS FLOAT8) AS y FROM (VALUES ('0'), ('0'), ('1'), ('NaN')) AS v(y)"
    sample = EngineTable(engine, "v", reference=f"({numbers})").sample_by_class("y", 2, 0)
    assert sorted(zip(sample.data["y"].to_pylist(), sample.weights, strict=True)) == [
        (0, 2),
        (1, 1),
    ]
