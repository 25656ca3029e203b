from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulebook
from rulebook.trees.algorithms import growth_for
from rulebook.trees.fit import prepare_fit
from rulebook.trees.grow import builder
from rulebook.trees.grow.builder import TreeBuilder
from rulebook.trees.options import FitOptions
from tests.trees import brute_force


def grown(frame, changes=None, **options):
    """The problem, its tree, and the rows of each node."""
    options = FitOptions(**options)
    dataset = prepare_fit(frame, "y", options)
    growth = replace(growth_for(dataset, options), **changes or {})
    tree, leaf = TreeBuilder(dataset.features, growth).grow(dataset.sample, threads=2)
    assert (leaf == tree.route(dataset.features, dataset.sample.rows)).all()
    start, size = tree.positions(np.ones(tree.n_nodes))
    place = start[leaf]
    return dataset, tree, lambda node: (start[node] <= place) & (place < start[node] + size[node])


def small_table(random, criterion, n_classes):
    n = 40
    frame = pd.DataFrame(
        {
            "smooth": random.normal(size=n),
            "tied": random.integers(4, size=n).astype(float),
            "label": random.choice(list("abcd"), n),
        }
    )
    y = (
        random.normal(size=n)
        if criterion == "squared_error"
        else random.integers(n_classes, size=n)
    )
    return frame.mask(random.random(frame.shape) < random.choice([0, 0.2])).assign(y=y)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [
        ("gini", 2),
        ("gini", 4),
        ("entropy", 2),
        ("entropy", 3),
        ("twoing", 3),
        ("squared_error", 0),
        ("deviance", 5),
    ],
)
def test_each_split_is_as_good_as_brute_force(criterion, n_classes, seed):
    random = np.random.default_rng(seed)
    frame = small_table(random, criterion, n_classes)
    y, weight = frame["y"].to_numpy(float), random.exponential(size=len(frame))
    how = {"task": "poisson"} if criterion == "deviance" else {"criterion": criterion}
    _, tree, rows_of = grown(frame, sample_weight=weight, max_depth=3, prune="none", **how)
    assert tree.n_leaves > 2
    for node in np.flatnonzero(~tree.is_leaf):
        rows = rows_of(node)
        best = brute_force.best_gain(
            criterion, frame[rows].drop(columns="y"), y[rows], weight[rows]
        )
        left = rows_of(tree.first_child[node])[rows]
        assert brute_force.gain(criterion, y[rows], weight[rows], left) == pytest.approx(best)
        assert tree.splits["gain"][node] == pytest.approx(best)


def large_table(random, n_classes, signal=1.0, n=12_000):
    """Large enough to be searched by histograms."""
    frame = pd.DataFrame(
        {
            "smooth": random.normal(size=n),
            "skewed": random.lognormal(0, 3, n),
            "zeros": random.normal(size=n) * (random.random(n) < 0.3),
            "tied": random.integers(400, size=n).astype(float),
            "gaps": np.where(random.random(n) < 0.2, np.nan, random.normal(size=n)),
        }
    )
    y = signal * (frame["smooth"] * frame["gaps"].fillna(2) + frame["zeros"]) + random.normal(
        size=n
    )
    return frame.assign(y=pd.qcut(y, n_classes, labels=False) if n_classes else y)


def assert_best_cuts(frame, tree, rows_of, weight, n_classes, least_rows):
    y = frame["y"].to_numpy()
    amounts = np.eye(n_classes)[y] if n_classes else y[:, None]
    for node in np.flatnonzero(~tree.is_leaf):
        rows = rows_of(node)
        columns = frame.drop(columns="y").to_numpy()[rows].T
        sums, weights = amounts[rows], weight[rows]
        best = max(brute_force.best_cut_gain(sums, x, weights, least_rows) for x in columns)
        left = rows_of(tree.first_child[node])[rows].astype(float)
        assert brute_force.best_cut_gain(sums, left, weights, least_rows) == pytest.approx(best)
        split = tree.splits[node]
        if split["cut"] < np.inf:
            x = columns[split["column"]]
            assert (x[x <= split["cut"]].max(), x[x > split["cut"]].min()) == (
                split["below"],
                split["above"],
            )


@pytest.mark.parametrize("signal", [0.0, 1.0])
@pytest.mark.parametrize(
    ("n_classes", "weighted", "least_rows"),
    [(0, False, 1), (0, True, 30), (2, False, 30), (2, True, 1), (5, True, 1)],
)
def test_histograms_find_the_exact_best_cut(n_classes, weighted, least_rows, signal):
    random = np.random.default_rng(n_classes)
    frame = large_table(random, n_classes, signal)
    weight = random.exponential(size=len(frame)) if weighted else np.ones(len(frame))
    _, tree, rows_of = grown(frame, sample_weight=weight, max_depth=5, min_samples_leaf=least_rows)
    assert_best_cuts(frame, tree, rows_of, weight, n_classes, least_rows)


def test_a_huge_outlier_does_not_blur_the_other_rows():
    frame = large_table(np.random.default_rng(0), 0)
    frame.loc[[0, 77], "y"] = 1e13, -1e11
    _, tree, rows_of = grown(frame, max_depth=7)
    assert_best_cuts(frame, tree, rows_of, np.ones(len(frame)), 0, 1)


