import math

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

import rulebook
from tests.datasets import load


def boost(table, target="y", **options):
    return rulebook.fit(table, target=target, algorithm="adaboost", **options)


def votes(book):
    return [member.weight for member in book.model.body.members]


@pytest.mark.parametrize(
    ("name", "depth", "rate"), [("diabetes", 1, 1.0), ("waveform_train", 2, 0.5)]
)
def test_votes_are_those_of_scikit_learn(name, depth, rate):
    table, options = load(name), {"n_estimators": 15, "learning_rate": rate}
    inputs, y = table.drop(columns="class").to_numpy(), table["class"]
    peer = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), **options).fit(inputs, y)
    book = boost(table, "class", max_depth=depth, **options)
    np.testing.assert_allclose(votes(book), peer.estimator_weights_, rtol=1e-4)
    errors = [1 - accuracy for accuracy in peer.staged_score(inputs, y)]
    np.testing.assert_allclose(book.training.ensemble.error_curve.errors, errors)


@pytest.mark.parametrize("options", [{"resample": True}, {"member": "c45"}])
def test_the_curve_ends_at_the_printed_ensembles_error(options):
    table = load("credit_data")[:800]
    book = boost(table, "Status", n_estimators=5, max_depth=4, **options)
    error = (book.predict(table) != table.Status).mean()
    assert book.training.ensemble.error_curve.errors[-1] == pytest.approx(error)


def test_separable_rows_stop_it_cleanly():
    table = pd.DataFrame({"x": range(40), "y": ["a"] * 20 + ["b"] * 20})
    book = boost(table)
    assert votes(book) == [pytest.approx(math.log(81), 1e-5)]
    assert "made no mistake" in str(book.training)
    assert book.predict(table).tolist() == table.y.tolist()


@pytest.mark.parametrize("options", [{}, {"resample": True}, {"learning_rate": 1000}])
def test_one_mislabelled_row_and_many_rounds(options):
    table = pd.DataFrame({"x": range(40), "y": ["a"] * 20 + ["b"] * 20})
    table.loc[5, "y"] = "b"
    book = boost(table, n_estimators=200, max_depth=1, **options)
    assert all(0 < vote < math.inf for vote in votes(book))
    assert rulebook.parse(str(book)) == book


def test_a_tree_no_better_than_chance_ends_it():
    table = pd.DataFrame({"x": [0] * 4 + [1] * 4, "y": list("aaabbbba")})
    book = boost(table, max_depth=1)
    assert votes(book) == [pytest.approx(math.log(3), 1e-5)]
    assert "no better than chance" in str(book.training)
