"""Distilling and the estimators, against scikit-learn's unpruned tree."""

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulebook
from benchmarks.harness import TARGET, for_peers, make_table, seconds, show
from rulebook.estimators import RuleClassifier

ROWS = 100_000


def distil(shape: str, rows: int, target: float | None = None) -> None:
    table = make_table(shape, rows)
    X, y = for_peers(table)
    tree = DecisionTreeRegressor() if shape == "regression" else DecisionTreeClassifier()
    ours = seconds(lambda: rulebook.distill(table, TARGET), warm=False)
    theirs = 2 * seconds(lambda: tree.fit(X, y), warm=False)
    show(f"distill, {shape}, {rows:,} rows", ours, "two unpruned trees", theirs, target)


def estimator(rows: int) -> None:
    X, y = for_peers(make_table("numbers", rows))
    ours, theirs = RuleClassifier(max_depth=8, prune="none"), DecisionTreeClassifier(max_depth=8)
    for step, call in (("fit", lambda one: one.fit(X, y)), ("predict", lambda one: one.predict(X))):
        times = [seconds(lambda call=call, one=one: call(one), 0.3) for one in (ours, theirs)]
        show(f"RuleClassifier.{step}, depth 8, {rows:,} rows", times[0], "scikit-learn", times[1])


def main() -> None:
    for shape in ("numbers", "regression"):  # loads the kernels
        rulebook.distill(make_table(shape, 200), TARGET)
    for shape in ("numbers", "labels", "gaps", "ten_classes", "regression"):
        distil(shape, ROWS, target=1)
    for shape in ("numbers", "regression", "wide"):
        distil(shape, 5_000)
    for rows in (1_000, ROWS):
        estimator(rows)


if __name__ == "__main__":
    main()
