"""What a reviewer demands of a model: monotone trends, a first split, enough events in a leaf."""

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError
from tests import datasets
from tests.commands import run

CREDIT = datasets.load("credit_data")[:2000]
GRADES = list("ABCDE")
SINGLE = pytest.mark.parametrize("learn", [rulebook.fit, rulebook.distill])


def wavy(seed, n_rows):
    """The event's rate rises overall with `x`, `day` and `grade`, but not everywhere."""
    random = np.random.default_rng(seed)
    x, z, day, grade = (random.integers(n, size=n_rows) for n in (30, 6, 12, 5))
    odds = np.sin(x / 2) + x / 12 + np.cos(z * x / 9) + (day % 5) / 3 + day / 8 + (grade % 3) / 2
    return pd.DataFrame({
        "x": np.where(random.random(n_rows) < 0.05, np.nan, x),
        "z": z,
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
        "y": odds + random.logistic(size=n_rows) > 4.5,
    })  # fmt: skip


def rates_on_a_grid(book):
    axes = {
        "x": np.arange(-1.0, 31),
        "z": np.arange(6),
        "day": pd.date_range("2024-01-01", periods=12),
        "grade": GRADES,
    }
    grid = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
    rates = book.predict_proba(grid)[True] if book.classes else book.predict(grid)
    return rates.to_numpy().reshape([len(values) for values in axes.values()])


@pytest.mark.parametrize("n_rows", [1500, 15_000])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prune": "none", "max_leaf_nodes": 80},
        {"class_weight": "balanced"},
        {"algorithm": "boosting", "n_estimators": 15},
        {"algorithm": "distill"},
        {"task": "regression"},
    ],
    ids=str,
)
def test_monotone_limits_hold_on_every_row_of_a_grid(options, n_rows):
    table, trends = wavy(n_rows, n_rows), {"x": "+", "day": "+", "grade": "+"}
    table = table.astype({"y": float}) if "task" in options else table
    options = dict(options, monotone=trends)
    learn = rulebook.distill if options.get("algorithm") == "distill" else rulebook.fit
    options.pop("algorithm") if learn is rulebook.distill else None
    book = learn(table, "y", **options)
    rates = rates_on_a_grid(book)
    assert np.ptp(rates) > 0.2
    assert all(np.diff(rates, axis=axis).min() >= 0 for axis in (0, 2, 3))
    assert book.check(monotone=trends).ok


@pytest.mark.parametrize("seed", range(6))
def test_check_agrees_with_the_grid_on_unconstrained_lists(seed):
    book = rulebook.fit(wavy(seed, 1500), "y", prune="none", max_leaf_nodes=3 + seed).simplify()
    rates = rates_on_a_grid(book)
    for axis, name in ((1, "z"), (2, "day"), (3, "grade")):
        for sign, steps in (("+", np.diff(rates, axis=axis)), ("-", -np.diff(rates, axis=axis))):
            assert not (steps.min() < 0 and book.check(monotone={name: sign}).ok)
    assert book.check(monotone={"x": "+"}).ok == (np.diff(rates, axis=0).min() >= 0)


def test_check_shows_two_rows_that_break_a_trend(tmp_path):
    (path := tmp_path / "a.rules").write_text("""rulebook 1
predict y: one of ("bad", "good")
outcome y = "bad"
input x: number
if x <= 1 then "good" ("bad": 0.1, "good": 0.9)
if x <= 5 then "good" ("bad": 0.3, "good": 0.7)
else "good" ("bad": 0.2, "good": 0.8)
""")
    done = run("check", path, "--monotone", "x=+")
    assert done.exit_code == 1 and done.output.count("x = ") == 2


@SINGLE
@pytest.mark.parametrize(("split", "words"), [("Age=40", "Age <= 40|Age > 40"), ("Home", "Home ")])
def test_the_first_split_comes_first(learn, split, words):
    book = learn(CREDIT, "Status", first_split=split)
    assert pd.Series([str(book).split("rule r1:")[1].split("then")[0]]).str.contains(words).all()


@SINGLE
def test_each_rule_has_its_events(learn):
    book = learn(CREDIT, "Status", min_events_leaf=40)
    events = (CREDIT.Status == "bad").groupby(book.score(CREDIT).rule, observed=True).sum()
    assert book.n_rules > 2 and events.min() >= 40


@SINGLE
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"Incom": "+"}}, "Incom"),
        ({"monotone": {"Home": "+"}}, "ordered"),
        ({"monotone": {"Age": "up and down"}}, r"\+"),
        ({"first_split": "Nope"}, "Nope"),
        ({"first_split": "Age=500"}, "first_split"),
        ({"min_events_leaf": 5000}, "min_events_leaf"),
    ],
    ids=str,
)
def test_a_limit_that_cannot_hold_is_an_error(learn, options, message):
    with pytest.raises(RulebookError, match=message):
        learn(CREDIT, "Status", **options)
