"""Rules that are measured on a table in its database get the figures of all its rows."""

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook.warehouse import opening
from tests.commands import run
from tests.databases.engines import on

_random = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "x": _random.integers(100, size=400),
        "shop": _random.choice(["a", "b", "c"], 400),
        "money": _random.integers(1, 500, 400),
        "w": _random.integers(1, 4, 400),
    }
)
ROWS["y"] = np.where(_random.random(400) < ROWS["x"] / 150, "bad", "good")
INPUTS = 'input x: number\ninput shop: one of ("a", "b", "c")\n'


def book(head, *lines):
    return rulebook.parse(f"rulebook 1\n{head}\n{INPUTS}" + "\n".join(lines) + "\n")


def classes(cut, order='"bad", "good"'):
    head = f"predict y: one of ({order})"
    return book(
        head, f'if x > {cut} then "bad"', 'if shop = "a" and x > 20 then "bad"', 'else "good"'
    )


def numbers(cut, value):
    return book("predict money: number", f"if x > {cut} then {value}", "else 200")


def strategy(approved):
    tree = rulebook.fit(ROWS, "y", max_depth=2, prune="none")
    return tree.cutoff(ROWS, share={"approve": approved, "decline": "rest"})


def boosted(rounds):
    return rulebook.fit(
        ROWS, "y", algorithm="boosting", n_estimators=rounds, max_depth=2, learning_rate=0.5
    )


PAIRS = {
    "classes": lambda: (classes(50), classes(70, '"good", "bad"'), {"sample_weight": "w"}),
    "numbers": lambda: (numbers(50, 300), numbers(70, 250.5), {}),
    "strategies": lambda: (strategy(0.3), strategy(0.9), {"amount": "money", "by": "shop"}),
    "overrides": lambda: (boosted(1), boosted(1).add('override: if x < 9 then "bad"'), {}),
    "ensembles": lambda: (boosted(1), boosted(3), {}),
}


@pytest.fixture
def url(database, monkeypatch):
    monkeypatch.setattr(opening, "MOST_FETCHED_ROWS", 300)
    types = dict.fromkeys(ROWS, "INTEGER") | dict.fromkeys(["shop", "y"], "VARCHAR(9)")
    database.create_loans(types, [", ".join(map(repr, row)) for row in ROWS.values.tolist()])
    return database.url


def assert_close(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)
    else:
        assert ours == pytest.approx(theirs, abs=1e-9)


def test_the_swap_set_is_that_of_all_rows(url):
    for name in ["strategies"] if url.startswith("spark") else PAIRS:
        old, new, options = PAIRS[name]()
        ours = rulebook.diff(old, new, "loans", db=url, **options)
        theirs = rulebook.diff(old, new, ROWS, **options)
        assert theirs.flips.n_flipped and ours.flips.swap_set() == theirs.flips.swap_set()
        assert_close(ours.as_json()["data"], theirs.as_json()["data"])
        if name != "strategies":
            assert ours.changes == theirs.changes


@pytest.mark.parametrize("database", on("sqlite", "postgres"), indirect=True)
@pytest.mark.parametrize("cut", [50, 70])
def test_only_the_flipped_rows_are_fetched(url, cut, tmp_path):
    classes(50).save(old := tmp_path / "old.rules")
    classes(cut).save(new := tmp_path / "new.rules")
    run("diff", old, new, "--data", "loans", "--db", url, "-o", written := tmp_path / "rows.csv")
    flipped = ROWS[ROWS["x"].between(51, cut) & (ROWS["shop"] != "a")]
    found = pd.read_csv(written)
    assert sorted(found[list(ROWS)].values.tolist()) == sorted(flipped.values.tolist())
    assert (found["new_prediction"] == "good").all()


@pytest.mark.parametrize("database", on("duckdb"), indirect=True)
@pytest.mark.parametrize("name", PAIRS)
def test_a_report_counts_all_rows_and_says_what_it_sampled(url, name):
    old, new, options = PAIRS[name]()
    ours = new.report("loans", db=url, baseline=old, **options)
    theirs = new.report(ROWS, baseline=old, **options)
    counted, in_memory = (one.study.train.evaluation for one in (ours, theirs))
    assert_close(counted.metrics, in_memory.metrics)
    assert counted.rules.text(50) == in_memory.rules.text(50)
    text = str(ours)
    assert "sample of 300 rows" in text and "--train loans --db URL" in text
    assert f"Of 400 training rows, {theirs.study.flips.n_flipped} (" in text


@pytest.mark.parametrize("database", on("sqlite", "duckdb", "postgres"), indirect=True)
def test_cut_offs_are_those_of_all_rows(url, tmp_path):
    card = rulebook.scorecard(ROWS, "y", size=5).add('override: if x > 95 then "bad"')
    aims = (
        {"share": {"approve": 0.6, "refer": 0.1, "decline": "rest"}, "sample_weight": "w"},
        {"max_rate": 0.2},
        {"gain": 0.3, "loss": 1, "amount": "money"},
        {"gain": "w", "loss": 4},
    )
    for risk in (strategy(0.5), boosted(3), card):
        assert str(risk.gains("loans", db=url).round(9)) == str(risk.gains(ROWS).round(9))
        for aim in aims:
            ours, theirs = risk.cutoff("loans", db=url, **aim), risk.cutoff(ROWS, **aim)
            assert ours == theirs and str(ours.training) == str(theirs.training)
    card.save(path := tmp_path / "risk.rules")
    assert "Points from" in run("cutoff", path, "--db", url, "--table", "loans").stdout


def test_na_values_are_missing_in_the_engine_too(url):
    rules, blanks = strategy(0.6), {"na_values": ["99", "98", "7", "c"]}
    ours, theirs = rules.evaluate("loans", db=url, **blanks), rules.evaluate(ROWS, **blanks)
    assert_close(ours.metrics, theirs.metrics)
    assert ours.metrics != rules.evaluate(ROWS).metrics


@pytest.mark.parametrize("database", on("sqlite"), indirect=True)
def test_what_is_refused_in_memory_is_refused_in_the_engine(url, database):
    for change, options, words in (
        ("shop = 'A'", {}, "nearly matches"),
        ("shop = 'a', money = 9e999", {"amount": "money"}, "must be finite"),
        ("y = NULL", {}, "nothing to measure"),
    ):
        database.execute(f"UPDATE loans SET {change}")
        with pytest.raises(rulebook.RulebookError, match=words):
            classes(50).evaluate("loans", db=url, **options)


@pytest.mark.parametrize("database", on("duckdb"), indirect=True)
def test_reports_on_a_rate_and_on_a_number_by_group(url):
    rate = rulebook.fit(ROWS, "w", exposure="money", max_depth=1, prune="none")
    assert "larger table: scores, rules" in str(rate.report("loans", db=url))
    assert list(numbers(50, 300).report(ROWS, by="shop").study.groups) == ["shop"]
