import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble as sk
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from rulebook.errors import RulebookError
from rulebook.importers.dispatch import import_model
from tests.importers.agreement import assert_agrees, predictions, training_data

SMALL = {"n_estimators": 4, "max_depth": 4, "random_state": 0}
HISTOGRAM = {"max_iter": 4, "max_leaf_nodes": 10, "min_samples_leaf": 5}
NAMES = np.array(["low", "mid", "high"])


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "source",
    [
        DecisionTreeClassifier(class_weight="balanced", random_state=0),
        DecisionTreeRegressor(max_leaf_nodes=30, random_state=0),
        ExtraTreeClassifier(max_depth=6, random_state=0),
        sk.RandomForestClassifier(**SMALL),
        sk.RandomForestRegressor(**SMALL),
        sk.ExtraTreesClassifier(**SMALL),
        sk.ExtraTreesRegressor(**SMALL),
        sk.BaggingClassifier(n_estimators=9, max_samples=5, max_features=2, random_state=0),
        sk.BaggingRegressor(n_estimators=3, max_samples=40, bootstrap_features=True),
    ],
    ids=lambda source: type(source).__name__,
)
def test_trees_and_their_averages(source, gaps):
    frame, y = training_data(3 if is_classifier(source) else "number", gaps)
    source.fit(frame, NAMES[y] if is_classifier(source) else y)
    assert_agrees(source, frame)


def test_forest_reaches_the_same_leaves():
    frame, y = training_data(2)
    source = sk.RandomForestClassifier(3, random_state=0).fit(frame, y)
    assert_agrees(source, frame, leaves=source.apply)


def test_bagging_whose_members_lack_a_class():
    frame, y = training_data(3)
    source = sk.BaggingClassifier(n_estimators=3, random_state=0).fit(frame, y)
    source.estimators_[0].fit(frame[y > 0].to_numpy(), y[y > 0])
    assert_agrees(source, frame)


@pytest.mark.parametrize(
    ("source", "task"),
    [
        (sk.AdaBoostClassifier(n_estimators=12), 2),
        (sk.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=6), 3),
        (sk.AdaBoostClassifier(DecisionTreeClassifier(), learning_rate=0.5), 3),  # stops at once
        (sk.GradientBoostingClassifier(**SMALL), 2),
        (sk.GradientBoostingClassifier(**SMALL, init="zero"), 3),
        (sk.GradientBoostingClassifier(**SMALL, loss="exponential"), 2),
        (sk.GradientBoostingClassifier(n_iter_no_change=1, tol=0.1, random_state=0), 3),
        (sk.GradientBoostingRegressor(**SMALL, loss="huber"), "number"),
    ],
)
def test_boosting_that_takes_no_blanks(source, task):
    frame, y = training_data(task, gaps=False)
    assert_agrees(source.fit(frame, y), frame, blanks=False)


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize(
    ("source", "task", "gaps"),
    [
        (sk.HistGradientBoostingClassifier(**HISTOGRAM), 2, False),
        (sk.HistGradientBoostingClassifier(**HISTOGRAM), 3, True),
        (sk.HistGradientBoostingRegressor(**HISTOGRAM), "number", True),
        (sk.HistGradientBoostingRegressor(**HISTOGRAM, loss="poisson"), "count", True),
    ],
)
def test_histogram_boosting(source, task, gaps, labels):
    frame, y = training_data(task, gaps, labels)
    assert_agrees(source.fit(frame, y), frame, unseen=True)


def test_inputs_are_rounded_to_float32():
    stump = DecisionTreeClassifier().fit([[0.0], [1.0]], ["A", "B"])
    values = [0.5, 0.50000001, 0.5000001]
    assert predictions(import_model(stump), x0=values) == ["A", "A", "B"]
    assert stump.predict(np.c_[values]).tolist() == ["A", "A", "B"]


@pytest.mark.parametrize("classes", [[10, 2, 1], [True, False, True], [1.0, 2.0, 1.0]])
def test_classes_keep_their_type(classes):
    model = import_model(DecisionTreeClassifier().fit([[0], [1], [2]], classes))
    assert list(map(repr, predictions(model, x0=[0, 1, 2]))) == list(map(repr, classes))


def test_a_search_gives_its_best_model():
    frame, y = training_data(2)
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3]}, cv=2).fit(frame, y)
    assert_agrees(search, frame)


def test_a_very_deep_tree():
    x = np.arange(1500.0)
    source = DecisionTreeClassifier().fit(x[:, None], x % 2 == 0)
    assert source.get_depth() > 1000
    assert predictions(import_model(source), x0=x) == (x % 2 == 0).tolist()


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (LogisticRegression(), "LogisticRegression"),
        (sk.AdaBoostRegressor(n_estimators=2), "AdaBoostRegressor.*median"),
        (sk.BaggingClassifier(LogisticRegression(), 2), "over LogisticRegression"),
        (sk.GradientBoostingRegressor(init=LinearRegression(), **SMALL), "init=LinearRegression"),
    ],
)
def test_what_rules_cannot_hold_is_refused_by_name(source, named):
    with pytest.raises(RulebookError, match=named):
        import_model(source.fit([[0], [1]] * 10, [0, 1] * 10))


def test_unfitted_foreign_and_many_output_models_are_refused():
    for source, named in [
        (sk.RandomForestClassifier(), "not fitted"),
        (pd.DataFrame(), "DataFrame"),
        (DecisionTreeRegressor().fit([[0], [1]], [[0, 1], [1, 0]]), "several outputs"),
    ]:
        with pytest.raises(RulebookError, match=named):
            import_model(source)
