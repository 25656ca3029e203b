"""A model's answers for every row of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.ir.flat import TreeRules
from rulebook.ir.model import DECIDING_RULE, POINTS_TOTAL, PREDICTED, PROBABILITY_OF_EVENT, Model
from rulebook.ir.reasons import DECIDED_RULE, DECIDED_VALUE
from rulebook.ir.rules import Combine, Ensemble, Member, Outcome, RuleList
from rulebook.ir.schema import Label
from rulebook.options import tell
from rulebook.scoring.program import Amounts, Program
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.tables.spelling import quoted_names, shown
from rulebook.tables.table import Column, Table


class OutcomeArrays(NamedTuple):
    """Outcomes side by side: a class index or a number each, and shares, NaN where none."""

    values: NDArray[Any]
    shares: NDArray[np.float64] | None


@dataclass(frozen=True, eq=False)
class Scores:
    """One entry per row."""

    decision: NDArray[Any]  # an index into the classes, or the number
    rule: NDArray[np.int32]  # an index into `Model.rule_names`; -1 where an ensemble decided
    raw: NDArray[np.float64] | None  # an ensemble's scores, rows x scores
    predictor: Predictor
    table: Table
    strategy_of: Model | None = None

    @cached_property
    def final(self) -> Scores:
        """Those of the list that has the last word."""
        model = self.strategy_of or self.predictor.model
        if model.strategy is None:
            return self
        return predictor_of(model.final).score(self.passed_to(model.final))

    def beneath(self, model: Model) -> Scores:
        """The same predictions, with the strategy of a model that predicts alike."""
        return replace(self, strategy_of=model)

    def passed_to(self, stage: Model) -> Table:
        """The table, with the answers that a later stage reads as columns."""
        columns = dict(self.table.columns)
        for declared in stage.used_inputs:
            if declared.name in (DECIDED_VALUE, DECIDED_RULE) or (
                declared.name in PREDICTED and (self.strategy_of or self.predictor.model).strategy
            ):
                columns[declared.name] = Column(declared, self.answer(declared.name))
        return replace(self.table, columns=columns)

    def answer(self, name: str) -> NDArray[Any]:
        """One of `PREDICTED`, or what was decided in the end."""
        scores = self if name in PREDICTED else self.final
        if name == PROBABILITY_OF_EVENT:
            return self.probability_of(self.predictor.model.event_class or 0)
        if name == POINTS_TOTAL:
            return self.points
        return scores.rule if name in (DECIDING_RULE, DECIDED_RULE) else scores.decision

    @property
    def points(self) -> Floats:
        """A scorecard's total; NaN where an override decided."""
        scale = self.predictor.model.scale
        assert scale and self.raw is not None
        return np.where(self.rule < 0, self.raw[:, scale.safe], np.nan)

    def probability_of(self, code: int) -> Floats:
        shares = self.predictor.outcomes.shares
        if self.raw is None and shares is not None:
            return np.ascontiguousarray(shares[:, code]).take(self.rule)
        assert self.probabilities is not None
        return self.probabilities[:, code]

    @cached_property
    def probabilities(self) -> NDArray[np.float64] | None:
        """Rows x classes, NaN where the rule has no shares; None if the model gives none."""
        model, shares = self.predictor.model, self.predictor.outcomes.shares
        if not model.has_probabilities:
            return None
        if isinstance(model.body, RuleList):
            assert shares is not None
            return shares.take(self.rule, axis=0)
        assert self.raw is not None
        combined = _class_probabilities(model.body, self.raw)
        overridden = np.flatnonzero(self.rule >= 0)
        combined[overridden] = np.nan if shares is None else shares[self.rule[overridden]]
        return combined


