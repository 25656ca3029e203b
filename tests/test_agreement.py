"""No row differs between predict, the reloaded file, SQLite, DuckDB and the exported Python."""

import math
from functools import cache

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook.databases.verify.probes import make_probes
from tests import datasets
from tests.exporters.running import load_python, on_duckdb, on_sqlite

SETS = [
    name for name, about in datasets.DATASETS.items() if about["task"] in ("class", "regression")
]
FEW_TREES = {"n_estimators": 4, "max_depth": 3}
ALGORITHMS = {
    "cart": {},
    "surrogates": {"missing": "surrogate", "max_depth": 3, "prune": "none"},
    "c45": {"algorithm": "c45"},
    "id3": {"algorithm": "id3", "max_depth": 3},
    **{
        name: {"algorithm": name, **FEW_TREES}
        for name in ("bagging", "forest", "adaboost", "boosting")
    },
}
FOR_CLASSES = ("c45", "id3", "adaboost")
CASES = [
    (name, algorithm)
    for name in SETS
    for algorithm in ALGORITHMS
    if datasets.DATASETS[name]["task"] == "class" or algorithm not in FOR_CLASSES
]
MOST_ROWS = 400  # of each origin, but for the default algorithm


@cache
def load(name):
    return datasets.load(name)


def thinned(rows, algorithm):
    return rows if algorithm == "cart" else rows[:: math.ceil(len(rows) / MOST_ROWS)]


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize(("name", "algorithm"), CASES)
def test_every_output_agrees(name, algorithm, tmp_path):
    data = load(name)
    book = rulebook.fit(data, **datasets.task_options(name), **ALGORITHMS[algorithm])
    book.save(tmp_path / "book.rules")
    reloaded = rulebook.load(tmp_path / "book.rules")

    # The probes hold blanks, unseen labels, and values on and beside each threshold.
    probes = pd.DataFrame([probe.row for probe in thinned(make_probes(book.model).rows, algorithm)])
    frame = pd.concat([thinned(data[list(book.inputs)], algorithm), probes], ignore_index=True)
    rows = plain(frame.assign(row_id=range(len(frame))))
    expected = book.score(frame, allow_near_labels=True)
    pd.testing.assert_frame_equal(
        reloaded.score(frame, allow_near_labels=True), expected, check_exact=True
    )

    decisions = list(map(load_python(reloaded.model)["decide"], rows))
    in_python = [
        decision._asdict()
        | {f"probability_{c}": p for c, p in (decision.probabilities or {}).items()}
        for decision in decisions
    ]
    in_sqlite = on_sqlite(reloaded.to_sql("sqlite", "loans"), rows)
    in_duckdb = on_duckdb(reloaded.to_sql("duckdb", "loans"), rows)
    has_link = getattr(book.model.body, "link", None) is not None
    for results in (in_python, in_sqlite, in_duckdb):
        for output, column in expected.items():
            got = [result[output] for result in results]
            if has_link and column.dtype.kind == "f":
                np.testing.assert_allclose(got, column, rtol=1e-12)
            else:
                assert got == column.astype(object).where(column.notna(), None).tolist(), output
