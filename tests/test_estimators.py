from dataclasses import fields

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import rulebook
from rulebook import RulebookError
from rulebook.distillation.options import DistillOptions
from rulebook.estimators import RuleClassifier, RuleRegressor
from rulebook.scorecards.options import ScorecardOptions
from rulebook.trees.options import FitOptions
from tests import datasets


@pytest.fixture(scope="module")
def credit():
    table = datasets.load("credit_data")[:1500]
    return table.drop(columns="Status"), table.Status


@parametrize_with_checks([RuleClassifier(), RuleRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [RuleClassifier(), RuleRegressor()])
def test_column_names_are_checked_as_scikit_learn_does(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_every_option_is_a_parameter():
    options = {
        option.name
        for kind in (FitOptions, DistillOptions, ScorecardOptions)
        for option in fields(kind)
    }
    parameters = {*RuleClassifier().get_params(), *RuleRegressor().get_params()}
    assert parameters == options - {"sample_weight", "threshold"}  # a teacher is no parameter
    assert "class_weight" not in RuleRegressor().get_params()


@pytest.mark.parametrize("options", [{}, {"algorithm": "c45"}, {"max_depth": 2, "prune": "none"}])
def test_the_rules_are_those_of_fit(credit, options):
    X, y = credit
    estimator = RuleClassifier(**options).fit(X, y)
    book = rulebook.fit(X.join(y), "Status", **options)
    assert estimator.rulebook_.fingerprint == book.fingerprint
    assert (estimator.predict(X) == book.predict(X)).all()
    assert (estimator.predict_proba(X) == book.predict_proba(X).to_numpy()).all()
    assert X.columns[estimator.feature_importances_.argmax()] == next(
        iter(book.training.importance)
    )


def test_both_estimators_distil(credit):
    X, y = credit
    classifier = RuleClassifier(algorithm="distill", max_rules=3).fit(X, y)
    expected = rulebook.distill(X.join(y), "Status", max_rules=3)
    assert classifier.rulebook_.fingerprint == expected.fingerprint
    inputs = X.drop(columns="Amount")
    regressor = RuleRegressor(algorithm="distill", size=5).fit(inputs, X.Amount)
    assert regressor.rulebook_.n_conditions == 5 and regressor.score(inputs, X.Amount) > 0.4


def test_an_array_may_hold_labels_and_gaps(credit):
    X, y = credit
    on_frame, on_array = RuleClassifier().fit(X, y), RuleClassifier().fit(X.to_numpy(), y)
    assert (on_array.predict(X.to_numpy().tolist()) == on_frame.predict(X)).all()


def test_in_a_searched_pipeline_and_through_joblib(credit, tmp_path):
    X, y = credit
    pipeline = make_pipeline(FunctionTransformer(), RuleClassifier(prune="none"))
    grid = {"ruleclassifier__max_depth": [0, 3]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="roc_auc", error_score="raise").fit(X, y)
    assert search.best_params_ == {"ruleclassifier__max_depth": 3}
    joblib.dump(search, tmp_path / "search.joblib")
    reloaded = joblib.load(tmp_path / "search.joblib")
    assert (reloaded.predict_proba(X) == search.predict_proba(X)).all()


@pytest.mark.parametrize("options", [{"class_weight": {"bad": 3}}, {"costs": "bad:good=3"}])
def test_probabilities_allow_for_class_weights_and_costs(credit, options):
    X, y = credit
    estimator = RuleClassifier(**options).fit(X, y)
    bad, adjusted = estimator.rulebook_.predict_proba(X).bad, estimator.predict_proba(X)
    assert adjusted[:, 0] == pytest.approx(3 * bad / (3 * bad + 1 - bad))
    assert (estimator.classes_[adjusted.argmax(axis=1)] == estimator.predict(X)).all()


@pytest.mark.parametrize("labels", [[10, 2, 1], ["10", "2", "NA"], [1.0, -1.0, 0.0], [True, False]])
def test_classes_come_back_as_they_were_given(labels):
    y = np.repeat(labels, 10)
    X = pd.DataFrame({"target": np.arange(len(y)) // 10})
    estimator = RuleClassifier().fit(X, y)
    predicted = estimator.predict(X)
    assert predicted.dtype == y.dtype and (predicted == y).all()
    assert (estimator.classes_[estimator.predict_proba(X).argmax(axis=1)] == y).all()


def test_counts_take_their_exposure_from_a_column():
    table = datasets.load("ships")
    options = {"exposure": "service", "max_depth": 2, "prune": "none"}
    X = table.drop(columns="incidents")
    predicted = RuleRegressor(**options).fit(X, table.incidents).predict(X)
    assert (predicted == rulebook.fit(table, "incidents", **options).predict(table)).all()


@pytest.mark.parametrize("options", [{"max_rules": 3}, {"algorithm": "distill", "cp": 0.1}])
def test_an_option_of_another_algorithm_is_refused(credit, options):
    with pytest.raises(RulebookError, match=r"does not apply to the algorithm `(cart|distill)`"):
        RuleClassifier(**options).fit(*credit)
