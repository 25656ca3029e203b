"""The changes that the search tries on a draft list.

They are not blind: most take the best condition that a scan of a few columns finds, given the
rest of the list.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.distillation.search.best_condition import (
    gather_gains,
    lean_gains,
    new_condition,
    scan_columns,
)
from rulebook.distillation.search.drafts import (
    ONE,
    add_condition,
    decide_alert,
    decide_class,
    decide_number,
    drop_condition,
    insert_rule,
    move_rule,
    remove_rule,
)
from rulebook.distillation.search.structs import (
    ALERTS,
    BINS,
    FIRST,
    LENGTH,
    LOG_LOSS,
    MISSING_BIN,
    MISTAKES,
    PRICE,
    SQUARED,
    Constraints,
    Draft,
    Pool,
    Scratch,
    SearchRows,
)
from rulebook.kernels import inline, noinline

_SKETCH_WORDS = 48  # a new rule is sketched on as few as this many words of rows
_NONE = -1

# The moves, each as the upper end of its share of a uniform draw.
_GROW, _MOVE, _REMOVE, _DROP, _FACTOR, _REPLACE = 0.2, 0.4, 0.47, 0.54, 0.6, 0.9


class ScanParams(NamedTuple):
    """How to look for a rule's next condition."""

    penalty: float
    width: int  # how many random columns to scan
    lean: float  # see `lean_gains`
    tilt: float
    stride: int  # see `gather_gains`
    former: int  # a condition just taken out, whose column is always scanned; or _NONE


@noinline
def propose(
    rows: SearchRows, pool: Pool, current: Draft, draft: Draft, scratch: Scratch, random: Generator,
    constraints: Constraints, penalty: float, is_full: bool,
) -> bool:  # fmt: skip
    """Change a copy of the current list at random. False if the change is not worth scoring."""
    n_rules, choice = draft.n_rules[0], random.random()
    if rows.objective == ALERTS and (_GROW <= choice < _MOVE or _DROP <= choice < _FACTOR):
        choice = _FACTOR + random.random() * (1 - _FACTOR)  # alerts have no order
    if n_rules == 0 or choice < _GROW:
        rule = _start_rule(rows, current, draft, random, constraints.max_length)
        if is_full and n_rules > 0:  # the new rule competes for another's place
            other = _draw(random, n_rules)
            remove_rule(draft, other + (other >= rule))
            rule -= other < rule
        return _grow_rule(rows, pool, draft, scratch, random, rule, constraints.max_length, penalty)
    rule = _draw(random, n_rules)
    place = _draw(random, draft.rules[rule, LENGTH])
    if choice < _MOVE:
        move_rule(draft, rule, _draw(random, n_rules))
    elif choice < _REMOVE:
        remove_rule(draft, rule)
    elif choice < _DROP:
        drop_condition(draft.rules, rule, place)
    elif choice < _FACTOR:
        shared = draft.rules[rule, FIRST + place]
        _factor_out(rows, pool, draft, scratch, shared, _draw(random, rule + 1))
    if choice < _FACTOR:
        if random.random() < 0.7 or draft.n_rules[0] == 0:
            return True
        # Let a neighbour adapt to the change.
        rule = min(max(rule - _draw(random, 2), 0), draft.n_rules[0] - 1)
    former, length = _NONE, draft.rules[rule, LENGTH]
    if length > 0 and (choice < _REPLACE or length == constraints.max_length):
        former = drop_condition(draft.rules, rule, _draw(random, length))
    tilt = 1.0 if random.random() < 0.6 else 2.5 ** (2 * random.random() - 1)
    scan = ScanParams(penalty, 8, 0.0, tilt, 1, former if random.random() < 0.7 else _NONE)
    _extend(rows, pool, draft, scratch, random, rule, scan)
    return True


@noinline
def _draw(random: Generator, count: int) -> int:
    return int(random.random() * count)


@noinline
def _extend(
    rows: SearchRows,
    pool: Pool,
    draft: Draft,
    scratch: Scratch,
    random: Generator,
    rule: int,
    scan: ScanParams,
) -> float:
    """Give a rule the best condition found, if that pays; return what the rule then gains."""
    columns, former = scratch.columns, scan.former
    width = min(scan.width, len(columns))
    for place in range(width):
        other = place + _draw(random, len(columns) - place)
        if place == 0 and former != _NONE:
            other = 0
            while columns[other] != pool.column[former]:
                other += 1
        columns[place], columns[other] = columns[other], columns[place]
    count = gather_gains(rows, pool.bits, draft, rule, scratch, scan.stride)
    total = lean_gains(scratch.gains, count, scan.lean, scan.tilt)
    column, gain = scan_columns(rows, scratch, count, total, width, scan.penalty)
    if gain - scan.penalty <= total:
        return total
    same = former != _NONE and pool.column[former] == column
    for slot in range(BINS if same else 0):
        same &= pool.holds[former, slot] == scratch.holds[slot]
    condition = former if same else new_condition(rows, pool, column, scratch.holds)
    add_condition(draft.rules, rule, condition)
    return gain


