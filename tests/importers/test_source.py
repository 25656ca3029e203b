import math

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from rulebook.importers.source import float32_cut


@given(st.floats(-1e39, 1e39) | st.floats(width=32, allow_nan=False), st.booleans())
@example(0.0, True)
@example(float(np.finfo(np.float32).max), False)
def test_a_float32_cut_is_the_last_double_that_passes(threshold, strict):
    def passes(value):
        with np.errstate(over="ignore"):
            rounded = float(np.float32(value))
        return rounded < threshold if strict else rounded <= threshold

    cut = float(float32_cut(threshold, strict))
    assert passes(cut) or threshold == -math.inf
    assert cut == math.inf or not passes(math.nextafter(cut, math.inf))
