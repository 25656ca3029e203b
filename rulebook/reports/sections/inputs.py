"""What the tables hold for each input, and how much the answers depend on it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats
from rulebook.display import NOTHING, Grid, counted, percent
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind
from rulebook.language.words import literal, quoted
from rulebook.options import given
from rulebook.reports.scored_table import ScoredTable, spaced_rows
from rulebook.scoring.predict import Scores, count_unlisted, predictor_of
from rulebook.tables.table import Column

RELIANCE_ROWS = 5000
_MOST_LABELS = 8


class Gaps(NamedTuple):
    """The rows of one table in which an input is missing, or holds a label that is not listed."""

    missing: int
    unlisted: int


def gaps_in(column: Column) -> Gaps:
    return Gaps(int(column.is_missing().sum()), count_unlisted(column))


def inputs_grid(model: Model, samples: list[ScoredTable]) -> Grid:
    header = ["Input", "Kind", "Stand-ins", *(f"{sample.title}\ngaps" for sample in samples)]
    rows = [
        [
            literal(declared.name),
            _kind(declared),
            _stand_ins(declared),
            *(_gaps(sample.table.columns[declared.name]) for sample in samples),
        ]
        for declared in model.used_inputs
    ]
    return Grid(header, rows, "lll" + "r" * len(samples))


def reliance(model: Model, sample: ScoredTable) -> dict[str, float]:
    """What shuffling each input among the rows does, the largest effect first.

    It is the mean absolute change of the number or of a probability: the event's, or without an
    event the total that moves between classes. A rule without shares counts as certain.
    """
    table, predictor = (
        sample.table.take(spaced_rows(sample.table, RELIANCE_ROWS)),
        predictor_of(model),
    )
    before = _levels(predictor.score(table), sample)
    order = np.random.default_rng(0).permutation(table.n_rows)
    effects = {}
    for declared in model.used_inputs:
        column = table.columns[declared.name]
        shuffled = {declared.name: replace(column, values=column.values[order])}
        after = _levels(predictor.score(replace(table, columns=table.columns | shuffled)), sample)
        moved = np.abs(before - after).sum(axis=1)
        effects[declared.name] = float(moved.mean())
    return dict(sorted(effects.items(), key=lambda pair: -pair[1]))


def _levels(scores: Scores, sample: ScoredTable) -> Floats:
    classes, event = scores.predictor.model.target.classes, sample.evaluation.rules.event
    if not classes:
        return scores.decision[:, None]
    certain = scores.decision[:, None] == np.arange(len(classes))
    stated = given(scores.probabilities, certain.astype(float))
    shares = np.where(np.isnan(stated), certain, stated)
    return shares / 2 if event is None else shares[:, [classes.index(event)]]


def _kind(declared: Input) -> str:
    if declared.is_text or not declared.kind.has_labels:
        return declared.spelled_kind
    if len(declared.labels) > _MOST_LABELS:
        return f"{declared.kind} {counted(len(declared.labels), 'label')}"
    joiner = " < " if declared.kind is Kind.ORDERED else ", "
    return f"{declared.kind} {joiner.join(map(quoted, declared.labels))}"


def _stand_ins(declared: Input) -> str:
    given = ("missing", declared.missing_as), ("unlisted", declared.other_as)
    lines = [f"{what} as {quoted(value)}" for what, value in given if value is not None]
    lines += (f"{quoted(found)} as {quoted(label)}" for found, label in declared.spellings)
    lines += (f"{quoted(code)} as missing" for code in declared.missing_codes)
    return "\n".join(lines) or NOTHING


def _gaps(column: Column) -> str:
    counts = gaps_in(column)._asdict().items()
    lines = (f"{n:,} {what} ({percent(n / len(column.values))})" for what, n in counts if n)
    return ", ".join(lines) or "none"
