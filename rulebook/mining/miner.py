"""From a table to alert rules. A fifth of the rows keep their outcomes from the search."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Mask
from rulebook.distillation.search.structs import LOAD, WORTH, Constraints
from rulebook.distillation.teachers import quick_teacher
from rulebook.distillation.training_set import core_of, drawn_by, emphasis_of, strata_of
from rulebook.ir.conditions import Expression
from rulebook.mining.columns import binned, bins_of, conditions_of
from rulebook.mining.options import MineOptions
from rulebook.mining.search import (
    Aim,
    Rules,
    fitted_to_aim,
    matches,
    search_alerts,
    without_idle_conditions,
)
from rulebook.training.dataset import Dataset
from rulebook.training.folds import assign_folds

HELD_OUT_ONE_IN = 5
_SEARCHED_ROWS = 30_000
_TAUGHT_EVENTS = 800  # with many more, the outcomes need no teacher
_TEACHERS_SHARE = 0.7
# A condition must catch this many events, more without a teacher, and this share of the catch.
_PENALTY, _UNTAUGHT_PENALTY, _LEAST_CATCH = 0.15, 3.0, 0.001
_FEWEST_ALERTS = 5  # that a rule adds to the others


class Miner:
    """Mines rules for any aim from one table, whose teacher is asked only once.

    Only rows that are `free` can get a new alert.
    """

    def __init__(
        self, dataset: Dataset, options: MineOptions, money: Floats | None, free: Mask
    ) -> None:
        self._dataset, self._options, self._seed = dataset, options, options.seed
        random = np.random.default_rng(self._seed)
        self.held = assign_folds(HELD_OUT_ONE_IN, dataset, dataset.sample, self._seed) == 0
        seen = dataset.take(~self.held)
        core = core_of(seen, emphasis_of(seen, strata_of(seen)), random)[1]
        teacher, y, weight = (
            quick_teacher(core, self._seed),
            dataset.events.astype(float),
            dataset.sample.weight,
        )
        self.rate = float(np.average(y[~self.held], weights=weight[~self.held]))
        self._n_events = int(y[~self.held].sum())
        self._risk = np.full(len(y), self.rate) if teacher is None else teacher(dataset.table)
        self._trust = (
            0.0
            if teacher is None
            else _TEACHERS_SHARE * min(1, _TAUGHT_EVENTS / self._n_events) ** 2
        )
        # Held-out rows count against the budget, and are events as far as the other rows say.
        hits = np.where(self.held, self._trust * self._risk, y + self._trust * (self._risk - y))
        told = np.average(np.where(self.held, self._trust, 1), weights=weight)
        hits *= weight / told
        self._money = np.ones(len(y)) if money is None else np.maximum(money, 0)
        self._hit_worth = float(np.average(self._money, weights=hits + 1e-12)) or 1.0
        self._utility = np.column_stack([hits * self._money, hits, weight]) * free[:, None]
        self._draw(free, random)

    def _draw(self, free: Mask, random: np.random.Generator) -> None:
        """The search sees every event and the rows most like them, and a few of all others."""
        dataset, chance = self._dataset, free.astype(float)
        if free.sum() > _SEARCHED_ROWS:
            is_event = free & ~self.held & dataset.events
            keen = np.where(is_event, np.inf, np.sqrt(self._risk) * dataset.sample.weight) * free
            keen[~free] = 0
            chance = np.minimum(keen * (_SEARCHED_ROWS * 2 / 3) / keen[~is_event].sum(), 1)
            chance[is_event] = min(_SEARCHED_ROWS / 3 / max(is_event.sum(), 1), 1)
        rows = random.permutation(np.flatnonzero(drawn_by(chance, random)))
        self._drawn_utility = self._utility[rows] / chance[rows, None]
        drawn = dataset.table.take(rows)
        self._bins = bins_of(drawn, dataset.input_names)
        self._drawn = binned(drawn, dataset.input_names, self._bins)
        self._all_binned: dict[int, NDArray[np.uint8]] = {}

    def mine(self, budget: float, precision: float) -> list[Expression]:
        """The rules that catch most come first."""
        dataset, options, aim = self._dataset, self._options, self._aim(budget, precision)
        unit = float(dataset.sample.weight[dataset.events].mean()) * self._hit_worth
        caught = min(self._utility[:, WORTH].sum(), budget * self._hit_worth)
        penalty = max(
            unit * (_PENALTY + _UNTAUGHT_PENALTY * max(1 - self._trust / _TEACHERS_SHARE, 0)),
            _LEAST_CATCH * caught,
        )
        longest = min(options.max_conditions_per_rule, options.size)
        constraints = Constraints(penalty, options.size, longest, options.size, _FEWEST_ALERTS)
        rules = search_alerts(
            self._drawn,
            self._bins,
            self._drawn_utility,
            aim,
            constraints,
            self._seed,
            dataset.threads,
        )
        for column in {test.column for rule in rules for test in rule} - self._all_binned.keys():
            name = dataset.input_names[column]
            self._all_binned[column] = binned(dataset.table, [name], [self._bins[column]])[0]

        def fit_to_aim(some: Rules) -> Rules:
            return fitted_to_aim(
                some, self._all_binned, self._bins, self._utility, aim, penalty / 20
            )

        rules = fit_to_aim(rules)
        if dataset.n_rows <= _SEARCHED_ROWS:  # in a larger table each trial takes seconds
            rules = without_idle_conditions(rules, self._all_binned, self._utility, fit_to_aim)
        rules.sort(key=lambda rule: -self._utility[matches(rule, self._all_binned), WORTH].sum())
        return conditions_of(dataset, self._bins, rules)

    def _aim(self, budget: float, precision: float) -> Aim:
        """An alert must do clearly better than a row at random, and half as well as is asked."""
        weight = self._utility[:, LOAD]
        average = self._utility[:, WORTH].sum() / weight.sum()
        floor = max(
            min(1.2 * average, (average + self._hit_worth) / 2), precision / 2 * self._hit_worth
        )
        price = 1.5 * floor
        if budget < weight.sum():
            expected = self._risk * self._money
            step = len(weight) // 200_000 + 1
            marginal = np.quantile(
                expected[::step],
                1 - budget / weight.sum(),
                weights=weight[::step],
                method="inverted_cdf",
            )
            price = max(float(marginal), price if precision else 1.05 * floor)
        return Aim(price, floor, budget, precision, self._hit_worth)
