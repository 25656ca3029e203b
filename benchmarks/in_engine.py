"""A tree from every row of a table in an engine: `python -m benchmarks.in_engine [PART ...]`.

On Spark the peer is MLlib's approximate tree. On DuckDB it is JoinBoost, which is exact and takes
many minutes.
"""

from __future__ import annotations

import argparse
import importlib
import tempfile
import tracemalloc
from pathlib import Path

import duckdb

import rulebook
from benchmarks.harness import seconds, show

COLUMNS = [f"x{i}" for i in range(20)]


def _write_table(path: Path, rows: int) -> None:
    inputs = ", ".join(f"random() AS {name}" for name in COLUMNS)
    signal = "x0 * x1 + sin(5 * x2) / 2 + x3 - x4 * x5 + (x6 > x7)::INT / 3 + random() > 1.3"
    duckdb.sql(
        f"COPY (SELECT *, ({signal})::INT AS y FROM (SELECT {inputs} FROM range({rows}))) TO "
        f"'{path}'"
    )


def _our_seconds(data: object, depth: int, **source: str) -> float:
    def fit() -> None:
        print(*rulebook.fit(data, "y", max_depth=depth, prune="none", **source).training.notes[:2])

    return seconds(fit, warm=False)


def on_spark(path: Path, depth: int) -> None:
    sql, feature, classification = (
        importlib.import_module(f"pyspark.{name}")
        for name in ("sql", "ml.feature", "ml.classification")
    )
    settings = {
        "spark.master": "local[*]",
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    frame = sql.SparkSession.builder.config(map=settings).getOrCreate().read.parquet(str(path))
    frame.groupBy().sum().collect()  # so that neither pays for Java's start
    vectors = feature.VectorAssembler(inputCols=COLUMNS, outputCol="features").transform(frame)
    peer = classification.DecisionTreeClassifier(labelCol="y", maxDepth=depth)
    theirs = seconds(lambda: peer.fit(vectors), warm=False)
    show(f"Spark, depth {depth}", _our_seconds(frame, depth), "MLlib", theirs, 1)


def on_duckdb(path: Path, depth: int) -> None:
    with duckdb.connect(stored := path.with_suffix(".duckdb")) as database:
        database.execute(f"CREATE TABLE loans AS FROM '{path}'")
    ours = _our_seconds("loans", depth, db=f"duckdb:///{stored}")
    app, graphs = (importlib.import_module(f"joinboost.{name}") for name in ("app", "joingraph"))
    with duckdb.connect(stored) as database:
        graph = graphs.JoinGraph(database)
        graph.add_relation("loans", COLUMNS, y="y")
        peer = app.DecisionTree(max_leaves=2**depth, max_depth=depth)
        theirs = seconds(lambda: peer.fit(graph), warm=False)
    show(f"DuckDB, depth {depth}", ours, "JoinBoost", theirs, 10)


def scaling(path: Path, depth: int) -> None:
    """Ten times the rows. The memory is ours, without DuckDB's."""
    ((rows,),) = duckdb.sql(f"SELECT COUNT(*) FROM '{path}'").fetchall()
    _write_table(larger := path.with_stem("larger"), 10 * rows)
    for table in (path, larger):
        tracemalloc.start()
        taken = _our_seconds(table, depth, where="true")
        print(f"{taken:.1f} s, {tracemalloc.get_traced_memory()[1] / 2**20:.0f} MiB")
        tracemalloc.stop()


def main() -> None:
    engines = {"duckdb": on_duckdb, "spark": on_spark, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=list(engines))
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--depth", type=int, default=8)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        _write_table(path := Path(folder, "rows.parquet"), 1_100_000)
        rulebook.fit(folder, "y", max_depth=1)  # loads the kernels
        _write_table(path, arguments.rows)
        for name in arguments.engines:
            engines[name](path, arguments.depth)


if __name__ == "__main__":
    main()
