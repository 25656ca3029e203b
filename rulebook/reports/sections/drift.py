"""How far the test rows lie from the training rows: the population stability index."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.display import percent
from rulebook.evaluation.intervals import differ, share_interval
from rulebook.evaluation.stability import LARGE, MODERATE, deciles, stability_index
from rulebook.ir.model import Model
from rulebook.reports.scored_table import ScoredTable
from rulebook.reports.sections.rule_review import LEAST_RATE_GAP
from rulebook.tables.table import Column


class Drift(NamedTuple):
    name: str
    psi: float
    by_chance: float  # tables of these sizes from one population rarely exceed this
    rates: tuple[float, float] | None = None  # of the event, if it has moved

    @property
    def verdict(self) -> str:
        if self.rates:
            return "the event's rate goes from {} to {}".format(*map(percent, self.rates))
        if self.psi < MODERATE:
            return "stable"
        if self.psi <= self.by_chance:
            return "too few rows to tell"
        return "large shift" if self.psi >= LARGE else "moderate shift"

    @property
    def shifted(self) -> bool:
        return self.psi >= MODERATE and self.psi > self.by_chance


def drifts(model: Model, train: ScoredTable, test: ScoredTable) -> list[Drift]:
    """Over the rules, for the target, and then for each used input, the most shifted first."""

    def of(name: str, title: str) -> Drift:
        return psi(title, *_column_counts(train.table.columns[name], test.table.columns[name]))

    if model.rule_list:
        rows = (np.array([rule.rows for rule in one.evaluation.rules]) for one in (train, test))
        outputs = psi("(rows per rule)", *rows)
    elif model.scale:
        outputs = psi("(points)", *_number_counts(train.scores.points, test.scores.points))
    else:
        outputs = psi("(predictions)", *_number_counts(train.scores.decision, test.scores.decision))
    inputs = [of(declared.name, declared.name) for declared in model.used_inputs]
    target = of(model.target.name, "(the target)")._replace(rates=_moved_rates(train, test))
    return [outputs, target, *sorted(inputs, key=lambda d: -d.psi)]


def _moved_rates(*samples: ScoredTable) -> tuple[float, float] | None:
    """A rare event can double while its index stays near 0, so its rate is judged by itself."""
    before, after = (sample.evaluation.event_rate for sample in samples)
    if (
        before is None
        or after is None
        or abs(after - before) <= LEAST_RATE_GAP * min(before, 1 - before)
    ):
        return None
    old, new = (
        share_interval(rate * one.evaluation.known, one.evaluation.known)
        for rate, one in zip((before, after), samples, strict=True)
    )
    return (before, after) if differ(before, old, after, new) else None


def psi(name: str, before: NDArray[Any], after: NDArray[Any]) -> Drift:
    """From two tables' rows in the same bins."""
    used = before + after > 0
    # The index is near a chi-squared variable times 1/n + 1/m; this is three deviations up.
    freedom = int(used.sum()) - 1
    by_chance = (freedom + 3 * math.sqrt(2 * freedom)) * (1 / before.sum() + 1 / after.sum())
    return Drift(name, stability_index(before, after), float(by_chance))


def _column_counts(before: Column, after: Column) -> list[NDArray[Any]]:
    declared = before.declared
    if not declared.kind.has_labels:
        return _number_counts(before.values, after.values)
    codes = (np.minimum(column.values, declared.other_code) + 1 for column in (before, after))
    return [np.bincount(one, minlength=declared.n_codes + 1) for one in codes]


def _number_counts(before: NDArray[Any], after: NDArray[Any]) -> list[NDArray[Any]]:
    """Rows between the training deciles, and then the missing ones."""
    old, new = (np.sort(values[values == values]) for values in (before, after))
    edges = deciles(old)
    return [
        np.diff([0, *np.searchsorted(present, edges, "right"), len(present), len(values)])
        for present, values in ((old, before), (new, after))
    ]
