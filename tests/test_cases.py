"""Small inputs that have broken other tree and rule tools, through the public names.

Models of other libraries are held to their own predictions in tests/importers.
"""

import html
import json
import math
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from xml.etree import ElementTree

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError
from tests.commands import run
from tests.reports.reading import EXPECTS_DOT

FULLY = {"prune": "none", "min_samples_leaf": 1, "min_samples_split": 2}


def table(repeats=10, **columns):
    return pd.DataFrame({name: list(values) * repeats for name, values in columns.items()})


def written(*lines):
    return rulebook.parse("\n".join(["rulebook 1", *lines]))


def exported_answers(book, frame):
    module = {}
    exec(book.to_python(), module)
    yield [module["predict"](row) for row in frame.to_dict("records")]
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        frame.to_sql("t", lite, index=False)
        yield pd.read_sql(book.to_sql("sqlite", "t"), lite)["prediction"].tolist()
        duck.register("t", frame)
        yield duck.sql(book.to_sql("duckdb", "t")).df()["prediction"].tolist()


def assert_answers(book, frame, expected):
    """From `predict`, the reloaded file, Python and two databases, in the same type."""
    reloaded = rulebook.parse(str(book))
    assert reloaded == book
    answers = [book.predict(frame).tolist(), reloaded.predict(frame).tolist()]
    for found in (*answers, *exported_answers(book, frame)):
        assert list(map(repr, found)) == list(map(repr, expected))


def assert_everywhere(book, frame, shown=()):
    """Every row is right, and the picture, the report and the other exports hold `shown`."""
    assert_answers(book, frame, frame[book.target].tolist())
    assert book.evaluate(frame)["accuracy"] == 1
    pictures = [book.to_svg(frame)] if EXPECTS_DOT else []
    drawn = ["".join(ElementTree.fromstring(picture).itertext()) for picture in pictures]
    data = str(json.loads(book.to_json())).replace("\\'", "'")
    report = html.unescape(book.report(frame).to_html())
    for text in shown:
        assert all(text in one for one in (*drawn, report, data, book.to_text())), text


def cut_of(book):
    return str(book).partition("<= ")[2].split()[0]


@pytest.mark.parametrize(
    ("low", "high"), [(2e-9, 6e-9), (1.0000000000000002, 1.0000000000000004), (1.2e308, 1.6e308)]
)
def test_precision(low, high):
    frame = table(dose=[low, high], y="AB")
    book = rulebook.fit(frame, "y")
    assert book.training.n_leaves == 2
    assert low <= float(cut_of(book)) < high
    assert_everywhere(book, frame, [cut_of(book).partition("e")[0]])


def test_boundary():
    book = written(
        'predict y: one of ("A", "B")', "input x: number", 'if x <= 0.1 then "A"', 'else "B"'
    )
    assert_everywhere(book, table(x=[math.nextafter(0.1, 0), 0.1, math.nextafter(0.1, 1)], y="AAB"))


def test_a_blank_that_predicts():
    frame = table(income=[None, 10.0, None, 20.0], y="ABAB")
    book = rulebook.fit(frame, "y")
    assert "if income is missing then" in str(book)
    assert "<=" not in str(book)
    assert_everywhere(book, frame)


def test_a_blank_matches_neither_side_even_after_simplify():
    rules = ['if age > 50 then "A"', 'if age <= 50 then "B"', 'else "C"']
    book = written('predict y: one of ("A", "B", "C")', "input age: number", *rules)
    for version in (book, book.simplify(), book.simplify(decisions=True)):
        assert_answers(version, table(1, age=[51, 50, None]), "ABC")


def test_an_unseen_label_goes_with_the_rare_ones_and_is_counted(tmp_path):
    book = rulebook.fit(table(shape=["round", "round", "square"], y="AAB"), "y")
    assert "other as" not in str(book)
    assert_answers(book, table(1, shape=["oval", "round"]), "BA")
    book.save(tmp_path / "a.rules")
    result = run("predict", tmp_path / "a.rules", "-", input="shape\noval\nsquare\n")
    assert "1 row had an unlisted label" in result.stderr


