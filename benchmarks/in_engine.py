"""A tree from every row of a table in DuckDB or Spark: `python -m benchmarks.in_engine [ROWS]
[spark]`.

On Spark the peer is MLlib's approximate tree of the same depth.
"""

from __future__ import annotations

import importlib
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb

import rulebook
from benchmarks.harness import seconds, show

DEPTH, COLUMNS = 8, [f"x{i}" for i in range(20)]
OPTIONS: dict[str, Any] = {"max_depth": DEPTH, "prune": "none"}


def _write_table(path: Path, rows: int) -> None:
    inputs = ", ".join(f"random() AS {name}" for name in COLUMNS)
    signal = "x0 * x1 + sin(5 * x2) / 2 + x3 - x4 * x5 + (x6 > x7)::INT / 3 + random() > 1.3"
    duckdb.sql(
        f"COPY (SELECT *, ({signal})::INT AS y FROM (SELECT {inputs} FROM range({rows}))) TO "
        f"'{path}'"
    )


def _on_spark(path: Path) -> None:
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
    vectors = feature.VectorAssembler(inputCols=COLUMNS, outputCol="features").transform(frame)
    peer = classification.DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH)
    ours = seconds(lambda: rulebook.fit(frame, "y", **OPTIONS), warm=False)
    show("Spark", ours, "MLlib", seconds(lambda: peer.fit(vectors), warm=False), 1)


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] else 4_000_000
    with tempfile.TemporaryDirectory() as folder:
        _write_table(path := Path(folder, "rows.parquet"), rows)
        if "spark" in sys.argv:
            return _on_spark(path)
        for title, options in (("depth 8", OPTIONS), ("the defaults", {})):
            start = time.perf_counter()
            book = rulebook.fit(folder, "y", **options)
            print(f"DuckDB, {title}: {time.perf_counter() - start:.1f} s. {book.training.notes[1]}")
    return None


if __name__ == "__main__":
    main()
