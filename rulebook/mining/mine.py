"""`mine`: from a table and a budget to a file of alert rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from rulebook.display import amount, percent
from rulebook.edit.carry_over import carry_over
from rulebook.errors import RulebookError
from rulebook.evaluation.standalone import Standalone, standalone_of
from rulebook.evaluation.tally import EVENT, NON_EVENT, Basis, Outcomes
from rulebook.ir.conditions import Expression
from rulebook.ir.model import Model
from rulebook.ir.rewrite import numbered_list, with_lists
from rulebook.ir.rules import Else, Outcome, RuleList
from rulebook.ir.schema import Event, Input, Kind
from rulebook.language.literals import print_value
from rulebook.mining.budget import budget_in_rows
from rulebook.mining.columns import with_usual_derivations
from rulebook.mining.miner import Miner
from rulebook.mining.options import MineOptions
from rulebook.mining.result import Curve, Mined
from rulebook.options import option_name, tell
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.sample import amounts_of
from rulebook.tables.schema.convert import conform
from rulebook.tables.spelling import shown
from rulebook.tables.table import Table
from rulebook.training.dataset import Dataset
from rulebook.training.keeping import as_declared_in
from rulebook.training.prepare import prepare
from rulebook.training.record import with_record
from rulebook.trees.fit import fit_tree
from rulebook.trees.options import FitOptions

_FEWEST_EVENTS = 10
_CURVE = (0.25, 0.5, 1, 2, 4)  # times the alerts of the mined rules


def mine_model(
    data: Any,
    target: str,
    options: MineOptions,
    reading: ReadOptions | None = None,
    existing: Model | None = None,
) -> tuple[Model, Mined]:
    source, live = open_table(data, reading), None if existing is None else _as_overrides(existing)
    source = source if live is None else as_declared_in(live, source)
    dataset = prepare(source, target, replace(options, task="class"))
    _check_events(dataset)
    dataset = with_usual_derivations(dataset, options.include)
    search = _AlertSearch(dataset, options, source, existing)
    budget = budget_in_rows(options, dataset)
    conditions, remarks = search.answer(budget, options.min_precision or 0.0)
    model = search.model(conditions)
    result = Mined(
        model,
        dataset.task,
        dataset.notes,
        dataset,
        search.held_out(model),
        search.flagged(model),
        tuple(remarks),
        search.curve,
        source=source,
    )
    tell(remarks)
    with_record(result, options, dataset)
    return result.model, result


def _check_events(dataset: Dataset) -> None:
    name, classes = shown(dataset.target.name), dataset.target.classes
    if len(classes) != 2:
        raise RulebookError(
            f"Alerts need two classes, and {name} has {len(classes):,}. Group them into an event "
            "and the rest."
        )
    if (events := int(dataset.events.sum())) < _FEWEST_EVENTS:
        raise RulebookError(
            f"Mining needs at least {_FEWEST_EVENTS} events, and {name} has {events}. Use more "
            "rows."
        )
    if not dataset.input_names:
        raise RulebookError("The table has no column to make rules of.")


def _as_overrides(existing: Model) -> Model:
    """Live rules are kept as overrides are: with their declarations, lets and tests."""
    if existing.rule_list is None or existing.rule_list.partition or existing.target.is_action:
        raise RulebookError(
            f"{option_name('existing')} takes a list of rules that predict the event, with an "
            "`else` that does not. Shorten a tree with `simplify` first."
        )
    return replace(
        existing,
        overrides=tuple(existing.named_rules),
        body=RuleList((), existing.lists[0].otherwise),
        fitted=None,
    )


class _AlertSearch:
    def __init__(
        self, dataset: Dataset, options: MineOptions, source: RawTable, existing: Model | None
    ) -> None:
        self._dataset, self._source, self._existing = dataset, source, existing
        assert dataset.event is not None
        self._event, self._other = (
            dataset.target.classes[i] for i in (dataset.event, 1 - dataset.event)
        )
        weight, money = dataset.sample.weight, None
        if options.amount:
            column = conform(source, [Input(options.amount, Kind.NUMBER)]).columns[options.amount]
            money = dataset.per_row(
                np.nan_to_num(amounts_of(column, "the amount", signed=True)), "amount"
            )
        free, self._spent = np.ones(dataset.n_rows, bool), 0.0
        if existing is not None:
            if existing.outcomes[-1].value != self._other:
                raise RulebookError(
                    f"The `else` of {option_name('existing')} must be {print_value(self._other)}, "
                    f"and its alerts {print_value(self._event)}: the classes of "
                    f"{shown(dataset.target.name)}. Write a policy's actions as those."
                )
            rule = self._scores(existing).rule
            free = rule == len(existing.rule_names) - 1
            self._spent = float(
                weight[np.array([o.value == self._event for o in existing.outcomes])[rule]].sum()
            )
        self._free = free
        self._miner = Miner(dataset, options, money, free if free.any() else ~free)
        held = self._miner.held
        weights = None if options.sample_weight is None else "weight"
        basis = Basis(Event(dataset.target.name, self._event), weights, options.amount, None)
        sums = (
            None,
            weight[held],
            weight[held] ** 2,
            *([] if money is None else [(weight * money)[held]]),
        )
        self._outcomes = Outcomes(
            basis, np.where(dataset.events[held], EVENT, NON_EVENT), None, sums
        )

    def answer(self, budget: float, precision: float) -> tuple[list[Expression], list[str]]:
        whole, room = float(self._dataset.sample.weight.sum()), budget - self._spent
        if room < 1 or not self._free.any():
            used = (
                f"The live rules already raise {amount(self._spent)} alerts "
                f"({percent(self._spent / whole)})"
            )
            return [], [
                f"{used}, so no rule is added." if self._spent else "This budget allows no alert."
            ]
        found = self._confirmed(room, precision)
        if found:
            held = self.held_out(self._new_rules(found)).total
            short = (held.event_rate or 0) < precision
            return found, [
                f"Held out, the precision is {percent(held.event_rate)}: below the "
                f"{percent(precision)} asked for, though within chance."
            ] * short
        # The nearest that can be had.
        rate, events = self._miner.rate, float(self._dataset.events.sum())
        tried = [(room, precision * share) for share in (0.8, 0.6, 0.4) if precision * share > rate]
        if precision:
            tried.append((min(room, events / 2), 0.0))
        if room < events:
            tried.append((max(4 * room, events / 2), 0.0))
        asked = (
            f"No rules reach a precision of {percent(precision)}"
            if precision
            else "No rule fits this budget"
        )
        for other_budget, other_precision in tried:
            if nearest := self._confirmed(other_budget, other_precision):
                held = self.held_out(self._new_rules(nearest)).total
                return [], [
                    f"{asked}. The nearest have {percent(held.event_rate)}, held out, and flag "
                    f"{percent(held.share)} of the rows."
                ]
        return [], ["No rule was found that does better on held-out rows than chance would."]

    def _confirmed(self, budget: float, precision: float) -> list[Expression]:
        """Nothing, if the held-out rows speak against the precision or show no more than chance."""
        found = self._miner.mine(budget, precision)
        held = self.held_out(self._new_rules(found)).total if found else None
        if held is None or (held.event_rate_high or 1) < precision:
            return []
        is_telling = (held.event_rate_low or 0) > self._miner.rate
        return found if is_telling or self._has_signal else []

    @cached_property
    def _has_signal(self) -> bool:
        """Few held-out alerts prove little. A pruned tree can vouch that there is a pattern."""
        seen = self._dataset.take(~self._miner.held)
        return fit_tree(seen, FitOptions(max_leaf_nodes=8)).model.n_rules > 0

    def _new_rules(self, conditions: Sequence[Expression]) -> Model:
        listed = numbered_list(conditions, Outcome(self._event))
        model = self._dataset.model(replace(listed, otherwise=Else(Outcome(self._other))))
        return self._dataset.on_raw_columns(model)

    def model(self, conditions: Sequence[Expression]) -> Model:
        fresh, old = self._new_rules(conditions), self._existing
        if old is None:
            return fresh
        names = (name for name in map("r{}".format, count(1)) if name not in old.rule_names)
        fresh = with_lists(
            fresh,
            lambda one: replace(one, rules=tuple(replace(r, name=next(names)) for r in one.rules)),
        )
        joined, n_overrides = carry_over(_as_overrides(old), fresh), len(old.overrides)
        rules = (*joined.overrides[n_overrides:], *joined.lists[0].rules)
        otherwise = replace(old.lists[0].otherwise, outcome=replace(old.outcomes[-1], shares=None))
        return replace(
            joined,
            overrides=joined.overrides[:n_overrides],
            body=RuleList(rules, otherwise),
            tests=old.tests,
        )

    def _table(self, model: Model) -> Table:
        dataset = self._dataset
        is_read = all(one.name in dataset.whole_table.columns for one in model.used_inputs)
        table = conform(
            dataset.whole_table if is_read else self._source,
            model.used_inputs,
            ReadOptions(allow_near_labels=True),
        )
        table = replace(table, n_rows=dataset.whole_table.n_rows)
        return table if dataset.kept is None else table.take(dataset.kept)

    def _scores(self, model: Model) -> Scores:
        return predictor_of(model).score(self._table(model))

    def flagged(self, model: Model) -> float:
        is_alert = self._scores(model).decision == model.target.classes.index(self._event)
        return float(np.average(is_alert, weights=self._dataset.sample.weight))

    def held_out(self, model: Model) -> Standalone:
        return standalone_of(model, self._table(model).take(self._miner.held), self._outcomes)

    def curve(self, around: float) -> Curve:
        lines, whole = [], float(self._dataset.sample.weight.sum())
        for share in (around * times for times in _CURVE if around * times < 1):
            room = share * whole - self._spent
            model = self.model(self._miner.mine(room, 0.0) if room >= 1 else [])
            held = self.held_out(model)
            lines.append(
                {
                    "budget": share,
                    "conditions": model.n_conditions,
                    "flagged": held.total.share,
                    "precision": held.total.event_rate,
                }
                | held.caught
            )
        return Curve(lines)
