import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

import rulebook
from rulebook.errors import RulebookError
from tests.datasets import load

LOANS = load("credit_data")


def boost(table, target="y", **options):
    return rulebook.fit(table, target=target, algorithm="boosting", **options)


@pytest.mark.parametrize("rows", [500, 3000])  # searched by sorted lists, and by histograms
@pytest.mark.parametrize("n_classes", [0, 2])
def test_it_takes_the_steps_of_xgboost(rows, n_classes):
    random = np.random.default_rng(0)
    inputs = pd.DataFrame(random.integers(0, 40, (rows, 4))).add_prefix("x")
    y = np.sin(inputs.x0 / 5) + inputs.x1 * inputs.x2 / 800 + random.normal(0, 0.5, rows)
    y = (y > 0.8).astype(int) if n_classes else y
    shared = {"n_estimators": 6, "max_depth": 3, "learning_rate": 0.3}
    kind = xgboost.XGBClassifier if n_classes else xgboost.XGBRegressor
    peer = kind(**shared, tree_method="exact", reg_lambda=5, min_child_weight=0, n_jobs=1)
    peer.set_params(base_score=y.mean()).fit(inputs, y)
    book = boost(inputs.assign(y=y), **shared, l2_regularization=5, min_samples_leaf=1)
    method = "predict_proba" if n_classes else "predict"
    ours, theirs = (getattr(model, method)(inputs) for model in (book, peer))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_the_first_softmax_step():
    table = pd.DataFrame({"x": [0] * 6 + [1] * 6, "y": list("aaaabc" + "bbbccc")})
    book = boost(table, n_estimators=1, l2_regularization=0)
    # Each class starts at 1/3, so a side's curvature is 6 x 3/2 x 1/3 x 2/3 = 2.
    steps = [[o.value for o in listed.outcomes] for listed in book.model.lists]
    assert steps == [[1, -1], [-0.5, 0.5], [-0.5, 0.5]]
    assert [member.for_class for member in book.model.body.members] == ["a", "b", "c"]


@pytest.mark.parametrize("target", ["Status", "Records", "Job", "Price"])
def test_the_curve_ends_at_the_printed_ensembles_loss(target):
    table = LOANS.dropna(subset=target)
    book = boost(table, target, n_estimators=8, max_samples=0.5)
    if book.classes:
        loss = log_loss(table[target], book.predict_proba(table))
    else:
        loss = mean_squared_error(table[target], book.predict(table))
    errors = book.training.ensemble.error_curve.errors
    assert errors[-1] == pytest.approx(loss, 1e-9)
    assert (np.diff(errors) < 0).all()


def test_counts_with_exposure_give_rates():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": [0, 1] * 2000, "years": random.uniform(0.1, 5, 4000)})
    table["y"] = random.poisson(table.years * (0.2 + 3 * table.x))
    book = boost(table, exposure="years")
    sums = table.groupby("x").sum()
    np.testing.assert_allclose(book.predict(table[:2]), sums.y / sums.years, rtol=0.01)
    deviance = mean_poisson_deviance(table.y, book.predict(table) * table.years)
    assert book.training.ensemble.error_curve.errors[-1] == pytest.approx(deviance)


def test_stopping_early_keeps_the_best_round():
    book = boost(LOANS, "Status", early_stopping_rounds=5, learning_rate=0.3)
    curve = book.training.ensemble.error_curve
    assert curve.rows == "held-out"
    assert 3 < len(book.model.lists) == curve.trees[curve.errors.argmin()] < 50
    assert curve.errors[-1] > log_loss(LOANS.Status, book.predict_proba(LOANS)) + 0.03


@pytest.mark.parametrize("mislabelled", [[], [5]])
@pytest.mark.parametrize("copies", [1, 30])
def test_separable_rows_keep_scores_finite(mislabelled, copies):
    table = pd.DataFrame({"x": [*range(40)] * copies, "y": (["a"] * 20 + ["b"] * 20) * copies})
    table.loc[mislabelled, "y"] = "b"
    book = boost(table, n_estimators=200, learning_rate=1, l2_regularization=0)
    assert np.isfinite(rulebook.parse(str(book)).predict_proba(table)).all(axis=None)
    assert (book.predict(table) != table.y).sum() <= len(mislabelled)


def test_a_rate_that_diverges_is_an_error():
    with pytest.raises(RulebookError, match="learning_rate"):
        boost(LOANS[:200], "Price", learning_rate=1e6)


@pytest.mark.parametrize("n", [1500, 60_000])
def test_the_printed_cuts_give_the_loss_that_was_trained(n):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "amount": random.lognormal(size=n),
            "count": random.poisson(2, n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(900, size=n), "D"),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(10**7, size=n), "s"),
            "rare": np.arange(n) < 25,
        }
    )
    table["y"] = table["amount"] + table["count"] + table["day"].dt.year + table["at"].dt.month
    table["y"] += 50 * table["rare"]
    book = rulebook.parse(str(fitted := rulebook.fit(table, "y", algorithm="boosting")))
    errors = np.asarray(book.predict(table) - table["y"])
    assert np.mean(errors**2) == pytest.approx(fitted.training.ensemble.error_curve.errors[-1])
    assert abs(errors[:25].mean()) < 2
