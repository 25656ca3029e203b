"""Simulated annealing for the list that earns most after paying for its conditions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rulebook.distillation.search.best_condition import new_condition
from rulebook.distillation.search.drafts import claim, copy_rules, tally
from rulebook.distillation.search.moves import propose
from rulebook.distillation.search.structs import (
    FIRST,
    LENGTH,
    Constraints,
    Draft,
    Pool,
    Scratch,
    SearchRows,
    empty_draft,
    empty_pool,
    empty_scratch,
)
from rulebook.kernels import kernel

_COLDEST = 0.08  # times the penalty
_QUENCH = 0.1  # the share of moves, at the end, that must not lose anything


class BinTest(NamedTuple):
    column: int
    holds: NDArray[np.bool_]  # per bin


class Found(NamedTuple):
    """A list as the search leaves it. `outcomes` ends with the else's."""

    rules: Sequence[Sequence[BinTest]] = ()
    outcomes: Sequence[Sequence[float]] = ()
    score: float = -math.inf

    @property
    def size(self) -> int:
        return sum(map(len, self.rules))


def improve(
    start: Found,
    rows: SearchRows,
    constraints: Constraints,
    moves: int,
    start_temperature: float,
    random: Generator,
) -> Found:
    """The best list met on one annealing run from `start`. Temperature is in units of utility."""
    # Room for the best list, the current one, and what a single move adds.
    pool = empty_pool(rows, 2 * (constraints.max_size + constraints.max_length + 1))
    best, current, draft = (empty_draft(rows, constraints) for _ in range(3))
    best.n_rules[0], entered = len(start.rules), 0
    for rule, tests in enumerate(start.rules):
        best.rules[rule, LENGTH] = len(tests)
        for place, test in enumerate(tests):
            pool.column[entered], pool.holds[entered] = test
            best.rules[rule, FIRST + place] = entered
            entered += 1
    drafts, scratch = (best, current, draft), empty_scratch(rows)
    score = _anneal(
        rows, constraints, pool, drafts, scratch, random, entered, moves, start_temperature
    )
    n_rules = best.n_rules[0]
    ids = (fields[FIRST : FIRST + fields[LENGTH]] for fields in best.rules[:n_rules])
    rules = [[BinTest(int(pool.column[i]), pool.holds[i].copy()) for i in rule] for rule in ids]
    return Found(rules, best.outcome[: n_rules + 1].tolist(), score)


@kernel
def _anneal(
    rows: SearchRows,
    constraints: Constraints,
    pool: Pool,
    drafts: tuple[Draft, Draft, Draft],
    scratch: Scratch,
    random: Generator,
    entered: int,
    moves: int,
    start_temperature: float,
) -> float:
    """Improve the rules of the first draft in place, and return their utility after costs."""
    best, current, draft = drafts
    for condition in range(entered):  # entered in order, each keeps its id
        new_condition(rows, pool, pool.column[condition], pool.holds[condition])
    tally(rows, pool.bits, draft, best, scratch.sets, constraints)
    copy_rules(best, current)
    earned = tally(rows, pool.bits, best, current, scratch.sets, constraints)
    size, cost = claim(pool, current)
    record = earned - constraints.penalty * cost
    for move in range(moves):
        elapsed = move / (moves * (1 - _QUENCH))
        temperature = (
            start_temperature * (_COLDEST * constraints.penalty / start_temperature) ** elapsed
            if elapsed < 1
            else 0.0
        )
        penalty = max(
            constraints.penalty, temperature
        )  # or a hot search would fill the list with noise
        for condition in range(len(pool.taken)):
            pool.taken[condition] = False
        claim(pool, best)
        claim(pool, current)
        copy_rules(current, draft)
        is_full = (
            current.n_rules[0] == constraints.max_rules
            or size + random.random() * 2 > constraints.max_size
        )
        if not propose(rows, pool, current, draft, scratch, random, constraints, penalty, is_full):
            continue
        new_earned = tally(rows, pool.bits, current, draft, scratch.sets, constraints)
        new_size, new_cost = claim(pool, draft)
        if draft.n_rules[0] > constraints.max_rules or new_size > constraints.max_size:
            continue
        if new_earned - earned - penalty * (new_cost - cost) >= temperature * math.log(
            1 - random.random()
        ):
            current, draft = draft, current
            earned, size, cost = new_earned, new_size, new_cost
            if earned - constraints.penalty * cost > record:
                record = earned - constraints.penalty * cost
                copy_rules(current, best)
    return record
