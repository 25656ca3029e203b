"""Deciding one row in plain Python, where setting up arrays would cost more than the answer."""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulebook.ir.evaluation import Row, positions_of
from rulebook.ir.flat import TreeRules
from rulebook.ir.meaning import Meaning
from rulebook.ir.model import Model
from rulebook.ir.rules import MAX_EXPONENT, Combine, Ensemble, Link, Outcome, Rule, RuleList
from rulebook.ir.schema import Kind, Label
from rulebook.logic.steps import steps_of


class Decision(NamedTuple):
    value: Label
    rule: str | None
    shares: tuple[float, ...] | None
    reason: str | None


class _Walker:
    """A list's steps as tuples."""

    def __init__(self, rules: Sequence[Rule], meaning: Meaning, slots: dict[Any, int]) -> None:
        steps = steps_of(rules, meaning)
        parts = (steps.cut, steps.missing_left, steps.label_start, steps.left, steps.right)
        slot = [slots[steps.variables[column]] for column in _plain(steps.column)]
        self._steps = list(zip(slot, *map(_plain, parts), strict=True))
        self._label_left, self._start = _plain(steps.label_left), steps.start

    def rule(self, positions: Sequence[float]) -> int:
        steps, at = self._steps, self._start
        while at >= 0:
            slot, cut, goes_left, label_start, left, right = steps[at]
            position = positions[slot]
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
        numbers = [v for v in model.used_variables if v.kind is Kind.NUMBER]
        others = [v for v in model.used_variables if v.kind is not Kind.NUMBER]
        self._slots = {variable: slot for slot, variable in enumerate(numbers + others)}
        self._overrides = _Walker(model.overrides, model.meaning, self._slots)
        self._walkers = [
            _Walker(listed.rules, model.meaning, self._slots) for listed in model.lists
        ]
        self._decisions: dict[int, Decision] = {}
        self._is_plain = not any(variable.derivation for variable in self._slots)
        self._number_names = [variable.name for variable in numbers]
        self._label_codes = [(variable.name, variable.declared.codes) for variable in others]

    def decide(self, row: Row) -> Decision:
        """`row` holds values of the declared kinds."""
        positions = positions_of(self._model.used_variables, row)
        return self._decide([positions[variable] for variable in self._slots])

    def decide_plain(self, row: Mapping[str, Any]) -> Decision | None:
        """The short way for a caller's row of only numbers and listed labels; None for others."""
        if not self._is_plain:
            return None
        try:
            positions = array("d", [row[name] for name in self._number_names])
            for name, codes in self._label_codes:
                positions.append(codes[row[name]])
        except (KeyError, TypeError, OverflowError):
            return None
        return self._decide(positions)

    def _decide(self, positions: Sequence[float]) -> Decision:
        model = self._model
        number = self._overrides.rule(positions)
        if number == len(model.overrides):
            if isinstance(model.body, Ensemble):
                return self._combined(model.body, positions)
            number += self._walkers[0].rule(positions)
        if number not in self._decisions:
            if number < len(model.overrides):
                given = model.overrides[number].outcome
            else:
                given = _outcome(model.lists[0], number - len(model.overrides))
            name = model.rule_names[number]
            self._decisions[number] = Decision(given.value, name, given.shares, given.reason)
        return self._decisions[number]

    def _combined(self, ensemble: Ensemble, positions: Sequence[float]) -> Decision:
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
