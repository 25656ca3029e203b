"""Kernels that edit a draft list and score it exactly."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.distillation.search.structs import (
    ALERTS,
    BUDGET,
    FIRST,
    FLOOR,
    HITS,
    LENGTH,
    LOAD,
    LOG_LOSS,
    NEW,
    ORIGIN,
    PRECISION,
    PRICE,
    REAL,
    SHORTFALL,
    SQUARED,
    STIFFNESS,
    SYNTHETIC,
    WORTH,
    Constraints,
    Draft,
    Pool,
    SearchRows,
)
from rulebook.intrinsics import trailing_zeros
from rulebook.kernels import inline, noinline

Bitsets = NDArray[np.uint64]
UNDECIDED, MATCHED = 0, 1  # the rows of `Scratch.sets`
ONE = np.uint64(1)
# Too little to pay for a condition; of lists that decide alike, it picks the one with purer rules.
_PURITY = 3e-4


@noinline
def copy_rules(source: Draft, draft: Draft) -> None:
    """Start `draft` as the rules of `source`, each remembering where it stood."""
    rules, outcome = source.rules, source.outcome
    draft.n_rules[0] = source.n_rules[0]
    for rule in range(source.n_rules[0] + 1):
        for field in range(LENGTH, FIRST + rules[rule, LENGTH]):
            draft.rules[rule, field] = rules[rule, field]
        draft.rules[rule, ORIGIN] = rule
        for k in range(outcome.shape[1]):
            draft.outcome[rule, k] = outcome[rule, k]


@noinline
def move_rule(draft: Draft, at: int, to: int) -> None:
    """Move a rule; those in between close up."""
    rules, outcome = draft.rules, draft.outcome
    step = 1 if to > at else -1
    for here in range(at, to, step):
        there = here + step
        for field in range(rules.shape[1]):
            rules[here, field], rules[there, field] = rules[there, field], rules[here, field]
        for k in range(outcome.shape[1]):
            outcome[here, k], outcome[there, k] = outcome[there, k], outcome[here, k]


@noinline
def insert_rule(draft: Draft, at: int) -> None:
    """Insert a rule with no conditions yet, and no outcome."""
    draft.n_rules[0] += 1
    last = draft.n_rules[0]
    draft.rules[last, ORIGIN], draft.rules[last, LENGTH] = NEW, 0
    move_rule(draft, last, at)


@noinline
def remove_rule(draft: Draft, at: int) -> None:
    """Remove a rule. When it is the else, the last rule takes over its place."""
    move_rule(draft, at, draft.n_rules[0])
    draft.n_rules[0] -= 1
    draft.rules[draft.n_rules[0], LENGTH] = 0


@noinline
def add_condition(rules: NDArray[np.int64], rule: int, condition: int) -> None:
    rules[rule, FIRST + rules[rule, LENGTH]] = condition
    rules[rule, LENGTH] += 1


@noinline
def drop_condition(rules: NDArray[np.int64], rule: int, place: int) -> int:
    """Take out a rule's condition, and return its id."""
    condition: int = rules[rule, FIRST + place]
    rules[rule, LENGTH] -= 1
    rules[rule, FIRST + place] = rules[rule, FIRST + rules[rule, LENGTH]]
    return condition


@noinline
def claim(pool: Pool, draft: Draft) -> tuple[int, float]:
    """Mark a draft's conditions as taken; return their number and their cost."""
    size, cost = 0, 0.0
    for rule in range(draft.n_rules[0]):
        for place in range(draft.rules[rule, LENGTH]):
            condition = draft.rules[rule, FIRST + place]
            pool.taken[condition] = True
            size, cost = size + 1, cost + pool.cost[condition]
    return size, cost


@noinline
def copy_set(source: Bitsets, target: Bitsets) -> None:
    for word in range(len(target)):
        target[word] = source[word]


@noinline
def take_matches(bits: Bitsets, rules: NDArray[np.int64], rule: int, sets: Bitsets) -> None:
    """Move the UNDECIDED rows that a rule matches into MATCHED."""
    undecided, matched = sets[UNDECIDED], sets[MATCHED]
    copy_set(undecided, matched)
    for place in range(rules[rule, LENGTH]):
        condition = bits[rules[rule, FIRST + place]]
        for word in range(len(matched)):
            matched[word] &= condition[word]
    for word in range(len(matched)):
        undecided[word] ^= matched[word]


