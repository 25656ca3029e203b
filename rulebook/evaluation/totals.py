"""What was predicted beside what was true, as totals. Every figure is computed from these.

They are the same whether the rows were scored here or inside a database.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers, Mask
from rulebook.evaluation.survival import cumulative_hazard
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind, Label, TargetKind
from rulebook.scoring.predict import Scores
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import read_sample
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Column, Table


@dataclass(frozen=True, eq=False)
class ClassTotals:
    """Groups of rows that share a rule, an answer and a true class."""

    labels: tuple[Label, ...]  # the model's classes, then those that only the data holds
    rule: Integers  # see `n_slots`
    decision: Integers
    actual: Integers  # -1 for rows without a target
    count: Integers
    probabilities: Floats | None  # NaN in groups whose rule has no shares


class Pairs(NamedTuple):
    """The rows that have a target. The expected amount is `predicted * exposure`."""

    actual: Floats
    predicted: Floats
    exposure: Floats
    time: Floats | None = None


@dataclass(frozen=True, eq=False)
class NumberTotals:
    """Sums for each rule (see `n_slots`). All but `rows` cover only rows that have a target."""

    rows: Floats
    known: Floats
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
    weights: str | None = None,
    weights_optional: bool = False,
) -> Table:
    """The inputs that the rules use, then the target and its exposure, which may be `optional`."""
    wanted = {declared.name: declared for declared in model.used_inputs}
    spare = {model.target.name, model.target.exposure} if optional else set()
    spare = (spare | {weights if weights_optional else None}).difference(wanted)
    for name in filter(None, (model.target.exposure, weights)):
        wanted.setdefault(name, Input(name, Kind.NUMBER))
    inputs = list(wanted.values())
    return conform(data, inputs, reading, target=model.target, optional=filter(None, spare))


def has_answer_columns(model: Model, table: Table) -> bool:
    """Whether the table has the target and any exposure, which `read_answered` may do without."""
    target = model.target
    return target.name in table.columns and (target.exposure or target.name) in table.columns


def row_totals(model: Model, table: Table, scores: Scores) -> Totals:
    """The totals of scored rows, from a table that `read_answered` gave."""
    if model.target.kind is TargetKind.CLASS:
        return _class_rows(model, table.columns[model.target.name], scores)
    slots = rule_slots(model, scores)
    known, pairs = known_pairs(model, table, scores)

    def by_rule(amounts: Floats | None) -> Floats:
        return np.bincount(known_slots, amounts, n_slots(model)).astype(np.float64)

    known_slots, expected = slots[known], pairs.predicted * pairs.exposure
    counts, actual, error = by_rule(None), by_rule(pairs.actual), pairs.actual - expected
    centred = pairs.actual - (actual / np.maximum(counts, 1))[known_slots]
    rows = np.bincount(slots, minlength=n_slots(model)).astype(np.float64)
    with np.errstate(over="ignore"):
        amounts = (expected, pairs.exposure, error**2, np.abs(error), centred**2)
    expected, exposure, squared, absolute, scatter = map(by_rule, amounts)
    return NumberTotals(rows, counts, actual, expected, exposure, squared, absolute, scatter, pairs)


def class_totals(
    model: Model, groups: Iterable[tuple[str | None, Label, Label | None, int]]
) -> ClassTotals:
    """From a database's (rule name, prediction, true class, rows)."""
    codes = {label: code for code, label in enumerate(model.target.classes)}
    slots = _slots_by_name(model)
    found = [
        (slots[name], codes[said], -1 if true is None else codes.setdefault(true, len(codes)), rows)
        for name, said, true, rows in sorted(groups, key=lambda group: str(group[2]))
    ]
    rule, decision, actual, count = np.array(found, np.int64).reshape(-1, 4).T
    return ClassTotals(tuple(codes), rule, decision, actual, count, _rule_shares(model, rule))


def number_totals(model: Model, groups: Iterable[Sequence[Any]]) -> NumberTotals:
    """From a database's rule name, then the fields of `NumberTotals` in order.

    In place of `scatter` a database gives the sum of the squared targets.
    """
    slots, sums = _slots_by_name(model), np.zeros((8, n_slots(model)))
    for name, *amounts in groups:
        sums[:, slots[name]] = [float(amount or 0) for amount in amounts]
    rows, known, actual, expected, exposure, squared, absolute, squares = sums
    scatter = np.maximum(squares - actual**2 / np.maximum(known, 1), 0)
    return NumberTotals(rows, known, actual, expected, exposure, squared, absolute, scatter)


def _slots_by_name(model: Model) -> dict[str | None, int]:
    return {None: n_slots(model) - 1} | {name: i for i, name in enumerate(model.rule_names)}


def _class_rows(model: Model, target: Column, scores: Scores) -> ClassTotals:
    labels = model.target.classes + target.unlisted
    rule, actual = rule_slots(model, scores), target.values.astype(np.int64)
    if model.ensemble:
        decision, ones = scores.decision.astype(np.int64), np.ones(len(rule), np.int64)
        return ClassTotals(labels, rule, decision, actual, ones, scores.probabilities)
    width = len(labels) + 1
    cells, count = np.unique(rule * width + actual + 1, return_counts=True)
    rule, actual = cells // width, cells % width - 1
    decisions = np.array([labels.index(outcome.value) for outcome in model.outcomes], np.int64)
    return ClassTotals(labels, rule, decisions[rule], actual, count, _rule_shares(model, rule))


def _rule_shares(model: Model, rule: Integers) -> Floats | None:
    if model.ensemble or not any(o.shares for o in model.outcomes):
        return None
    unknown = (np.nan,) * len(model.target.classes)
    return np.array([outcome.shares or unknown for outcome in model.outcomes], np.float64)[rule]


def known_pairs(model: Model, table: Table, scores: Scores) -> tuple[Mask, Pairs]:
    is_hazard, sample = model.target.kind is TargetKind.HAZARD, read_sample(table, model.target)
    extent = sample.exposure if len(sample.exposure) else np.ones(table.n_rows)
    known = ~np.isnan(sample.y) & (extent >= 0 if is_hazard else extent > 0)
    actual, predicted, extent = sample.y[known], scores.decision[known], extent[known]
    if is_hazard:
        return known, Pairs(actual, predicted, cumulative_hazard(extent, actual), extent)
    return known, Pairs(actual, predicted, extent)
