import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook.errors import RulebookError
from rulebook.scoring.predict import Predictor
from rulebook.tables.schema.convert import conform
from rulebook.trees.learner import TreeLearner
from tests.datasets import load

LOANS = load("credit_data")[:600]


@pytest.fixture
def samples(monkeypatch):
    """The weights with which each member is grown."""
    seen, learn = [], TreeLearner.learn

    def watched(self, sample, *rest):
        seen.append(sample.weight)
        return learn(self, sample, *rest)

    monkeypatch.setattr(TreeLearner, "learn", watched)
    return seen


def bag(table=LOANS, target="Status", algorithm="bagging", **options):
    return rulebook.fit(table, target=target, algorithm=algorithm, n_jobs=1, **options)


def member_rules(book, table):
    return Predictor(book.model).member_rules(conform(table, book.model.used_inputs)).T


@pytest.mark.parametrize(
    ("options", "trees", "drawn", "distinct"),
    [
        ({}, 50, 600, 0.632),
        ({"target": "Price"}, 25, 600, 0.632),
        ({"bootstrap": False}, 50, 300, 0.5),
        ({"max_samples": 60}, 50, 60, 0.095),
        ({"max_samples": 0.9, "bootstrap": False}, 50, 540, 0.9),
    ],
)
def test_rows_drawn(samples, options, trees, drawn, distinct):
    assert len(bag(max_depth=1, **options).model.lists) == trees
    assert {weights.sum() for weights in samples} == {drawn}
    assert np.mean(np.array(samples) > 0) == pytest.approx(distinct, abs=0.01)


@pytest.mark.parametrize("options", [{}, {"member": "c45"}, {"combine": "mean", "max_depth": 4}])
def test_out_of_bag_classes_are_those_of_the_printed_members(samples, options):
    book = bag(
        target="Home", table=(table := LOANS.dropna(subset="Home")), n_estimators=4, **options
    )
    found, classes = book.training.ensemble.out_of_bag, np.array(book.classes)
    votes, truth = np.zeros((len(table), len(classes))), table.Home.to_numpy()
    members = zip(
        book.model.lists, member_rules(book, table), samples, found.node_errors, strict=True
    )
    for listed, rules, weights, nodes in members:
        unseen, outcomes = weights == 0, listed.outcomes
        shares = np.array([o.shares or classes == o.value for o in outcomes])
        votes[unseen] += shares[rules[unseen]]
        wrong = pd.Series(np.array([o.value for o in outcomes])[rules] != truth)
        by_rule = wrong[unseen].groupby(rules[unseen]).mean().reindex(range(len(outcomes)))
        np.testing.assert_allclose(nodes.error[nodes.is_leaf], by_rule, atol=1e-12)
        assert nodes.rows[0] == nodes.rows[nodes.is_leaf].sum() == unseen.sum()
    judged = np.flatnonzero(votes.any(axis=1))
    assert found.rows.tolist() == judged.tolist()
    expected = votes[judged] / votes[judged].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-3)
    assert found.error == pytest.approx((found.predictions != truth[judged]).mean())


def test_out_of_bag_numbers_follow_weights_and_skip_dropped_rows(samples):
    table = LOANS.assign(Price=LOANS.Price + 1e9, weight=np.arange(600) % 3)
    book = bag(table, "Price", n_estimators=3, max_depth=3, sample_weight="weight")
    found, used = book.training.ensemble.out_of_bag, table[table.weight > 0]
    values = [np.array([o.value for o in listed.outcomes]) for listed in book.model.lists]
    each = np.array([v[rules] for v, rules in zip(values, member_rules(book, used), strict=True)])
    expected = pd.DataFrame(each, columns=used.index).where(np.array(samples) == 0).mean().dropna()
    assert found.rows.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.predictions, expected, rtol=0, atol=0.01)
    errors = (expected - table.Price).dropna() ** 2
    assert found.error == pytest.approx(
        np.average(errors, weights=table.weight[errors.index]), 1e-4
    )
    mean, unseen = np.average(used.Price, weights=samples[0]), used[samples[0] == 0]
    at_root = np.average((unseen.Price - mean) ** 2, weights=unseen.weight)
    assert found.node_errors[0].error[0] == pytest.approx(at_root)


def test_more_trees_extend_fewer():
    few, many = (bag(algorithm="forest", n_estimators=n, max_depth=3) for n in (3, 20))
    assert many.model.body.members[:3] == few.model.body.members
    curve = many.training.ensemble.error_curve
    assert curve.errors[2] == few.training.ensemble.out_of_bag.error


def test_a_forest_draws_columns():
    def root_columns(algorithm):
        book = bag(load("mlc_churn"), "churn", algorithm, max_depth=1, n_estimators=20)
        return len(book.inputs)

    assert root_columns("forest") > 2 + root_columns("bagging")


def test_iterating_removes_bias_and_stops_on_noise():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((1200, 4))).add_prefix("x")
    table["y"] = table.sum(axis=1)
    errors = []
    for iterate in (False, True):
        book = bag(table[:600], "y", max_depth=3, iterate=iterate)
        errors.append(((book.predict(table[600:]) - table.y[600:]) ** 2).mean())
    assert errors[1] < errors[0] / 3
    found = book.training.ensemble.out_of_bag
    assert found.error == pytest.approx(((found.predictions - table.y[found.rows]) ** 2).mean())
    noise = bag(table[:300].assign(y=random.random(300)), "y", iterate=True)
    assert len(noise.model.lists) == 25


def test_without_unseen_rows_there_is_no_out_of_bag_error():
    training = bag(bootstrap=False, max_samples=1.0, n_estimators=2).training.ensemble
    assert training.out_of_bag is None
    assert "no out-of-bag error" in str(training)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_samples": 601}, "only 600"), ({"combine": "mean", "class_weight": "balanced"}, "vote")],
)
def test_refusals(options, message):
    with pytest.raises(RulebookError, match=message):
        bag(**options)
