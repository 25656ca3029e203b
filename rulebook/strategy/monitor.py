"""New rows against a reference, period by period.

A breach is a change that is both large enough to matter and too large for chance. Each kind of
test shares one small chance of a false alarm among all its periods, inputs and rules.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats
from rulebook.display import counted, percent
from rulebook.edit.cutoffs import risk_score
from rulebook.evaluation.ledger import Ledger
from rulebook.evaluation.stability import MODERATE, stability_index, surprise
from rulebook.evaluation.tally import (
    AMOUNT,
    EVENT,
    NON_EVENT,
    ROWS,
    SQUARES,
    WEIGHT,
    Rows,
    TableRows,
    Tally,
    row_slots,
    slots_of,
)
from rulebook.ir.model import PROBABILITY_OF_EVENT, Model
from rulebook.ir.schema import Label
from rulebook.language.words import literal
from rulebook.options import given
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.strategy.bands import (
    MISSING_BAND,
    UNSEEN_BAND,
    input_bands,
    score_bands,
    tells_unseen,
)
from rulebook.tables.spelling import name_key

FALSE_ALARM = 0.003  # for each kind of test
LEAST_SHARE_CHANGE, LEAST_BLANK_RISE, LEAST_RATE_CHANGE = 0.05, 0.01, 0.2
SCORE, RULES = "(score)", "(rules)"
_EXACT = 1e9  # rows, for a rate that is stated and not measured


class Measure(NamedTuple):
    """One figure of one period. `expected` is the reference's, or for `psi` the limit."""

    period: str
    kind: str  # share, psi, missing, unseen, event_rate or rule_rate
    subject: str
    value: float
    expected: float
    rows: int
    surprise: float
    is_large: bool
    breach: bool = False


@dataclass(frozen=True)
class Watch:
    reference: Ledger
    new: Ledger
    measures: list[Measure]


def watch(model: Model, reference: TableRows, new: Rows) -> Watch:
    scores = predictor_of(model).score(reference.table)
    old = reference.outcomes.tally(row_slots(model, scores), len(slots_of(model)))
    tally = new.tally(model)
    ledgers = (
        Ledger(model, reference.basis, ["reference"], old),
        Ledger(model, new.basis, new.periods, tally),
    )
    comparer = _Comparer(new.periods)
    if classes := model.final.target.classes:
        comparer.shares(classes, *(ledger.action_tally for ledger in ledgers))
    if model.final.rule_names:
        comparer.mix(RULES, old, tally)
    segments = [(model, old, tally)]
    if model.strategy:
        first = model.predicting
        segments.append((first, reference.tally(first), new.tally(first)))
    if has_score(model):
        banded = score_bands(model.predicting, scores.answer(risk_score(model)))
        segments.append((banded, reference.tally(banded), new.tally(banded)))
        comparer.mix(SCORE, *segments[-1][1:])
    grouping = {
        name_key(by) for by in (new.basis.by, (new.basis.by or "").rpartition(":")[0]) if by
    }
    for declared in model.used_inputs:
        if name_key(declared.name) in grouping:  # each group has only a part of its values
            continue
        column = reference.table.columns[declared.name]
        bands = input_bands(column)
        comparer.input(
            declared.name, reference.tally(bands), new.tally(bands), tells_unseen(column)
        )
    if new.basis.event:
        _compare_outcomes(comparer, model, reference, scores, segments)
    return Watch(*ledgers, _judged(comparer.measures))


def has_score(model: Model) -> bool:
    return not model.target.classes or (model.has_probabilities and model.event_class is not None)


def _compare_outcomes(
    comparer: _Comparer,
    model: Model,
    reference: TableRows,
    scores: Scores,
    segments: list[tuple[Model, Tally, Tally]],
) -> None:
    """Against the reference's outcomes or, if it has none, what the model states for its rows."""
    is_measured = reference.basis.event is not None
    if not is_measured:
        if not (model.target.classes and has_score(model)):
            return
        stated = np.nan_to_num(scores.answer(PROBABILITY_OF_EVENT))
        is_scored = ~np.isnan(scores.answer(PROBABILITY_OF_EVENT))
        weight = is_scored * given(reference.outcomes.sums[WEIGHT], np.ones(len(stated)))
        reference = replace(
            reference,
            outcomes=replace(reference.outcomes, sums=(None, weight, None, stated * weight)),
        )
    for stage, old, new in segments:
        if is_measured:
            expected = _as_rows(old)[:, 0, NON_EVENT:]
        else:
            sums = reference.tally(stage).sum(axis=(1, 2))
            events = sums[:, AMOUNT]
            expected = _EXACT * np.column_stack([sums[:, WEIGHT] - events, events])
        if stage is model:
            comparer.rate("event_rate", "(all rows)", expected.sum(axis=0), new.sum(axis=0))
        for name, before, after in zip(_segment_names(model, stage), expected, new, strict=True):
            if name is not None:
                comparer.rate("rule_rate", name, before, after)


