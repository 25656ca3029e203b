"""From a table to a scorecard."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulebook.arrays import Floats
from rulebook.display import counted
from rulebook.distillation.teachers import softened_answers
from rulebook.distillation.training_set import (
    core_of,
    emphasis_of,
    mean_and_spread,
    strata_of,
)
from rulebook.errors import RulebookError
from rulebook.evaluation.bands import CardFigures, card_figures
from rulebook.evaluation.stability import in_deviations
from rulebook.ir.model import Model
from rulebook.ir.rules import (
    Combine,
    Else,
    Ensemble,
    Member,
    Outcome,
    RuleList,
    Scale,
    scorecard_of,
)
from rulebook.ir.schema import Input, Kind
from rulebook.options import count_of, given, option_name
from rulebook.scorecards.bins import Bins, label_bins, ranked_bins, rows_per_weight
from rulebook.scorecards.card import members_of, with_points
from rulebook.scorecards.newton import Problem
from rulebook.scorecards.options import DEFAULT_SIZE, ScorecardOptions
from rulebook.scorecards.refit import RIDGE, measured_points
from rulebook.scorecards.search import Demands, TermSearch
from rulebook.solver.definitions import input_names, variables_in
from rulebook.tables.sample import are_counts
from rulebook.tables.schema.missing_codes import typed_codes
from rulebook.tables.spelling import find_names, shown
from rulebook.training.constraints import Limits
from rulebook.training.dataset import Dataset
from rulebook.training.result import Training
from rulebook.trees.fit import fit_tree
from rulebook.trees.options import FitOptions

FEWEST_EVENTS = 10
_SEARCHED_ROWS, _MOST_COLUMNS = 20_000, 60
_LEAST_BAND_ROWS, _LEAST_BAND_SHARE = 20, 0.005
_EVENTS_PER_CONDITION = 8
_LEAST_GAIN = 0.5  # of a condition, in log-likelihood
_EVIDENCE = 2.0


@dataclass(eq=False, repr=False)
class CardTraining(Training):
    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"importance": self.importance}

    def bands(self) -> CardFigures:
        """Each band with its rows, event rate, weight of evidence and information value."""
        dataset = self._need_rows()
        return card_figures(self.model, self._scores().table, dataset.sample)

    @cached_property
    def importance(self) -> dict[str, float]:
        """How far each input's points lie from their mean, on average. A pair's count for both."""
        found: dict[str, float] = defaultdict(float)
        for listed, bands in zip(self.model.lists, self.bands().members, strict=True):
            points, shares = np.array([(band.points, band.share) for band in bands]).T
            for name in input_names(
                variables_in([self.model.symbols.guard(r.condition) for r in listed.rules])
            ):
                found[name] += float(shares @ np.abs(points - shares @ points))
        return dict(found)

    def as_json(self) -> dict[str, Any]:
        bands = [band._asdict() for bands in self.bands().members for band in bands]
        return {"conditions": self.model.n_conditions, "bands": bands, "notes": list(self.notes)}

    def __repr__(self) -> str:
        inputs, size = len(self.model.used_inputs), self.model.n_conditions
        return "\n".join(
            [*self.notes, f"{counted(size, 'condition')} on {counted(inputs, 'input')}."]
        )


def learn_card(dataset: Dataset, options: ScorecardOptions) -> CardTraining:
    """The bands are chosen on at most some thousands of rows, and the points measured on all."""
    _check_target(dataset)
    seed, is_class = options.seed, dataset.event is not None
    emphasis = emphasis_of(dataset, strata_of(dataset))
    _, core, chance = core_of(dataset, emphasis, np.random.default_rng(seed), _SEARCHED_ROWS)
    unit = dataset.sample.row_weight
    y, weight = core.events.astype(float), core.sample.weight / unit
    centre, spread = (0.0, 1.0) if is_class else mean_and_spread(y, weight)
    spread = spread or 1.0
    real, all_weights = dataset.events.astype(float), dataset.sample.weight / unit
    all_bins = [
        label_bins(dataset.table.columns[declared.name], declared, real, all_weights)
        if declared.kind is Kind.LABELS
        else _ranked_bins(core, declared, options)
        for declared in dataset.inputs
    ]
    binned = [one.of(core.table.columns[one.declared.name]) for one in all_bins]
    required = [dataset.input_names.index(name) for name in _required(dataset, options)]
    evidence = np.array([_evidence(own, y, weight) for own in binned])
    # Labels were ranked by these very answers, so only a tree can vouch for them.
    vouching = evidence * [one.of_code is None for one in all_bins]
    kept = sorted({*np.argsort(-evidence, kind="stable")[:_MOST_COLUMNS].tolist(), *required})
    bins, base = [all_bins[i] for i in kept], float(np.average(y, weights=weight))
    members: list[Member] = []
    scores, base = [np.zeros(1)], math.log(base / (1 - base)) if is_class else base
    if kept and np.ptp(y) and (required or options.size or _has_signal(core, vouching, seed)):
        demands = _demands(dataset, options, kept, required)
        answers = (softened_answers(core, seed) - centre) / spread
        stands_for = 1 / chance if are_counts(dataset.sample.weight) else weight
        problem = Problem(answers, weight * rows_per_weight(weight, stands_for, y), is_class, RIDGE)
        search = TermSearch(bins, np.array([binned[i] for i in kept]), 1 / chance, problem, demands)
        card = search.run()
        if card.terms:
            members, scores = members_of(card, search, bins)
            scores, base = [own * spread for own in scores], centre + card.fit.weights[0] * spread
    model = with_points(_card(dataset, members, options), base, scores, spread)
    if core.n_rows < dataset.n_rows and members:
        model = measured_points(
            model, dataset.table, real, all_weights, dataset.limits.monotone, keeps_shape=True
        )
    used = {one.name for one in model.used_inputs}
    if unused := [name for name in _required(dataset, options) if name not in used]:
        raise RulebookError(
            f"{shown(unused[0])} cannot be cut into bands within the limits, so "
            f"{option_name('require')} cannot hold. Raise {option_name('size')}, or check its "
            "direction and its values."
        )
    notes = () if members else ("No input tells the rows apart better than chance would.",)
    return CardTraining(model, dataset.task, dataset.notes + notes, dataset)


def _has_signal(core: Dataset, evidence: Floats, seed: int) -> bool:
    """A column stands out by more than the best of so many would, or else a pruned tree splits."""
    if evidence.max() > _EVIDENCE + math.sqrt(2 * math.log(len(evidence) + 1)):
        return True
    return fit_tree(core.changed(limits=Limits()), FitOptions(random_state=seed)).model.n_rules > 0


def _demands(
    dataset: Dataset, options: ScorecardOptions, kept: list[int], required: list[int]
) -> Demands:
    n_rows = events = dataset.n_rows
    if dataset.event is not None:
        events = int(np.bincount(dataset.sample.y.astype(int)).min())
    usual = max(
        min(_LEAST_BAND_ROWS, n_rows // 10), min(math.ceil(_LEAST_BAND_SHARE * n_rows), events // 4)
    )
    least = given(options.min_samples_leaf, usual)
    return Demands(
        options.size
        or max(min(DEFAULT_SIZE, math.ceil(events / _EVENTS_PER_CONDITION)), 2 * len(required)),
        count_of(least, n_rows),
        _LEAST_GAIN,
        options.interactions,
        options.zigzag,
        np.array([dataset.limits.monotone.get(dataset.input_names[i], 0) for i in kept]),
        [kept.index(column) for column in required],
    )


def _check_target(dataset: Dataset) -> None:
    target = dataset.target
    if not target.classes:
        return
    if len(target.classes) != 2:
        raise RulebookError(
            f"A scorecard needs two classes, and {shown(target.name)} has {len(target.classes):,}. "
            "Group them into an event and the rest, or use `fit`."
        )
    if (
        fewest := int(np.bincount(dataset.sample.y.astype(int), minlength=2).min())
    ) < FEWEST_EVENTS:
        raise RulebookError(
            f"A scorecard needs at least {FEWEST_EVENTS} events and as many other rows, and one "
            f"class of {shown(target.name)} has only {fewest}. Use more rows."
        )


def _required(dataset: Dataset, options: ScorecardOptions) -> list[str]:
    owner = f"{option_name('require')} names no input. The table"
    return (
        list(find_names(options.require, dataset.input_names, owner).values())
        if options.require
        else []
    )


def _ranked_bins(core: Dataset, declared: Input, options: ScorecardOptions) -> Bins:
    codes = []
    for name, _, code in (str(text).rpartition("=") for text in options.special):
        owner = f"{option_name('special')} names no input. The table"
        if not (typed := typed_codes([code], Kind.NUMBER)):
            raise RulebookError(f"{option_name('special')} takes a number, as in -1 or income=-1.")
        if not name or find_names([name], core.input_names, owner)[name] == declared.name:
            codes.append(declared.encode(typed[0]) if declared.kind is Kind.NUMBER else math.nan)
    return ranked_bins(core.table.columns[declared.name], declared, codes)


def _evidence(binned: Any, y: Floats, weight: Floats) -> float:
    """How unlike the answers of a column's bins are, in standard deviations beyond chance."""
    residual = weight * (y - np.average(y, weights=weight))
    sums, whole = np.bincount(binned, residual), np.bincount(binned, weight)
    variances = whole * (residual**2).sum() / weight.sum()
    statistic = float((sums**2 / np.where(variances > 0, variances, 1)).sum())
    return in_deviations(statistic, max(int(np.count_nonzero(whole)) - 1, 1))


def _card(dataset: Dataset, members: list[Member], options: ScorecardOptions) -> Model:
    members = members or [Member("constant", RuleList((), Else(Outcome(0.0))))]
    if dataset.event is None:
        return dataset.model(Ensemble(Combine.SUM, tuple(members), (0.0,)))
    scale = Scale(
        float(options.points),
        float(options.odds),
        float(options.points_to_double),
        1 - dataset.event,
    )
    safe = dataset.target.classes[scale.safe]
    return dataset.model(scorecard_of(scale, 0, [replace(one, for_class=safe) for one in members]))
