"""What holds for every kind of ensemble."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook.errors import RulebookError
from rulebook.evaluation.error_curves import error_curve
from tests.datasets import load

KINDS = [
    {"algorithm": "bagging"},
    {"algorithm": "bagging", "member": "c45", "bootstrap": False},
    {"algorithm": "forest", "combine": "mean"},
    {"algorithm": "adaboost"},
    {"algorithm": "adaboost", "member": "c45", "resample": True},
    {"algorithm": "boosting", "max_samples": 0.6, "max_features": 0.5, "learning_rate": 0.5},
]
every_kind = pytest.mark.parametrize("options", KINDS, ids=lambda o: "-".join(map(str, o.values())))
LOANS = load("credit_data")


@every_kind
def test_the_file_decides_as_the_fitted_ensemble_does(options):
    book = rulebook.fit(LOANS[:400], target="Status", n_estimators=5, **options)
    reloaded = rulebook.parse(str(book))
    assert reloaded == book
    assert reloaded.predict_proba(LOANS).equals(book.predict_proba(LOANS))
    assert book.training.n_leaves == book.n_rules + len(book.model.lists)


@every_kind
def test_threads_change_nothing_and_the_seed_does(options):
    def rules(**more):
        book = rulebook.fit(LOANS, target="Home", n_estimators=3, max_depth=3, **options, **more)
        return book.fingerprint

    assert rules(n_jobs=1) == rules(n_jobs=4)
    assert (rules(random_state=1) == rules()) == (options == {"algorithm": "adaboost"})


@every_kind
def test_many_trees_beat_one_on_waveform(options):
    book = rulebook.fit(load("waveform_train"), target="class", **options)
    test = load("waveform_test")
    curve = error_curve(book.model, test)
    assert curve.errors[-1] == (book.predict(test) != test["class"]).mean() < 0.22
    assert curve.errors[0] > 0.25


@every_kind
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, 2, 3], "y": ["a", "a", "a"]},
        {"x": [1], "y": ["a"]},
        {"x": [5] * 5, "empty": [None] * 5, "y": list("aabab")},
        {"y": list("aab")},
    ],
)
def test_where_nothing_splits_the_file_has_only_an_else(options, columns):
    table = pd.DataFrame(columns)
    book = rulebook.parse(str(rulebook.fit(table, target="y", **options)))
    assert book.n_rules == 0
    assert set(book.predict(table)) == {"a"}


@pytest.mark.parametrize("algorithm", ["forest", "adaboost", "boosting"])
@pytest.mark.parametrize("option", [{"class_weight": {"bad": 6}}, {"costs": "bad:good=6"}])
def test_a_dearer_class_is_predicted_more_often(algorithm, option):
    def flagged(**more):
        small = {"algorithm": algorithm, "n_estimators": 15, "max_depth": 3}
        return (
            rulebook.fit(LOANS, target="Status", **small, **more).predict(LOANS) == "bad"
        ).mean()

    assert flagged(**option) > 1.5 * flagged() > 0


@pytest.mark.parametrize("algorithm", ["bagging", "adaboost", "boosting"])
def test_scaling_every_weight_changes_nothing(algorithm):
    weights = np.random.default_rng(0).integers(0, 4, 500)
    first, second = (
        rulebook.fit(
            LOANS[:500], target="Status", algorithm=algorithm, n_estimators=4, sample_weight=scaled
        )
        for scaled in (weights, weights / 1024)
    )
    assert first.fingerprint == second.fingerprint


def test_what_training_reports():
    book = rulebook.fit(LOANS, target="Status", algorithm="bagging", n_estimators=6, max_depth=2)
    training = pickle.loads(pickle.dumps(book.training.ensemble))
    *head, last = str(training).splitlines()
    assert head[0] == "Bagging: 6 trees, 24 leaves."
    assert last.split() == ["6", f"{training.out_of_bag.error:.1%}"]
    summary = json.loads(json.dumps(training.as_json(), allow_nan=False))
    assert summary["error_curve"]["errors"][-1] == summary["out_of_bag_error"]
    assert set(book.training.importance) == set(book.inputs)


def test_an_error_curve_needs_an_ensemble_and_answers():
    with pytest.raises(RulebookError, match="Only an ensemble"):
        error_curve(rulebook.fit(LOANS, target="Status", max_depth=1).model, LOANS)
    book = rulebook.fit(LOANS, target="Status", algorithm="boosting", n_estimators=2)
    with pytest.raises(RulebookError, match="true answers"):
        error_curve(book.model, LOANS.assign(Status=None))