def _segment_names(model: Model, stage: Model) -> list[str | None]:
    """An ensemble has no rules to judge, so the bands of its score stand in."""
    if stage is model or stage is model.predicting:
        prefix = f"{stage.final.target.name}: " * bool(stage.strategy)
        return [slot.rule and prefix + slot.rule for slot in slots_of(stage)]
    return [
        f"score band {i}" if model.ensemble and i else None for i in range(len(slots_of(stage)))
    ]


def _as_rows(tally: Tally) -> Floats:
    """Weights scaled to the unweighted rows that would tell as much, in each period."""
    axes = tuple(axis for axis in range(tally.ndim - 1) if axis != tally.ndim - 3)
    weight, squares = (tally[..., part].sum(axis=axes) for part in (WEIGHT, SQUARES))
    return np.asarray(tally[..., WEIGHT] * (weight / np.where(squares > 0, squares, 1))[:, None])


class _Comparer:
    def __init__(self, periods: list[str]) -> None:
        self._periods = periods
        self.measures: list[Measure] = []

    def _each(self, old: Tally, new: Tally) -> Iterator[tuple[str, Floats, Floats]]:
        before, after = _as_rows(old).sum(axis=(1, 2)), _as_rows(new).sum(axis=2)
        return ((p, before, after[:, i]) for i, p in enumerate(self._periods) if after[:, i].any())

    def mix(self, subject: str, old: Tally, new: Tally) -> None:
        for period, before, after in self._each(old, new):
            index, rows = stability_index(before, after), round(after.sum())
            self.measures.append(
                Measure(
                    period,
                    "psi",
                    subject,
                    index,
                    MODERATE,
                    rows,
                    surprise(before, after),
                    index >= MODERATE,
                )
            )

    def shares(self, actions: tuple[Label, ...], old: Tally, new: Tally) -> None:
        for period, before, after in self._each(old, new):
            for place, action in enumerate(actions):
                found = _share(period, "share", literal(action), before, after, place)
                self.measures.append(
                    found._replace(is_large=abs(found.value - found.expected) >= LEAST_SHARE_CHANGE)
                )

    def input(self, name: str, old: Tally, new: Tally, has_unseen: bool) -> None:
        self.mix(name, old, new)
        for period, before, after in self._each(old, new):
            for kind, place in [("missing", MISSING_BAND), ("unseen", UNSEEN_BAND)][
                : 1 + has_unseen
            ]:
                found = _share(period, kind, name, before, after, place)
                self.measures.append(
                    found._replace(is_large=found.value - found.expected >= LEAST_BLANK_RISE)
                )

    def rate(self, kind: str, subject: str, expected: Floats, new: Tally) -> None:
        """`expected` has rows without and with the event; `new` has a rule's sums by period."""
        cells = dict(zip(self._periods, new, strict=True))
        if len(cells) > 1:
            cells["all"] = new.sum(axis=0)
        for period, cell in cells.items():
            seen = _as_rows(cell[None])[0, NON_EVENT:]
            if seen.any() and expected.any():
                found = _share(period, kind, subject, expected, seen, EVENT - NON_EVENT)
                is_large = abs(found.value - found.expected) >= LEAST_RATE_CHANGE * min(
                    found.expected, 1 - found.expected
                )
                self.measures.append(
                    found._replace(is_large=is_large, rows=round(cell[NON_EVENT:, ROWS].sum()))
                )


def _share(
    period: str, kind: str, subject: str, before: Floats, after: Floats, place: int
) -> Measure:
    old, new = (np.array([rows[place], rows.sum() - rows[place]]) for rows in (before, after))
    value, expected = (float(rows[0] / rows.sum()) for rows in (new, old))
    return Measure(
        period, kind, subject, value, expected, round(new.sum()), surprise(old, new), False
    )


def _judged(measures: list[Measure]) -> list[Measure]:
    limits = {
        kind: -NormalDist().inv_cdf(FALSE_ALARM / 2 / count)
        for kind, count in Counter(measure.kind for measure in measures).items()
    }
    return [
        one._replace(breach=bool(one.is_large and one.surprise > limits[one.kind]))
        for one in measures
    ]


def in_a_sentence(measure: Measure) -> str:
    period, kind, subject, value, expected, rows, *_ = measure
    if kind == "psi":
        return f"{period}: {literal(subject)} has shifted, with a PSI of {value:.2f}."
    what = {
        "share": f"the share of {subject}",
        "missing": f"the share of blanks in {literal(subject)}",
        "unseen": f"the share of unseen labels in {literal(subject)}",
        "event_rate": "the event rate",
    }.get(kind, f"the event rate of {literal(subject)}")
    return (
        f"{period}: {what} is {percent(value)} of {counted(rows, 'row')}, against "
        f"{percent(expected)}."
    )
