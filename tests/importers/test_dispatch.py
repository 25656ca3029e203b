import contextlib
import pickle
import random
import re
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import rulebook
from rulebook.errors import RulebookError
from rulebook.importers.dispatch import import_model
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_model
from tests.importers.agreement import training_data


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("models"), training_data(2, labels=True)
    lightgbm = LGBMClassifier(n_estimators=2, num_leaves=5, min_data_per_group=5, verbose=-1)
    lightgbm.fit(*data).booster_.save_model(folder / "model.txt")
    xgboost = XGBClassifier(n_estimators=2, max_depth=3, enable_categorical=True)
    xgboost.fit(*data).save_model(folder / "model.json")
    xgboost.save_model(folder / "model.ubj")
    joblib.dump(xgboost, folder / "model.joblib", compress=3)
    (folder / "model.pkl").write_bytes(pickle.dumps(xgboost))
    (folder / "empty").touch()
    return folder


def test_options_supply_what_a_file_lacks(files):
    model = import_model(
        files / "model.txt", target="Status", classes=["good", "bad"], feature_names=list("abcde")
    )
    assert (model.target.name, model.target.classes) == ("Status", ("good", "bad"))
    assert [column.name for column in model.inputs] == list("abcde")
    assert model.body.members[0].for_class == "bad"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["a"]}, "has 1 entries, but the model has 2"),
        ({"classes": ["a", 1]}, "list of texts"),
        ({"feature_names": list("abcda")}, "'a' twice"),
        ({"categories": {"color": ["a"]}}, "names color"),
        ({"target": "big"}, "also an input"),
    ],
)
def test_bad_options(files, options, message):
    with pytest.raises(RulebookError, match=message):
        import_model(files / "model.txt", **options)


@pytest.mark.parametrize("name", ["model.pkl", "model.joblib", "empty"])
def test_other_files_are_not_opened(files, name):
    with pytest.raises(RulebookError, match="Pickles are never opened"):
        import_model(files / name)


@pytest.mark.parametrize("name", ["model.txt", "model.json"])
def test_a_damaged_file_gives_an_error_or_valid_rules(files, name, tmp_path):
    text, path, choose = (files / name).read_text(), tmp_path / name, random.Random(0).choice
    path.write_text(text[: len(text) // 5])
    with pytest.raises(RulebookError, match="damaged"):
        import_model(path)
    words = list(re.finditer(r"[\w.-]+", text.partition("end of trees")[0]))
    for _ in range(300):
        word, other = (
            choose(words),
            choose(["", "0", "1", "-1", "99", "1e999", "NaN", "null", "[]"]),
        )
        path.write_text(text[: word.start()] + other + text[word.end() :])
        with contextlib.suppress(RulebookError):
            model = import_model(path)
            assert print_model(read_rules(text_of := print_model(model)).model) == text_of, (
                word,
                other,
            )


def test_files_are_read_without_their_libraries(files):
    script = (
        "import sys; from rulebook.importers.dispatch import import_model;"
        "[import_model(path) for path in sys.argv[1:]];"
        "assert not {'sklearn', 'lightgbm', 'xgboost'} & set(sys.modules)"
    )
    paths = [files / "model.txt", files / "model.json"]
    assert subprocess.run([sys.executable, "-c", script, *paths]).returncode == 0


def test_a_threshold_becomes_a_decide_list():
    rows = pd.DataFrame({"x": np.arange(40.0)})
    source = DecisionTreeClassifier(min_samples_leaf=10).fit(rows, rows.x % 7 < rows.x / 10)
    scored = rulebook.from_model(source, threshold=0.3).score(rows)
    expected = source.predict_proba(rows)[:, 1] >= 0.3
    assert 0 < expected.sum() < len(rows) and ((scored.action == "decline") == expected).all()
