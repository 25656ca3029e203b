"""The few bins of each column, between which a band may begin. Their edges are round already."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Mask
from rulebook.distillation.search.bins import round_cuts
from rulebook.distillation.synthetic import encoded_values
from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind
from rulebook.ir.valuesets import ValueSet, compared
from rulebook.options import option_name
from rulebook.tables.table import Column

N_BINS = 40
MISSING_BIN = N_BINS - 1
_MOST_SPECIAL = 6
# Quantiles that crowd towards both ends, where a rare event's risk lies.
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 31))) / 4 + np.linspace(0, 0.5, 31)
_LABEL_ROWS = 20  # the fewest of a label that a band names, in all but small tables
_FEW_LABELS = 8  # among more, a label must stand out to be named
_FALSE_SHARE = 0.25  # of those that do, about this share are flukes
_TINY = 1e-300
_NINES = re.compile(r"-?9{2,}[0-9]")


@dataclass(frozen=True, eq=False)
class Bins:
    """The first `n_ranked` bins are in order. Special codes follow, and blanks are last."""

    declared: Input
    n_ranked: int
    cuts: Floats  # of a column with an order
    specials: Sequence[float] = ()
    of_code: NDArray[np.uint8] | None = None  # of labels, with the unlisted one

    def of(self, column: Column) -> NDArray[np.uint8]:
        if self.of_code is not None:
            return np.append(self.of_code, np.uint8(MISSING_BIN)).take(column.values)
        values = encoded_values(column)
        found = self.cuts.searchsorted(values).astype(np.uint8)
        for place, code in enumerate(self.specials, self.n_ranked):
            found[values == code] = place
        found[np.isnan(values)] = MISSING_BIN
        return found

    def values(self, holds: Mask) -> ValueSet:
        declared, ranked = self.declared, holds[: self.n_ranked]
        if self.of_code is not None:
            codes = np.flatnonzero(holds[self.of_code]).tolist()
            return ValueSet.of_codes(codes, declared.n_codes, bool(holds[MISSING_BIN]))
        if declared.is_coded:
            ranks = np.arange(len(declared.labels) or 2)
            codes = np.flatnonzero(ranked[self.cuts.searchsorted(ranks)]).tolist()
            return ValueSet.of_codes(codes, declared.n_codes, bool(holds[MISSING_BIN]))
        cuts = tuple(self.cuts[ranked[:-1] != ranked[1:]].tolist())
        values = ValueSet(bool(ranked[0]), cuts, bool(holds[MISSING_BIN]))
        for place, code in enumerate(self.specials, self.n_ranked):
            point = compared("=", code, declared.kind)
            values = values | point if holds[place] else values - point
        return values


def label_bins(column: Column, declared: Input, y: Floats, weight: Floats) -> Bins:
    """Labels in the order of their mean answer. Those that tell nothing share the unseen's bin."""
    codes, size, mean = column.values + 1, declared.n_codes + 1, np.average(y, weights=weight)
    rows, whole, total = (
        np.bincount(codes, by, size)[1:].astype(float) for by in (None, weight, weight * y)
    )
    is_pooled = rows < max(min(_LABEL_ROWS, len(y) // 100), 1)
    if np.count_nonzero(~is_pooled) > _FEW_LABELS:
        is_pooled[~is_pooled] = ~_stand_out(whole[~is_pooled], total[~is_pooled], y, weight)
    prior = _LABEL_ROWS * weight.mean()
    for sums in (whole, total):
        sums[is_pooled] = sums[is_pooled].sum()
    means = (total + prior * mean) / (whole + prior)
    if not rows[is_pooled].any():  # an unseen label goes with the rarest
        means[is_pooled] = means[np.where(is_pooled, np.inf, rows).argmin()]
    _, ranks = np.unique(means, return_inverse=True)
    if ranks.max() >= len(_LEVELS):
        before = np.append(0, np.bincount(ranks, rows * ~is_pooled).cumsum()[:-1])
        _, ranks = np.unique(
            (before * len(_LEVELS) // (before[-1] + 1))[ranks], return_inverse=True
        )
    return Bins(declared, int(ranks.max()) + 1, np.empty(0), (), ranks.astype(np.uint8))


def _stand_out(whole: Floats, total: Floats, y: Floats, weight: Floats) -> Mask:
    """The labels whose mean differs from the others', by Benjamini and Hochberg's test.

    Among many labels some have a high rate by chance, and a band of those would not hold.
    """
    variance = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)
    worth, is_share = rows_per_weight(weight, weight, y), ((y == 0) | (y == 1)).all()
    means, is_apart = total / whole, np.zeros(len(whole), bool)
    for _ in range(2):  # the second time, without those that stood out
        usual = total[~is_apart].sum() / whole[~is_apart].sum()
        if is_share:
            both, expected = np.array([means, 1 - means]), np.array([[usual], [1 - usual]])
            squares = 2 * (both * np.log(both.clip(_TINY) / expected.clip(_TINY))).sum(axis=0)
        else:
            squares = (means - usual) ** 2 / max(variance, _TINY)
        chances = np.array([math.erfc(z) for z in np.sqrt(squares.clip(0) * whole * worth / 2)])
        ordered = np.sort(chances)
        passing = ordered[ordered <= _FALSE_SHARE * np.arange(1, len(whole) + 1) / len(whole)]
        is_apart = chances <= passing.max(initial=-1)
        if is_apart.all():
            break
    return is_apart


def rows_per_weight(weight: Floats, stands_for: Floats, y: Floats) -> float:
    """How many real rows' evidence a unit of weight holds, if each row `stands_for` so much."""
    squares = weight * (y - np.average(y, weights=weight)) ** 2
    return float(squares.sum() / max((squares * stands_for).sum(), _TINY))


def ranked_bins(column: Column, declared: Input, named: Sequence[float]) -> Bins:
    values = np.sort(encoded_values(column))
    values = values[: values.searchsorted(np.nan)]
    specials = []
    if declared.kind is Kind.NUMBER:
        specials = [code for code in dict.fromkeys(named) if code in values]
        if len(specials) > _MOST_SPECIAL:
            raise RulebookError(
                f"{option_name('special')} names {len(specials)} values of `{declared.name}`, and "
                f"the limit is {_MOST_SPECIAL}. Read the column as labels instead."
            )
        specials = list(dict.fromkeys(specials + _found_codes(values)))[:_MOST_SPECIAL]
        values = values[~np.isin(values, specials)] if specials else values
    cuts = round_cuts(values, declared, _LEVELS[1:-1])
    return Bins(declared, len(cuts) + 1, cuts, specials)


def _found_codes(values: Floats) -> list[float]:
    """Repeated values such as -999 or 99999 that lie far outside all the others."""
    found = []
    for ordered in (values, values[::-1]):
        while len(ordered) and _NINES.fullmatch(f"{ordered[0]:.0f}") and ordered[0].is_integer():
            rest = ordered[np.count_nonzero(ordered == ordered[0]) :]
            middle = rest[len(rest) // 2] if len(rest) else ordered[0]
            is_apart = len(rest) and abs(ordered[0] - rest[0]) > abs(rest[0] - middle)
            if not is_apart or len(ordered) - len(rest) < 2:
                break
            found.append(float(ordered[0]))
            ordered = rest
    return found