def test_a_label_seen_once_is_scored_under_cross_validation():
    frame = table(shape=["round", "square"], y="AB")
    frame.loc[0, "shape"] = "oval"
    result = rulebook.cross_validate(frame, "y", folds=5)
    assert len(result.predictions) == sum(map(sum, result.confusion)) == len(frame)


def test_awkward_names():
    names = ["plan=gold", "and", "3rd visit", "order", 'pipe 2"', "年龄"]
    frame = pd.DataFrame(np.eye(7, 6), columns=names).assign(y=list("AAAAAAB"))
    book = rulebook.fit(frame, "y", **FULLY)
    assert set(book.inputs) == set(names)
    assert_everywhere(book, frame, names)


def test_names_that_differ_in_a_symbol():
    frame = table(**{"fee %": [1, 2, 1, 2], "fee $": [1, 1, 2, 2]}, y="AABB")
    book = rulebook.fit(frame, "y")
    assert book.inputs == ("fee $",)
    assert_everywhere(book, frame, ["fee $"])


def test_names_that_differ_in_case():
    frame = table(Rate=[1, 2, 1, 2], rate=[1, 1, 2, 2], y="ABCC")
    book = rulebook.fit(frame, "y")
    assert book.predict(frame).tolist() == frame["y"].tolist()
    assert '"Rate"' in book.to_sql("postgres", "t")
    for dialect in ("duckdb", "sqlite"):
        with pytest.raises(RulebookError, match="cannot tell"):
            book.to_sql(dialect, "t")


def test_awkward_labels():
    labels = ["baker's", "nuts, salted", "R&D <new>", "back\\", "a|b"]
    frame = table(kind=labels, y=labels[::-1])
    assert_everywhere(rulebook.fit(frame, "y"), frame, labels)


def test_columns_are_matched_by_name():
    frame = table(width=[1, 2, 1, 2], height=[1, 1, 2, 2], y="ABCC")
    book = rulebook.fit(frame, "y")
    assert_answers(book, frame.assign(note="x")[["height", "note", "width"]], frame["y"].tolist())
    with pytest.raises(RulebookError, match="`width`"):
        book.predict(frame[["height"]])


def test_integer_classes():
    frame = table(x=[1, 2, 3], y=[10, 2, 1])
    book = rulebook.fit(frame, "y", task="class")
    assert_everywhere(book, frame)
    assert book.predict_proba(frame).idxmax(axis=1).tolist() == frame["y"].tolist()
    shares = duckdb.sql(book.to_sql("duckdb", "frame")).df().filter(like="probability_")
    assert shares.idxmax(axis=1).tolist() == [f"probability_{label}" for label in frame["y"]]


@pytest.mark.parametrize(
    "frame",
    [
        table(x=[1, 2], y="AA"),
        table(1, x=[1], y="A"),
        table(x=[7] * 3, label="ccc", empty=[math.nan] * 3, y="AAB"),
    ],
    ids=["one class", "one row", "constant and empty columns"],
)
def test_nothing_to_split(frame):
    book = rulebook.fit(frame, "y")
    assert book.n_rules == 0
    assert_everywhere(book, frame.assign(y="A"), ["A"])


def test_ten_thousand_rules():
    rules = (f"if x = {i} then {i % 7}" for i in range(10_000))
    book = written("predict y: number", "input x: number", *rules, "else -1")
    assert_answers(book, table(1, x=[1, 9_999, 0.5]), [1.0, 3.0, -1.0])


def test_a_tree_150_levels_deep():
    frame = table(1, x=range(151), y="AB" * 75 + "A")
    book = rulebook.fit(frame, "y", max_depth=200, **FULLY)
    assert book.to_text().count("\n") >= 300
    assert_answers(book, frame, frame["y"].tolist())


def test_1500_stumps():
    stumps = (f"member t{i}:\n  if x > {i} then 0.5\n  else 0" for i in range(1_500))
    book = written("predict y: number", "input x: number", "combine sum", *stumps)
    assert_answers(book, table(1, x=[0, 10, 2_000]), [0.0, 5.0, 750.0])


def test_120_labels_and_three_classes():
    frame = table(depot=[f"d{i}" for i in range(120)], y="ABC" * 40)
    book = rulebook.fit(frame, "y")
    assert book.training.n_leaves == 3
    assert_answers(book, frame, frame["y"].tolist())


