"""Boosting on a large table, where drawn rows choose the splits and all rows give the values."""

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook.ensembles.newton_steps import draw_by_gradient
from rulebook.trees.structs import Response


def large_table(seed, n=24_000):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "smooth": random.lognormal(size=n),
            "tied": random.integers(9, size=n).astype(float),
            "shop": random.choice(
                [f"shop {i}" for i in range(40)], n, p=random.dirichlet([0.2] * 40)
            ),
            "flag": random.random(n) < 0.3,
        }
    )
    signal = np.log(table["smooth"]) * table["flag"] + table["tied"] % 3 + table["shop"].str.len()
    for name in ("smooth", "tied", "shop"):
        table[name] = table[name].mask(random.random(n) < 0.05)
    return table.assign(y=signal + random.normal(size=n))


@pytest.mark.parametrize("leaves", [31, 200])
def test_the_scores_that_were_boosted_are_those_of_the_file(leaves):
    table = large_table(0)
    book = rulebook.fit(table, "y", algorithm="boosting", n_estimators=8, max_leaf_nodes=leaves)
    error = np.mean((rulebook.parse(str(book)).predict(table) - table["y"]) ** 2)
    assert book.training.ensemble.error_curve.errors[-1] == pytest.approx(error, rel=1e-10)


def test_drawing_rows_loses_no_accuracy_and_ignores_the_threads():
    table, unseen = large_table(1), large_table(1, 60_000)
    drawn, alone, whole = (
        rulebook.fit(table, "y", algorithm="boosting", n_estimators=40, **options)
        for options in ({}, {"n_jobs": 1}, {"max_samples": 1.0})
    )
    errors = [np.mean((book.predict(unseen) - unseen["y"]) ** 2) for book in (drawn, whole)]
    assert drawn.fingerprint == alone.fingerprint != whole.fingerprint
    assert errors[0] < 1.01 * errors[1]


def test_sums_over_the_drawn_rows_are_on_average_those_over_all():
    random, n = np.random.default_rng(0), 200
    gradient, hessian = random.standard_t(2, n), random.random(n) + 0.1
    weight, drawn, mean = random.integers(3, size=n) * 1.0, np.empty(n, np.uint32), np.zeros(n)
    response = Response(np.empty(n), np.empty(n), np.empty(0))
    for offset in np.arange(2000) / 2000:
        rows = drawn[: draw_by_gradient(gradient, hessian, weight, 40, offset, drawn, response)]
        assert 0 < len(rows) <= 40
        mean[rows] += response.weight[rows] * response.y[rows] / 2000
    assert mean == pytest.approx(weight * gradient, rel=0.05)


def test_a_column_of_many_idle_labels_is_not_learned_by_heart():
    table = large_table(2, 4000)
    table["postcode"] = np.random.default_rng(0).integers(300, size=len(table)).astype(str)
    errors = [
        np.mean(
            (
                rulebook.fit(rows[:3000], "y", algorithm="boosting").predict(rows[3000:])
                - rows["y"][3000:]
            )
            ** 2
        )
        for rows in (table, table.drop(columns="postcode"))
    ]
    assert errors[0] < 1.1 * errors[1]
