import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError
from rulebook.learners.registry import fit_model, options_for
from rulebook.training.record import recorded_options
from tests.datasets import load

LOANS = load("credit_data")
ALGORITHMS = ("cart", "c45", "id3")


def two_kinds(first, second, copies=20):
    return pd.DataFrame({"x": [first, second] * copies, "y": ["A", "B"] * copies})


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "pair",
    [
        (2e-9, 6e-9),
        (1.0000000000000002, 1.0000000000000004),
        (1.2e308, 1.6e308),
        (-1.7e308, 1.7e308),
        (0.0, 5e-324),
        (-np.inf, 3.0),
        (3.0, np.inf),
    ],
)
def test_any_two_doubles_are_told_apart(pair, algorithm):
    frame = two_kinds(*pair)
    book = rulebook.parse(str(rulebook.fit(frame, "y", algorithm=algorithm)))
    assert book.n_rules == 2
    assert (book.predict(frame) == frame["y"]).all()


def test_extreme_values_in_a_large_table_are_told_apart():
    values = [-np.inf, -1e308, -5e-324, 0.0, 5e-324, 1.0, 1.0000000000000002, 1.7e308, np.nan]
    x = np.concatenate([np.repeat(values, 3), np.geomspace(1e-300, 1e300, 12_000)])
    frame = pd.DataFrame({"x": x, "y": np.append(np.arange(9).repeat(3), np.full(12_000, 9))})
    assert (rulebook.fit(frame, "y", prune="none").predict(frame) == frame["y"]).all()


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_a_class_of_blanks_gets_a_test_for_blanks(algorithm):
    book = rulebook.fit(two_kinds(np.nan, 5.0), "y", algorithm=algorithm)
    assert 'if x is missing then "A"' in str(book)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1.0, 2.0, 3.0], "y": ["a", "a", "a"]},
        {"x": [1.0], "y": ["a"]},
        {"x": [7.0] * 5, "z": [np.nan] * 5, "k": ["k"] * 5, "y": list("aabab")},
        {"y": list("aab")},
    ],
)
def test_where_nothing_splits_the_file_is_an_else(columns, algorithm):
    frame = pd.DataFrame(columns)
    book = rulebook.parse(str(rulebook.fit(frame, "y", algorithm=algorithm)))
    assert book.n_rules == 0
    assert set(book.predict(frame)) == {"a"}


def test_a_tree_may_be_thousands_of_levels_deep():
    frame = pd.DataFrame({"x": np.arange(1500.0), "y": np.arange(1500) % 2})
    assert (rulebook.fit(frame, "y", prune="none").predict(frame) == frame["y"]).all()


def test_many_labels_and_three_classes_fit_without_every_subset():
    codes = np.arange(2400) % 120
    frame = pd.DataFrame({"x": [f"L{code}" for code in codes], "y": codes * 7 % 11 % 3})
    book = rulebook.fit(frame, "y")
    assert book.n_rules == 3
    assert (book.predict(frame) == frame["y"]).all()


def test_a_branch_for_each_of_thousands_of_labels_is_refused_past_the_limit():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers((2000, 2000, 2), size=(12_000, 3)), columns=list("aby"))
    with pytest.raises(RulebookError, match="limit of 2,000,000 nodes"):
        rulebook.fit(frame, "y", algorithm="id3", categorical=["a", "b"])


def test_of_two_identical_columns_the_first_is_used():
    frame = LOANS[["Amount", "Status"]].assign(Again=LOANS["Amount"])
    assert rulebook.fit(pd.concat([frame] * 3), "Status", prune="none").inputs == ("Amount",)


def test_stand_ins_are_the_median_and_the_commonest_label():
    def declared(**options):
        return {
            one.name: one
            for one in rulebook.fit(LOANS, "Status", max_depth=2, **options).model.inputs
        }

    learned, imputed = declared(), declared(missing="impute")
    assert learned["Amount"].missing_as == LOANS["Amount"].median()
    assert (learned["Records"].missing_as, learned["Home"].other_as) == ("no", None)
    assert learned["Income"].missing_as is None
    assert imputed["Income"].missing_as == LOANS["Income"].median()
    assert all(one.missing_as is None for one in declared(missing="surrogate").values())


