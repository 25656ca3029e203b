"""An import is proven against its source, and takes what a model file cannot record."""

import inspect

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, tree

import rulebook
from rulebook import RulebookError
from tests.commands import run
from tests.importers.agreement import assert_agrees, training_data

pytestmark = pytest.mark.filterwarnings("error::rulebook.RulebookWarning")
FRAME, NUMBER = training_data("number", gaps=False)


@pytest.mark.parametrize(
    "kind",
    [
        tree.DecisionTreeClassifier,
        tree.ExtraTreeClassifier,
        ensemble.RandomForestClassifier,
        ensemble.ExtraTreesClassifier,
        ensemble.HistGradientBoostingClassifier,
    ],
)
def test_categorical_features(kind):
    frame, y = training_data(2, labels=True)
    takes_them = "categorical_features" in inspect.signature(kind).parameters
    frame = frame if takes_them else frame.drop(columns="colour").astype(float)
    options = {"categorical_features": ["colour", "depot"]} if takes_them else {}
    assert_agrees(kind(max_depth=5, random_state=0, **options).fit(frame, y), frame, unseen=True)


def test_a_model_that_answers_otherwise_than_its_trees_is_refused():
    source = tree.DecisionTreeRegressor(max_depth=3).fit(FRAME, NUMBER)
    source.predict = lambda rows: (
        tree.DecisionTreeRegressor.predict(source, rows) + (rows.whole > 0)
    )
    with pytest.raises(RulebookError, match="differ from its own predictions"):
        rulebook.from_model(source)


def test_lightgbm_on_an_array_of_dates_needs_its_precision():
    days = 20_240_000 + np.random.default_rng(0).integers(100, 1300, size=(2000, 1))
    source = lightgbm.LGBMRegressor(n_estimators=10, verbose=-1).fit(days, days[:, 0] // 7 % 5)
    with pytest.raises(RulebookError, match="float32"):
        rulebook.from_model(source)
    book = rulebook.from_model(source, days, precision="float32")
    assert book.predict(days).to_numpy() == pytest.approx(source.predict(days))


def imported(source, rows, folder, *options):
    source.save_model(folder / "model.ubj")
    rows.to_csv(folder / "rows.csv", index=False)
    return run("import", folder / "model.ubj", "--data", folder / "rows.csv", *options)


def test_xgboosts_missing_is_stated_and_proven(tmp_path):
    source = xgboost.XGBClassifier(n_estimators=10, missing=0).fit(FRAME, NUMBER > 1)
    for answers in (source.predict(FRAME), source.predict_proba(FRAME)[:, 1]):
        rows = FRAME.assign(prediction=answers)
        assert "--missing" in imported(source, rows, tmp_path).stderr
        assert "agree" in imported(source, rows, tmp_path, "--missing", 0).stderr
    assert "does not record" in run("import", tmp_path / "model.ubj").stderr


def test_xgboosts_base_margin_is_an_exposure(tmp_path):
    years = np.random.default_rng(0).uniform(0.01, 0.1, len(FRAME))
    source = xgboost.XGBRegressor(n_estimators=10, objective="count:poisson")
    source.fit(FRAME, NUMBER > 1, base_margin=np.log(years))
    rows = FRAME.assign(years=years, prediction=source.predict(FRAME, base_margin=np.log(years)))
    assert imported(source, rows, tmp_path).exit_code == 2
    assert "rate per years" in imported(source, rows, tmp_path, "--exposure", "years").stdout


@pytest.mark.parametrize(
    "source",
    [
        xgboost.XGBRegressor(n_estimators=5, objective="reg:logistic"),
        lightgbm.LGBMRegressor(n_estimators=5, objective="cross_entropy", verbose=-1),
    ],
)
def test_a_regressor_of_a_share(source):
    model = assert_agrees(source.fit(FRAME, NUMBER.rank(pct=True)), FRAME)
    assert rulebook.Rulebook(model).verify().ok


@pytest.mark.parametrize(
    "source", [tree.DecisionTreeRegressor(), lightgbm.LGBMRegressor(n_estimators=5, verbose=-1)]
)
def test_dummy_columns_score_from_their_own_csv(source, tmp_path):
    dummies = pd.get_dummies(FRAME.whole.astype(int).abs(), prefix="is")
    book = rulebook.from_model(source.fit(dummies, NUMBER))
    dummies.to_csv(path := tmp_path / "a.csv", index=False)
    assert book.predict(path).to_numpy() == pytest.approx(source.predict(dummies))


def test_data_may_have_more_columns_than_the_model():
    from sklearn.tree import DecisionTreeRegressor

    table = pd.DataFrame({"y": [1.0, 2, 3], "b": [3, 2, 1], "a": [0, 1, 1]})
    model = DecisionTreeRegressor().fit(table[["a", "b"]], table["y"])
    assert rulebook.from_model(model, data=table).predict(table).tolist() == [1, 2, 3]