@pytest.mark.parametrize("n_labels", [6, 300])
def test_histograms_part_labels_as_ranking_by_mean_does(n_labels):
    random = np.random.default_rng(1)
    codes = random.integers(n_labels, size=12_000)
    label = pd.Series([f"L{code}" for code in codes]).mask(codes == 3)
    frame = pd.DataFrame({"label": label, "y": np.sin(codes) + random.normal(size=len(codes))})
    _, tree, _ = grown(frame, max_depth=1, prune="none")
    rank = frame.groupby(codes)["y"].transform("mean").to_numpy()
    best = brute_force.best_cut_gain(frame[["y"]].to_numpy(), rank, np.ones(len(frame)))
    assert tree.splits["gain"][0] == pytest.approx(best)


@pytest.mark.parametrize("rows", [300, 12_000])
def test_an_l2_penalty_is_added_to_each_sides_weight(rows):
    frame, l2 = large_table(np.random.default_rng(2), 0, n=rows)[["smooth", "y"]], 25.0
    frame["y"] += 1
    _, tree, _ = grown(frame, {"l2": l2}, max_depth=1)
    sums, n_left = frame.sort_values("smooth")["y"].cumsum().to_numpy(), np.arange(1, rows)
    sides = sums[:-1] ** 2 / (n_left + l2) + (sums[-1] - sums[:-1]) ** 2 / (rows - n_left + l2)
    assert tree.splits["gain"][0] == pytest.approx(sides.max() - sums[-1] ** 2 / (rows + l2))


@pytest.mark.parametrize("rows", [600, 12_000])
@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 4},
        {"max_leaf_nodes": 23},
        {"min_samples_leaf": 0.03},
        {"min_samples_split": 250},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 0.01},
    ],
)
def test_limits_give_scikit_learns_tree(rows, limit):
    random = np.random.default_rng(3)
    frame = large_table(random, 0, n=rows)[["smooth", "zeros", "y"]].round(3).astype("f4")
    inputs, weight = frame.drop(columns="y"), random.exponential(size=rows)
    peer = DecisionTreeRegressor(**limit).fit(inputs, frame["y"], sample_weight=weight)
    book = rulebook.fit(frame, "y", prune="none", sample_weight=weight, **limit)
    assert book.training.n_leaves == peer.get_n_leaves()
    assert book.predict(frame).to_numpy() == pytest.approx(peer.predict(inputs), abs=1e-5)


def test_a_zero_gain_split_is_taken_for_the_sake_of_those_below():
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": list("nyyn")})
    assert list(rulebook.fit(frame, "y", prune="none").predict(frame)) == list("nyyn")


def test_a_tree_grown_in_many_jobs_fits_every_row():
    frame = large_table(np.random.default_rng(4), 2, n=70_000).drop(columns="gaps")
    book = rulebook.fit(frame, "y", prune="none")
    assert (book.predict(frame) == frame["y"]).all()
    peer = DecisionTreeClassifier().fit(frame.drop(columns="y"), frame["y"])
    assert book.training.n_leaves == pytest.approx(peer.get_n_leaves(), rel=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 7, "folds": 3},
        {"max_features": 2, "max_depth": 9, "prune": "none"},
        {"algorithm": "c45", "max_depth": 6},
        {"missing": "surrogate", "max_depth": 5, "prune": "none"},
    ],
)
def test_the_file_is_the_same_at_any_thread_count(options):
    random = np.random.default_rng(5)
    frame = large_table(random, 3, n=45_000).assign(w=random.exponential(size=45_000))
    texts = {str(rulebook.fit(frame, "y", sample_weight="w", n_jobs=n, **options)) for n in (1, 3)}
    assert len(texts) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "c45"},
        {"algorithm": "id3", "min_samples_leaf": 40},
        {"missing": "surrogate", "min_samples_leaf": 40, "prune": "none"},
        {"min_samples_leaf": 40, "prune": "none"},
        {"max_leaf_nodes": 200, "min_samples_leaf": 15, "prune": "none"},
    ],
)
def test_jobs_and_histograms_give_the_tree_of_one_sorted_job(options, monkeypatch):
    random = np.random.default_rng(7)
    frame = large_table(random, 3)
    labels = pd.cut(frame["smooth"] + random.normal(size=len(frame)), 5, labels=list("cabed"))
    frame["label"] = labels.astype(str).mask(random.random(len(frame)) < 0.1)
    options |= {"sample_weight": 1 + random.random(len(frame))}
    monkeypatch.setattr(builder, "_FEWEST_ROWS_TO_SHARE", 2_000)
    shared = rulebook.fit(frame, "y", **options)
    monkeypatch.setattr(builder, "_FEWEST_ROWS_TO_SHARE", 10**9)
    monkeypatch.setattr(builder, "_FEWEST_BINNED_ROWS", 10**9)
    assert shared.n_rules > 50
    assert str(shared) == str(rulebook.fit(frame, "y", **options))


def test_the_seed_decides_which_columns_are_drawn():
    frame = large_table(np.random.default_rng(6), 2, n=300)
    roots = {
        rulebook.fit(
            frame, "y", max_depth=1, max_features=1, prune="none", random_state=seed
        ).inputs
        for seed in range(30)
    }
    assert len(roots) == 5