def test_ties_give_the_same_bytes_in_any_process(tmp_path):
    chance = np.random.default_rng(0)
    x, label = chance.integers(0, 9, 300), chance.choice(list("pqrs"), 300)
    frame = table(1, a=x, b=x, c=label, d=label, y=np.where((x > 4) ^ (label == "p"), "A", "B"))
    frame.to_csv(tmp_path / "a.csv", index=False)
    command = [sys.executable, "-m", "rulebook", "fit", tmp_path / "a.csv", "--target", "y"]
    for number in "13":
        environment = os.environ | {"PYTHONHASHSEED": number}
        done = subprocess.run([*command, "--n-jobs", number], env=environment, capture_output=True)
        assert done.stdout.decode() == str(rulebook.fit(frame, "y"))


@pytest.mark.parametrize("algorithm", ["adaboost", "boosting"])
@pytest.mark.parametrize("mislabelled", [0, 1])
def test_boosting_stays_finite(algorithm, mislabelled):
    frame = table(1, x=range(100), y="B" * mislabelled + "A" * (50 - mislabelled) + "B" * 50)
    book = rulebook.parse(str(rulebook.fit(frame, "y", algorithm=algorithm, n_estimators=200)))
    assert np.isfinite(book.predict_proba(frame)).all(axis=None)
    assert (book.predict(frame) == frame["y"]).sum() >= 100 - mislabelled


def test_redundant_bounds_become_one_range():
    rule = 'if weight <= 80 and weight <= 62 and weight > 20 then "A"'
    book = written('predict y: one of ("A", "B")', "input weight: number", rule, 'else "B"')
    simple = book.simplify()
    assert (simple.n_conditions, "80" in str(simple)) == (2, False)
    assert_answers(simple, table(1, weight=[20, 21, 62, 63]), "BAAB")


def test_class_weights_leave_counts_and_rates_real():
    frame = table(x=[0] * 6 + [1] * 4, y="AAAAAAAAAB")
    book = rulebook.fit(frame, "y", class_weight="balanced", **FULLY)
    assert book.predict({"x": 1}) == "B"
    assert book.predict_proba({"x": 1}).to_numpy().tolist() == [[0.75, 0.25]]
    assert book.evaluate(frame).confusion == [[60, 30], [0, 10]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def test_na_and_none_are_labels(saved):
    path = saved("country,garage,y\n" + "NA,None,A\nBW,Single,B\n,,C\n" * 10)
    assert rulebook.read_table(path).isna().sum().tolist() == [10, 10, 0]
    text = str(rulebook.fit(path, "y"))
    assert 'country: one of ("BW", "NA")' in text
    assert 'garage: one of ("None", "Single")' in text


def test_markers_among_numbers_are_gaps(saved):
    frame = rulebook.read_table(saved("x\n1.5\nNA\nn/a\n?\nNULL\n#N/A\n2\n"))
    assert np.array_equal(frame["x"], [1.5, *[math.nan] * 5, 2], equal_nan=True)


def test_codes_are_read_by_their_declared_kind(saved):
    book = rulebook.fit(saved("depot,y\n" + "042,A\n42,B\nK9,C\n" * 10), "y")
    assert 'depot: one of ("042", "42", "K9")' in str(book)
    assert book.predict(saved("depot\n042\n042\n", "new.csv")).tolist() == ["A", "A"]


def test_long_account_numbers_are_written_back_unchanged(saved):
    book = saved(str(rulebook.fit(table(x=[1, 2], y="AB"), "y")), "a.rules")
    result = run("predict", book, saved("account,x\n9100000000000001,1\n9100000000000000,2\n,1\n"))
    accounts = [line.split(",")[0] for line in result.stdout.splitlines()[1:]]
    assert accounts == ["9100000000000001", "9100000000000000", ""]


def test_encodings(saved):
    content = "年龄,y\n1,A\n"
    with pytest.raises(RulebookError, match="encoding="):
        rulebook.read_table(saved(content.encode("gbk")))
    assert list(rulebook.read_table(saved(content.encode("gbk")), encoding="gbk")) == ["年龄", "y"]
    assert list(rulebook.read_table(saved(content.encode("utf-8-sig")))) == ["年龄", "y"]
