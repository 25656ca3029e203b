from itertools import chain, product

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook.trees.fit import prepare_fit
from rulebook.trees.learner import TreeLearner
from rulebook.trees.options import FitOptions
from tests.datasets import folds_of, load
from tests.trees.brute_force import impurity

LOANS = load("credit_data")


@pytest.mark.parametrize("rule", ["1se", "min"])
def test_the_tree_is_the_line_that_the_rule_picks(rule):
    book = rulebook.fit(LOANS, "Status", prune=rule)
    table = book.training.cp_table
    best = table.loc[table["xerror"].idxmin()]
    allowed = best["xerror"] + (best["xstd"] if rule == "1se" else 0)
    line = table[table["xerror"] <= allowed].iloc[0]
    assert book.training.n_leaves == line["nsplit"] + 1 > 1
    errors = (book.predict(LOANS) != LOANS["Status"]).sum()
    assert errors == round(line["rel_error"] * (LOANS["Status"] == "bad").sum())


def test_cp_picks_its_line_and_the_table_comes_on_request():
    frame = load("diabetes")
    table = rulebook.fit(frame, "class", prune="none").training.cp_table
    assert table["xerror"].notna().all()
    for line in table.head(6).itertuples():
        book = rulebook.fit(frame, "class", prune="none", cp=line.cp * 1.0001)
        assert book.training.n_leaves == line.nsplit + 1


def test_the_held_out_error_is_that_of_fits_without_each_fold():
    frame, fold = load("cpu"), folds_of("cpu")
    table = rulebook.fit(frame, "class", max_depth=1, folds=fold).training.cp_table
    means = {k: frame["class"][fold != k].mean() for k in set(fold)}
    errors = (frame["class"] - pd.Series(fold).map(means)) ** 2
    root = frame["class"].var(ddof=0) * len(frame)
    assert table.loc[0, "xerror"] == pytest.approx(errors.sum() / root)
    assert table.loc[0, "xstd"] == pytest.approx(errors.std(ddof=0) * len(frame) ** 0.5 / root)


def prunings(tree, node=0):
    """The leaves of every subtree that keeps this node."""
    first, count = tree.first_child[node], tree.split_table.branches[node]
    below = product(*(prunings(tree, child) for child in range(first, first + count)))
    return [[node]] + [list(chain(*parts)) for parts in below if parts]


@pytest.mark.parametrize("alpha", [0.0, 8.0, 20.0, 500.0])
def test_entropy_pruning_finds_the_least_loss_of_all_subtrees(alpha):
    def learned(**pruning):
        options = FitOptions(max_depth=4, **pruning)
        dataset = prepare_fit(load("diabetes"), "class", options)
        return TreeLearner(dataset, options).learn(dataset.sample)

    def losses(one):
        return np.array([impurity("entropy", np.arange(2), c) + alpha for c in one.summary.counts])

    full, pruned = learned(prune="none"), learned(prune="entropy", alpha=alpha)
    loss = losses(full)
    least = min(loss[leaves].sum() for leaves in prunings(full.tree))
    assert losses(pruned)[pruned.tree.is_leaf].sum() == pytest.approx(least)


def test_less_confidence_prunes_more_and_raising_can_be_refused():
    def leaves(**options):
        return rulebook.fit(LOANS, "Status", algorithm="c45", **options).training.n_leaves

    assert leaves(confidence=0.02) < leaves() < leaves(confidence=0.5)
    assert leaves(subtree_raising=False) != leaves()


def test_copies_of_rows_do_not_defeat_pruning():
    tripled = pd.concat([LOANS, *[LOANS[LOANS["Status"] == "bad"]] * 2])
    weighted = rulebook.fit(LOANS, "Status", sample_weight=1 + 2 * (LOANS["Status"] == "bad"))
    assert rulebook.fit(tripled, "Status").n_rules == weighted.n_rules < 50


@pytest.mark.parametrize("n_labels", [200, 600, 2000])
def test_a_column_of_many_meaningless_labels_does_not_crowd_out_the_others(n_labels):
    zips = np.random.default_rng(0).integers(n_labels, size=len(LOANS))
    frame = LOANS.assign(Zip=pd.Categorical(zips))
    book = rulebook.fit(frame, "Status")
    assert book.training.why().chosen == "Seniority"
    assert book.n_rules > 20 and "Zip" not in book.inputs
    assert rulebook.fit(frame, "Status", label_splits="set").n_rules < 10


@pytest.mark.parametrize("scale", [2.0**-20, 2.0**20])
def test_scaling_every_weight_leaves_the_rules_alone(scale):
    scaled = rulebook.fit(LOANS, "Status", sample_weight=np.full(len(LOANS), scale))
    assert scaled.model.body == rulebook.fit(LOANS, "Status").model.body


@pytest.mark.parametrize("algorithm", ["c45", "id3"])
def test_gaps_go_down_the_branch_that_serves_them_best(algorithm):
    labels = ["big"] * 30 + ["small"] * 10 + [None] * 5
    frame = pd.DataFrame({"x": labels, "y": ["a"] * 30 + ["b"] * 15})
    assert (rulebook.fit(frame, "y", algorithm=algorithm).predict(frame) == frame["y"]).all()


def test_when_no_rule_is_left_fit_names_the_option():
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"x": random.random(200), "y": random.random(200) < 0.1})
    book = rulebook.fit(noise, "y")
    assert book.n_rules == 0
    assert 'prune="none"' in str(book.training)
