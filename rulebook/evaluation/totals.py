"""What was predicted beside what was true, as totals. Every figure is computed from these.

They are the same whether the rows were scored here or inside a database.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Mask
from rulebook.errors import RulebookError
from rulebook.evaluation.survival import cumulative_hazard
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind, Label, TargetKind
from rulebook.language.identity import recorded_weights
from rulebook.language.literals import print_name
from rulebook.options import given
from rulebook.scoring.predict import Scores
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import Sample, read_sample, read_weights, row_weight, unusable_rows
from rulebook.tables.schema.convert import conform
from rulebook.tables.spelling import shown
from rulebook.tables.table import Table

_BY_GROUP = ("rule", "decision", "actual", "count", "probabilities", "weight", "squares")


@dataclass(frozen=True, eq=False)
class ClassTotals:
    """Groups of rows that share a rule, an answer and a true class."""

    labels: tuple[Label, ...]  # the model's classes, then those that only the data holds
    rule: Integers  # see `n_slots`
    decision: Integers
    actual: Integers  # -1 for rows without a target
    count: Integers
    probabilities: Floats | None  # NaN in groups whose rule has no shares
    weight: Floats  # the sum of the rows' weights
    squares: Floats  # and of their squares, from which follows how many rows they are worth
    event: int | None = None  # an index into `labels`
    row_weight: float = 1.0  # see `Sample.row_weight`

    def take(self, groups: NDArray[Any]) -> ClassTotals:
        parts = {name: getattr(self, name) for name in _BY_GROUP}
        return replace(
            self, **{name: part[groups] for name, part in parts.items() if part is not None}
        )


class Pairs(NamedTuple):
    """The rows that have a target. The expected amount is `predicted * exposure`."""

    actual: Floats
    predicted: Floats
    exposure: Floats
    weight: Floats
    time: Floats | None = None


@dataclass(frozen=True, eq=False)
class NumberTotals:
    """Sums for each rule (see `n_slots`). All but `rows` cover only rows that have a target."""

    rows: Floats
    known: Floats
    weight: Floats  # from here on, each row counts by its weight
    squares: Floats  # of the weights
    actual: Floats
    expected: Floats
    exposure: Floats
    squared_error: Floats
    absolute_error: Floats
    scatter: Floats  # squared distances of the target from the rule's own mean
    pairs: Pairs | None = None  # a database hands over no rows


Totals = ClassTotals | NumberTotals


def n_slots(model: Model) -> int:
    """One slot per rule name, and in an ensemble a last one for the members' joint answer."""
    return len(model.rule_names) + (model.ensemble is not None)


def rule_slots(model: Model, scores: Scores) -> Integers:
    slots = scores.rule.astype(np.int64)
    return slots if model.rule_list else slots % n_slots(model)


def read_answered(
    model: Model,
    data: Any,
    reading: ReadOptions | None = None,
    optional: bool = False,
    sample_weight: str | None = None,
) -> Table:
    """The inputs that the rules use, then the target and its exposure, which may be `optional`.

    The weights are `sample_weight`, or those of the fit if the table has them.
    """
    wanted = {declared.name: declared for declared in model.used_inputs}
    weights = given(sample_weight, recorded_weights(model))
    spare = {model.target.name, model.target.exposure} if optional else set()
    spare = (spare | {None if sample_weight else weights}).difference(wanted)
    for name in filter(None, (model.target.exposure, weights)):
        wanted.setdefault(name, Input(name, Kind.NUMBER))
    table = conform(
        data, list(wanted.values()), reading, target=model.target, optional=filter(None, spare)
    )
    if weights and weights not in table.columns:
        note = (
            f"The fit weighted rows by {shown(weights)}, which this table lacks; here all count "
            "the same."
        )
        return replace(table, notes=(*table.notes, note))
    return replace(table, weights=weights or None)


def has_answer_columns(model: Model, table: Table) -> bool:
    """Whether the table has the target and any exposure, which `read_answered` may do without."""
    target = model.target
    return target.name in table.columns and (target.exposure or target.name) in table.columns


def row_totals(model: Model, table: Table, scores: Scores, covered: Mask | None = None) -> Totals:
    """The totals of scored rows, from a table that `read_answered` gave.

    Probabilities count only on the rows that are `covered`, if that is given.
    """
    if model.target.kind is TargetKind.CLASS:
        return _class_rows(model, table, scores, covered)
    slots = rule_slots(model, scores)
    known, pairs = known_pairs(model, table, scores)

    def by_rule(amounts: Floats | float) -> Floats:
        return np.bincount(known_slots, pairs.weight * amounts, n_slots(model)).astype(np.float64)

    known_slots, expected = slots[known], pairs.predicted * pairs.exposure
    weight, actual, error = by_rule(1.0), by_rule(pairs.actual), pairs.actual - expected
    centred = pairs.actual - (actual / np.where(weight > 0, weight, 1))[known_slots]
    rows, counts = (
        np.bincount(some, minlength=n_slots(model)).astype(np.float64)
        for some in (slots, known_slots)
    )
    with np.errstate(over="ignore"):
        amounts = (expected, pairs.exposure, error**2, np.abs(error), centred**2)
    expected, exposure, squared, absolute, scatter = map(by_rule, amounts)
    sums = actual, expected, exposure, squared, absolute, scatter
    return NumberTotals(rows, counts, weight, by_rule(pairs.weight), *sums, pairs)


