"""The few bins into which the search sorts a column, and what a set of them means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Mask
from rulebook.distillation.search.structs import MISSING_BIN, POOLED_BIN, SearchRows
from rulebook.ir.schema import Input
from rulebook.ir.valuesets import ValueSet
from rulebook.training.thresholds import round_neighbours

# Quantiles that crowd towards both ends, where rules for rare events cut.
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 64)[1:-1])) / 2


@dataclass(frozen=True, eq=False)
class RankedBins:
    """Bin i + 1 holds the values up to `cuts[i]`."""

    cuts: Floats

    @property
    def count(self) -> int:
        return len(self.cuts) + 2

    def of(self, encoded_values: Floats) -> NDArray[np.uint8]:
        found = self.cuts.searchsorted(encoded_values) + 1
        return np.where(np.isnan(encoded_values), MISSING_BIN, found).astype(np.uint8)

    def values(self, holds: NDArray[np.bool_]) -> ValueSet:
        present = holds[1 : self.count]
        cuts = tuple(self.cuts[present[:-1] != present[1:]].tolist())
        return ValueSet(bool(present[0]), cuts, bool(holds[MISSING_BIN]))


@dataclass(frozen=True, eq=False)
class LabelBins:
    """The bin of each label code. The commonest labels have one each, and the rest are pooled."""

    of_code: NDArray[np.uint8]
    count: int

    def of(self, encoded_values: Floats) -> NDArray[np.uint8]:
        codes = np.nan_to_num(encoded_values, nan=-1).astype(int)
        return np.asarray(np.append(self.of_code, np.uint8(MISSING_BIN))[codes])

    def values(self, holds: NDArray[np.bool_]) -> ValueSet:
        codes = holds[self.of_code].nonzero()[0].tolist()
        return ValueSet.of_codes(codes, len(self.of_code), bool(holds[MISSING_BIN]))


Bins = RankedBins | LabelBins


def label_bins(declared: Input, encoded_values: Floats, least_rows: int) -> LabelBins:
    counts = np.bincount(
        encoded_values[~np.isnan(encoded_values)].astype(int), minlength=declared.n_codes
    )
    n_kept = min(np.count_nonzero(counts >= least_rows), POOLED_BIN - 1)
    kept = np.argsort(-counts, kind="stable")[:n_kept]
    of_code = np.full(declared.n_codes, POOLED_BIN, np.uint8)
    of_code[kept] = np.arange(1, len(kept) + 1)
    return LabelBins(of_code, len(kept) + 1)


def gaps_to_cut(encoded_values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The neighbouring values between which a ranked column's bins part."""
    present = ~np.isnan(encoded_values)
    distinct, which = np.unique(encoded_values[present], return_inverse=True)
    after = np.arange(len(distinct) - 1)
    if len(after) > len(_LEVELS):
        below = np.bincount(which, weights[present]).cumsum()
        at = below.searchsorted(_LEVELS * below[-1])
        # A value that fills several quantiles, as zero often does, gets a bin of its own.
        after = np.intersect1d(after, np.append(at, at[1:][at[1:] == at[:-1]] - 1))
    return distinct[after], distinct[after + 1]


def round_cuts(values: Floats, declared: Input, levels: Floats) -> Floats:
    """For each of these quantiles of sorted values, the roundest cut that is nearest to it."""
    ends = np.flatnonzero(np.diff(values))  # the last place of each value
    if len(ends) > len(levels):
        at = (levels * len(values)).astype(int)
        near = ends.searchsorted(at).clip(1, len(ends) - 1)
        ends = np.unique(
            np.where(at - ends[near - 1] < ends[near] - at, ends[near - 1], ends[near])
        )
    if declared.is_coded or not len(ends):
        return values[ends]
    middles = (np.append(0, ends) + np.append(ends, len(values) - 1)) // 2
    lows, highs = (
        values[np.minimum(middles[:-1] + 1, ends)],
        values[np.maximum(middles[1:], ends + 1)],
    )
    cuts = []
    for own, low, high in zip(values[ends].tolist(), lows.tolist(), highs.tolist(), strict=True):
        near_by = (c for pair in round_neighbours(own or high / 2, declared.kind) for c in pair)
        is_only = low == own and own.is_integer() and high - own <= 1
        cuts.append(own if is_only else next((c for c in near_by if low <= c < high), own))
    return np.unique(cuts)


def search_rows(
    binned: NDArray[np.uint8],
    bins: Sequence[Bins],
    utility: Floats,
    is_event: Mask,
    objective: int,
    prior: Floats,
    bonus: Floats,
) -> SearchRows:
    """`is_event` spans the real rows, which come first."""
    n_rows = binned.shape[1]
    padding = -n_rows % 64
    return SearchRows(
        np.ascontiguousarray(np.pad(binned, ((0, 0), (0, padding)))),
        np.array([one.count for one in bins], np.int64),
        np.array([isinstance(one, RankedBins) for one in bins]),
        (binned == MISSING_BIN).any(axis=1),
        np.ascontiguousarray(utility, np.float32),
        np.packbits(np.arange(n_rows + padding) < n_rows, bitorder="little").view(np.uint64),
        len(is_event),
        np.pad(is_event, (0, n_rows - len(is_event))).astype(np.uint8),
        objective,
        prior,
        bonus,
    )