@noinline
def tally(
    rows: SearchRows,
    bits: Bitsets,
    current: Draft,
    draft: Draft,
    sets: Bitsets,
    constraints: Constraints,
) -> float:
    """Settle a draft's outcomes, drop its rules of too little support, and return its utility."""
    copy_set(rows.everyone, sets[UNDECIDED])
    rule = 0
    while rule <= draft.n_rules[0]:
        if draft.rules[rule, LENGTH] == 0:
            draft.n_rules[0] = rule
        take_matches(bits, draft.rules, rule, sets)
        copy_set(sets[MATCHED], draft.decided[rule])
        _update_sums(rows, current, draft, rule)
        support = draft.support[rule]
        is_enough = support[0] >= constraints.min_support and support[1] >= constraints.min_events
        if is_enough or draft.n_rules[0] == 0:
            rule += 1
            continue
        remove_rule(draft, rule)
        resume = min(rule, draft.n_rules[0])
        for word in range(sets.shape[1]):
            sets[UNDECIDED, word] |= draft.decided[rule, word] | draft.decided[resume, word]
        rule = resume
    return (
        _settle_alerts(draft, rows.prior)
        if rows.objective == ALERTS
        else _settle_outcomes(draft, rows)
    )


@noinline
def _update_sums(rows: SearchRows, current: Draft, draft: Draft, rule: int) -> None:
    """Reads only the rows that the rule gains or loses against its origin in `current`."""
    origin, sums, utility = draft.rules[rule, ORIGIN], draft.sums[rule], rows.utility
    support = 0 if origin == NEW else current.support[origin, 0]
    events = 0 if origin == NEW else current.support[origin, 1]
    for kind in range(2):
        for k in range(utility.shape[1]):
            sums[kind, k] = 0.0 if origin == NEW else current.sums[origin, kind, k]
    for word in range(len(rows.everyone)):
        now = draft.decided[rule, word]
        changed = now if origin == NEW else now ^ current.decided[origin, word]
        while changed:
            bit = trailing_zeros(changed)
            changed &= changed - ONE
            row = np.uint64(word * 64) + bit
            sign = np.int64((now >> bit) & ONE) * 2 - 1
            is_real = np.int64(row) < rows.n_real
            support += sign * is_real
            events += sign * rows.is_event[row]
            for k in range(utility.shape[1]):
                sums[REAL if is_real else SYNTHETIC, k] += sign * utility[row, k]
    draft.support[rule, 0], draft.support[rule, 1] = support, events


@noinline
def _settle_outcomes(draft: Draft, rows: SearchRows) -> float:
    """Give each rule the outcome that its real rows call for; return what that earns on all."""
    earned = 0.0
    for rule in range(draft.n_rules[0] + 1):
        real, outcome = draft.sums[rule, REAL], draft.outcome[rule]
        best, total, squares = 0, 0.0, 0.0
        for k in range(len(real)):
            best = k if real[k] > real[best] else best
            total, squares = total + real[k] + rows.prior[k], squares + real[k] * real[k]
        if rows.objective == SQUARED:
            decide_number(outcome, real[1] / real[0])
        elif rows.objective == LOG_LOSS:
            best = _best_decision(real, rows.bonus)
            for k in range(len(real)):
                outcome[k] = (
                    math.log((max(real[k], 0.0) + rows.prior[k]) / total) + rows.bonus[k, best]
                )
        else:
            decide_class(outcome, best)
            earned += _PURITY * squares / total if total > 0 else 0.0
        for k in range(len(real)):
            earned += outcome[k] * (real[k] + draft.sums[rule, SYNTHETIC, k])
    return earned


@inline
def _settle_alerts(draft: Draft, terms: Floats) -> float:
    """What the flagged rows are worth, less a price for each that climbs as the budget runs out.

    The price is the floor far below the budget, and PRICE at it. Each hit that the alerts lack for
    their precision costs SHORTFALL.
    """
    worth = hits = load = 0.0
    for rule in range(draft.n_rules[0]):
        for kind in range(2):
            sums = draft.sums[rule, kind]
            worth, hits, load = worth + sums[WORTH], hits + sums[HITS], load + sums[LOAD]
    climb = (terms[PRICE] - terms[FLOOR]) * (max(load, 0.0) / terms[BUDGET]) ** terms[STIFFNESS]
    lacking = terms[PRECISION] * load - hits
    price = min(max(terms[FLOOR] + climb, 0.7 * terms[PRICE]), 1.3 * terms[PRICE])
    for rule in range(draft.n_rules[0] + 1):
        decide_alert(draft.outcome[rule], rule < draft.n_rules[0], price)
    paid = load * (terms[FLOOR] + climb / (terms[STIFFNESS] + 1))
    return float(worth - paid - terms[SHORTFALL] * max(lacking, 0.0))


@inline
def decide_alert(outcome: Floats, flags: bool, price: float) -> None:
    outcome[WORTH], outcome[HITS], outcome[LOAD] = flags, 0.0, -price * flags


@inline
def _best_decision(sums: Floats, bonus: Floats) -> int:
    best, most = 0, -math.inf
    for decided in range(len(sums)):
        earned = 0.0
        for k in range(len(sums)):
            earned += sums[k] * bonus[k, decided]
        best, most = (decided, earned) if earned > most else (best, most)
    return best


@inline
def decide_number(outcome: Floats, number: float) -> None:
    outcome[0], outcome[1] = -number * number, 2 * number


@inline
def decide_class(outcome: Floats, decided: int) -> None:
    for k in range(len(outcome)):
        outcome[k] = k == decided
