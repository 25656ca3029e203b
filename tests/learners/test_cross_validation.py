import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import rulebook
from rulebook.training.folds import assign_folds
from rulebook.trees.fit import prepare_fit
from rulebook.trees.options import FitOptions
from tests.datasets import folds_of, load, task_options


def by_hand(frame, fold, **options):
    fits = (rulebook.fit(frame[fold != k], **options).predict(frame[fold == k]) for k in set(fold))
    return pd.concat(fits).sort_index()


def test_class_scores_are_those_of_a_loop_over_the_folds():
    frame, fold, options = load("glass"), folds_of("glass"), task_options("glass")
    result = rulebook.cross_validate(frame, folds=fold, algorithm="c45", **options)
    expected, actual = by_hand(frame, fold, algorithm="c45", **options), frame[options["target"]]
    assert list(result.predictions) == list(expected)
    assert result["accuracy"] == pytest.approx((expected == actual).mean())
    assert result.confusion == confusion_matrix(actual, expected).tolist()
    assert result.folds[3].score == (expected == actual)[fold == 3].mean()


def test_leave_one_out_on_numbers_is_a_fit_for_each_row():
    frame, options = load("cpu").head(25), {"target": "class", "max_depth": 2, "prune": "none"}
    errors = by_hand(frame, np.arange(25), **options) - frame["class"]
    result = rulebook.cross_validate(frame, folds="loo", **options)
    assert result["rmse"] == pytest.approx((errors**2).mean() ** 0.5)


@pytest.mark.parametrize("name", ["ships", "stagec"])
def test_rates_are_scored_by_deviance(name):
    result = rulebook.cross_validate(load(name), folds=3, **task_options(name))
    assert result["deviance"] > 0
    assert "Mean deviance ranges" in str(result)


def test_a_label_or_class_that_occurs_once_is_scored_too():
    frame = pd.DataFrame({"x": ["p", "q"] * 10 + ["rare"], "y": ["a", "b"] * 10 + ["c"]})
    result = rulebook.cross_validate(frame, "y", folds=5)
    assert result["accuracy"] == pytest.approx(20 / 21)


def test_a_column_of_folds_is_no_input():
    frame = load("iris").assign(part=np.arange(150) // 50)
    assert rulebook.cross_validate(frame, "class", folds="part")["accuracy"] == 0
    assert "input part" not in str(rulebook.fit(frame, "class", folds="part"))


def test_folds_are_stratified():
    dataset = prepare_fit(load("diabetes"), "class", FitOptions())
    counts = pd.crosstab(assign_folds(10, dataset, dataset.sample, 0), dataset.sample.y)
    assert len(counts) == 10
    assert (counts.max() - counts.min()).max() <= 1
