"""Prediction through each interface, beside a scikit-learn tree of the same depth."""

import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulebook
from benchmarks.harness import (
    SHAPES,
    TARGET,
    for_peers,
    make_table,
    process_seconds,
    rulebook_command,
    seconds,
    show,
)
from rulebook.estimators import RuleClassifier, RuleRegressor

PEER = "scikit-learn"
TRAINING_ROWS = 20_000
PEER_SCRIPT = """
import pickle, sys, pandas
tree, table = pickle.load(open(sys.argv[1], "rb")), pandas.read_csv(sys.argv[2])
table["prediction"] = tree.predict(table[tree.feature_names_in_])
table[["p0", "p1"]] = tree.predict_proba(table[tree.feature_names_in_])
table.to_csv(sys.argv[3], index=False)
"""


def trained(table, is_regression, depth):
    sample = table.sample(min(TRAINING_ROWS, len(table)), random_state=0)
    ours = (RuleRegressor if is_regression else RuleClassifier)(max_depth=depth, prune="none")
    peer = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(max_depth=depth)
    return ours.fit(sample.drop(columns=TARGET), sample[TARGET]), peer.fit(*for_peers(sample))


def batches(shape, rows, depth=8):
    table = make_table(shape, rows)
    ours, peer = trained(table, shape == "regression", depth)
    inputs, coded = table.drop(columns=TARGET), for_peers(table)[0]
    case = f"{shape}, {rows:,} rows, depth {depth}"
    theirs = seconds(lambda: peer.predict(coded), 0.3)
    if shape == "labels":  # the peer reads no text, so it is also timed with its encoder
        text = list(inputs.select_dtypes(exclude="number"))
        ordinal = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        encoder = make_column_transformer((ordinal, text), remainder="passthrough")
        pipeline = make_pipeline(encoder, clone(peer))
        pipeline.fit(inputs[:TRAINING_ROWS], table[TARGET][:TRAINING_ROWS])
        elapsed = seconds(lambda: ours.rulebook_.predict(inputs), 0.3)
        encoding = seconds(lambda: pipeline.predict(inputs), 0.3)
        show(f"{case}: function", elapsed, f"{PEER} pipeline", encoding, 3)
    for name, model in (("function", ours.rulebook_), ("estimator", ours)):
        elapsed = seconds(lambda model=model: model.predict(inputs), 0.3)
        show(f"{case}: {name}", elapsed, PEER, theirs, 2 if shape == "labels" else 3)


def one_row():
    table = make_table("numbers", TRAINING_ROWS)
    book = rulebook.fit(table, target=TARGET, max_depth=8, prune="none")
    inputs, target = for_peers(table)
    peer = DecisionTreeClassifier(max_depth=8).fit(inputs.to_numpy(), target)
    rows = inputs[:500].to_dict("records")
    arrays = list(np.ascontiguousarray(inputs[:500])[:, None])
    exported = {}
    exec(book.to_python(), exported)
    theirs = seconds(lambda: [peer.predict(row) for row in arrays]) / len(rows)
    for name, predict in (("function", book.predict), ("exported Python", exported["predict"])):
        ours = seconds(lambda predict=predict: [predict(row) for row in rows]) / len(rows)
        show(f"one row as a mapping: {name}", ours, f"{PEER} (array)", theirs, 10)


def command(rows, folder):
    table = make_table("numbers", rows)
    ours, peer = trained(table, False, 8)
    book, tree, data, output = (folder / name for name in ("a.rules", "a.pkl", "a.csv", "out.csv"))
    ours.rulebook_.save(book)
    tree.write_bytes(pickle.dumps(peer))
    table.round(6).to_csv(data, index=False)
    script = [sys.executable, "-c", PEER_SCRIPT, tree, data, output]
    elapsed = process_seconds(rulebook_command("predict", book, data, "-o", output))
    show(f"numbers, {rows:,} rows, CSV: command", elapsed, "pandas + tree", process_seconds(script))


def main():
    for rows in (1_000, 100_000, 1_000_000):
        for shape in SHAPES:
            if shape != "wide" or rows < 1_000_000:  # 4 GB a copy
                batches(shape, rows)
        batches("numbers", rows, depth=None)
    one_row()
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1_000, 100_000, 1_000_000):
            command(rows, Path(folder))


if __name__ == "__main__":
    main()
