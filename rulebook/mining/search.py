"""The alert rules that are worth most within a budget, by the search that `distill` uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Mask
from rulebook.distillation.search.annealing import BinTest, Found, improve
from rulebook.distillation.search.bins import Bins, RankedBins, search_rows
from rulebook.distillation.search.structs import ALERTS, HITS, LOAD, MISSING_BIN, WORTH, Constraints
from rulebook.threads import in_parallel

Rules = list[list[BinTest]]
_STARTS, _FINALISTS = 4, 2
_FIRST_MOVES, _LAST_MOVES = 800, 500
_SUPPLE, _STIFF = 3.0, 12.0
_HEAT = 0.002  # times all that could be gained
_MOST_ADJUSTMENTS = 60
_AS_GOOD, _SPARED = 0.7, 0.04  # shares of the worth of an alert, and of the catch


class Aim(NamedTuple):
    """Amounts are in the units of utility.

    An alert must be worth `floor`, and `price` at the margin.
    """

    price: float
    floor: float
    budget: float = math.inf
    precision: float = 0.0
    hit_worth: float = 1.0


def search_alerts(
    binned: NDArray[np.uint8],
    bins: Sequence[Bins],
    utility: Floats,
    aim: Aim,
    constraints: Constraints,
    seed: int,
    threads: int,
    effort: float = 1.0,
) -> Rules:
    """Several searches under a budget that gives, then the best of them under a firm one."""
    n_rows = binned.shape[1]
    rows = search_rows(
        binned, bins, utility, np.zeros(n_rows, bool), ALERTS, np.zeros(6), np.zeros((0, 0))
    )
    gains = np.maximum(utility[:, WORTH] - aim.price * utility[:, LOAD], 0)
    heat = max(constraints.penalty, _HEAT * gains.sum())

    def run(starts: list[Found], stiffness: float, moves: int, temperature: float) -> list[Found]:
        terms = np.array(
            [aim.price, aim.floor, aim.budget, stiffness, aim.precision, stiffness * aim.hit_worth]
        )

        def search(index: int) -> Found:
            random = np.random.default_rng([seed, len(starts), index])
            return improve(
                starts[index],
                rows._replace(prior=terms),
                constraints,
                round(moves * effort),
                temperature,
                random,
            )

        return sorted(in_parallel(search, range(len(starts)), threads), key=lambda one: -one.score)

    first = run([Found()] * _STARTS, _SUPPLE, _FIRST_MOVES, heat)
    return [list(rule) for rule in run(first[:_FINALISTS], _STIFF, _LAST_MOVES, heat / 2)[0].rules]


def matches(
    rule: Sequence[BinTest], binned: Mapping[int, NDArray[np.uint8]] | NDArray[np.uint8]
) -> Mask:
    return np.asarray(np.logical_and.reduce([holds.take(binned[column]) for column, holds in rule]))


def fitted_to_aim(
    rules: Rules,
    binned: dict[int, NDArray[np.uint8]],
    bins: Sequence[Bins],
    utility: Floats,
    aim: Aim,
    least_gain: float,
) -> Rules:
    """Moves one condition at a time: until the aim is kept exactly, then to use any room left."""
    if not rules:
        return rules
    rules, moves = [list(rule) for rule in rules], 0
    near, worth = _near(rules, binned, utility)
    while rules:
        flagged = np.array([matches(rule, near) for rule in rules])
        total = worth[flagged.any(axis=0)].sum(axis=0)
        options = list(_adjustments(rules, flagged, near, bins, worth))
        changes = np.concatenate([change for _, _, _, change in options])
        excess, after = _excess(total[None], aim)[0], _excess(total + changes, aim)
        gains = changes[:, WORTH] - aim.floor * changes[:, LOAD]
        if excess > 0:
            eased = excess - np.maximum(after, 0)
            merit = np.where(eased > 1e-9, gains / np.maximum(eased, 1e-9), -np.inf)
        else:
            merit = np.where(
                (after <= 0) & (gains > least_gain),
                gains / np.maximum(changes[:, LOAD], 1e-9),
                -np.inf,
            )
        if excess <= 0:
            moves += 1
            if merit.max() == -np.inf or moves > _MOST_ADJUSTMENTS:
                break
        if merit.max() == -np.inf:  # rules that hide behind each other
            rules.pop()
            continue
        moved = [(number, place, one) for number, place, choices, _ in options for one in choices]
        number, place, holds = moved[int(merit.argmax())]
        if holds.any():
            rules[number][place] = BinTest(rules[number][place].column, holds)
        else:
            del rules[number]
        if excess <= 0:  # a wider condition brings other rows near
            near, worth = _near(rules, binned, utility)
    return rules


def without_idle_conditions(
    rules: Rules,
    binned: dict[int, NDArray[np.uint8]],
    utility: Floats,
    fit_to_aim: Callable[[Rules], Rules],
) -> Rules:
    """Drops conditions that only save budget: the rows they spare are as good as those flagged.

    The other conditions make room, if that costs little of the catch.
    """
    if not rules:
        return rules
    near, worth = _near(rules, binned, utility)

    def totals(some: Rules, rows: dict[int, NDArray[np.uint8]], of: Floats) -> Floats:
        return np.asarray(of[np.any([matches(rule, rows) for rule in some], axis=0)].sum(axis=0))

    now = totals(rules, near, worth)
    for number, rule in enumerate(rules):
        for place in range(len(rule) if len(rule) > 1 else 0):
            wider = [*rules[:number], rule[:place] + rule[place + 1 :], *rules[number + 1 :]]
            added = totals(wider, near, worth) - now
            if added[WORTH] * now[LOAD] < _AS_GOOD * now[WORTH] * added[LOAD]:
                continue
            wider = fit_to_aim(wider)
            if wider and totals(wider, binned, utility)[WORTH] >= (1 - _SPARED) * now[WORTH]:
                return without_idle_conditions(wider, binned, utility, fit_to_aim)
    return rules


def _near(
    rules: Rules, binned: dict[int, NDArray[np.uint8]], utility: Floats
) -> tuple[dict[int, NDArray[np.uint8]], Floats]:
    """The rows that fail at most one condition of some rule. No others can come into play."""
    is_near = np.zeros(len(utility), bool)
    for rule in rules:
        is_near |= sum((~holds).view(np.uint8).take(binned[column]) for column, holds in rule) <= 1
    rows = np.flatnonzero(is_near)
    return {column: own.take(rows) for column, own in binned.items()}, utility.take(rows, axis=0)


def _excess(totals: Floats, aim: Aim) -> Floats:
    """The alerts too many, for the budget or for the precision."""
    load = totals[:, LOAD]
    too_many = load - totals[:, HITS] / aim.precision if aim.precision else -np.inf
    return np.asarray(np.maximum(load - aim.budget, too_many) - 1e-6)


def _adjustments(
    rules: Rules,
    flagged: Mask,
    binned: dict[int, NDArray[np.uint8]],
    bins: Sequence[Bins],
    utility: Floats,
) -> Iterator[tuple[int, int, Mask, Floats]]:
    """For each condition: what else it could hold for, and how each choice changes the totals."""
    n_flagging = flagged.sum(axis=0)
    for number, rule in enumerate(rules):
        is_free = n_flagging == flagged[number]
        for place, (column, holds) in enumerate(rule):
            others = rule[:place] + rule[place + 1 :]
            rows = np.flatnonzero(is_free & matches(others, binned) if others else is_free)
            sums = np.array(
                [np.bincount(binned[column][rows], by, len(holds)) for by in utility[rows].T]
            )
            slots, count = np.arange(len(holds)), bins[column].count
            if isinstance(bins[column], RankedBins):
                choices = (slots <= np.arange(1, count - 1)[:, None]) == holds[1]
                choices[:, MISSING_BIN] = holds[MISSING_BIN]
                choices = choices[: len(choices) * (holds[1] != holds[count - 1])]
            else:  # no label is added to those that a rule names
                named = holds[1:count] != holds[-1]
                choices = holds ^ (slots == np.arange(1, count)[:, None])
                choices = choices[holds[1:count] | (named & (named.sum() > 1))]
            choices = np.vstack([choices, np.zeros_like(holds)])  # which drops the rule
            yield number, place, choices, (choices * 1.0 - holds) @ sums.T
