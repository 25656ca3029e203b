"""Columns that name or number the rows, and so would only be learned by heart."""

from __future__ import annotations

import re

import numpy as np

from rulebook.arrays import Floats
from rulebook.tables.parse.detect import FEW, LONG_CODE

_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id)$|[a-z]I[dD]$")
_COUNTER_NAME = re.compile(
    r"(?i)(?:row|record|serial|obs|line)?[\W_]*(?:no|nr|num|number|index|idx|key)?\.?|编号|序号"
)
_VARIABLE_NAME = re.compile(r"[a-z]\d*")  # as in a formula or an array
_FEWEST_COUNTED, _LONG_RUN = 10, 100
_PROBED = 64


def counts_rows(name: str, values: Floats) -> bool:
    """Distinct whole numbers may be any quantity, unless they run in order or the name says so."""
    n_rows = len(values)
    if n_rows < _FEWEST_COUNTED or _VARIABLE_NAME.fullmatch(name):
        return False
    span = float(values[-1]) - float(values[0])
    if span == n_rows - 1 and (values[0] in (0, 1) or n_rows >= _LONG_RUN):
        return bool((values[1:] == values[:-1] + 1).all())
    is_named = n_rows > FEW and (_ID_NAME.search(name) or _COUNTER_NAME.fullmatch(name))
    return bool(is_named and _are_whole(values) and len(np.unique(values)) == n_rows)


def are_codes(name: str, values: Floats) -> bool:
    """Whether whole numbers stand for things, as those of a card or a shop do."""
    if _ID_NAME.search(name):
        return _are_whole(values[~np.isnan(values)]) and not np.isnan(values).all()
    if not len(values) or not (np.abs(values[:_PROBED]) >= LONG_CODE).any():
        return False
    sizes = np.abs(values[~np.isnan(values)])
    return _are_whole(sizes) and bool(sizes.max() <= 2.0**64 and np.median(sizes) >= LONG_CODE)


def are_identifiers(n_labels: int, n_rows: int) -> bool:
    """The more labels there are, the fewer need to be unique."""
    return 2 * n_labels > n_rows if n_labels > 50 else n_labels >= max(10, 0.9 * n_rows)


def _are_whole(values: Floats) -> bool:
    return bool(np.isfinite(values).all() and (values == np.floor(values)).all())
