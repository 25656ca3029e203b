import pandas as pd
import pytest

import rulebook

ROWS = pd.DataFrame({"x": [1, 2, 3, 4, None], "y": ["a", "a", "b", "b", "b"]})


def book(classes, body):
    return rulebook.parse(f"rulebook 1 predict y: {classes} input x: number {body}")


OLD = book('one of ("a", "b")', 'rule low: if x <= 1 then "a" else "b"')
NEW = book(
    'one of ("c", "b", "a")', 'override o: if x is missing then "c" if x <= 3 then "a" else "b"'
)


def test_flips_are_counted_by_label_whatever_the_order_of_classes():
    flips = rulebook.diff(OLD, NEW, ROWS).flips
    assert flips.flipped.tolist() == [1, 2, 4]
    assert flips.moves == [("else", "1", "b", "a", 2), ("else", "o", "b", "c", 1)]
    assert flips.rates == {"a": (0.2, 0.6), "b": (0.8, 0.2), "c": (0, 0.2)}
    assert [evaluation["accuracy"] for evaluation in flips.evaluations] == [0.8, 0.6]


def test_the_true_answers_are_optional():
    difference = rulebook.diff(OLD, NEW, ROWS[["x"]])
    assert "Of 5 rows, 3 (60.0%) get another prediction." in str(difference)
    assert "Accuracy" not in str(difference)
    assert "Of 5 rows, 0 (0.0%)" in str(rulebook.diff(OLD, OLD, ROWS))


def test_numbers_move_by_their_means():
    old = book("number", "else 1")
    new = book(
        "number", "combine sum member a: if x > 2 then 2 else 1 member b: if x > 3 then 2 else 0"
    )
    assert rulebook.diff(old, new, ROWS[["x"]]).flips.moves == [("else", None, 1, 3, 2)]
    with pytest.raises(rulebook.RulebookError, match="classes and the other numbers"):
        rulebook.diff(old, NEW, ROWS)


def test_a_real_row_settles_what_logic_could_not():
    old, new = book("number", "if x * x = 9 then 1 else 0"), book("number", "else 0")
    rows = pd.DataFrame({"x": [3.0]})
    unknown = rulebook.diff(old, new)
    assert unknown.equivalent is None
    assert rulebook.diff(old, new, rows).equivalent is False
