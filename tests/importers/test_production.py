"""Pipelines as people build them, and CatBoost: no row differs, at and beside every threshold."""

import catboost
import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier
from sklearn import preprocessing as steps
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

import rulebook
from rulebook import RulebookError
from rulebook.ir.guards import atoms_in
from tests import datasets

CREDIT = datasets.load("credit_data").dropna().reset_index(drop=True)
NUMBERS, IS_BAD = CREDIT[["Seniority", "Income", "Amount"]].astype(float), CREDIT["Status"] == "bad"
pytestmark = pytest.mark.filterwarnings("ignore")


def at_thresholds(book, frame):
    """The frame, and its rows with a number put at or beside one of its thresholds."""
    model, parts = book.model.predicting, [frame]
    tests = {test for one in model.expressions() for test in atoms_in(model.symbols.guard(one))}
    for name in frame.select_dtypes(float):
        cuts = np.array(
            [c for t in tests if t.variable.name == name for c in t.values.cuts if c > 1e-9]
        )
        values = np.tile(np.concatenate([cuts, np.nextafter(cuts, np.inf)]), 8)
        parts.append(
            frame.sample(len(values), replace=True, random_state=0).assign(**{name: values})
        )
    return pd.concat(parts, ignore_index=True)


def assert_same(fitted, frame, data=None):
    book = rulebook.parse(str(rulebook.from_model(fitted, data)))
    rows = at_thresholds(book, frame)
    assert len(rows) > len(frame)
    assert np.abs(book.predict_proba(rows).to_numpy() - fitted.predict_proba(rows)).max() < 1e-5
    return book, rows


MODELS = [
    lambda: RandomForestClassifier(5, max_depth=5, random_state=0),
    lambda: LGBMClassifier(n_estimators=5, verbose=-1),
    lambda: XGBClassifier(n_estimators=5, max_depth=4),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "before",
    [
        lambda: [steps.StandardScaler()], lambda: [steps.MinMaxScaler(clip=True)],
        lambda: [steps.MaxAbsScaler()], lambda: [steps.RobustScaler(), SimpleImputer()],
        lambda: [SimpleImputer(), steps.FunctionTransformer(np.log1p), steps.StandardScaler()],
        lambda: [SimpleImputer(), steps.KBinsDiscretizer(encode="ordinal")],
        lambda: [SimpleImputer(), steps.KBinsDiscretizer()],
    ],
)  # fmt: skip
def test_steps_that_only_move_thresholds(before, model):
    blanked = NUMBERS.mask(np.random.default_rng(0).random(NUMBERS.shape) < 0.05)
    assert_same(make_pipeline(*before(), model()).fit(blanked, IS_BAD), blanked)


@pytest.mark.parametrize("target", ["Status", "Job"])
def test_target_and_scaled_one_hot_encoding(target):
    frame = NUMBERS.join(CREDIT[["Home", "Marital"]])
    one_hot = make_pipeline(
        steps.OneHotEncoder(handle_unknown="ignore", sparse_output=False), steps.StandardScaler()
    )
    columns = make_column_transformer(
        (steps.TargetEncoder(), ["Home"]), (one_hot, ["Marital"]), remainder=steps.StandardScaler()
    )
    fitted = make_pipeline(columns, MODELS[0]()).fit(frame, CREDIT[target])
    assert_same(fitted, pd.concat([frame, frame[:50].assign(Home="boat", Marital="new")]))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: FixedThresholdClassifier(model, threshold=0.3),
        lambda model: FixedThresholdClassifier(model, threshold=0.8, pos_label=False),
        lambda model: FixedThresholdClassifier(
            model, threshold=-1, response_method="decision_function"
        ),
        lambda model: TunedThresholdClassifierCV(model, cv=2),
    ],
)
def test_a_threshold_becomes_the_decide_list(wrap):
    fitted = wrap(
        make_pipeline(steps.StandardScaler(), GradientBoostingClassifier(n_estimators=9))
    ).fit(NUMBERS, IS_BAD)
    book, rows = assert_same(fitted, NUMBERS)
    is_event = fitted.predict(rows) == book.model.event_label
    assert 0 < is_event.mean() < 1 and ((book.score(rows)["action"] == "decline") == is_event).all()


def test_sigmoid_calibration():
    model = GradientBoostingClassifier(n_estimators=9)
    assert_same(CalibratedClassifierCV(model, cv=2, ensemble=False).fit(NUMBERS, IS_BAD), NUMBERS)
    with pytest.raises(RulebookError, match=r"ensemble=False.*rulebook\.distill"):
        rulebook.from_model(CalibratedClassifierCV(model, cv=2).fit(NUMBERS, IS_BAD))


def test_a_calibrated_forest_is_a_sum_unless_its_logit_is_taken():
    fitted = CalibratedClassifierCV(MODELS[0](), cv=2, ensemble=False).fit(NUMBERS, IS_BAD)
    if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10):
        assert_same(fitted, NUMBERS)
    else:
        with pytest.raises(RulebookError, match=r"rulebook\.distill"):
            rulebook.from_model(fitted)


def cat_boosted(frame, target, **options):
    labelled = [name for name in frame if name in ("Home", "Time")]
    return catboost.CatBoostClassifier(
        8, depth=4, verbose=0, allow_writing_files=False, cat_features=labelled, **options
    ).fit(frame, target)


@pytest.mark.parametrize(
    ("target", "options"),
    [("Status", {}), ("Job", {"nan_mode": "Max"}), ("Status", {"grow_policy": "Depthwise"})],
)
def test_catboost(target, options, tmp_path):
    frame = NUMBERS.mask(np.random.default_rng(0).random(NUMBERS.shape) < 0.05)
    fitted = cat_boosted(frame, CREDIT[target], **options)
    book, _ = assert_same(fitted, frame)
    fitted.save_model(str(path := tmp_path / "model.json"), format="json")
    assert rulebook.from_model(path) == book
    frame = frame.join(CREDIT[["Home", "Time"]])
    fitted = cat_boosted(frame, CREDIT[target], one_hot_max_size=99, **options)
    assert_same(fitted, pd.concat([frame, frame[:50].assign(Home="boat", Time=7)]), frame)


def test_what_catboost_cannot_give_exactly_is_refused_by_name():
    frame = NUMBERS.join(CREDIT["Home"])
    with pytest.raises(RulebookError, match=r"target statistics.*rulebook\.distill"):
        rulebook.from_model(cat_boosted(frame, CREDIT["Home"] == "rent"), frame)
