"""The search kernels against brute force, on rows small enough to try every list."""

import itertools

import numpy as np
import pytest

from rulebook.distillation.search.annealing import Found, improve
from rulebook.distillation.search.best_condition import MISSING_COST
from rulebook.distillation.search.structs import (
    BINS,
    LOG_LOSS,
    MISTAKES,
    SQUARED,
    Constraints,
    SearchRows,
)

N_ROWS, N_REAL, N_BINS = 192, 100, 5
PRICE, LABEL_COST = 0.004, 0.2  # naming one of four labels takes two bits of a condition's ten
RANKED = np.array([True, True, False])


def random_rows(seed, n_classes):
    """Three columns with gaps, the last of labels. No classes: a number. Three: log loss."""
    random = np.random.default_rng(seed)
    bins = random.integers(N_BINS, size=(3, N_ROWS), dtype=np.uint8)
    signal = sum(random.normal(size=(N_BINS, max(n_classes, 1)))[column] for column in bins)
    signal += random.normal(size=signal.shape) - signal.mean(axis=0)
    if n_classes:
        utility = np.exp(signal) / np.exp(signal).sum(axis=1, keepdims=True)
    else:
        utility = np.column_stack([np.ones(N_ROWS), signal / signal.std()])
    utility = (utility * random.uniform(0.5, 1.5, (N_ROWS, 1)) / N_ROWS).astype(np.float32)
    everyone = np.full(N_ROWS // 64, 2**64 - 1, np.uint64)
    sizes, gaps = np.full(3, N_BINS), np.ones(3, bool)
    is_event = ((random.random(N_ROWS) < 0.4) & (np.arange(N_ROWS) < N_REAL)).view(np.uint8)
    objective = {0: SQUARED, 3: LOG_LOSS}.get(n_classes, MISTAKES)
    prior = np.full(utility.shape[1], 0.01 * (objective == LOG_LOSS))
    bonus = np.eye(n_classes) - 1
    return SearchRows(
        bins, sizes, RANKED, gaps, utility, everyone, N_REAL, is_event, objective, prior, bonus
    )


def every_condition():
    for column, holds in itertools.product(range(3), itertools.product([False, True], repeat=5)):
        flips = np.count_nonzero(np.diff(holds[1:]))
        if len(set(holds)) == 2 and (flips <= 1 or not RANKED[column]):
            yield column, np.pad(holds, (0, BINS - N_BINS))


def cost(column, holds):
    listed = min(holds[1:N_BINS].sum(), (~holds[1:N_BINS]).sum())
    extras = MISSING_COST * holds[0] + LABEL_COST * (listed - 1) * (not RANKED[column])
    return 1 + extras * (listed > 0)


def deciding_rules(rules, rows):
    matches = [np.all([holds[rows.bins[c]] for c, holds in rule], axis=0) for rule in rules]
    return np.argmax([*matches, np.ones(N_ROWS, bool)], axis=0)


def score(rules, rows):
    """(worth after costs, outcomes, real support), each rule's outcome set by its real rows."""
    deciding, utility = deciding_rules(rules, rows), rows.utility.astype(float)
    total, outcomes = -PRICE * sum(cost(*test) for rule in rules for test in rule), []
    for rule in range(len(rules) + 1):
        real, every = (utility[:n][deciding[:n] == rule].sum(axis=0) for n in (N_REAL, N_ROWS))
        if rows.objective == SQUARED:
            mean = real[1] / (real[0] or 1)
            outcome = np.array([-(mean**2), 2 * mean])
        else:
            outcome = np.eye(len(real))[real.argmax()]
        if rows.objective == LOG_LOSS:
            outcome += np.log((real + rows.prior) / (real + rows.prior).sum()) - 1
        total += outcome @ every
        outcomes.append(outcome)
    return total, outcomes, np.bincount(deciding[:N_REAL], minlength=len(rules) + 1)


def search(rows, constraints, moves=4000, start=None):
    return improve(start or Found(), rows, constraints, moves, 5 * PRICE, np.random.default_rng(0))


@pytest.mark.parametrize("n_classes", [0, 2, 3, 4])
@pytest.mark.parametrize("seed", range(4))
def test_running_sums_agree_with_a_recount_and_limits_hold(seed, n_classes):
    rows = random_rows(seed, n_classes)
    found = search(rows, Constraints(PRICE, 4, 2, 6, 7, 4))
    total, outcomes, support = score(found.rules, rows)
    assert found.score == pytest.approx(total, abs=3e-4)  # the tie-break by purity is that small
    assert np.array(found.outcomes) == pytest.approx(np.array(outcomes))
    assert 0 < len(found.rules) <= 4 and found.size <= 6 and max(map(len, found.rules)) <= 2
    assert support.min() >= 7
    assert np.bincount(deciding_rules(found.rules, rows), rows.is_event).min() >= 4


@pytest.mark.parametrize("n_classes", [0, 2, 3, 4])
@pytest.mark.parametrize("seed", range(2))
def test_the_best_list_of_two_conditions_is_found(seed, n_classes):
    rows, conditions = random_rows(seed, n_classes), list(every_condition())
    pairs = list(itertools.product(conditions, repeat=2))
    lists = [[[a]] for a in conditions] + [[[a, b]] for a, b in pairs]
    lists += [[[a], [b]] for a, b in pairs]
    scored = (score(rules, rows) for rules in lists)
    best = max(total for total, _, support in scored if support.all())
    found = search(rows, Constraints(PRICE, 2, 2, 2, 1))
    assert score(found.rules, rows)[0] >= best - PRICE / 2


def test_a_search_never_returns_worse_than_its_start():
    rows, constraints = random_rows(0, 3), Constraints(PRICE, 10, 3, 20, 1)
    start = search(rows, constraints)
    assert search(rows, constraints, 50, start).score >= start.score - 1e-9
