"""Fitting one tree, beside scikit-learn and LightGBM: `python -m benchmarks.fitting [PART ...]`.

The parts are those of `PARTS`. Without arguments all but `million` run; it times the shapes on
1,000,000 rows, where peers take minutes.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulebook
from benchmarks.harness import (
    ROOT,
    SHAPES,
    TARGET,
    THREADS,
    extra_peak_bytes,
    for_peers,
    make_table,
    process_seconds,
    rulebook_command,
    seconds,
    show,
)
from rulebook.estimators import RuleClassifier, RuleRegressor

DEPTH = 8
UNPRUNED = {"max_depth": DEPTH, "prune": "none"}
MILLION = 1_000_000

PEER_SCRIPT = """
import sys
import pandas as pd
from sklearn import tree

path, target, depth, kind, output = sys.argv[1:]
table = pd.read_csv(path)
inputs = pd.get_dummies(table.drop(columns=target))
model = getattr(tree, kind)(max_depth=int(depth) or None).fit(inputs, table[target])
with open(output, "w") as file:
    file.write(tree.export_text(model, feature_names=list(inputs), max_depth=1000))
"""


def ours(table: pd.DataFrame, **options: Any) -> float:
    return seconds(partial(rulebook.fit, table, target=TARGET, **options))


def peer_seconds(work: Callable[[], object], table: pd.DataFrame) -> float:
    """A peer has nothing to compile, so a run of many seconds is not repeated to warm it."""
    return seconds(work, warm=table.size < MILLION)


def scikit_learn(table: pd.DataFrame, max_depth: int | None = DEPTH, **options: Any) -> float:
    inputs, y = for_peers(table)
    kind = DecisionTreeRegressor if y.dtype == float else DecisionTreeClassifier
    model = kind(max_depth=max_depth, random_state=0, **options)
    return peer_seconds(partial(model.fit, inputs, y), table)


def one_lightgbm_tree(table: pd.DataFrame) -> float:
    """Always one tree: with ten classes LightGBM would grow ten, so it gets them as numbers."""
    inputs, y = for_peers(table)
    settings = {
        "objective": "binary" if y.nunique() == 2 else "regression",
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "min_data_in_leaf": 1,
        "num_threads": THREADS,
        "verbose": -1,
    }
    return seconds(lambda: lightgbm.train(settings, lightgbm.Dataset(inputs, y), 1))


def targets() -> None:
    table = make_table("numbers", MILLION)
    time = ours(table, **UNPRUNED)
    show("depth 8, numbers, 1,000,000", time, "scikit-learn", scikit_learn(table), 40)
    show("depth 8, numbers, 1,000,000", time, "one LightGBM tree", one_lightgbm_tree(table), 3)
    time = ours(table, prune="none")
    show("grown in full, numbers, 1,000,000", time, "scikit-learn", scikit_learn(table, None), 20)


def defaults() -> None:
    """No options, so pruning is included. The last table has one event in fifty rows."""
    for rows in (100_000, MILLION):
        tables = {shape: make_table(shape, rows) for shape in SHAPES if shape != "wide"}
        numbers = tables["regression"]
        tables["rare"] = numbers.assign(y=numbers[TARGET] > numbers[TARGET].quantile(0.98))
        for shape, table in tables.items():
            case = f"default, {shape}, {rows:,}"
            show(case, ours(table), "one LightGBM tree", one_lightgbm_tree(table), 2)


def thousand_classes() -> None:
    """No options. LightGBM would grow a tree for each class, so the peer is one unpruned tree."""
    table = make_table("regression", 30_000)
    table[TARGET] = pd.qcut(table[TARGET], 1000, labels=False).map("class {}".format)
    peer = DecisionTreeClassifier(max_leaf_nodes=2000, min_samples_leaf=2)
    theirs = seconds(partial(peer.fit, *for_peers(table)), 0, warm=False)
    elapsed = seconds(partial(rulebook.fit, table, TARGET))
    show("default, 1,000 classes, 30,000", elapsed, "scikit-learn", theirs, 2)


def shapes(sizes: tuple[int, ...] = (1_000, 100_000)) -> None:
    for rows in sizes:
        for shape in SHAPES:
            if shape == "wide" and rows >= MILLION:  # scikit-learn would take about ten minutes
                continue
            table, case = make_table(shape, rows), f"depth 8, {shape}, {rows:,}"
            time, peer = ours(table, **UNPRUNED), scikit_learn(table)
            target = 10 if rows >= 100_000 else 1
            show(case, time, "scikit-learn", peer, target)
            estimator = RuleRegressor if shape == "regression" else RuleClassifier
            inputs, y = table.drop(columns=TARGET), table[TARGET]
            fitting = partial(estimator(**UNPRUNED).fit, inputs, y)
            show(f"{case}, estimator", seconds(fitting), "scikit-learn", peer, target)
            if rows >= 100_000:
                show(case, time, "one LightGBM tree", one_lightgbm_tree(table), 1)


def interfaces() -> None:
    """Whole processes, from a CSV file to rules in a file."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out"

        def compare(case: str, path: Path, target: str, depth: int, kind: str) -> None:
            limits = ("--max-depth", depth, "--prune", "none") if depth else ()
            command = rulebook_command("fit", path, "--target", target, *limits, "-o", output)
            script = [sys.executable, "-c", PEER_SCRIPT, path, target, depth, kind, output]
            peer = process_seconds(list(map(str, script)), 1)
            show(f"command, {case}", process_seconds(command, 1), "pandas + scikit-learn", peer, 1)

        example = ROOT / "examples" / "credit_data.csv"
        compare("the example, pruned", example, "Status", 0, "DecisionTreeClassifier")
        cases = [(shape, 100_000) for shape in SHAPES if shape != "wide"]
        for shape, rows in [("numbers", 1_000), ("wide", 1_000), *cases, ("numbers", MILLION)]:
            path = Path(folder) / "table.csv"
            make_table(shape, rows).to_csv(path, index=False, float_format="%.7g")
            kind = "DecisionTreeRegressor" if shape == "regression" else "DecisionTreeClassifier"
            compare(f"depth 8, {shape}, {rows:,}", path, TARGET, DEPTH, kind)


