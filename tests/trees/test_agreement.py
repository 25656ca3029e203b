"""The rule file is the model: as learned, as reloaded, by a plain reading and in the exports."""

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook.trees.fit import prepare_fit
from rulebook.trees.learner import TreeLearner
from rulebook.trees.options import FitOptions
from tests import oracle
from tests.datasets import DATASETS, load, task_options
from tests.strategies import boundary_rows, frame_of

WAYS = {
    "cart": {"prune": "none"},
    "one label": {"prune": "none", "label_splits": "one", "criterion": "twoing"},
    "surrogates": {"prune": "none", "missing": "surrogate"},
    "raised surrogates": {"prune": "pessimistic", "missing": "surrogate", "confidence": 0.5},
    "imputed": {"prune": "none", "missing": "impute", "criterion": "entropy"},
    "c45": {"algorithm": "c45"},
    "c45 by cp": {"algorithm": "c45", "prune": "min", "criterion": "entropy"},
    "id3": {"algorithm": "id3"},
    "id3 best first": {"algorithm": "id3", "max_leaf_nodes": 15},
}


def every_kind(n=240):
    random = np.random.default_rng(0)
    base = random.normal(size=n)

    def near(spread):
        return base + spread * random.normal(size=n)

    frame = pd.DataFrame(
        {
            "s1": near(1).round(2),
            "complete": near(2),
            "label": pd.cut(near(1), 5, labels=list("ceadb")).astype(str),
            "all labelled": pd.cut(near(2), 3, labels=list("xzy")).astype(str),
            "rank": pd.cut(near(1), 4, labels=["low", "mid", "high", "top"]),
            "flag": pd.array(near(1) > 0, "boolean"),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(near(1) * 99, "D")).date,
            "moment": pd.Timestamp("2024-01-01") + pd.to_timedelta((near(1) * 1e5).round(), "s"),
        }
    )
    gaps = (random.random(frame.shape) < 0.15) & ~frame.columns.isin(["complete", "all labelled"])
    return frame.mask(gaps).assign(y=pd.qcut(near(0.3), 3, labels=False))


@pytest.mark.parametrize("way", WAYS)
def test_the_rules_send_each_training_row_where_the_tree_did(way):
    frame, options = every_kind(), FitOptions(**WAYS[way])
    dataset = prepare_fit(frame, "y", options)
    learned = TreeLearner(dataset, options).learn(dataset.sample)
    leaves = [node for node in learned.tree.depth_first() if learned.tree.is_leaf[node]]
    book = rulebook.parse(str(rulebook.fit(frame, "y", **WAYS[way])))
    assert book.n_rules > 2
    assert list(book.score(frame)["rule"]) == [
        f"r{leaves.index(n) + 1}" for n in learned.node_of_row
    ]


@pytest.mark.parametrize("way", WAYS)
def test_every_output_agrees_on_blanks_strangers_and_boundaries(way):
    book = rulebook.fit(every_kind(), "y", max_depth=4, **WAYS[way])
    rows = boundary_rows(book.model, most=100)
    frame, reloaded = frame_of(book.model, rows), rulebook.parse(str(book))
    assert reloaded == book
    scored = book.score(frame)
    assert scored.equals(reloaded.score(frame))
    assert list(scored["rule"]) == [oracle.decide(book.model, row)[1] for row in rows]
    assert "else" not in set(scored["rule"])
    assert book.verify(every_kind()).ok


@pytest.mark.parametrize("name", DATASETS)
def test_every_output_agrees_on_the_public_sets(name):
    frame = load(name)
    book = rulebook.fit(frame, prune="min", max_depth=5, **task_options(name))
    assert rulebook.parse(str(book)).score(frame).equals(book.score(frame))
    assert book.verify(frame.head(300)).ok
