"""Names for the kinds of numpy array that pass between layers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.uint32]  # unsigned, so that indexing with them needs no check for negatives
Records = NDArray[Any]
Record = Any