def methods() -> None:
    """Each against one unpruned scikit-learn tree on the same table."""
    for shape in ("numbers", "gaps"):
        table = make_table(shape, 100_000)
        peer = scikit_learn(table, None)
        cases: dict[str, dict[str, Any]] = {
            "CART pruned by 1se, ten folds": {"prune": "1se"},
            "C4.5": {"algorithm": "c45"},
            "ID3": {"algorithm": "id3"},
            "CART by entropy": {"criterion": "entropy", "prune": "none"},
            "CART by twoing": {"criterion": "twoing", "prune": "none"},
            "CART with surrogates": {"missing": "surrogate", "prune": "none", "cp": 0.001},
            "Poisson": {"task": "poisson", "prune": "none"},
        }
        for case, options in cases.items():
            show(f"{case}, {shape}, 100,000", ours(table, **options), "scikit-learn", peer, 2)


def scale() -> None:
    times = {}
    for rows in (MILLION, 10 * MILLION):
        table = make_table("numbers", rows)
        times[rows] = ours(table, **UNPRUNED)
        extra = extra_peak_bytes(partial(rulebook.fit, table, target=TARGET, **UNPRUNED))
        share = extra / table.memory_usage().sum()
        print(f"depth 8, {rows:,} rows: extra peak memory is {share:.0%} of the data (under 100%)")
    growth = times[10 * MILLION] / times[MILLION]
    print(f"10,000,000 rows take {growth:.1f} times as long as 1,000,000 (at most 12)")


PARTS: dict[str, Callable[[], None]] = {
    "targets": targets,
    "defaults": defaults,
    "classes": thousand_classes,
    "shapes": shapes,
    "interfaces": interfaces,
    "methods": methods,
    "scale": scale,
    "million": partial(shapes, (MILLION,)),
}


def main(*parts: str) -> None:
    for part in parts or list(PARTS)[:-1]:
        PARTS[part]()


if __name__ == "__main__":
    main(*sys.argv[1:])
