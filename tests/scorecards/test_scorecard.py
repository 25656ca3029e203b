"""The learner against planted truths and scikit-learn's logistic regression."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import rulebook
from rulebook import RulebookError
from rulebook.estimators import RuleClassifier, RuleRegressor
from rulebook.scorecards.bins import N_BINS
from rulebook.scorecards.search import _add_by_bin
from rulebook.scoring.predict import predictor_of
from rulebook.tables.schema.convert import conform
from tests import datasets
from tests.commands import run


def planted(n_rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, n_rows).astype(float),
            "wave": random.uniform(0, 100, n_rows),
            "debt": random.gamma(2, 500, n_rows).round(2),
            "home": random.choice(["own", "rent", "boat"], n_rows),
            "noise": random.normal(size=n_rows),
        }
    )
    table.loc[random.random(n_rows) < 0.1, "age"] = np.nan
    table.loc[random.random(n_rows) < 0.1, "debt"] = -9999
    odds = -3 + 1.5 * (table.age <= 30) + table.age.isna() + np.sin(table.wave / 6)
    odds += 1.5 * (table.debt == -9999) + (table.debt > 1500) * (1 + 1.5 * (table.home == "rent"))
    return table.assign(bad=random.random(n_rows) < 1 / (1 + np.exp(-odds)))


def turns(card, name, values, rows):
    """The most changes of direction in the points of any of the rows, and the directions met."""
    grid = rows.loc[rows.index.repeat(len(values))].assign(**{name: np.tile(values, len(rows))})
    steps = np.sign(np.diff(card.score(grid).points.to_numpy().reshape(len(rows), -1)))
    return max(np.count_nonzero(np.diff(row[row != 0])) for row in steps), set(steps.ravel())


@pytest.fixture(scope="module")
def loans():
    return datasets.load("credit_data")


@pytest.fixture(scope="module")
def card(loans):
    return rulebook.scorecard(loans, "Status")


def test_the_kernel_adds_by_bin():
    random = np.random.default_rng(0)
    binned = random.integers(N_BINS, size=(3, 500), dtype=np.uint8)
    values, sums = random.random((500, 4), np.float32), np.zeros((3, N_BINS, 4), np.float32)
    _add_by_bin(binned, values, sums)
    assert sums == approx((binned[:, None] == np.arange(N_BINS)[:, None]) @ values, rel=1e-5)


@pytest.mark.parametrize("n_rows", [6000, 60_000])
def test_planted_bands_are_found_and_do_not_zigzag(n_rows):
    table = planted(n_rows)
    card = rulebook.scorecard(table, "bad")
    bands = card.training.bands().to_frame()
    assert card.n_conditions <= 25 and card.check().ok and rulebook.parse(str(card)) == card
    assert {("age", "missing"), ("debt", "= -9999")} <= set(
        zip(bands.member, bands.band, strict=True)
    )
    assert bands.band[bands.member == "age"].str.endswith("<= 30").any()
    assert "debt and home" in set(bands.member)
    assert turns(card, "wave", np.arange(100.0), table[:30])[0] <= 1
    assert card.predict_proba(table)[True].mean() == approx(table.bad.mean(), abs=0.01)


def test_what_a_reviewer_demands():
    table = planted(6000)
    demands = {
        "monotone": {"wave": "+", "debt": "+"},
        "require": ["noise"],
        "min_samples_leaf": 300,
    }
    card = rulebook.scorecard(table, "bad", size=12, **demands)
    assert card.n_conditions <= 12 and "noise" in card.inputs and card.check().ok
    assert card.training.bands().to_frame().rows.min() >= 300
    for one in (card, card.refit(planted(1500, 1))):
        assert turns(one, "wave", np.arange(100.0), table[:30])[1] <= {0, -1}
    free = rulebook.scorecard(table, "bad", zigzag=True, interactions=False)
    assert turns(free, "wave", np.arange(100.0), table[:1])[0] > 2 and " and " not in str(free)


def test_the_probability_is_a_function_of_the_points(loans):
    scored = rulebook.scorecard(loans, "Status", points=500, odds=10, points_to_double=40).score(
        loans
    )
    assert scored.points.dtype == np.int64
    assert scored.probability_bad.to_numpy() == approx(
        1 / (1 + 10 * 2 ** ((scored.points - 500) / 40))
    )


def test_rounding_costs_next_to_nothing(card, loans):
    fine = rulebook.scorecard(loans, "Status", points_to_double=20_000)
    rough, exact = (
        roc_auc_score(loans.Status == "good", one.score(loans).points) for one in (card, fine)
    )
    assert rough > 0.84 and abs(rough - exact) < 0.001


def test_refit_is_a_logistic_regression_on_the_bands(card, loans):
    edited = rulebook.parse(str(card).replace("Seniority <= 2 ", "Seniority <= 1 "))
    assert edited.fingerprint != card.fingerprint
    reached = predictor_of(edited.model).member_rules(conform(loans, edited.model.used_inputs))
    bands = pd.get_dummies(pd.DataFrame(reached).astype(str))
    expected = (
        LogisticRegression(C=1, max_iter=1000).fit(bands, loans.Status).predict_proba(bands)[:, 0]
    )
    assert np.abs(edited.refit(loans).predict_proba(loans)["bad"] - expected).mean() < 0.01
    moved = str(rulebook.diff(edited, edited.refit(loans, hold=["Income"])))
    assert "Seniority, else:" in moved and "  Income," not in moved


def test_check_finds_dead_and_overlapping_bands_and_gaps():
    head = (
        "rulebook 1\npredict y: one of (0, 1)\noutcome y = 1\ninput x: number\n"
        "scorecard base 500, odds 50 at 600, doubling every 20\npoints x:\n"
    )
    for bands, codes in (
        ("if x <= 1 then 1 if x <= 2 then 2", []),
        ("if x <= 2 then 1 if x <= 1 then 2", ["shadowed"]),
        ("if x <= 2 then 1 if x > 1 and x <= 5 then 2", ["overlap"]),
        ("if x <= 2 then 1 if x > 3 and x <= 5 then 2", ["gap"]),
    ):
        assert [one.code for one in rulebook.parse(f"{head}{bands} else 3").check()] == codes
    with pytest.raises(RulebookError, match="whole numbers"):
        rulebook.parse(f"{head}else 2.5")


def test_weight_of_evidence_and_the_report(card, loans):
    bands = card.training.bands().to_frame().set_index(["member", "band"])
    good, bad = (loans.Income[loans.Status == label].isna().mean() for label in ("good", "bad"))
    assert bands.loc[("Income", "missing"), ["woe", "iv"]].tolist() == approx(
        [np.log(good / bad), (good - bad) * np.log(good / bad)]
    )
    report = card.report(loans[:3000], loans[3000:], fit_again=False)
    assert "## The card" in str(report) and "(points)" in str(report)
    assert {"bands", "points", "gains"} <= set(report.pictures)


def test_explain_adds_up_and_reaches_the_cut_off(card, loans):
    policy = card.cutoff(loans, share={"approve": 0.7, "decline": "rest"})
    declined = loans[policy.score(loans).action == "decline"][:10]
    for (_, row), explained in zip(
        declined.iterrows(), policy.explain(declined, fixed=["Records"]), strict=True
    ):
        assert explained.points == policy.decide(row).points and "Below best" in str(explained)
        change = explained.action.change.values
        assert "Records" not in change and policy.decide({**row, **change}).action == "approve"
        for name in change:  # none of it can be spared
            assert policy.decide({**row, **change, name: row[name]}).action == "decline"


def test_a_number_gets_a_sum_in_its_own_units():
    table = planted(30_000).drop(columns="bad")
    table["cost"] = 100 + 40 * (table.wave > 50) - 25 * (table.home == "boat") + table.pop("noise")
    fitted = RuleRegressor(algorithm="scorecard").fit(table.drop(columns="cost"), table.cost)
    assert (fitted.predict(table.drop(columns="cost")) - table.cost).std() < 1.1
    assert fitted.rulebook_.refit(table).n_conditions == fitted.rulebook_.n_conditions < 8


def test_weights_count_as_rows(loans):
    weighted = rulebook.scorecard(
        loans.assign(w=np.where(loans.Status == "good", 10, 1)), "Status", sample_weight="w"
    )
    weight = np.where(loans.Status == "good", 10, 1)
    rate = np.average(loans.Status == "bad", weights=weight)
    assert np.average(weighted.predict_proba(loans)["bad"], weights=weight) == approx(rate, rel=0.1)


def test_noise_gets_no_band():
    table = planted(3000).assign(bad=np.random.default_rng(5).random(3000) < 0.1)
    card = rulebook.scorecard(table, "bad")
    assert card.n_conditions == 0 and "chance" in str(card.training) and card.verify().ok
    assert card.predict_proba(table)[True].mean() == approx(table.bad.mean(), rel=0.05)


def test_the_command_and_the_estimator(card, loans, tmp_path):
    loans.to_csv(tmp_path / "a.csv", index=False)
    done = run("scorecard", tmp_path / "a.csv", "--target", "Status")
    assert rulebook.parse(done.stdout).fingerprint == card.fingerprint and "WoE" in done.stderr
    fitted = RuleClassifier(algorithm="scorecard").fit(loans.drop(columns="Status"), loans.Status)
    assert fitted.rulebook_.score(loans).equals(card.score(loans))
    assert fitted.feature_importances_.sum() == approx(1)


def test_what_cannot_be_a_scorecard_is_refused(loans):
    with pytest.raises(RulebookError, match="needs two classes"):
        rulebook.scorecard(loans, "Home")
    with pytest.raises(RulebookError, match="at least 10 events"):
        rulebook.scorecard(loans[:20], "Status")
    with pytest.raises(RulebookError, match="does not apply"):
        rulebook.scorecard(loans, "Status", class_weight="balanced")


def test_of_many_labels_only_those_that_stand_out_are_named():
    random, n = np.random.default_rng(0), 60_000
    shop, x = random.integers(200, size=n), random.normal(size=n)
    is_event = random.random(n) < 0.01 * np.exp(x / 2) * np.where(shop < 8, 6, 1)
    table = pd.DataFrame({"shop": [f"shop {i}" for i in shop], "x": x, "y": is_event})
    table["zone"] = [f"zone {i}" for i in random.integers(60, size=n)]
    card = rulebook.scorecard(table, "y")
    every_shop = pd.DataFrame({"shop": [f"shop {i}" for i in range(200)], "x": 0, "zone": "zone 0"})
    rates = card.predict_proba(every_shop)[True].to_numpy()
    assert rates[:8].min() > 0.02
    assert np.mean(abs(rates[8:] - 0.01) < 0.003) > 0.95


def test_light_events_still_count_as_evidence():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=1500)})
    table["y"] = random.random(1500) < 0.025 * np.exp(0.8 * table["x"])
    table["w"] = np.where(table["y"], 1, 12.5)
    card = rulebook.scorecard(table, "y", sample_weight="w")
    low, high = card.predict_proba(pd.DataFrame({"x": [-1.5, 1.5]}))[True]
    assert high > 3 * low


def test_a_column_made_from_our_seed_does_not_steer_the_draw():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(80_000)})
    table["y"] = random.random(80_000) < np.where(table["x"] > 0.8, 0.6, 0.3)
    rates = rulebook.scorecard(table, "y").predict_proba(pd.DataFrame({"x": [0.6, 0.9]}))[True]
    assert rates.tolist() == pytest.approx([0.3, 0.6], abs=0.03)
