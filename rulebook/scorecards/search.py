"""Choosing a scorecard's terms one at a time, by the gain that each adds to all the others.

A term is a set of one column's bins, or the product of two. Its gain is a Newton step's, with the
present terms projected out, and sums over bins give that for every term on a column at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Mask
from rulebook.kernels import lean_kernel
from rulebook.scorecards.bins import N_BINS, Bins
from rulebook.scorecards.newton import Fit, Problem

# A column's candidates: each step, for the ranked bins above it; then each bin alone.
ALONE = N_BINS
_PAIRS_MEASURED = 24
_PAIR_COST = 2.5  # in conditions; among so many, more fit by chance
_OWN_BAND_ROWS = 10  # fewer blanks or codes than this are given no points of their own


class Test(NamedTuple):
    column: int
    candidate: int
    negated: bool = False  # only in a pair


Term = tuple[Test, ...]


@dataclass(frozen=True)
class Demands:
    size: int
    least_rows: float
    least_gain: float  # for each condition
    interactions: bool
    zigzag: bool
    directions: Integers  # for each column: +1 if the score must not fall, -1, or 0
    required: Sequence[int]


class Card(NamedTuple):
    terms: list[Term]
    features: NDArray[np.float32]  # the constant, then each term, on each row
    fit: Fit


class TermSearch:
    def __init__(
        self,
        bins: Sequence[Bins],
        binned: NDArray[np.uint8],
        rows: Floats,
        problem: Problem,
        demands: Demands,
    ) -> None:
        """`binned` is columns x rows, and `rows` says how many real ones each stands for."""
        self._bins, self._binned, self._problem, self._demands = bins, binned, problem, demands
        self._rows = rows
        self._counts = self._sums(rows[None])[..., 0]
        place = np.arange(N_BINS)
        self._is_ranked = place < np.array([one.n_ranked for one in bins])[:, None]
        self._is_labelled = np.array([one.of_code is not None for one in bins])
        self._is_apart = ~self._is_ranked & (self._counts >= _OWN_BAND_ROWS)
        steps = (place > place[:, None]) & self._is_ranked[:, None, :]
        self.holds = np.concatenate(
            [steps, np.broadcast_to(np.eye(N_BINS, dtype=bool), steps.shape)], axis=1
        )
        ranked = self._counts * self._is_ranked
        self._inside = np.einsum("cab,cb->ca", self.holds, ranked)
        self._present = ranked.sum(axis=1, keepdims=True)
        # A blank counts as the average row, so that its own term starts from no opinion.
        average = (self._inside / np.maximum(self._present, 1))[..., None]
        self.levels = np.where(
            self._is_ranked[:, None, :], self.holds, np.maximum(average, self.holds)
        ).astype(np.float32)

    def run(self) -> Card:
        """Early terms that later ones made needless are dropped, and their room is used again."""
        size, everyone = self._demands.size, np.ones((1, self._binned.shape[1]), np.float32)
        mean = np.average(self._problem.y, weights=self._problem.weight)
        start = np.log(mean / (1 - mean)) if self._problem.is_logistic else mean
        card = Card([], everyone, self._problem.fit(everyone, np.array([start])))
        for column in self._demands.required:
            card = self._grown(card, size, set(), only=column) or card
        for _ in range(2):
            barred: set[Term] = set()
            while grown := self._grown(card, size, barred):
                card = grown
            card, before = self._shrunk(card), card
            if card is before:
                break
        return card

    def _grown(
        self, card: Card, size: int, barred: set[Term], only: int | None = None
    ) -> Card | None:
        """With the best term that keeps the card's shape, if one pays."""
        for gain, term in self._candidates(card, size - _size(card.terms), only):
            if gain < self._demands.least_gain and only is None:
                break
            if term in barred:
                continue
            added = [term, *(one for one in self._companions(card.terms, term) if one != term)]
            features = np.vstack([card.features, *map(self._feature, added)])
            fit = self._problem.fit(features, np.append(card.fit.weights, np.zeros(len(added))), 3)
            if not self._misshapen(grown := Card(card.terms + added, features, fit)):
                return grown
            barred.add(term)
        return None

    def _shrunk(self, card: Card) -> Card:
        while card.terms:
            spread = np.linalg.inv(card.fit.hessian).diagonal()[1:]
            losses = (
                card.fit.weights[1:] ** 2
                / spread
                / 2
                / [_PAIR_COST ** (len(t) - 1) for t in card.terms]
            )
            spare = [i for i, term in enumerate(card.terms) if self._can_go(card.terms, term)]
            wrong = self._misshapen(card)
            weakest = min(wrong or spare, key=lambda i: losses[i], default=None)
            is_due = wrong or _size(card.terms) > self._demands.size
            if weakest is None or not (is_due or losses[weakest] < self._demands.least_gain):
                break
            terms = card.terms[:weakest] + card.terms[weakest + 1 :]
            features = np.delete(card.features, weakest + 1, axis=0)
            inverse = np.linalg.inv(card.fit.hessian)[weakest + 1]
            moved = (
                card.fit.weights - inverse * card.fit.weights[weakest + 1] / inverse[weakest + 1]
            )
            card = Card(
                terms, features, self._problem.fit(features, np.delete(moved, weakest + 1), 2)
            )
        return card

    def _companions(self, terms: list[Term], term: Term) -> list[Term]:
        """A column's blanks and codes get their bands as soon as it has any."""
        column = term[0].column
        apart = np.flatnonzero(self._is_apart[column]).tolist() if len(term) == 1 else []
        is_cut = term[0].candidate < ALONE or self._is_ranked[column, term[0].candidate - ALONE]
        return [one for b in apart if is_cut and (one := (Test(column, ALONE + b),)) not in terms]

    def _can_go(self, terms: list[Term], term: Term) -> bool:
        others = [one for one in terms if one != term]
        own = [one for one in others if len(one) == 1 and one[0].column == term[0].column]
        if len(term) == 1 and not own and term[0].column in self._demands.required:
            return False
        return all(term not in self._companions(others, one) for one in own)

    def _misshapen(self, card: Card) -> list[int]:
        """The terms that break a direction, those of a column whose points zigzag, and pairs that
        give points: missing such a bonus would be the chief reason of most rows.
        """
        wrong, steps = [], defaultdict(list)
        for place, (term, weight) in enumerate(
            zip(card.terms, card.fit.weights[1:].tolist(), strict=True)
        ):
            if len(term) == 2 and weight < 0 and self._problem.is_logistic:
                wrong.append(place)
            for column, candidate, negated in term:
                if candidate < ALONE and not self._is_labelled[column]:
                    if self._demands.directions[column] * weight * (1 - 2 * negated) < 0:
                        wrong.append(place)
                    steps[column].append((candidate, (weight > 0) != negated, place))
        for own in () if self._demands.zigzag else map(sorted, steps.values()):
            if sum(a[1] != b[1] for a, b in pairwise(own)) > 1:
                wrong += (place for _, _, place in own)
        return wrong

    def _candidates(self, card: Card, room: int, only: int | None) -> list[tuple[float, Term]]:
        """The best few, with their gain for each condition."""
        if room < 1:
            return []
        fit = card.fit
        whitening = np.linalg.inv(np.linalg.cholesky(fit.hessian)).astype(np.float32)
        projection = whitening @ (card.features * fit.curvature.astype(np.float32))
        sums = self._sums(np.vstack([fit.residual, fit.curvature, projection], dtype=np.float32))
        totals = self.levels @ sums
        squares = (self.levels**2 @ sums[..., 1:2])[..., 0]
        gains = self._gain(totals[..., 0], squares, (totals[..., 2:] ** 2).sum(axis=-1))
        is_open, pending = self._open(card.terms)
        is_open &= (
            self._demands.directions[:, None] * totals[..., 0] * (np.arange(2 * N_BINS) < ALONE)
            >= 0
        )
        is_cut = np.concatenate([np.ones_like(pending), self._is_ranked], axis=1)
        extra, more = (
            is_cut * (by * pending).sum(axis=1, keepdims=True) for by in (1, gains[:, ALONE:])
        )
        gains = np.where(
            is_open & (extra < room), np.minimum((gains + more) / (1 + extra), gains), -1
        )
        if only is not None:
            gains[np.arange(len(gains)) != only] = -1
        found: list[tuple[float, Term]] = [
            (float(gains.flat[at]), (Test(*divmod(at, 2 * N_BINS)),))
            for at in _largest(gains, _PAIRS_MEASURED)
            if gains.flat[at] >= 0
        ]
        if self._demands.interactions and room > 1 and only is None:
            found += self._pairs(card, projection, [term[0] for _, term in found[:2]])
        return sorted(found, reverse=True)

    def _gain(
        self, gradient: NDArray[Any], curvature: NDArray[Any], explained: NDArray[Any]
    ) -> Floats:
        left = np.maximum(curvature - explained, 1e-4 * curvature)
        return np.asarray(gradient**2 / (left + self._problem.ridge + 1e-9) / 2)

    def _open(self, terms: list[Term]) -> tuple[Mask, Mask]:
        """The candidates that leave every band large enough, and the bins that lack a due band."""
        least, pending = self._demands.least_rows, self._is_apart.copy()
        is_open = np.minimum(self._inside, self._present - self._inside) >= least
        is_open[:, ALONE:] = np.where(
            self._is_ranked, is_open[:, ALONE:] & self._is_labelled[:, None], pending
        )
        bands = np.zeros(pending.shape, np.int64)
        for column, candidate, _ in (term[0] for term in terms if len(term) == 1):
            is_open[column, candidate] = False
            pending[column] &= ~self.holds[column, candidate]
            bands[column] = 2 * bands[column] + self.holds[column, candidate]
            bands[column] = np.unique(bands[column], return_inverse=True)[1]
        for column in np.flatnonzero(bands.any(axis=1)).tolist():
            rows = (self._counts * self._is_ranked)[column, :, None] * (
                bands[column, :, None] == np.arange(bands[column].max() + 1)
            )
            inside = self.holds[column] @ rows
            smaller = np.minimum(inside, rows.sum(axis=0) - inside)
            is_split = smaller > 1e-3
            fits = (is_split.sum(axis=1) == 1) & (smaller.max(axis=1) >= least)
            is_open[column] &= fits | np.append(np.zeros(ALONE, bool), pending[column])
        return is_open, pending

    def _pairs(
        self, card: Card, projection: NDArray[Any], newcomers: list[Test]
    ) -> list[tuple[float, Term]]:
        """A test of the card with any step of another column: screened, then measured in full."""
        fit = card.fit
        parents = list(
            dict.fromkeys(
                [*(t._replace(negated=False) for term in card.terms for t in term), *newcomers]
            )
        )
        parents += [parent._replace(negated=True) for parent in parents]
        if not parents:
            return []
        inside = np.array([self.test_holds(p)[self._binned[p.column]] for p in parents], np.float32)
        values = np.vstack(
            [inside * fit.residual.astype(np.float32), inside * fit.curvature.astype(np.float32)]
        )
        sums = self._sums(values)
        above = self.holds[:, :ALONE].astype(np.float32) @ sums
        below = np.einsum("cbk,cb->ck", sums, self._is_ranked.astype(np.float32))[:, None] - above
        gradient, curvature = np.split(np.stack([above, below]), 2, axis=-1)
        whole_gradient, whole = np.split(sums[0].sum(axis=0), 2)
        share = curvature / (whole + 1e-9)
        gains = (gradient - share * whole_gradient) ** 2 / (
            curvature * (1 - share) + self._problem.ridge + 1e-3
        )
        gains *= (np.minimum(self._inside, self._present - self._inside)[:, :ALONE] > 0)[..., None]
        if self._problem.is_logistic:
            gains *= gradient > share * whole_gradient
        gains[:, [p.column for p in parents], :, np.arange(len(parents))] = 0
        steps, best = gains.argmax(axis=2), gains.max(axis=2)
        terms: list[Term] = []
        for at in _largest(best, _PAIRS_MEASURED):
            side, column, parent = (int(i) for i in np.unravel_index(at, best.shape))
            if best.flat[at] > 0:
                terms.append(
                    tuple(sorted([parents[parent], Test(column, int(steps.flat[at]), bool(side))]))
                )
        if not terms:
            return []
        features = np.array([self._feature(term) for term in terms])
        gradient, curvature, rows = (
            features @ by.astype(np.float32) for by in (fit.residual, fit.curvature, self._rows)
        )
        measured = self._gain(gradient, curvature, ((features @ projection.T) ** 2).sum(axis=1))
        return [
            (float(gain) / _PAIR_COST, term)
            for gain, term, size in zip(measured, terms, rows, strict=True)
            if size >= self._demands.least_rows and term not in card.terms
        ]

    def test_holds(self, test: Test) -> Mask:
        """In a pair, a blank or a code fails a cut and its opposite alike."""
        column, candidate, negated = test
        holds = self.holds[column, candidate]
        is_apart = candidate >= ALONE and not self._is_ranked[column, candidate - ALONE]
        return np.asarray(~holds & (is_apart | self._is_ranked[column]) if negated else holds)

    def _feature(self, term: Term) -> NDArray[np.float32]:
        if len(term) == 1:
            return np.asarray(self.levels[term[0][:2]].take(self._binned[term[0].column]))
        first, second = (self.test_holds(test).take(self._binned[test.column]) for test in term)
        return np.asarray((first & second).astype(np.float32))

    def _sums(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Columns x bins x the lines of `values`."""
        sums = np.zeros((len(self._binned), N_BINS, len(values)), np.float32)
        _add_by_bin(self._binned, np.ascontiguousarray(values.T, np.float32), sums)
        return sums


def _size(terms: list[Term]) -> int:
    return sum(map(len, terms))


def _largest(values: NDArray[Any], count: int) -> list[int]:
    flat = -values.ravel()
    some = np.argpartition(flat, count)[:count] if len(flat) > count else np.arange(len(flat))
    return list(some[np.lexsort((some, flat[some]))].tolist())


@lean_kernel
def _add_by_bin(
    binned: NDArray[np.uint8], values: NDArray[np.float32], sums: NDArray[np.float32]
) -> None:
    for row in range(len(values)):
        own = values[row]
        for column in range(len(binned)):
            cell = sums[column, binned[column, row]]
            for line in range(len(own)):
                cell[line] += own[line]
