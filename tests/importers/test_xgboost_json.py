import json

import numpy as np
import pandas as pd
import pytest
import xgboost

from rulebook.errors import RulebookError
from rulebook.importers.dispatch import import_model
from tests.importers.agreement import assert_agrees, predictions, training_data

SMALL = {"n_estimators": 4, "max_depth": 4, "enable_categorical": True, "n_jobs": 1}


def unfitted(task, **options):
    return (xgboost.XGBClassifier if task in (2, 3) else xgboost.XGBRegressor)(**SMALL | options)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("task", "options"),
    [
        (2, {"scale_pos_weight": 3}),
        (3, {"max_cat_to_onehot": 1}),
        (3, {"base_score": [0.2, -1.0, 0.7], "num_parallel_tree": 2, "subsample": 0.7}),
        (2, {"booster": "dart", "rate_drop": 0.5}),
        ("number", {"objective": "reg:absoluteerror", "tree_method": "approx"}),
        ("number", {"gamma": 1e9}),
        ("count", {"objective": "count:poisson"}),
        ("count", {"objective": "survival:cox"}),
    ],
)
def test_objects_and_files(task, options, gaps, tmp_path):
    frame, y = training_data(task, gaps, labels=True)
    source = unfitted(task, **options).fit(frame, y)
    model = assert_agrees(source, frame, leaves=source.apply)
    source.save_model(tmp_path / "model.json")
    assert import_model(tmp_path / "model.json") == import_model(source.get_booster()) == model


@pytest.mark.parametrize("options", [{"tree_method": "exact", "gamma": 30}, {"missing": -2}])
def test_pruned_trees_and_a_number_that_marks_a_gap(options):
    frame, y = training_data("number")
    source = unfitted("number", enable_categorical=False, **options).fit(frame, y)
    assert_agrees(source, frame, leaves=source.apply)


def test_booleans():
    frame, y = training_data(2)
    frame["flag"] = (y == 1) ^ (np.arange(len(y)) % 5 == 0)
    assert assert_agrees(unfitted(2).fit(frame, y), frame).inputs[-1].kind == "boolean"


def test_early_stopping_follows_the_object_that_saved_the_model(tmp_path):
    frame, y = training_data(3)
    source = unfitted(3, n_estimators=40, learning_rate=1, early_stopping_rounds=2)
    source.fit(frame[:300], y[:300], eval_set=[(frame[300:], y[300:])], verbose=False)
    model = assert_agrees(source, frame)
    source.save_model(tmp_path / "model.json")
    assert import_model(tmp_path / "model.json") == model
    assert len(import_model(source.get_booster()).lists) == len(model.lists) + 2 * 3


@pytest.mark.parametrize(("low", "high"), [(30_000_000, 30_000_004), (-3, -2)])
def test_thresholds(low, high):
    source = unfitted(2).fit(np.c_[[low, high] * 20].astype(float), [0, 1] * 20)
    values = np.arange(low - 1, high + 1, 0.5)
    assert predictions(import_model(source), x0=values) == source.predict(values[:, None]).tolist()


def test_labels_outside_ascii_must_be_given():
    frame = pd.DataFrame({"city": pd.Categorical(["éa", "b"] * 20, ["éa", "b"])})
    source = unfitted(2).fit(frame, [0, 1] * 20)
    with pytest.raises(RulebookError, match="labels of city"):
        import_model(source)
    model = import_model(source, categories={"city": ["éa", "b"]})
    assert predictions(model, city=["b", "éa"]) == [1, 0]


def test_a_file_that_holds_only_codes(tmp_path):
    frame, y = training_data(2, labels=True)
    source = unfitted(2).fit(frame, y)
    document = json.loads(source.get_booster().save_raw("json"))
    del document["learner"]["gradient_booster"]["model"]["cats"]
    (tmp_path / "old.json").write_text(json.dumps(document))
    with pytest.raises(RulebookError, match="labels of colour, depot"):
        import_model(tmp_path / "old.json")
    labels = {name: frame[name].cat.categories for name in ("colour", "depot")}
    assert_agrees(source, frame, import_model(tmp_path / "old.json", categories=labels))


def test_codes_in_an_array_are_the_labels():
    codes = np.array([[5], [0], [9], [2]] * 20, float)
    source = unfitted(2, feature_types=["c"]).fit(codes, [0, 0, 1, 1] * 20)
    values = np.array([0, 2, 5, 9, 4, 40, -1, np.nan])
    assert predictions(import_model(source), x0=values) == source.predict(values[:, None]).tolist()


@pytest.mark.parametrize(
    ("task", "options", "named"),
    [
        (2, {"booster": "gblinear", "max_depth": None}, "gblinear"),
        (2, {"objective": "binary:hinge"}, "binary:hinge"),
        (2, {"objective": "binary:logitraw"}, "binary:logitraw"),
        (3, {"multi_strategy": "multi_output_tree"}, "multi_output_tree"),
        ("number", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, "several"),
    ],
)
def test_refusals(task, options, named):
    with pytest.raises(RulebookError, match=named):
        import_model(unfitted(task, **options).fit(*training_data(task)))
