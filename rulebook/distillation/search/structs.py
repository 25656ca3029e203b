"""The arrays that the search kernels work on.

Sets of rows are bitsets, 64 rows to a word. A condition is a column and the bins it holds for,
which covers thresholds, label sets and missing values alike.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.references import by_reference

BINS = 256
MISSING_BIN = 0
POOLED_BIN = BINS - 1  # the rarest labels of a column with too many; no rule lists them

# The fields of a row of `Draft.rules`. The ids of its conditions follow from FIRST on.
ORIGIN, LENGTH, FIRST = 0, 1, 2
NEW = -1  # the origin of a rule that the current list does not have

# The two kinds of row, as the middle index of `Draft.sums`.
REAL, SYNTHETIC = 0, 1
SQUARED, MISTAKES, LOG_LOSS, ALERTS = range(4)
# For ALERTS: the columns of utility, and the terms in `SearchRows.prior`.
WORTH, HITS, LOAD = range(3)
PRICE, FLOOR, BUDGET, STIFFNESS, PRECISION, SHORTFALL = range(6)


@by_reference
class SearchRows(NamedTuple):
    """The rows that a list is scored on: the real ones, then those made for the teacher to label.

    A rule earns on a row the dot product of its `Draft.outcome` and the row's `utility`. For
    MISTAKES, that is what deciding each class earns, and the outcome picks one. For LOG_LOSS it is
    the row's weight in each class, and the outcome holds log shares. For SQUARED it is w and w * y,
    and deciding c is (-c², 2c): squared error, less a constant. For ALERTS every rule flags its
    rows and the else does not: see `_settle_alerts`.
    """

    bins: NDArray[np.uint8]  # columns x rows, padded to whole words
    n_bins: NDArray[np.int64]  # per column, the missing bin included and the pooled one not
    ranked: NDArray[np.bool_]  # per column: cut at a threshold, or else by a set of labels
    has_missing: NDArray[np.bool_]  # per column: whether any row is missing
    utility: NDArray[np.float32]
    everyone: NDArray[np.uint64]
    n_real: int
    is_event: NDArray[np.uint8]  # of each row; never a synthetic one
    objective: int
    prior: Floats  # for LOG_LOSS, the utility that is added to each rule's real rows
    bonus: Floats  # and what deciding a class (across) earns beside, on each class's utility (down)


class Constraints(NamedTuple):
    """What a list pays and the limits it keeps."""

    penalty: float  # of one condition, in units of utility
    max_rules: int
    max_length: int  # conditions in one rule
    max_size: int  # conditions in all
    min_support: int  # real rows that each rule decides
    min_events: int = 0  # and events among them


@by_reference
class Pool(NamedTuple):
    """Conditions by id. One never changes while a draft uses it, so drafts share them."""

    column: NDArray[np.int64]
    holds: NDArray[np.bool_]  # conditions x BINS
    bits: NDArray[np.uint64]  # the rows that each matches
    cost: NDArray[np.float64]  # in conditions: 1, and a little for each extra thing to read
    taken: NDArray[np.bool_]


@by_reference
class Draft(NamedTuple):
    """A first-match list. The else is the rule after the last, with no conditions."""

    n_rules: NDArray[np.int64]  # one element
    rules: NDArray[np.int64]
    outcome: NDArray[np.float64]  # rules x the columns of utility
    decided: NDArray[np.uint64]  # the rows that each rule decides
    sums: NDArray[np.float64]  # rules x (REAL, SYNTHETIC) x the columns of utility
    support: NDArray[np.int64]  # rules x (real rows, events)


@by_reference
class Scratch(NamedTuple):
    """Working space, so that a move allocates nothing."""

    sets: NDArray[np.uint64]  # two bitsets
    rows: NDArray[np.uint32]
    gains: NDArray[np.float32]
    columns: NDArray[np.int64]  # a permutation of the columns
    histograms: NDArray[np.float64]
    holds: NDArray[np.bool_]  # the best condition found by a scan


def empty_pool(rows: SearchRows, capacity: int) -> Pool:
    return Pool(
        np.zeros(capacity, np.int64),
        np.zeros((capacity, BINS), np.bool_),
        np.zeros((capacity, len(rows.everyone)), np.uint64),
        np.zeros(capacity),
        np.zeros(capacity, np.bool_),
    )


def empty_draft(rows: SearchRows, constraints: Constraints) -> Draft:
    capacity = constraints.max_rules + 2  # the else, and a rule on trial
    rules = np.zeros((capacity, FIRST + constraints.max_length), np.int64)
    rules[:, ORIGIN] = NEW
    return Draft(
        np.zeros(1, np.int64),
        rules,
        np.zeros((capacity, rows.utility.shape[1])),
        np.zeros((capacity, len(rows.everyone)), np.uint64),
        np.zeros((capacity, 2, rows.utility.shape[1])),
        np.zeros((capacity, 2), np.int64),
    )


def empty_scratch(rows: SearchRows) -> Scratch:
    return Scratch(
        np.zeros((2, len(rows.everyone)), np.uint64),
        np.zeros(len(rows.utility), np.uint32),
        np.zeros(len(rows.utility), np.float32),
        np.arange(len(rows.bins), dtype=np.int64),
        np.zeros((4, BINS)),
        np.zeros(BINS, np.bool_),
    )
