"""Simulated annealing for the list that earns most after paying for its conditions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rulebook.distillation.drafts import claim, copy_rules, tally
from rulebook.distillation.layout import (
    FIRST,
    LENGTH,
    Draft,
    Pool,
    Rows,
    Scratch,
    Terms,
    empty_draft,
    empty_pool,
    empty_scratch,
)
from rulebook.distillation.moves import propose
from rulebook.distillation.scanning import new_condition
from rulebook.kernels import kernel

_COLDEST = 0.08  # times the price
_QUENCH = 0.1  # the share of moves, at the end, that must not lose anything


class BinTest(NamedTuple):
    column: int
    holds: NDArray[np.bool_]  # per bin


class Found(NamedTuple):
    """A list as the search leaves it. `outcomes` ends with the else's."""

    rules: Sequence[Sequence[BinTest]] = ()
    outcomes: Sequence[float] = ()
    score: float = -math.inf

    @property
    def size(self) -> int:
        return sum(map(len, self.rules))


def improve(
    start: Found, rows: Rows, terms: Terms, moves: int, hottest: float, random: Generator
) -> Found:
    """The best list met on one annealing run from `start`. `hottest` is in units of worth."""
    # Room for the best list, the current one, and what a single move adds.
    pool = empty_pool(rows, 2 * (terms.max_size + terms.max_length + 1))
    best, current, draft = (empty_draft(rows, terms) for _ in range(3))
    best.n_rules[0], entered = len(start.rules), 0
    for rule, tests in enumerate(start.rules):
        best.rules[rule, LENGTH] = len(tests)
        for place, test in enumerate(tests):
            pool.column[entered], pool.holds[entered] = test
            best.rules[rule, FIRST + place] = entered
            entered += 1
    drafts, scratch = (best, current, draft), empty_scratch(rows)
    score = _anneal(rows, terms, pool, drafts, scratch, random, entered, moves, hottest)
    n_rules = best.n_rules[0]
    ids = (fields[FIRST : FIRST + fields[LENGTH]] for fields in best.rules[:n_rules])
    rules = [[BinTest(int(pool.column[i]), pool.holds[i].copy()) for i in rule] for rule in ids]
    return Found(rules, best.outcome[: n_rules + 1].tolist(), score)


@kernel
def _anneal(
    rows: Rows, terms: Terms, pool: Pool, drafts: tuple[Draft, Draft, Draft], scratch: Scratch,
    random: Generator, entered: int, moves: int, hottest: float,
) -> float:  # fmt: skip
    """Improve the rules of the first draft in place, and return their worth after costs."""
    best, current, draft = drafts
    for condition in range(entered):  # entered in order, each keeps its id
        new_condition(rows, pool, pool.column[condition], pool.holds[condition])
    tally(rows, pool.bits, draft, best, scratch.sets, terms.min_support)
    copy_rules(best, current)
    earned = tally(rows, pool.bits, best, current, scratch.sets, terms.min_support)
    size, cost = claim(pool, current)
    record = earned - terms.price * cost
    for move in range(moves):
        elapsed = move / (moves * (1 - _QUENCH))
        heat = hottest * (_COLDEST * terms.price / hottest) ** elapsed if elapsed < 1 else 0.0
        price = max(terms.price, heat)  # or a hot search would fill the list with noise
        for condition in range(len(pool.taken)):
            pool.taken[condition] = False
        claim(pool, best)
        claim(pool, current)
        copy_rules(current, draft)
        is_full = (
            current.n_rules[0] == terms.max_rules or size + random.random() * 2 > terms.max_size
        )
        if not propose(rows, pool, current, draft, scratch, random, terms, price, is_full):
            continue
        new_earned = tally(rows, pool.bits, current, draft, scratch.sets, terms.min_support)
        new_size, new_cost = claim(pool, draft)
        if draft.n_rules[0] > terms.max_rules or new_size > terms.max_size:
            continue
        if new_earned - earned - price * (new_cost - cost) >= heat * math.log(1 - random.random()):
            current, draft = draft, current
            earned, size, cost = new_earned, new_size, new_cost
            if earned - terms.price * cost > record:
                record = earned - terms.price * cost
                copy_rules(current, best)
    return record
