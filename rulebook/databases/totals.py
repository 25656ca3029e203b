"""Scores a table inside its database, and fetches only totals."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rulebook.databases.engines.engine import Engine
from rulebook.databases.records import fetched_array, plain
from rulebook.databases.sampling import EngineTable
from rulebook.databases.tallies import EngineRows, Scored, pooled
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import (
    Evaluation,
    evaluate_totals,
    judged_as,
    nothing_to_measure,
    wants_ledger,
)
from rulebook.evaluation.ledger import Ledger, ledger_of
from rulebook.evaluation.options import UNSTATED, JudgingOptions
from rulebook.evaluation.per_rule import RuleTable, rule_table
from rulebook.evaluation.totals import ClassTotals, Totals, class_totals, number_totals
from rulebook.exporters.storage import Storage
from rulebook.ir.model import Model
from rulebook.ir.outputs import PREDICTION, RULE, probability_name
from rulebook.ir.schema import TargetKind
from rulebook.options import given
from rulebook.tables.sample import Sample, all_rows
from rulebook.tables.schema.convert import conform
from rulebook.training.refit import Refit, refit_on, refuse_unmeasurable


def evaluate_in_engine(
    model: Model, table: EngineTable, judging: JudgingOptions = UNSTATED
) -> Evaluation | Ledger:
    rows = EngineRows(table, model, judging, optional=False)
    model, measures_prediction = judged_as(model, judging, list(rows.types))
    if not measures_prediction:
        return ledger_of(rows, model)
    ledger = ledger_of(rows, model) if wants_ledger(model, judging) else None
    evaluation = evaluation_of(rows, model)
    if not (evaluation.known or (evaluation.rows and model.target.kind is TargetKind.HAZARD)):
        raise nothing_to_measure(model)
    return replace(evaluation, ledger=ledger)


def evaluation_of(
    rows: EngineRows, model: Model, scored: Scored | None = None, covered: str = ""
) -> Evaluation:
    """Probabilities count only where `covered` holds, if that is given."""
    totals = _totals(rows, model, scored, covered)
    return replace(evaluate_totals(model, totals), weights=rows.basis.weights)


def is_told_by_totals(model: Model) -> bool:
    """Whether an engine's totals give all the figures that single rows do."""
    if model.target.kind is TargetKind.CLASS:
        return not (model.ensemble and model.has_probabilities and len(model.target.classes) > 2)
    return model.target.kind is TargetKind.NUMBER


def rules_in_engine(table: EngineTable, model: Model) -> RuleTable:
    return rule_table(model, _totals(EngineRows(table, model, UNSTATED, False), model))


