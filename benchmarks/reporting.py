"""A default report beside `rulebook predict` on the same file, and the speed of explanations."""

from __future__ import annotations

import tempfile
from pathlib import Path

import pandas as pd
from sklearn import metrics

import rulebook
from benchmarks.harness import (
    ROOT,
    TARGET,
    make_table,
    process_seconds,
    rulebook_command,
    seconds,
    show,
)

ROWS = 1_000_000
MOST_TIMES_PREDICT = 3


def report_beside_predict(name: str, table: pd.DataFrame, book: rulebook.Rulebook) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        rules, data, folder = Path(scratch, "a.rules"), Path(scratch, "a.csv"), Path(scratch)
        book.save(rules)
        table.to_csv(data, index=False)
        predict = rulebook_command("predict", rules, data, "-o", folder / "scored.csv")
        report = rulebook_command("report", rules, "--train", data, "-o", folder / "a.html")
        case = f"report, {name}, {book.n_rules} rules"
        ours, theirs = process_seconds(report), process_seconds(predict)
        show(case, ours, "rulebook predict", theirs, 1 / MOST_TIMES_PREDICT)


def evaluate_beside_scikit_learn(table: pd.DataFrame, book: rulebook.Rulebook) -> None:
    true, said = table[TARGET].to_numpy(), book.predict(table).to_numpy()
    shares = book.predict_proba(table).to_numpy()

    def peer() -> None:
        metrics.confusion_matrix(true, said)
        metrics.precision_recall_fscore_support(true, said)
        metrics.roc_auc_score(true, shares[:, 1])
        metrics.log_loss(true, shares)

    ours = seconds(lambda: book.evaluate(table))
    show("evaluate, scoring included", ours, "scikit-learn metrics", seconds(peer), 2)


def main() -> None:
    numbers = make_table("numbers", ROWS).round(4)
    deep = rulebook.fit(numbers, target=TARGET, max_depth=8, prune="none")
    report_beside_predict("1,000,000 x 20", numbers, deep)
    evaluate_beside_scikit_learn(numbers, deep)

    loans = pd.read_csv(ROOT / "examples" / "credit_data.csv")
    many = loans.sample(ROWS, replace=True, random_state=0)
    book = rulebook.fit(many, target="Status", max_leaf_nodes=15, prune="none")
    report_beside_predict("1,000,000 loans", many, book)

    for one, rows in ((book, loans[:200]), (deep, numbers[:200])):
        each = seconds(lambda one=one, rows=rows: list(one.explain(rows))) / len(rows)
        print(f"explain, {one.n_rules} rules: {each * 1e3:.1f} ms a row")


if __name__ == "__main__":
    main()
