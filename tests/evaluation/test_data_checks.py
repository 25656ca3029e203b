import pandas as pd

import rulebook
from tests.datasets import load

ROWS = pd.DataFrame({"x": range(200), "y": ["a"] * 100 + ["b"] * 100})


def codes(findings):
    return [(found.code, found.span and found.span.line) for found in findings]


def test_rules_without_rows_with_few_and_with_wrong_shares():
    book = rulebook.parse(
        """rulebook 1 predict y: one of ("a", "b") input x: number
if x < 0 then "a"
if x < 5 then "a"
if x < 150 then "a" ("a": 0.95, "b": 0.05)
else "b" ("a": 0.02, "b": 0.98)"""
    )
    assert codes(book.check(ROWS)) == [("never-fires", 2), ("few-rows", 3), ("stale", 4)]
    assert book.check(ROWS).ok
    assert codes(book.check(ROWS[["x"]])) == [("data", None), ("never-fires", 2), ("few-rows", 3)]


def test_on_the_fitted_rows_even_a_small_edit_shows_until_refit():
    loans = load("credit_data")
    book = rulebook.fit(loans, "Status", max_depth=3, prune="none", min_samples_leaf=30)
    assert not book.check(loans)
    assert not book.check(loans[::2]).errors + [
        f for f in book.check(loans[::2]) if f.code == "stale"
    ]
    override = 'override: if Records = "yes" and Age < 26 then "bad"\nrules partition'
    edited = rulebook.parse(str(book).replace("rules partition", override))
    assert "stale" in dict(codes(edited.check(loans)))
    assert "stale" not in dict(codes(edited.refit(loans).check(loans)))


def test_idle_rules_of_members_are_one_warning():
    book = rulebook.parse(
        """rulebook 1 predict y: one of ("a", "b") input x: number
combine vote
member t1: if x > 500 then "a" else "b"
member t2: if x < 0 then "a" if x < 9 then "a" else "b" """
    )
    (found,) = book.check(ROWS)
    assert "2 rules of members never fired" in found.message
