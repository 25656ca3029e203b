"""With NUMBA_DISABLE_JIT=1 every kernel runs as plain Python, and gives the same answers."""

import os
import subprocess
import sys

from tests.datasets import ROOT

SCRIPT = """
import rulebook
from rulebook.distillation import learner
from rulebook.distillation import training_set
from rulebook.trees.grow import builder
from tests.datasets import load

loans, cancer = load("credit_data")[:120], load("stagec")[:60]
books = [
    (rulebook.fit(loans, "Status", **options), loans)
    for options in (
        {"folds": 2},
        {"algorithm": "c45"},
        {"missing": "surrogate", "prune": "none", "max_depth": 3},
        {"algorithm": "forest", "n_estimators": 2},
    )
]
books.append((rulebook.fit(cancer, "pgstat", time="pgtime", prune="none", max_depth=2), cancer))
builder._FEWEST_BINNED_ROWS = 0
numbers = loans[["Status", "Age", "Amount", "Income"]]
books.append((rulebook.fit(loans, "Status", max_leaf_nodes=4, prune="none"), loans))
boosted = rulebook.fit(numbers, "Status", algorithm="boosting", n_estimators=4)
books.append((boosted, numbers.sample(300, replace=True, random_state=0)))
learner._SKETCH_MOVES = learner._FINAL_MOVES = 20
learner._MOVES_PER_CONDITION = 0
training_set._SYNTHETIC_ROWS = training_set._FEWEST_SYNTHETIC_ROWS = 100
books.append((rulebook.distill(numbers, "Status", teacher=boosted, size=3), numbers))
for book, rows in books:
    print(book, book.predict(rows).tolist(), book.evaluate(rows))
"""


def output(**environment):
    command = [sys.executable, "-W", "ignore", "-c", SCRIPT]
    return subprocess.check_output(command, cwd=ROOT, env=os.environ | environment, text=True)


def test_uncompiled_kernels_give_the_same_rules_and_answers():
    assert output(NUMBA_DISABLE_JIT="1") == output()