class Predictor:
    """A model compiled once. Get one from `predictor_of`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        classes, body = model.target.classes, model.body
        self._overrides = Program([model.overrides], model.symbols) if model.overrides else None
        self._body = Program([listed.rules for listed in model.lists], model.symbols)
        parts = [_outcome_arrays([rule.outcome for rule in model.overrides], classes)]
        if isinstance(body, RuleList):
            parts.append(list_outcomes(body, classes))
        self.outcomes = _joined(parts, len(classes))  # one for each of `model.rule_names`

    def score(self, table: Table, n_jobs: int | None = None) -> Scores:
        body, n_overrides = self.model.body, len(self.model.overrides)
        override = self._overrides.leaves(table, n_jobs)[0] if self._overrides else None
        if isinstance(body, RuleList):
            rule = self._body.leaves(table, n_jobs)[0]
            if override is not None:
                rule = np.where(override < n_overrides, override, rule + n_overrides)
            return Scores(self.outcomes.values.take(rule), rule, None, self, table)
        raw, rule = self._raw_scores(body, table, n_jobs), np.full(table.n_rows, -1, np.int32)
        decision = (
            _first_maximum(raw)
            if self.model.target.classes
            else body.results([raw[0]], raw[0], np)[0].copy()
        )
        if override is not None:
            overridden = np.flatnonzero(override < n_overrides)
            rule[overridden] = override[overridden]
            decision[overridden] = self.outcomes.values[rule[overridden]]
        return Scores(decision, rule, raw.T, self, table)

    def member_rules(self, table: Table, n_jobs: int | None = None) -> NDArray[np.int32]:
        """Rows x lists: the rule that matches in each list, overrides aside; the else is last."""
        leaves = self._body.leaves(table, n_jobs)
        leaves -= self._body.first_leaf[:, None]
        return leaves.T

    def _raw_scores(self, body: Ensemble, table: Table, n_jobs: int | None) -> NDArray[np.float64]:
        starts = np.array(body.starting_scores(self.model.target.classes))
        raw: Floats = starts[:, None] + np.zeros(table.n_rows)
        self._body.add(table, self._amounts, raw, n_jobs)
        return raw

    @cached_property
    def _amounts(self) -> Amounts:
        body, classes = self.model.body, self.model.target.classes
        assert isinstance(body, Ensemble)
        parts = [member_amounts(body, member, classes) for member in body.members]
        return Amounts(*map(np.concatenate, zip(*parts, strict=True)))


def predictor_of(model: Model) -> Predictor:
    return model.view(Predictor)


def score_data(model: Model, data: Any, reading: ReadOptions | None = None) -> Scores:
    """Reads the inputs that the rules use, by their declared kinds, and scores them."""
    table = conform(data, model.used_inputs, reading)
    unseen = (c for c in table.columns.values() if c.unlisted and not c.declared.is_text)
    tell(
        [
            *table.notes,
            *(
                f"Column {shown(c.declared.name)} holds labels that the rules do not list: "
                f"{quoted_names(c.unlisted)}."
                for c in unseen
            ),
        ]
    )
    return predictor_of(model).score(table)


def list_outcomes(listed: RuleList, classes: Sequence[Label]) -> OutcomeArrays:
    """Each rule's outcome, then the else's, without building a tree's rules."""
    rules = listed.rules
    if not isinstance(rules, TreeRules):
        return _outcome_arrays(listed.outcomes, classes)
    tree = rules.tree
    leaves = tree.leaves[: len(rules)]
    values = tree.value[leaves]
    if classes:
        values = np.array([classes.index(c) for c in tree.classes], np.int32)[values.astype(int)]
    of_rules = OutcomeArrays(values, None if tree.shares is None else tree.shares[leaves])
    return _joined([of_rules, _outcome_arrays([listed.otherwise.outcome], classes)], len(classes))


def member_amounts(ensemble: Ensemble, member: Member, classes: Sequence[Label]) -> Amounts:
    """`Ensemble.additions` for all of a member's outcomes at once."""
    if not classes or member.for_class is not None:
        values = list_outcomes(member.body, ()).values
        score = 0 if member.for_class is None else classes.index(member.for_class)
        return Amounts(np.full(len(values), score, np.uint32), member.weight * values[:, None])
    values, shares = list_outcomes(member.body, classes)
    if ensemble.combine is not Combine.MEAN:
        return Amounts(values.astype(np.uint32), np.full((len(values), 1), member.weight))
    certain = values[:, None] == np.arange(len(classes))
    spread = certain if shares is None else np.where(np.isnan(shares), certain, shares)
    return Amounts(np.zeros(len(values), np.uint32), member.weight * spread.astype(np.float64))


def _outcome_arrays(outcomes: Sequence[Outcome], classes: Sequence[Label]) -> OutcomeArrays:
    if not classes:
        return OutcomeArrays(np.array([outcome.value for outcome in outcomes], np.float64), None)
    index = {label: code for code, label in enumerate(classes)}
    values = np.array([index[outcome.value] for outcome in outcomes], np.int32)
    if all(outcome.shares is None for outcome in outcomes):
        return OutcomeArrays(values, None)
    unknown = (np.nan,) * len(classes)
    return OutcomeArrays(values, np.array([o.shares or unknown for o in outcomes], np.float64))


def _joined(parts: list[OutcomeArrays], n_classes: int) -> OutcomeArrays:
    values = np.concatenate([part.values for part in parts])
    if all(part.shares is None for part in parts):
        return OutcomeArrays(values, None)
    shares = [np.full((len(v), n_classes), np.nan) if s is None else s for v, s in parts]
    return OutcomeArrays(values, np.concatenate(shares))


def _first_maximum(raw: NDArray[np.float64]) -> NDArray[Any]:
    # numpy's argmax is slow along a short axis.
    winner, best = np.zeros(raw.shape[1], np.int32), raw[0]
    for index in range(1, len(raw)):
        winner = np.maximum(winner, (raw[index] > best) * np.int32(index))
        best = np.maximum(best, raw[index])
    return winner


def _class_probabilities(ensemble: Ensemble, raw: Floats) -> Floats:
    if not ensemble.gives_probabilities:
        return np.full(raw.shape, np.nan)
    return np.array(ensemble.results(list(raw.T), raw.max(axis=1), np)).T


class StandInCount(NamedTuple):
    """How many rows of an input were read through `missing as`, and how many were unlisted."""

    missing: int
    other: int


def count_unlisted(column: Column) -> int:
    """Text lists no labels, so none of it is unlisted."""
    if column.declared.is_text or not column.unlisted:
        return 0
    return int(np.count_nonzero(column.is_unlisted()))


def stand_in_counts(model: Model, table: Table) -> dict[str, StandInCount]:
    """An entry for each used input that has a stand-in or lists its labels."""
    counts = {}
    for declared in model.used_inputs:
        is_listed = declared.labels and not declared.is_text
        if declared.missing_as is None and not is_listed:
            continue
        column = table.columns[declared.name]
        missing = 0 if declared.missing_as is None else np.count_nonzero(column.is_missing())
        counts[declared.name] = StandInCount(int(missing), count_unlisted(column))
    return counts
