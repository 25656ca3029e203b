from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulebook.training.rounding import printed_shares, printed_values


@given(st.lists(st.integers(0, 10) | st.integers(0, 10**7), min_size=1, max_size=20).filter(any))
def test_shares_sum_to_one_as_printed_and_keep_four_digits(counts):
    shares = printed_shares(np.array([counts], float))[0]
    assert sum(Decimal(repr(share)) for share in shares.tolist()) == 1
    assert shares == pytest.approx(np.array(counts) / sum(counts), rel=5e-3, abs=0)
    assert shares.argmax() == np.argmax(counts)


@pytest.mark.parametrize(
    ("value", "spread", "printed"),
    [
        (18.5123456789, 9.2, 18.51235),
        (1_000_000.123456789, 1.0, 1_000_000.12346),
        (123456789.0, 5e7, 123456800.0),
        (2.123456789e-9, 1e-9, 2.12346e-9),
        (0.0123456789, 100.0, 0.0123457),
        (1.2e308, 1e307, 1.2e308),
        (0.1 + 0.2, 0.0, 0.1 + 0.2),
    ],
)
def test_values_keep_the_digits_that_matter(value, spread, printed):
    assert printed_values(np.array([value]), spread)[0] == printed
