"""Fitting ensembles, and predicting with imported ones, against their peers on the same threads.

python -m benchmarks.ensembles [bagging adaboost boosting predict] [--shape S] [--rows N]
"""

from __future__ import annotations

import argparse
from functools import partial

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

import rulebook
from benchmarks.harness import SHAPES, TARGET, THREADS, for_peers, make_table, seconds, show


def compare_fits(case, table, peer, target, **options):
    task = "regression" if table[TARGET].dtype.kind == "f" else "class"
    fit = partial(rulebook.fit, target=TARGET, task=task, n_jobs=THREADS, **options)
    fit(table[:20_000], n_estimators=2)  # loads the kernels for large tables too
    peer.fit(*for_peers(table[:500]))  # starts its workers
    theirs = seconds(partial(peer.fit, *for_peers(table)), budget=2, warm=False)
    show(case, seconds(partial(fit, table), 2, warm=False), type(peer).__name__, theirs, target)


def bagging(table, numeric):
    bag = ensemble.BaggingRegressor if numeric else ensemble.BaggingClassifier
    forest = ensemble.RandomForestRegressor if numeric else ensemble.RandomForestClassifier
    peer = bag(n_estimators=20, n_jobs=THREADS)
    compare_fits("bagging, 20 full trees", table, peer, 10, algorithm="bagging", n_estimators=20)
    trees = {"n_estimators": 20, "max_features": "sqrt"}
    peer = forest(**trees, n_jobs=THREADS)
    compare_fits("forest, 20 full trees", table, peer, 4, algorithm="forest", **trees)


def adaboost(table, numeric):
    if numeric or table.isna().any(axis=None):
        return  # scikit-learn's takes no blanks, and ours predicts only classes
    for depth, count in ((1, 50), (3, 50)):
        peer = ensemble.AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=depth), n_estimators=count
        )
        options = {"algorithm": "adaboost", "member": "cart", "max_depth": depth}
        case = f"AdaBoost, {count} trees of depth {depth}"
        compare_fits(case, table, peer, 10, n_estimators=count, **options)


def boosting(table, numeric):
    peer = (LGBMRegressor if numeric else LGBMClassifier)(n_jobs=THREADS, verbose=-1)
    compare_fits("boosting, 100 rounds of 31 leaves", table, peer, 1.5, algorithm="boosting")
    inputs, y = for_peers(table)
    half = len(table) // 2
    peer.fit(inputs[:half], y[:half])
    book = rulebook.fit(inputs[:half].assign(**{TARGET: y[:half]}), TARGET, algorithm="boosting")
    losses = [
        mean_squared_error(y[half:], model.predict(inputs[half:]))
        if numeric
        else log_loss(y[half:], np.asarray(model.predict_proba(inputs[half:])))
        for model in (book, peer)
    ]
    print(
        "  loss on the half of the rows that is held out: {:.4f}, the peer's {:.4f}".format(*losses)
    )


def predict(table, numeric):
    inputs, y = for_peers(table)
    forest = ensemble.RandomForestRegressor if numeric else ensemble.RandomForestClassifier
    histogram = (
        ensemble.HistGradientBoostingRegressor
        if numeric
        else ensemble.HistGradientBoostingClassifier
    )
    sources = {
        "LightGBM": (LGBMRegressor if numeric else LGBMClassifier)(n_jobs=THREADS, verbose=-1),
        "XGBoost": (XGBRegressor if numeric else XGBClassifier)(n_jobs=THREADS),
        "histogram boosting": histogram(early_stopping=False),
        "forest of depth 8": forest(max_depth=8, max_features="sqrt", n_jobs=THREADS),
        "forest of full trees": forest(max_features="sqrt", n_jobs=THREADS),
    }
    for name, source in sources.items():
        source.fit(inputs[:20_000], y[:20_000])
        book = rulebook.from_model(source)
        ours, theirs = (seconds(partial(model.predict, inputs)) for model in (book, source))
        show(f"predict, imported {name}", ours, type(source).__name__, theirs, 2)


def main():
    cases = {case.__name__: case for case in (bagging, adaboost, boosting, predict)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--shape", choices=SHAPES, default="numbers")
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    table = make_table(arguments.shape, arguments.rows)
    print(f"{arguments.rows:,} rows of the shape {arguments.shape}, {THREADS} threads")
    for name in arguments.cases:
        cases[name](table, numeric=arguments.shape == "regression")


if __name__ == "__main__":
    main()
