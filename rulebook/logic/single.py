"""Deciding one row in plain Python, where setting up arrays would cost more than the answer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rulebook.ir.evaluation import Positions, Row, positions_of
from rulebook.ir.flat import TreeRules
from rulebook.ir.model import Model
from rulebook.ir.rules import MAX_EXPONENT, Combine, Ensemble, Link, Outcome, Rule, RuleList
from rulebook.ir.schema import Label
from rulebook.logic.steps import steps_of


class Decision(NamedTuple):
    value: Label
    rule: str | None
    shares: tuple[float, ...] | None
    reason: str | None


class _Walker:
    """A list's steps as tuples."""

    def __init__(self, rules: Sequence[Rule], model: Model) -> None:
        steps = steps_of(rules, model.meaning)
        parts = (steps.cut, steps.missing_left, steps.label_start, steps.left, steps.right)
        variables = [steps.variables[column] for column in _plain(steps.column)]
        self._steps = list(zip(variables, *map(_plain, parts), strict=True))
        self._label_left, self._start = _plain(steps.label_left), steps.start

    def rule(self, positions: Positions) -> int:
        steps, at = self._steps, self._start
        while at >= 0:
            variable, cut, goes_left, label_start, left, right = steps[at]
            position = positions[variable]
            if position == position:
                goes_left = (
                    position <= cut
                    if label_start < 0
                    else self._label_left[label_start + int(position)]
                )
            at = left if goes_left else right
        return ~at


def _plain(entries: Any) -> list[Any]:
    return entries if isinstance(entries, list) else list(entries.tolist())


class RowScorer:
    """Get one from `model.view(RowScorer)`, so that it is built once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._overrides = _Walker(model.overrides, model)
        self._walkers = [_Walker(listed.rules, model) for listed in model.lists]

    def decide(self, row: Row) -> Decision:
        model = self._model
        positions = positions_of(model.used_variables, row)
        number = self._overrides.rule(positions)
        if number < len(model.overrides):
            outcome = model.overrides[number].outcome
        elif isinstance(model.body, Ensemble):
            return self._combined(model.body, positions)
        else:
            reached = self._walkers[0].rule(positions)
            number, outcome = number + reached, _outcome(model.body, reached)
        return Decision(outcome.value, model.rule_names[number], outcome.shares, outcome.reason)

    def _combined(self, ensemble: Ensemble, positions: Positions) -> Decision:
        classes = self._model.target.classes
        scores = list(ensemble.start or [0.0] * max(1, len(classes)))
        for member, walker in zip(ensemble.members, self._walkers, strict=True):
            outcome = _outcome(member.body, walker.rule(positions))
            for score, amount in ensemble.additions(member, outcome, classes):
                scores[score] += amount
        best = max(scores)
        if ensemble.combine is not Combine.SUM:
            results = tuple(score / ensemble.total_weight for score in scores)
        elif ensemble.link is Link.EXP:
            results = (math.exp(min(best, MAX_EXPONENT)),)
        elif ensemble.link:
            odds = [math.exp(score - best) for score in scores]
            results = tuple(odd / sum(odds) for odd in odds)
        else:
            results = () if classes else (best,)
        if not classes:
            return Decision(results[0], None, None, None)
        return Decision(classes[scores.index(best)], None, results or None, None)


def _outcome(listed: RuleList, number: int) -> Outcome:
    rules = listed.rules
    if number == len(rules):
        return listed.otherwise.outcome
    if isinstance(rules, TreeRules):
        return rules.tree.outcome(rules.tree.leaves[number])
    return rules[number].outcome
