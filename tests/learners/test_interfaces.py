"""An option means the same for each learner, and through each interface."""

import pickle

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError
from tests import datasets
from tests.commands import run

pytestmark = pytest.mark.filterwarnings("ignore::rulebook.RulebookWarning")
LOANS = datasets.load("credit_data").head(900)


@pytest.fixture(scope="module")
def tree():
    return rulebook.fit(LOANS, "Status", max_depth=2, prune="none")


def test_a_distilled_list_of_numbers_is_learned_again_alike():
    book = rulebook.distill(LOANS, "Amount", size=3)
    assert rulebook.fit(LOANS, like=book).fingerprint == book.fingerprint


def test_weights_in_another_order_are_refused_by_every_learner(tree):
    weights = pd.Series(np.arange(len(LOANS)) + 1.0)[::-1]
    for learn, options in (
        (rulebook.distill, {}),
        (rulebook.scorecard, {}),
        (rulebook.mine, {"budget": 0.1}),
        (rulebook.fit, {"keep": tree}),
        (rulebook.fit, {"like": tree}),
    ):
        with pytest.raises(RulebookError, match="another order"):
            learn(LOANS, "Status", sample_weight=weights, **options)


def test_a_file_that_was_weighted_by_an_array_can_be_grown_and_learned_again():
    weights = 1.0 + np.arange(len(LOANS)) % 3
    book = rulebook.fit(LOANS, "Status", max_depth=1, prune="none", sample_weight=weights)
    assert book.grow(LOANS.assign(w=weights), "r1", sample_weight="w").n_rules == book.n_rules + 1
    assert rulebook.fit(LOANS, like=book, sample_weight=weights).fingerprint == book.fingerprint


def test_a_split_by_hand_keeps_the_least_leaf_of_the_fit():
    book = rulebook.fit(LOANS, "Status", max_depth=1, prune="none", min_samples_leaf=150)
    largest = max(book.training.rules(), key=lambda rule: rule.rows).name
    splits = book.splits(LOANS, largest)
    assert min(side.rows for split in splits for side in (split.left, split.right)) >= 150


def test_a_typed_default_replaces_what_a_file_records(tmp_path):
    LOANS.to_csv(data := tmp_path / "loans.csv", index=False)
    rulebook.fit(data, "Status", algorithm="c45", max_depth=2).save(old := tmp_path / "a.rules")
    run("fit", data, "--like", old, "--algorithm", "cart", "-o", new := tmp_path / "b.rules")
    assert dict(rulebook.load(new).model.fitted.options)["algorithm"] == "cart"


def test_the_rarer_class_is_the_rarer_by_weight_in_every_figure():
    book = rulebook.parse(
        'rulebook 1\npredict y: one of ("a", "b")\ninput x: number\nif x > 1 then "a"\nelse "b"\n'
    )
    rows = pd.DataFrame({"x": [0, 0, 2, 2], "y": list("aaab"), "w": [1, 1, 1, 50], "m": 1.0})
    assert book.evaluate(rows, sample_weight="w", amount="m").ledger.basis.event.value == "a"


def test_an_error_curve_is_weighted_as_its_fit_was():
    rows = LOANS.assign(w=np.where(LOANS["Status"] == "bad", 5.0, 1.0))
    book = rulebook.fit(rows, "Status", algorithm="boosting", n_estimators=3, sample_weight="w")
    expected = np.average(book.predict(rows) != rows["Status"], weights=rows["w"])
    assert book.error_curve(rows).errors[-1] == pytest.approx(expected)


def test_an_option_that_would_do_nothing_is_refused(tree):
    for ask in (
        lambda: rulebook.diff(tree, tree, decision=True),
        lambda: tree.check(monotonic={"Income": "-"}),
        lambda: tree.simplify(decision=True),
        lambda: tree.gains(LOANS, by="Home"),
        lambda: tree.cutoff(LOANS, max_rate=0.2, by="Home"),
        lambda: rulebook.diff(tree, tree, LOANS, by=["Home", "Job"]),
        lambda: rulebook.mine(LOANS, "Status", budget=0.1, costs=np.ones((2, 2))),
        lambda: rulebook.scorecard(LOANS, "Status", special=list(range(1, 9))),
    ):
        with pytest.raises(RulebookError):
            ask()


def test_a_share_may_be_any_kind_of_float():
    books = [
        rulebook.fit(LOANS, "Status", prune="none", min_samples_leaf=kind(0.25))
        for kind in (float, np.float32)
    ]
    assert books[0].fingerprint == books[1].fingerprint


def test_refit_says_what_it_left_alone(tree):
    rows = LOANS[tree.score(LOANS)["rule"] != "r1"]
    assert "no row got there" in str(tree.refit(rows).training)


def test_a_pickled_scorecard_keeps_its_importance():
    card = rulebook.scorecard(LOANS, "Status", size=4)
    assert pickle.loads(pickle.dumps(card)).training.importance == card.training.importance


def test_everyday_options_come_first_in_the_help():
    shown = run("mine", "--help").output
    places = [
        shown.index(word) for word in ("--budget", "--exclude", "--derive", "--db", "--encoding")
    ]
    assert max(places[:2]) < shown.index("More about learning") < places[2] < places[3] < places[4]


def test_a_new_cut_off_keeps_the_actions_of_the_old(tree):
    first = tree.cutoff(LOANS, share={"leave": 0.5, "email": 0.3, "call": "rest"})
    assert set(first.cutoff(LOANS, max_rate=0.25).score(LOANS)["action"]) == {"leave", "call"}


def test_a_pair_of_conditions_only_takes_points_away():
    rows = pd.DataFrame(np.random.default_rng(0).random((4000, 3)), columns=list("abc"))
    risk = np.where((rows["a"] > 0.7) & (rows["b"] > 0.7), 0.02, 0.4)
    card = rulebook.scorecard(rows.assign(y=rows["c"] < risk), "y", exclude="c")
    bands = card.to_frame(rows.assign(y=rows["c"] < risk))
    pairs = bands[bands["member"].str.contains(" and ")]
    assert len(pairs) and pairs["points"].max() == 0


def test_a_connection_is_no_url(tree):
    with pytest.raises(RulebookError, match="takes a URL"):
        tree.verify(db=object(), table="loans")