def refit_in_engine(table: EngineTable, model: Model, sample_weight: str | None = None) -> Refit:
    """As `refit`, from each rule's totals on all rows."""
    refuse_unmeasurable(model)
    if model.target.kind is TargetKind.HAZARD:
        raise RulebookError(
            "A relative hazard is measured on rows in order of time. Give them as a file."
        )
    rows = EngineRows(table, model, JudgingOptions(sample_weight=sample_weight), False)
    totals = _totals(rows, model)
    if isinstance(totals, ClassTotals):
        known = totals.take(
            (totals.actual >= 0) & (totals.actual < len(model.target.classes)) & (totals.weight > 0)
        )
        deciding, n_used, row_weight = known.rule, known.count.sum(), totals.row_weight
        sample = Sample(
            all_rows(len(deciding)), known.actual.astype(float), known.weight.astype(float)
        )
    else:
        # Two rows have a rule's mean and its spread.
        deciding, n_used, row_weight = (
            np.tile(np.flatnonzero(totals.weight), 2),
            totals.known.sum(),
            1.0,
        )
        weight, is_rate = totals.weight[deciding], model.target.kind is TargetKind.RATE
        spread = (
            np.sqrt(totals.scatter[deciding] / weight)
            * np.repeat([-1, 1], len(weight) // 2)
            * (not is_rate)
        )
        exposure = totals.exposure[deciding] / weight if is_rate else np.empty(0)
        sample = Sample(
            all_rows(len(weight)), totals.actual[deciding] / weight + spread, weight / 2, exposure
        )
    if not n_used:
        raise RulebookError(f"No row of {table.name} has a usable target, and a weight above 0.")
    return refit_on(model, deciding, sample, row_weight, int(n_used), table.n_rows - int(n_used))


def _totals(
    rows: EngineRows, model: Model, ready: Scored | None = None, covered: str = ""
) -> Totals:
    """Rows per rule, and the confusion matrix or the sums of errors."""
    scored, outputs = ready or rows.scored(model.predicting)
    rule, prediction, target = outputs[RULE], outputs[PREDICTION], model.target
    if target.kind is TargetKind.CLASS:
        return _class_totals(rows, model, scored, outputs, covered)
    rows.column(target.name)
    actual = "0" if target.kind is TargetKind.HAZARD else rows.number(target.name)
    exposure = (
        rows.number(target.exposure) if target.kind is TargetKind.RATE and target.exposure else "1"
    )
    return _number_totals(
        rows.table.engine, model, scored, rule, prediction, actual, exposure, rows.weight
    )


def _class_totals(
    rows: EngineRows, model: Model, scored: str, outputs: dict[str, str], covered: str
) -> Totals:
    target, dialect = rows.column(model.target.name), rows.table.engine.dialect
    keys, means = [*rows.answer_keys(model.predicting, outputs), target.exact(dialect, "s")], []
    event = given(model.event_class, 1)
    if model.ensemble and model.has_probabilities and len(model.target.classes) == 2:
        means = [p := outputs[probability_name(model.target.classes[event])]]
        keys.append(rows.in_steps(p))
    keys += [f"CASE WHEN {covered} THEN 1 ELSE 0 END"] * bool(covered)
    too_many = f"Column `{target.name}` holds too many values to be the classes."
    groups = rows.grouped(scored, keys, too_many, means=means)
    if not groups:
        return class_totals(model, [])
    name = model.target.name
    found = pa.table({name: fetched_array([group.keys[2] for group in groups])})
    actual: list[Any] = conform(found, [], target=model.target).columns[name].to_list()
    totals = class_totals(
        model,
        [
            (*map(plain, group.keys[:2]), true, *group.sums[:3])
            for group, true in zip(groups, actual, strict=True)
        ],
    )
    shares = totals.probabilities
    if means:
        steps, own = [group.keys[3] for group in groups], [group.means[0] for group in groups]
        of_event = pooled(steps, own, totals.count)[:, None]
        shares = np.where(np.arange(2) == event, of_event, 1 - of_event)
    if covered and shares is not None:
        shares = np.where([[group.keys[-1]] for group in groups], shares, np.nan)
    return replace(totals, probabilities=shares)


def _number_totals(
    engine: Engine,
    model: Model,
    scored: str,
    rule: str,
    prediction: str,
    actual: str,
    exposure: str,
    weight: str,
) -> Totals:
    # A relative hazard is measured on rows in order of time, so only its counts come from here.
    known = (
        "1 = 0"
        if model.target.kind is TargetKind.HAZARD
        else "g.y IS NOT NULL AND g.x > 0 AND g.w > 0"
    )
    error = "(g.y - g.p * g.x)"
    weighted = (
        "1",
        "g.w",
        "g.y",
        "g.p * g.x",
        "g.x",
        f"{error} * {error}",
        f"ABS{error}",
        "g.y * g.y",
    )
    amounts = ("1", *(f"g.w * {amount}" for amount in weighted))
    sums = ", ".join(
        f"SUM(CASE WHEN {known} THEN {amount} END) AS s{i}" for i, amount in enumerate(amounts)
    )
    groups = engine.fetch(
        f"SELECT g.a, COUNT(*), {sums} FROM (SELECT "
        f"{engine.dialect.reader(Storage.TEXT).format(rule)} AS a, {prediction} AS p, {actual} AS "
        f"y, {weight} AS w, {exposure} AS x FROM {scored} AS s) AS g "
        "GROUP BY g.a"
    )
    return number_totals(model, [list(map(plain, group)) for group in groups])
