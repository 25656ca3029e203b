"""The changes that the search tries on a draft list.

They are not blind: most take the best condition that a scan of a few columns finds, given the
rest of the list.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rulebook.distillation.drafts import (
    ONE,
    add_condition,
    drop_condition,
    insert_rule,
    move_rule,
    remove_rule,
)
from rulebook.distillation.layout import (
    BINS,
    FIRST,
    LENGTH,
    MISSING_BIN,
    Draft,
    Pool,
    Rows,
    Scratch,
    Terms,
)
from rulebook.distillation.scanning import gather_gains, lean_gains, new_condition, scan_columns
from rulebook.kernels import inner

_SKETCH_WORDS = 48  # a new rule is sketched on as few as this many words of rows
_NONE = -1

# The moves, each as the upper end of its share of a uniform draw.
_GROW, _MOVE, _REMOVE, _DROP, _FACTOR, _REPLACE = 0.2, 0.4, 0.47, 0.54, 0.6, 0.9


class Look(NamedTuple):
    """How to look for a rule's next condition."""

    price: float
    width: int  # how many random columns to scan
    lean: float  # see `lean_gains`
    tilt: float
    stride: int  # see `gather_gains`
    former: int  # a condition just taken out, whose column is always scanned; or _NONE


@inner
def propose(
    rows: Rows, pool: Pool, current: Draft, draft: Draft, scratch: Scratch, random: Generator,
    terms: Terms, price: float, is_full: bool,
) -> bool:  # fmt: skip
    """Change a copy of the current list at random. False if the change is not worth scoring."""
    n_rules, choice = draft.n_rules[0], random.random()
    if n_rules == 0 or choice < _GROW:
        rule = _start_rule(rows, current, draft, random, terms.max_length)
        if is_full and n_rules > 0:  # the new rule competes for another's place
            other = _draw(random, n_rules)
            remove_rule(draft, other + (other >= rule))
            rule -= other < rule
        return _grow_rule(rows, pool, draft, scratch, random, rule, terms.max_length, price)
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
    if length > 0 and (choice < _REPLACE or length == terms.max_length):
        former = drop_condition(draft.rules, rule, _draw(random, length))
    tilt = 1.0 if random.random() < 0.6 else 2.5 ** (2 * random.random() - 1)
    look = Look(price, 8, 0.0, tilt, 1, former if random.random() < 0.7 else _NONE)
    _extend(rows, pool, draft, scratch, random, rule, look)
    return True


@inner
def _draw(random: Generator, count: int) -> int:
    return int(random.random() * count)


@inner
def _extend(
    rows: Rows, pool: Pool, draft: Draft, scratch: Scratch, random: Generator, rule: int, look: Look
) -> float:
    """Give a rule the best condition found, if that pays; return what the rule then gains."""
    columns, former = scratch.columns, look.former
    width = min(look.width, len(columns))
    for place in range(width):
        other = place + _draw(random, len(columns) - place)
        if place == 0 and former != _NONE:
            other = 0
            while columns[other] != pool.column[former]:
                other += 1
        columns[place], columns[other] = columns[other], columns[place]
    count = gather_gains(rows, pool.bits, draft, rule, scratch, look.stride)
    total = lean_gains(scratch.gains, count, look.lean, look.tilt)
    column, gain = scan_columns(rows, scratch, count, total, width, look.price)
    if gain - look.price <= total:
        return total
    same = former != _NONE and pool.column[former] == column
    for slot in range(BINS if same else 0):
        same &= pool.holds[former, slot] == scratch.holds[slot]
    condition = former if same else new_condition(rows, pool, column, scratch.holds)
    add_condition(draft.rules, rule, condition)
    return gain


@inner
def _start_rule(rows: Rows, current: Draft, draft: Draft, random: Generator, longest: int) -> int:
    """Insert a rule above a row that is decided badly, at times with part of another's tests."""
    owner, outcome = _pick_wrong_row(rows, current, random)
    rule = owner if random.random() < 0.6 else _draw(random, owner + 1)
    insert_rule(draft, rule, outcome)
    if random.random() < 0.4:
        model = owner if random.random() < 0.5 else _draw(random, current.n_rules[0] + 1)
        for place in range(min(current.rules[model, LENGTH], longest - 1)):
            if random.random() < 0.7:
                add_condition(draft.rules, rule, current.rules[model, FIRST + place])
    return rule


@inner
def _pick_wrong_row(rows: Rows, draft: Draft, random: Generator) -> tuple[int, float]:
    """The rule that decides some row badly, and an outcome that would serve the row better."""
    worth = rows.worth
    owner, outcome, regret = 0, 0.0, -1.0
    for attempt in range(300):
        row, rule = _draw(random, len(worth)), 0
        while not (draft.decided[rule, row // 64] >> np.uint64(row % 64)) & ONE:
            rule += 1
        given = draft.outcome[rule]
        if rows.numeric:
            error = worth[row, 1] / worth[row, 0] - given
            wanted, loss = given + error * (0.3 + 0.7 * random.random()), error * error
        else:
            best = 0
            for k in range(worth.shape[1]):
                best = k if worth[row, k] > worth[row, best] else best
            wanted, loss = float(best), worth[row, best] - worth[row, int(given)]
        if loss > regret:
            owner, outcome, regret = rule, wanted, loss
        if regret > 0 and attempt >= 2:
            break
    return owner, outcome


@inner
def _grow_rule(
    rows: Rows, pool: Pool, draft: Draft, scratch: Scratch, random: Generator,
    rule: int, longest: int, price: float,
) -> bool:  # fmt: skip
    """Narrow a new rule on a sample of rows. If it shows promise, revise it on them all."""
    stride = 1 + _draw(random, len(rows.everyone) // _SKETCH_WORDS + 1)
    width = int(4 * (len(scratch.columns) / 2) ** random.random()) // 4 * 4 + 4
    steps = min(1 + _draw(random, 3), longest - draft.rules[rule, LENGTH])
    lean, gain = 0.3 + 0.7 * random.random(), 0.0
    for left in range(steps - 1, -1, -1):
        look = Look(price, width, lean if left else 0.0, 1.0, stride, _NONE)
        gain = _extend(rows, pool, draft, scratch, random, rule, look)
    if gain < 0.25 * price * draft.rules[rule, LENGTH]:
        return False
    for place in range(draft.rules[rule, LENGTH] - 1, -1, -1):
        look = Look(price, 4, 0.0, 1.0, 1, drop_condition(draft.rules, rule, place))
        _extend(rows, pool, draft, scratch, random, rule, look)
    return True


@inner
def _factor_out(
    rows: Rows, pool: Pool, draft: Draft, scratch: Scratch, shared: int, at: int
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
    holds[MISSING_BIN] &= rows.gaps[column]
    insert_rule(draft, at, 0.0)
    add_condition(draft.rules, at, new_condition(rows, pool, column, holds))
