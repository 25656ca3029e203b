"""Agreement with the worked textbook values and with recorded results of Weka and rpart."""

import json

import numpy as np
import pandas as pd
import pytest

import rulebook
from tests.datasets import DATA, folds_of, load, task_options

J48, RPART, ID3 = (
    json.loads((DATA / "trees" / f"{tool}.json").read_text(encoding="utf-8"))
    for tool in ("j48", "rpart", "id3")
)
AS_RPART = {
    "missing": "surrogate",
    "min_samples_split": 20,
    "min_samples_leaf": 7,
    "cp": 0.01,
    "prune": "none",
}


def predictions(recorded):
    """They are stored as a letter for each row: `a` for the first of the answers, and so on."""
    return np.array([recorded["answers"][ord(code) - ord("a")] for code in recorded["predictions"]])


@pytest.mark.parametrize("name", J48)
def test_c45_is_j48(name):
    frame, recorded = load(name), J48[name]
    book = rulebook.fit(frame, algorithm="c45", **task_options(name))
    unpruned = rulebook.fit(frame, algorithm="c45", prune="none", **task_options(name))
    assert book.training.n_leaves == book.n_rules == recorded["leaves"]
    assert unpruned.training.n_leaves == recorded["unpruned"]["leaves"]
    complete = frame.notna().all(axis=1)
    assert (book.predict(frame)[complete] == predictions(recorded)[complete]).all()


@pytest.mark.parametrize("name", RPART)
def test_cart_is_rpart(name):
    frame, recorded = load(name), RPART[name]
    book = rulebook.fit(frame, folds=folds_of(name), **AS_RPART, **task_options(name))
    assert book.training.n_leaves == recorded["leaves"]
    if book.classes:
        assert (book.predict(frame) == predictions(recorded)).all()
    else:
        assert book.predict(frame).to_numpy() == pytest.approx(predictions(recorded), rel=1e-5)
    # On soybean four columns tie at one node, where rounding error picks rpart's winner.
    tolerance = 0.004 if name == "soybean" else 1e-9
    expected = pd.DataFrame(recorded["cptable"])
    assert book.training.cp_table.to_numpy() == pytest.approx(expected.to_numpy(), abs=tolerance)
    if name != "soybean":
        assert book.training.importance == pytest.approx(recorded["variable_importance"] or {})


def leaves_of(node, path=()):
    if "split" not in node:
        return [(dict(path), node["prediction"])]
    column, children = (
        node["split"]["column"],
        zip(node["split"]["levels"], node["children"], strict=True),
    )
    return [
        leaf for label, child in children for leaf in leaves_of(child, (*path, (column, label)))
    ]


@pytest.mark.parametrize("name", ID3)
def test_id3_is_wekas(name):
    book = rulebook.fit(load(name), algorithm="id3", **task_options(name))
    labels = {declared.name: declared.labels for declared in book.model.inputs}
    every_row = pd.MultiIndex.from_product(labels.values(), names=labels).to_frame(index=False)
    scored, leaves = book.score(every_row), leaves_of(ID3[name]["tree"])
    assert book.n_rules == len(leaves)
    for number, (path, answer) in enumerate(leaves, 1):
        reaches = (every_row[list(path)] == list(path.values())).all(axis=1)
        assert (scored.rule == f"r{number}").equals(reaches)
        assert (scored.prediction[reaches] == answer).all()


def test_the_worked_gains():
    frame = load("credit_risk")
    training = rulebook.fit(frame, frame.columns[-1], algorithm="id3").training
    root, medium = training.why(1), training.why(4)
    gains = {one.column: round(one.gain, 4) for one in root}
    assert (root.chosen, gains["assets"], gains["savings"]) == ("assets", 0.5488, 0.3601)
    assert root.impurity == pytest.approx(0.9544, abs=5e-5)
    assert (medium.path, medium.chosen) == (('assets = "medium"',), "savings")
    assert (medium.impurity, medium[0].gain) == pytest.approx((0.8113, 0.8113), abs=5e-5)

    outlook = rulebook.fit(load("weather_nominal"), "play", algorithm="id3").training.why()[0]
    assert (outlook.column, round(outlook.gain, 4)) == ("outlook", 0.2467)


def test_the_worked_twoing_value():
    frame = load("credit_risk")
    options = {"criterion": "twoing", "label_splits": "one", "prune": "none"}
    best = rulebook.fit(frame, frame.columns[-1], **options).training.why()[0]
    assert (best.condition, best.score) == ('assets = "low"', pytest.approx(0.625))
