"""From bins to thresholds: each is placed on the exact values, then rounded as far as is cheap."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Mask
from rulebook.distillation.search.annealing import Found
from rulebook.distillation.search.bins import RankedBins
from rulebook.distillation.search.structs import Constraints
from rulebook.distillation.training_set import TrainingSet
from rulebook.ir.valuesets import ValueSet
from rulebook.training.inputs.columns import LARGEST, Features
from rulebook.training.thresholds import cuts_for, round_neighbours

_ROUNDING = 0.3  # what a rounder threshold may lose, as a share of a condition's penalty
_REACH = 4  # how many bins a threshold may move
_CLEAN_ROWS = 20  # a boundary is sharp if it is right about this many real rows on each side


@dataclass(frozen=True, eq=False)
class Test:
    """A condition, and which of the training set's rows it matches."""

    column: int
    values: ValueSet
    matches: Mask


def settle(found: Found, training_set: TrainingSet, constraints: Constraints) -> list[list[Test]]:
    """The rules with their final thresholds."""
    binned = training_set.rows.bins[:, : len(training_set.rows.utility)]
    rules = [
        [
            Test(column, training_set.bins[column].values(holds), holds[binned[column]])
            for column, holds in rule
        ]
        for rule in found.rules
    ]
    # Rounding waits until every threshold is in place, so that a sharp boundary shows as one.
    for slack in (0.0, _ROUNDING * constraints.penalty):
        _Sweep(training_set, rules, np.array(found.outcomes), constraints).run(slack)
    return rules


def _all_match(tests: list[Test], among: Mask) -> Mask:
    for test in tests:
        among = among & test.matches
    return among


class _Sweep:
    """Revises the thresholds from the last rule up, so that the rules above stay as they were."""

    def __init__(
        self,
        training_set: TrainingSet,
        rules: list[list[Test]],
        outcomes: Floats,
        constraints: Constraints,
    ) -> None:
        self.training_set, self.rules, self.outcomes = training_set, rules, outcomes
        self.constraints = constraints
        # The rule that decides each row, of those beneath the one in hand.
        self.beneath = np.full(len(training_set.rows.utility), len(rules), np.int16)

    def run(self, slack: float) -> None:
        everyone = np.ones(len(self.beneath), bool)
        reaching = [everyone]
        for tests in self.rules[:-1]:
            reaching.append(reaching[-1] & ~_all_match(tests, everyone))
        for rule, tests in reversed(list(enumerate(self.rules))):
            for place, test in enumerate(tests):
                if isinstance(self.training_set.bins[test.column], RankedBins) and test.values.cuts:
                    others = _all_match(tests[:place] + tests[place + 1 :], reaching[rule])
                    moved = self._moved(test, rule, others, slack)
                    if self._keeps_support(rule, reaching[rule], others & moved.matches):
                        tests[place] = moved
            self.beneath[_all_match(tests, everyone)] = rule

    def _moved(self, test: Test, rule: int, candidates: Mask, slack: float) -> Test:
        training_set, bins = self.training_set, self.training_set.bins[test.column]
        assert isinstance(bins, RankedBins)
        encoded_values, cut = training_set.encoded_values(test.column), test.values.cuts[0]
        at = bins.cuts.searchsorted(cut) + 1
        near = (
            np.abs(training_set.rows.bins[test.column, : len(encoded_values)] - np.int16(at))
            <= _REACH
        )
        rows = np.flatnonzero(candidates & near & ~np.isnan(encoded_values))
        if not len(rows) or encoded_values[rows].min() == encoded_values[rows].max():
            return test
        gains = self._earned(rows, np.full(len(rows), rule)) - self._earned(
            rows, self.beneath[rows]
        )
        pulls = gains if test.values.low else -gains
        gaps = _Gaps(encoded_values[rows], pulls, rows < training_set.rows.n_real, cut)
        cut = _round_cut(training_set.dataset.features, test.column, gaps, slack)
        matches = np.where(
            np.isnan(encoded_values), test.matches, (encoded_values <= cut) == test.values.low
        )
        return replace(test, values=test.values._replace(cuts=(cut,)), matches=matches)

    def _earned(self, rows: Integers, rules: NDArray[np.integer]) -> Floats:
        return np.asarray((self.training_set.rows.utility[rows] * self.outcomes[rules]).sum(axis=1))

    def _keeps_support(self, rule: int, reaching: Mask, taken: Mask) -> bool:
        real = slice(self.training_set.rows.n_real)
        deciding = np.where(taken[real], rule, self.beneath[real])[reaching[real]]
        is_event = self.training_set.rows.is_event[real][reaching[real]]
        support, events = (
            np.bincount(deciding, by, len(self.outcomes))[rule:].min() for by in (None, is_event)
        )
        return bool(
            support >= self.constraints.min_support and events >= self.constraints.min_events
        )


class _Gaps:
    """What a cut gains in each gap between neighbouring values, given each row's pull: the gain
    from its being at or below the cut.
    """

    def __init__(self, values: Floats, pulls: Floats, is_real: Mask, cut: float) -> None:
        self.values, ranks = np.unique(values, return_inverse=True)
        gained = np.bincount(ranks, pulls).cumsum()[:-1]
        ties = np.flatnonzero(gained == gained.max())
        self.best = int(ties[np.abs(ties - self._holding(cut)).argmin()])
        self._losses = gained[self.best] - gained
        self._keep_sharp(ranks[is_real & (pulls != 0)], pulls[is_real & (pulls != 0)])

    def _holding(self, cut: float) -> int:
        return int(self.values.searchsorted(cut, "right")) - 1

    def _keep_sharp(self, ranks: Integers, pulls: Floats) -> None:
        """Where the real rows part cleanly at the best cut, rounding may not cross any of them."""
        order = np.argsort(ranks, kind="stable")
        ranks, pulls = ranks[order], pulls[order]
        split = ranks.searchsorted(self.best, "right")
        left, right = pulls[:split][-_CLEAN_ROWS:], pulls[split:][:_CLEAN_ROWS]
        if len(left) and len(right) and left.min() > 0 > right.max():
            self._losses[: ranks[split - 1]] = self._losses[ranks[split] :] = np.inf

    def loss(self, cut: float) -> float:
        gap = self._holding(cut)
        return float(self._losses[gap]) if 0 <= gap < len(self._losses) else math.inf


def _round_cut(features: Features, column: int, gaps: _Gaps, slack: float) -> float:
    """The roundest cut near the best one that loses no more than `slack`."""
    below, above = (
        gaps.values[gaps.best : gaps.best + 1],
        gaps.values[gaps.best + 1 : gaps.best + 2],
    )
    kind, middle = features.columns[column].declared.kind, float(below[0] / 2 + above[0] / 2)
    for pair in () if LARGEST in (-below[0], above[0]) else round_neighbours(middle, kind):
        cut = min(pair, key=lambda cut: (gaps.loss(cut), abs(cut - middle)))
        if gaps.loss(cut) <= slack:
            return cut
    return float(cuts_for(features, np.array([column]), below, above)[0])
