import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rulebook
from rulebook.language.printer import print_expression
from rulebook.training.thresholds import short_cuts

FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(FINITE, FINITE, st.booleans())
def test_a_cut_stays_in_its_gap(below, above, whole):
    assume(below < above)
    assert below <= short_cuts(np.array([below]), np.array([above]), whole)[0] < above


@pytest.mark.parametrize(
    ("low", "high", "condition"),
    [
        (1.9, 3.0, "x <= 2.5"),
        (30, 31, "x <= 30"),
        (1012, 1397, "x <= 1200"),
        (0.123456, 0.129999, "x <= 0.127"),
        (-0.3, 0.4, "x <= 0"),
        (2e-9, 6e-9, "x <= 4e-9"),
        (1.2e308, 1.6e308, "x <= 1.4e308"),
        (False, True, "x = false"),
        (pd.Timestamp("2024-03-01").date(), pd.Timestamp("2024-03-05").date(), "x <= 2024-03-03"),
    ],
)
def test_cuts_are_short(low, high, condition):
    book = rulebook.fit(pd.DataFrame({"x": [low, high], "y": ["a", "b"]}), "y", prune="none")
    printed = print_expression(book.model.body.rules[0].condition)
    assert printed.replace("e-0", "e-").replace("e+", "e") == condition


def test_a_timestamp_is_cut_at_the_roundest_time_in_the_gap():
    times = pd.to_datetime(["2024-03-01 09:41:07", "2024-03-01 10:20:30"])
    book = rulebook.fit(pd.DataFrame({"x": times, "y": ["a", "b"]}), "y", prune="none")
    around = pd.DataFrame({"x": pd.to_datetime(["2024-03-01 10:00:00", "2024-03-01 10:00:01"])})
    assert list(book.predict(around)) == ["a", "b"]