def test_imputing_and_dropping_are_what_one_would_do_by_hand():
    def rules(frame, **options):
        return rulebook.fit(frame, "Status", max_depth=5, prune="none", **options).model.body

    typical = {name: LOANS[name].mode()[0] for name in LOANS} | dict(
        LOANS.median(numeric_only=True)
    )
    assert rules(LOANS, missing="impute") == rules(LOANS.fillna(typical))
    assert rules(LOANS, missing="drop") == rules(LOANS.dropna())


@pytest.mark.parametrize(
    ("y", "options", "task"),
    [
        ([10, 2, 1] * 10, {}, "class"),
        ([0.0, 1.0] * 15, {}, "class"),
        (range(30), {}, "regression"),
        ([0.5, 1.5] * 15, {}, "regression"),
        ([10, 2, 1] * 10, {"criterion": "squared_error"}, "regression"),
        ([0, 1, 2] * 10, {"exposure": "t"}, "poisson"),
        ([True, False] * 15, {"time": "t"}, "survival"),
    ],
)
def test_the_task_is_inferred_and_announced(y, options, task):
    frame = pd.DataFrame({"x": range(30), "t": range(1, 31), "y": y})
    assert f"Task: {task}." in str(rulebook.fit(frame, "y", **options).training)


def test_rows_without_a_target_or_weight_are_dropped_and_counted():
    frame = LOANS.assign(Status=LOANS["Status"].mask(LOANS.index < 3), w=LOANS.index >= 5)
    book = rulebook.fit(frame, "Status", sample_weight="w", folds=LOANS.index % 3)
    assert (
        book.model.body == rulebook.fit(LOANS[5:], "Status", folds=LOANS.index[5:] % 3).model.body
    )
    assert "Dropped 3 rows with no value in `Status`." in book.training.notes
    assert "Dropped 2 rows with a weight of zero." in book.training.notes


@pytest.mark.parametrize(
    "tilt",
    [
        {"class_weight": {"bad": 4}},
        {"class_weight": "bad=4,good=1"},
        {"costs": "bad:good=4"},
        {"costs": {("bad", "good"): 4}},
        {"costs": {"bad": {"good": 4}}},
        {"costs": [[0, 4], [1, 0]]},
    ],
)
def test_class_weights_and_costs_move_decisions_but_not_shares(tilt):
    limits = {"max_depth": 3, "prune": "none"}
    book = rulebook.fit(LOANS, "Status", **limits, **tilt)
    weighted = rulebook.fit(
        LOANS, "Status", sample_weight=1 + 3 * (LOANS["Status"] == "bad"), **limits
    )
    assert (book.predict(LOANS) == weighted.predict(LOANS)).all()
    scored = book.score(LOANS)
    real = (LOANS["Status"] == "bad").groupby(scored["rule"].astype(str)).transform("mean")
    assert scored["probability_bad"].to_numpy() == pytest.approx(real, abs=1e-4)


def test_balanced_weights_make_the_classes_equally_heavy():
    sizes = LOANS["Status"].value_counts()
    by_hand = rulebook.fit(LOANS, "Status", class_weight=dict(len(LOANS) / 2 / sizes))
    assert rulebook.fit(LOANS, "Status", class_weight="balanced").model.body == by_hand.model.body


def test_the_recorded_options_fit_the_same_file_again():
    options = {
        "costs": {("bad", "good"): 3},
        "class_weight": {"good": 2},
        "exclude": ["Age"],
        "ordered": {"Records": ["yes", "no"]},
        "max_depth": 4,
    }
    book = rulebook.fit(LOANS, "Status", n_jobs=1, **options)
    again, _ = fit_model(
        LOANS, "Status", options_for(recorded_options(rulebook.parse(str(book)).model))
    )
    assert dict(again.fitted.options) == dict(book.model.fitted.options)
    assert replace(again, fitted=book.model.fitted) == book.model


def test_why_names_the_split_of_every_node():
    training = rulebook.fit(LOANS, "Status", max_depth=2, prune="none").training
    for node in (1, 2, 5):
        found = training.why(node)
        assert found[0].column == found.chosen
        assert found[0].condition == training.path(node + 1)[-1]
    assert training.why("r1").chosen is None


def test_a_pickle_keeps_the_findings_and_not_the_rows():
    book = rulebook.fit(LOANS, "Status")
    stored = pickle.dumps(book)
    training = pickle.loads(stored).training
    assert len(stored) < 30_000
    assert training.cp_table.equals(book.training.cp_table)
    with pytest.raises(RulebookError, match="training rows"):
        training.why()