@noinline
def _start_rule(
    rows: SearchRows, current: Draft, draft: Draft, random: Generator, longest: int
) -> int:
    """Insert a rule above a row that is decided badly, at times with part of another's tests."""
    if rows.objective == ALERTS:
        rule = owner = int(current.n_rules[0])
        insert_rule(draft, rule)
        decide_alert(draft.outcome[rule], True, rows.prior[PRICE] * (0.7 + 0.6 * random.random()))
    else:
        owner, row = _pick_wrong_row(rows, current, random)
        rule = owner if random.random() < 0.6 else _draw(random, owner + 1)
        insert_rule(draft, rule)
        _move_towards(draft.outcome[rule], current.outcome[owner], rows, row, random)
    if random.random() < 0.4:
        model = owner if random.random() < 0.5 else _draw(random, current.n_rules[0] + 1)
        for place in range(min(current.rules[model, LENGTH], longest - 1)):
            if random.random() < 0.7:
                add_condition(draft.rules, rule, current.rules[model, FIRST + place])
    return rule


@noinline
def _pick_wrong_row(rows: SearchRows, draft: Draft, random: Generator) -> tuple[int, int]:
    """A row that is decided badly, after the rule that decides it."""
    owner, worst, regret = 0, 0, -1.0
    for attempt in range(300):
        row, rule = _draw(random, len(rows.utility)), 0
        while not (draft.decided[rule, row // 64] >> np.uint64(row % 64)) & ONE:
            rule += 1
        utility, given = rows.utility[row], draft.outcome[rule]
        loss = (utility[1] / utility[0] - given[1] / 2) ** 2 if rows.objective == SQUARED else 0.0
        if rows.objective != SQUARED:
            loss = utility[_most_neglected(utility, given, rows.objective)] * (
                rows.objective == MISTAKES
            )
            for k in range(len(given)):
                loss -= utility[k] * given[k]
        if loss > regret:
            owner, worst, regret = rule, row, loss
        if regret > 0 and (attempt >= 2 or rows.objective == LOG_LOSS):
            break
    return owner, worst


@inline
def _most_neglected(utility: NDArray[np.float32], given: Floats, objective: int) -> int:
    """The class that a row wants most, or most beyond the share that it is given."""
    wanted, most = 0, -1.0
    for k in range(len(utility)):
        want = utility[k] * (math.exp(-given[k]) if objective == LOG_LOSS else 1.0)
        wanted, most = (k, want) if want > most else (wanted, most)
    return wanted


@noinline
def _move_towards(
    outcome: Floats, given: Floats, rows: SearchRows, row: int, random: Generator
) -> None:
    """Make `outcome` one that would serve the row better than the given one does."""
    utility = rows.utility[row]
    if rows.objective == SQUARED:
        error = utility[1] / utility[0] - given[1] / 2
        decide_number(outcome, given[1] / 2 + error * (0.3 + 0.7 * random.random()))
        return
    wanted = _most_neglected(utility, given, rows.objective)
    if rows.objective == MISTAKES:
        decide_class(outcome, wanted)
        return
    step = 0.4 + 3 * random.random() ** 2  # in log odds
    total = math.log1p(math.exp(given[wanted]) * math.expm1(step))
    for k in range(len(outcome)):
        outcome[k] = given[k] + step * (k == wanted) - total


@noinline
def _grow_rule(
    rows: SearchRows, pool: Pool, draft: Draft, scratch: Scratch, random: Generator,
    rule: int, longest: int, penalty: float,
) -> bool:  # fmt: skip
    """Narrow a new rule on a sample of rows. If it shows promise, revise it on them all."""
    stride = 1 + _draw(random, len(rows.everyone) // _SKETCH_WORDS + 1)
    width = int(4 * (len(scratch.columns) / 2) ** random.random()) // 4 * 4 + 4
    steps = min(1 + _draw(random, 3), longest - draft.rules[rule, LENGTH])
    lean, gain = 0.3 + 0.7 * random.random(), 0.0
    for left in range(steps - 1, -1, -1):
        scan = ScanParams(penalty, width, lean if left else 0.0, 1.0, stride, _NONE)
        gain = _extend(rows, pool, draft, scratch, random, rule, scan)
    if gain < 0.25 * penalty * draft.rules[rule, LENGTH]:
        return False
    for place in range(draft.rules[rule, LENGTH] - 1, -1, -1):
        scan = ScanParams(penalty, 4, 0.0, 1.0, 1, drop_condition(draft.rules, rule, place))
        _extend(rows, pool, draft, scratch, random, rule, scan)
    return True


@noinline
def _factor_out(
    rows: SearchRows, pool: Pool, draft: Draft, scratch: Scratch, shared: int, at: int
) -> None:
    """Put the opposite of a condition first, so that the rules beneath need not repeat it."""
    column, holds = pool.column[shared], scratch.holds
    for rule in range(at, draft.n_rules[0]):
        for place in range(draft.rules[rule, LENGTH] - 1, -1, -1):
            condition, differences = draft.rules[rule, FIRST + place], 0
            for slot in range(1, rows.n_bins[column]):
                differences += pool.holds[condition, slot] != pool.holds[shared, slot]
            if pool.column[condition] == column and differences <= rows.n_bins[column] // 8:
                drop_condition(draft.rules, rule, place)
    for slot in range(BINS):
        holds[slot] = not pool.holds[shared, slot]
    holds[MISSING_BIN] &= rows.has_missing[column]
    insert_rule(draft, at)
    for k in range(draft.outcome.shape[1]):
        draft.outcome[at, k] = draft.outcome[draft.n_rules[0], k]
    add_condition(draft.rules, at, new_condition(rows, pool, column, holds))
