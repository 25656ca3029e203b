import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from rulebook.errors import RulebookError
from rulebook.importers.dispatch import import_model
from tests.importers.agreement import assert_agrees, training_data

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories|X does not have valid")
NUMBERS = ["whole", "big", "small"]
UNKNOWN = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


def raw_data(gaps=True):
    frame, y = training_data(3, gaps, labels=True)
    return frame.astype({"colour": object, "depot": float}), y


def fitted(encoder, numbers="passthrough", final=None, gaps=True, sparse=0):
    frame, y = raw_data(gaps)
    columns = make_column_transformer(
        (encoder, ["depot", "colour"]), (numbers, NUMBERS), sparse_threshold=sparse
    )
    final = final or DecisionTreeClassifier(max_leaf_nodes=70, random_state=0)
    return make_pipeline(columns, "passthrough", final).fit(frame, y), frame


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="ignore", drop="first"),
        OneHotEncoder(handle_unknown="ignore", min_frequency=60),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="first"),
        OrdinalEncoder(**UNKNOWN),
        OrdinalEncoder(**UNKNOWN, encoded_missing_value=9),
        OrdinalEncoder(**UNKNOWN, min_frequency=60),
        make_pipeline(OrdinalEncoder(**UNKNOWN), SimpleImputer(add_indicator=True)),
        make_pipeline(SimpleImputer(strategy="most_frequent"), OrdinalEncoder(**UNKNOWN)),
    ],
)
def test_encoders(encoder, gaps):
    model = assert_agrees(*fitted(encoder, gaps=gaps), unseen=True)
    assert [column.name for column in model.inputs] == ["small", "big", "whole", "colour", "depot"]
    assert set(model.inputs[-1].labels) == {2, 7, 10}


@pytest.mark.parametrize(
    "imputer",
    [
        SimpleImputer(),
        SimpleImputer(strategy="median", add_indicator=True),
        SimpleImputer(strategy="constant", fill_value=-7),
    ],
)
def test_imputers(imputer):
    assert_agrees(*fitted(OrdinalEncoder(), imputer))


def test_imputed_values_are_declared_as_stand_ins():
    encoder = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    source, frame = fitted(encoder, SimpleImputer(strategy="median"))
    stand_ins = {column.name: column.missing_as for column in assert_agrees(source, frame).inputs}
    assert stand_ins["small"] == frame.small.median()
    assert stand_ins["colour"] == frame.colour.mode()[0]


def test_a_number_that_marks_a_gap():
    imputer = SimpleImputer(missing_values=-2, strategy="constant", fill_value=3)
    assert_agrees(*fitted(OrdinalEncoder(), imputer, gaps=False), blanks=False)


def test_a_column_read_as_a_number_and_as_labels():
    frame, y = raw_data()
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, ["whole"]), ("passthrough", NUMBERS))
    source = make_pipeline(columns, VarianceThreshold(0.01), DecisionTreeClassifier(max_depth=5))
    model = assert_agrees(source.fit(frame, y), frame)
    assert import_model(source, target="colour").target.name == "colour"  # a dropped column
    assert [column.name for column in model.inputs] == ["big", "whole"]


def test_booleans_and_the_remainder():
    frame, y = training_data(2)
    frame["flag"] = (y == 1) ^ (np.arange(len(y)) % 5 == 0)
    encoder = OneHotEncoder(drop="if_binary")
    columns = make_column_transformer((encoder, ["flag"]), remainder="passthrough")
    source = make_pipeline(columns, RandomForestClassifier(3, max_depth=4)).fit(frame, y)
    assert assert_agrees(source, frame).inputs[-1].kind == "boolean"


@pytest.mark.parametrize("sparse", [0, 1])
@pytest.mark.parametrize(
    "final", [XGBClassifier(n_estimators=3), LGBMClassifier(n_estimators=3, verbose=-1)]
)
def test_boosters_after_dense_and_sparse_steps(final, sparse):
    encoder = OneHotEncoder(handle_unknown="ignore")
    assert_agrees(*fitted(encoder, final=final, sparse=sparse), unseen=True)


def test_codes_that_the_model_treats_as_categories():
    final = HistGradientBoostingClassifier(max_iter=3, categorical_features=[0, 1])
    assert_agrees(*fitted(OrdinalEncoder(**UNKNOWN), final=final), unseen=True)


@pytest.mark.parametrize("step", [PCA(2), FunctionTransformer(np.abs)])
def test_other_steps_are_refused_by_name(step):
    with pytest.raises(RulebookError, match=type(step).__name__):
        import_model(fitted(OrdinalEncoder(), step, gaps=False)[0])


def test_an_encoder_that_tells_none_from_nan_is_refused():
    column = np.array([["a"], [None], [np.nan]], object)
    source = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(column, [0, 1, 2])
    with pytest.raises(RulebookError, match="None from NaN"):
        import_model(source)
