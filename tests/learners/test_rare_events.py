"""With default options, learners rank an event that is nowhere the majority."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import rulebook
from rulebook import RulebookError
from tests import datasets
from tests.commands import run

LOANS, FOLD = datasets.lending_club()
TRAIN, TEST = LOANS[FOLD > 0], LOANS[FOLD == 0]
LEARNERS = pytest.mark.parametrize("learn", [rulebook.fit, rulebook.distill])


@pytest.fixture(scope="module")
def big():
    return rulebook.fit(TRAIN, "Class", algorithm="boosting", n_estimators=40, max_depth=2)


@LEARNERS
def test_the_loans_are_ranked_in_few_rules(learn):
    book = learn(TRAIN, "Class")
    rates, is_bad = book.predict_proba(TEST)["bad"], TEST.Class == "bad"
    assert 'outcome Class = "bad"' in str(book) and 2 <= book.n_rules <= 16
    assert roc_auc_score(is_bad, rates) > 0.68
    assert log_loss(is_bad, rates) < log_loss(is_bad, np.full(len(TEST), is_bad.mean()))
    assert "look ranked" in str(book.training) and "no better" not in str(book.report(TRAIN, TEST))


@LEARNERS
def test_refit_and_check_agree_with_the_shrunk_rates(learn):
    book = learn(TRAIN, "Class")
    assert book.refit(TRAIN).predict_proba(TRAIN).equals(book.predict_proba(TRAIN))
    assert "stale" not in {finding.code for finding in book.check(TRAIN)}


@LEARNERS
@pytest.mark.parametrize(("n_rows", "rate"), [(200, 0.5), (3000, 0.05), (10_000, 0.02)])
def test_noise_gives_no_rule(learn, n_rows, rate):
    random = np.random.default_rng(n_rows)
    table = pd.DataFrame(random.normal(size=(n_rows, 8))).add_prefix("x")
    table["shop"], table["y"] = (
        random.choice(list("abcdefghijkl"), n_rows),
        random.random(n_rows) < rate,
    )
    assert learn(table, "y").n_rules == 0


@LEARNERS
def test_a_few_rows_state_no_certainty(learn):
    table = pd.DataFrame({"x": range(300), "y": ["bad"] * 9 + ["good"] * 291})
    rates = learn(table, "y").predict_proba(table)["bad"]
    assert 0 < rates.min() < 0.01 and 0.5 < rates.max() < 0.9


def test_a_balanced_list_holds_on_new_rows():
    book = rulebook.distill(TRAIN, "Class", class_weight="balanced")
    trained, held = (book.evaluate(rows)["balanced_accuracy"] for rows in (TRAIN, TEST))
    assert held > 0.65 and trained - held < 0.08


def test_the_fewest_mistakes_are_still_on_offer():
    assert rulebook.fit(TRAIN, "Class", prune="1se").n_rules == 0
    assert rulebook.distill(TRAIN, "Class", objective="mistakes").n_rules == 0


def test_a_large_table_stops_at_64_leaves_and_says_so():
    x = np.random.default_rng(0).normal(size=(80_000, 4))
    table = pd.DataFrame(x).add_prefix("x").assign(y=np.sin(3 * x).sum(axis=1) > 0.5)
    book = rulebook.fit(table, "y")
    assert 50 < book.n_rules <= 64 and "max_leaf_nodes=" in str(book.training)
    assert rulebook.fit(table, "y", max_leaf_nodes=100).n_rules > 64


def test_the_event_can_be_named():
    book = rulebook.fit(TRAIN, "Class", event="good")
    assert book.evaluate(TEST).rules[0].event_rate > 0.9
    with pytest.raises(RulebookError, match="`bad`"):
        rulebook.fit(TRAIN, "Class", event="late")


def test_a_models_probabilities_are_imitated(big):
    short = rulebook.distill(TRAIN, "Class", teacher=big)
    rates = [book.predict_proba(TEST)["bad"] for book in (big, short)]
    assert short.n_rules > 2 and rates[0].corr(rates[1], method="spearman") > 0.8
    assert "against its probabilities" in str(short.training)


def test_a_models_alerts_are_imitated_and_agreement_is_told_by_class(big):
    short = rulebook.distill(TRAIN, "Class", teacher=big, threshold=0.12)
    is_alert = big.predict_proba(TEST)["bad"] >= 0.12
    assert (short.predict(TEST) == "bad")[is_alert].mean() > 0.7
    empty = rulebook.distill(TRAIN, "Class", teacher=big, threshold=0.12, size=0)
    assert "0.0% of its" in str(empty.training) and "one answer for all" in str(empty.training)


def test_crossval_takes_every_learner():
    data = datasets.path_of("vote")
    for algorithm in ("distill", "boosting", "c45"):
        done = run("crossval", data, "--target", "Class", "--algorithm", algorithm, "--folds", 2)
        assert done.exit_code == 0 and "Gini" in done.stdout
