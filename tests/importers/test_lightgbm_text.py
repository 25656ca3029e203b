from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest

from rulebook.errors import RulebookError
from rulebook.importers.dispatch import import_model
from tests.importers.agreement import COLOURS, assert_agrees, predictions, training_data

SMALL = {"n_estimators": 4, "num_leaves": 10, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
SMALL |= {"min_data_per_group": 5, "cat_smooth": 1}


def fitted(task, frame, y, fit=None, **options):
    kind = lightgbm.LGBMClassifier if task in (2, 3) else lightgbm.LGBMRegressor
    return kind(**SMALL | options).fit(frame, y, **fit or {})


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("task", "options"),
    [
        (2, {"sigmoid": 0.7}),
        (3, {}),
        (3, {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
        (2, {"boosting_type": "dart", "skip_drop": 0, "drop_rate": 0.5}),
        (2, {"zero_as_missing": True}),
        (2, {"use_missing": False}),
        ("number", {"objective": "l1"}),
        ("number", {"min_child_samples": 1000}),
        ("count", {"objective": "tweedie"}),
    ],
)
def test_objects_and_files(task, options, gaps, tmp_path):
    frame, y = training_data(task, gaps, labels=True)
    source = fitted(task, frame, y, **options)
    model = assert_agrees(
        source, frame, leaves=partial(source.predict, pred_leaf=True), unseen=True
    )
    source.booster_.save_model(tmp_path / "model.txt")
    assert import_model(tmp_path / "model.txt") == import_model(source.booster_) == model


def test_a_model_without_gaps_reads_a_blank_as_zero_and_labels_keep_their_order():
    frame, y = training_data(2, gaps=False, labels=True)
    source = fitted(2, frame, np.array(["no", "yes"])[y])
    small, _, _, colour, _ = assert_agrees(source, frame).inputs
    assert small.missing_as == 0
    assert colour.labels == tuple(COLOURS)


def test_early_stopping():
    frame, y = training_data("number")
    stop = [lightgbm.early_stopping(3, verbose=False)]
    rounds = {"objective": "l2", "learning_rate": 1, "verbose": -1}
    valid = [lightgbm.Dataset(frame[300:], y[300:])]
    train = lightgbm.Dataset(frame[:300], y[:300])
    source = lightgbm.train(rounds, train, 50, valid, callbacks=stop, keep_training_booster=True)
    assert len(assert_agrees(source, frame).lists) == source.best_iteration < source.num_trees()


def test_ordered_categories_and_integer_codes_beside_pandas_categories():
    frame, y = training_data(3, labels=True)
    frame["colour"] = frame.colour.cat.as_ordered()
    frame["code"] = np.where(np.arange(len(y)) % 3, y * 20, 7)
    source = fitted(3, frame, y, {"categorical_feature": ["depot", "code"]})
    assert assert_agrees(source, frame).inputs[-1].labels == (0, 7, 20, 40)


def test_categories_whose_column_is_in_doubt_must_be_given():
    size = pd.Categorical(["S", "L"] * 50, ["S", "L"], ordered=True)
    source = fitted(2, pd.DataFrame({"flag": [0, 0, 1, 1] * 25, "size": size}), size == "L")
    with pytest.raises(RulebookError, match="option categories"):
        import_model(source)
    model = import_model(source, categories={"size": ["S", "L"]})
    assert predictions(model, flag=[0, 0], size=["L", "S"]) == [True, False]


@pytest.mark.parametrize(
    ("task", "options", "named"),
    [
        ("number", {"linear_tree": True}, "linear_tree"),
        ("number", {"reg_sqrt": True}, "sqrt"),
        (3, {"objective": "multiclassova"}, "multiclassova"),
    ],
)
def test_refusals(task, options, named):
    with pytest.raises(RulebookError, match=named):
        import_model(fitted(task, *training_data(task), **options))
