"""Kinds inferred for learning, from frames of every sort."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rulebook.errors import RulebookError
from rulebook.ir.schema import Kind
from rulebook.tables.hashing import table_hash
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import MAX_CLASSES, as_labels, typed_table
from rulebook.tables.schema.infer import MAX_LABELS
from rulebook.tables.table import Column
from rulebook.tables.to_pandas import read_table
from tests.datasets import load, path_of

seen = Column.to_list


def typed(values, **options):
    return typed_table(pd.DataFrame({"x": values}), **options).columns["x"]


NOON, DAY = datetime(2024, 3, 31, 12), date(2024, 3, 31)
DTYPES = [
    (np.array([1, 2], np.uint8), Kind.NUMBER, [1, 2]),
    (np.array([1, 2], ">i4"), Kind.NUMBER, [1, 2]),
    (np.array([0.1, np.nan], np.float32), Kind.NUMBER, [float(np.float32(0.1)), None]),
    (pd.array([1, None], "Int64"), Kind.NUMBER, [1, None]),
    (pd.array([0.5, None], "double[pyarrow]"), Kind.NUMBER, [0.5, None]),
    (pd.arrays.SparseArray([0, 3]), Kind.NUMBER, [0, 3]),
    ([Decimal("605.975797"), None], Kind.NUMBER, [605.975797, None]),
    (pd.Series([1, 2.5, None, pd.NA], dtype=object), Kind.NUMBER, [1, 2.5, None, None]),
    ([1.5, "?", 2], Kind.NUMBER, [1.5, None, 2]),
    (["1", "n/a", "2"], Kind.NUMBER, [1, None, 2]),
    ([timedelta(minutes=1), None], Kind.NUMBER, [60, None]),
    ([None, None], Kind.NUMBER, [None, None]),
    (pd.array([None, None], "string"), Kind.NUMBER, [None, None]),
    ([True, False], Kind.BOOLEAN, [True, False]),
    ([True, None], Kind.BOOLEAN, [True, None]),
    (pd.array([False, None], "boolean"), Kind.BOOLEAN, [False, None]),
    ([DAY, None], Kind.DATE, [DAY, None]),
    (["2024-03-31", None], Kind.DATE, [DAY, None]),
    ([NOON, None], Kind.TIMESTAMP, [NOON, None]),
    ([DAY, NOON], Kind.TIMESTAMP, [datetime(2024, 3, 31), NOON]),
    (np.array([NOON], "M8[s]"), Kind.TIMESTAMP, [NOON]),
    (np.array([NOON], "M8[ns]") + np.timedelta64(999, "ns"), Kind.TIMESTAMP, [NOON]),
    (pd.DatetimeIndex(["2024-03-31 14:00", None], tz="Europe/Paris"), Kind.TIMESTAMP, [NOON, None]),
    (["b", None, "", "NA"], Kind.LABELS, ["b", None, None, "NA"]),
    (pd.Series(["b", np.nan], dtype=object), Kind.LABELS, ["b", None]),
    (pd.array(["b", None], "string[python]"), Kind.LABELS, ["b", None]),
    ([np.datetime64(DAY), np.float32(1.5)], Kind.LABELS, ["2024-03-31", "1.5"]),
    (["1", "2"], Kind.LABELS, ["1", "2"]),
    ([b"a", b"b"], Kind.LABELS, ["a", "b"]),
    (pd.Categorical([10, None, 2]), Kind.LABELS, [10, None, 2]),
    (pd.Categorical([None, None]), Kind.NUMBER, [None, None]),
    (pd.period_range("2024-01", periods=2, freq="M"), Kind.LABELS, ["2024-01", "2024-02"]),
    (pd.cut([1, 7], [0, 5, 10]), Kind.ORDERED, ["(0, 5]", "(5, 10]"]),
]


@pytest.mark.parametrize(("values", "kind", "expected"), DTYPES)
def test_pandas_types(values, kind, expected):
    column = typed(values)
    assert (column.declared.kind, seen(column)) == (kind, expected)


def test_all_containers_give_the_same_table():
    frame, path = load("credit_data"), path_of("credit_data")
    arrow = pa.Table.from_pandas(frame)
    containers = [
        path,
        read_table(path),
        frame.astype({"Home": "category", "Job": object})[frame.columns[::-1]],
        pa.concat_tables([arrow[:7], arrow[7:]]),
        pl.read_csv(path).with_columns(pl.col("Home").cast(pl.Categorical)),
        frame.to_dict("list"),
        frame.to_dict("records"),
        frame.to_records(index=False),
        typed_table(frame),
    ]
    assert {table_hash(typed_table(one)) for one in containers} == {table_hash(typed_table(frame))}


def test_the_hash_sees_every_cell_and_not_the_layout_or_threads(monkeypatch):
    grid = np.random.default_rng(0).random((100_000, 3))
    before = table_hash(typed_table(grid))
    monkeypatch.setattr("rulebook.tables.hashing.thread_count", lambda: 5)
    assert table_hash(typed_table(np.asfortranarray(grid))) == before
    grid[-1, -1] += 1e-9
    assert table_hash(typed_table(grid)) != before


def test_doubles_are_not_copied():
    grid = np.random.default_rng(0).random((50, 3))
    frame = pd.DataFrame(grid)
    assert np.shares_memory(typed_table(grid).columns["x1"].values, grid)
    assert np.shares_memory(typed_table(frame).columns["1"].values, frame[1].to_numpy())


def test_orders():
    sizes = pd.Categorical(["mid", "low"], ["low", "mid", "high"], ordered=True)
    assert typed(sizes).declared.labels == ("low", "mid", "high")
    assert typed(sizes.as_unordered()).declared.labels == ("low", "mid")
    assert typed([10, 2, 1], ordered=["x"]).declared.labels == (1, 2, 10)
    for order in (["x=mid<low<none"], {"x": ["mid", "low", "none"]}):
        assert typed(["low", "mid"], ordered=order).declared.labels == ("mid", "low", "none")
    with pytest.raises(RulebookError, match="leaves out `mid`"):
        typed(["low", "mid"], ordered=["x=low<high"])


def test_integer_labels_stay_integers():
    for column in (typed([10, 2, None], categorical=["x"]), as_labels(typed([10.0, 2.0, None]))):
        assert [repr(label) for label in column.declared.labels] == ["2", "10"]
        assert seen(column) == [10, 2, None]
    assert seen(typed([2**53 + 1, 2**53], keep=["x"])) == [2**53 + 1, 2**53]
    assert [repr(label) for label in as_labels(typed([True, False])).declared.labels] == [
        "False",
        "True",
    ]


def test_spellings_give_way_to_the_commonest():
    spelt = ["Rent", "RENT", "Rent", "rent ", "own", "Own", "A+", "A-"]
    column = typed(spelt)
    assert column.declared.labels == ("A+", "A-", "Rent", "own")
    assert column.declared.spellings == (
        ("Own", "own"),
        ("RENT", "Rent"),
        ("rent", "Rent"),
        ("rent ", "Rent"),
    )
    assert seen(column)[:6] == ["Rent"] * 4 + ["own"] * 2
    assert seen(typed(spelt, reading=ReadOptions(keep_spellings=True))) == spelt


def test_what_cannot_be_learned_from_is_left_out_with_a_reason():
    ids = [f"L{i}" for i in range(30)]
    frame = pd.DataFrame({"Unnamed: 0": range(30), "id": ids, "tags": [[1]] * 30, "x": 1.0})
    table = typed_table(frame)
    assert list(table.columns) == ["x"]
    assert "identifier" in table.left_out["id"]
    assert set(table.left_out) == {"Unnamed: 0", "id", "tags"}
    assert list(typed_table(frame, keep=["ID"], exclude=["x"]).columns) == ["ID"]


def test_names_may_be_joined_by_commas():
    data = {"a": [1], "b": [1], "c,d": [1], "e": [1]}
    assert list(typed_table(data, exclude=["a, b", "c,d"]).columns) == ["e"]


def test_stray_text_in_a_frame_is_refused_unless_excluded():
    frame = pd.DataFrame({"x": ["1.5", "2.5", "ask"], "y": 1})
    with pytest.raises(RulebookError, match=r"Row 2 .*`x`.*`ask`"):
        typed_table(frame)
    assert list(typed_table(frame, exclude=["x"]).columns) == ["y"]


def test_limits():
    with pytest.raises(RulebookError, match=r"50,001 different labels.*exclude="):
        typed([f"m{i}" for i in range(MAX_LABELS + 1)] * 2)
    with pytest.raises(RulebookError, match="1,001 different classes"):
        as_labels(typed(range(MAX_CLASSES + 1)))


@pytest.mark.parametrize(
    "data",
    [
        None,
        5,
        pd.Series([1]),
        pl.Series([1]),
        np.zeros(3),
        {"a": [1], "b": [1, 2]},
        {"a": 1},
        [[1], [1, 2]],
    ],
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(RulebookError):
        typed_table(data)


def test_take():
    table = typed_table({"x": [1, 2, 3], "y": ["a", "b", "c"]})
    assert table.take(np.array([2, 0])).rows() == [{"x": 3, "y": "c"}, {"x": 1, "y": "a"}]
    assert table.take(np.array([True, False, True])).n_rows == 2