def class_totals(model: Model, groups: Iterable[Sequence[Any]]) -> ClassTotals:
    """From a database's rule name, prediction, true class, rows, weight and squared weights."""
    codes = {label: code for code, label in enumerate(model.target.classes)}
    slots, groups = _slots_by_name(model), list(groups)
    for true in sorted({group[2] for group in groups} - {None}, key=str):
        codes.setdefault(true, len(codes))
    found = [
        (slots[name], codes[said], codes.get(true, -1), *sums) for name, said, true, *sums in groups
    ]
    *whole, weight, squares = np.array(found, float).reshape(-1, 6).T
    rule, decision, actual, count = np.array(whole, np.int64)
    shares = _rule_shares(model, rule)
    return _with_event(
        model, ClassTotals(tuple(codes), rule, decision, actual, count, shares, weight, squares)
    )


def number_totals(model: Model, groups: Iterable[Sequence[Any]]) -> NumberTotals:
    """From a database's rule name, then the fields of `NumberTotals` in order.

    In place of `scatter` a database gives the sum of the squared targets.
    """
    slots, sums = _slots_by_name(model), np.zeros((10, n_slots(model)))
    for name, *amounts in groups:
        sums[:, slots[name]] = [float(amount or 0) for amount in amounts]
    *others, targets_squared = sums
    _, _, weight, _, actual, *_ = others
    scatter = np.maximum(targets_squared - actual**2 / np.where(weight > 0, weight, 1), 0)
    return NumberTotals(*others, scatter=scatter)  # type: ignore[misc, arg-type]


def _slots_by_name(model: Model) -> dict[str | None, int]:
    return {None: n_slots(model) - 1} | {name: i for i, name in enumerate(model.rule_names)}


def _class_rows(model: Model, table: Table, scores: Scores, covered: Mask | None) -> ClassTotals:
    target = table.columns[model.target.name]
    labels, weight = model.target.classes + target.unlisted, None
    if table.weights:
        weight = read_weights(table, table.weights)
    unit = row_weight(weight[weight > 0]) if weight is not None and weight.any() else 1.0
    if model.ensemble or covered is not None:
        shares, decision = scores.probabilities, scores.decision.astype(np.int64)
        if shares is not None and covered is not None:
            shares = np.where(covered[:, None], shares, np.nan)
        count, weight = np.ones(table.n_rows, np.int64), given(weight, np.ones(table.n_rows))
        rule, actual = rule_slots(model, scores), target.values.astype(np.int64)
        by_row = ClassTotals(
            labels, rule, decision, actual, count, shares, weight, weight**2, None, unit
        )
        return _with_event(model, by_row)
    width = len(labels) + 1
    cell = np.multiply(scores.rule, width, dtype=np.intp)
    cell += target.values + 1
    cells = np.flatnonzero(count := np.bincount(cell))
    sums = [count] * 2 if weight is None else [np.bincount(cell, by) for by in (weight, weight**2)]
    weight, squares = (one[cells].astype(float) for one in sums)
    rule, actual = cells // width, cells % width - 1
    decisions = np.array([labels.index(outcome.value) for outcome in model.outcomes], np.int64)
    shares = _rule_shares(model, rule)
    grouped = ClassTotals(
        labels, rule, decisions[rule], actual, count[cells], shares, weight, squares, None, unit
    )
    return _with_event(model, grouped)


def _with_event(model: Model, totals: ClassTotals) -> ClassTotals:
    """The file's own event or, of two classes, the one that is rarer here."""
    event = model.event_class
    if event is None and len(model.target.classes) == 2:
        first, second = (totals.weight[totals.actual == code].sum() for code in range(2))
        event = int(second <= first)
    return replace(totals, event=event)


def _rule_shares(model: Model, rule: Integers) -> Floats | None:
    if model.ensemble or not any(o.shares for o in model.outcomes):
        return None
    unknown = (np.nan,) * len(model.target.classes)
    return np.array([outcome.shares or unknown for outcome in model.outcomes], np.float64)[rule]


def known_pairs(model: Model, table: Table, scores: Scores) -> tuple[Mask, Pairs]:
    is_hazard, sample = (
        model.target.kind is TargetKind.HAZARD,
        read_sample(table, model.target, table.weights),
    )
    extent = sample.exposure if len(sample.exposure) else np.ones(table.n_rows)
    known = ~np.isnan(sample.y) & (extent >= 0 if is_hazard else extent > 0) & (sample.weight > 0)
    actual, predicted, extent, weight = (
        part[known] for part in (sample.y, scores.decision, extent, sample.weight)
    )
    if is_hazard:
        return known, Pairs(
            actual, predicted, cumulative_hazard(extent, actual, weight), weight, extent
        )
    return known, Pairs(actual, predicted, extent, weight)


def answered_rows(
    model: Model, data: Any, reading: ReadOptions | None, sample_weight: str | None
) -> tuple[Table, Sample, Mask]:
    """The table, its answers, and the rows that can be learned from."""
    table = read_answered(model, data, reading, sample_weight=sample_weight)
    sample = read_sample(table, model.target, table.weights)
    unlisted = table.columns[model.target.name].is_unlisted()
    used = ~np.any([unlisted, *unusable_rows(sample, model.target).values()], axis=0)
    if not used.any():
        raise RulebookError(
            f"No row has a usable value in {print_name(model.target.name)}, and a weight above 0. "
            "Give a table with the true answers."
        )
    return table, sample, used
