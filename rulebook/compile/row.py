"""Deciding one row in plain Python, where setting up arrays would cost more than the answer."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulebook.compile.steps import steps_of
from rulebook.ir.evaluation import Row, encode_row
from rulebook.ir.flat import TreeRules
from rulebook.ir.functions import SCALAR_MATHS
from rulebook.ir.model import PREDICTED, Model
from rulebook.ir.rules import Ensemble, Outcome, Rule, RuleList
from rulebook.ir.schema import Kind, Label
from rulebook.ir.semantics import SymbolTable


class _Answer(NamedTuple):
    value: Label
    rule: str | None
    shares: tuple[float, ...] | None
    reason: str | None


class Decision(_Answer):
    """A tuple of the value, rule, shares and reason. What only some files give are attributes."""

    reason_code: str | None = None
    points: int | None = None
    action: Label | None = None
    action_rule: str | None = None
    action_reason: str | None = None
    action_reason_code: str | None = None

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value is not None}
        parts = (f"{name}={value!r}" for name, value in (self._asdict() | given).items())
        return f"Decision({', '.join(parts)})"

    @property
    def final(self) -> Decision:
        """The answer of the list that has the last word."""
        if self.action is None:
            return self
        final = Decision(self.action, self.action_rule, None, self.action_reason)
        return final.having(reason_code=self.action_reason_code)

    def having(self, **attributes: Any) -> Decision:
        decision = Decision(*self)
        vars(decision).update(vars(self), **attributes)
        return decision


class _Walker:
    """A list's steps as tuples."""

    def __init__(self, rules: Sequence[Rule], symbols: SymbolTable, slots: dict[Any, int]) -> None:
        variables, self._start, branches = steps_of(rules, symbols)
        columns, *tests, self._label_left = map(_plain, branches)
        self._steps = list(zip([slots[variables[c]] for c in columns], *tests, strict=True))

    def rule(self, encoded_values: Sequence[float]) -> int:
        steps, at = self._steps, self._start
        while at >= 0:
            slot, cut, goes_left, label_start, left, right = steps[at]
            encoded = encoded_values[slot]
            if encoded == encoded:
                goes_left = (
                    encoded <= cut
                    if label_start < 0
                    else self._label_left[label_start + int(encoded)]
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
        self._overrides = _Walker(model.overrides, model.symbols, self._slots)
        self._walkers = [
            _Walker(listed.rules, model.symbols, self._slots) for listed in model.lists
        ]
        self._decisions: dict[int, Decision] = {}
        self._is_plain = model.strategy is None and not any(
            v.derivation or (v.kind is Kind.NUMBER and v.declared.own_missing_codes)
            for v in self._slots
        )
        self._number_names = [variable.name for variable in numbers]
        self._label_codes = [(variable.name, variable.declared.codes) for variable in others]

    def decide(self, row: Row) -> Decision:
        """`row` holds values of the declared kinds."""
        encoded_values = encode_row(self._model.used_variables, row)
        decision = self._decide([encoded_values[variable] for variable in self._slots])
        if self._model.strategy is None:
            return decision
        final = self._model.final.view(RowScorer).decide(
            {**row, **passed_on(self._model, decision)}
        )
        if self._model.has_reasons or self._model.has_codes:
            return decision.having(**_as_action(final))
        explained = Decision(*decision[:3], final.reason)
        return explained.having(
            **vars(decision) | _as_action(final) | {"reason_code": final.reason_code}
        )

    def decide_plain(self, row: Mapping[str, Any]) -> Decision | None:
        """The short way for a caller's row of only numbers and listed labels; None for others."""
        if not self._is_plain:
            return None
        try:
            encoded_values = array("d", [row[name] for name in self._number_names])
            for name, codes in self._label_codes:
                encoded_values.append(codes[row[name]])
        except (KeyError, TypeError, OverflowError):
            return None
        return self._decide(encoded_values)

    def _decide(self, encoded_values: Sequence[float]) -> Decision:
        model = self._model
        number = self._overrides.rule(encoded_values)
        if number == len(model.overrides):
            if model.ensemble:
                return self._combined(model.ensemble, encoded_values)
            number += self._walkers[0].rule(encoded_values)
        if number not in self._decisions:
            if number < len(model.overrides):
                given = model.overrides[number].outcome
            else:
                given = _outcome(model.lists[0], number - len(model.overrides))
            name = model.rule_names[number]
            decision = Decision(given.value, name, given.shares, given.reason)
            decision.reason_code = given.code
            if model.target.is_action:
                decision = decision.having(**_as_action(decision))
            self._decisions[number] = decision
        return self._decisions[number]

    def _combined(self, ensemble: Ensemble, encoded_values: Sequence[float]) -> Decision:
        classes = self._model.target.classes
        scores = ensemble.starting_scores(classes)
        for member, walker in zip(ensemble.members, self._walkers, strict=True):
            outcome = _outcome(member.body, walker.rule(encoded_values))
            for score, amount in ensemble.additions(member, outcome, classes):
                scores[score] += amount
        best = max(scores)
        results = ensemble.results(scores, best, SCALAR_MATHS)
        if not classes:
            return Decision(results[0], None, None, None)
        shares = tuple(results) if ensemble.gives_probabilities else None
        decision = Decision(classes[scores.index(best)], None, shares, None)
        if ensemble.scale:
            decision.points = int(scores[ensemble.scale.safe])
        return decision


def passed_on(model: Model, decision: Decision) -> Row:
    """What the model's `decide` list reads of this prediction."""
    event = model.event_class
    probability = decision.shares[event] if decision.shares and event is not None else None
    values = decision.value, probability, decision.points, decision.rule
    return dict(zip(PREDICTED, values, strict=True))


def _as_action(final: Decision) -> dict[str, Any]:
    return {
        "action": final.value,
        "action_rule": final.rule,
        "action_reason": final.reason,
        "action_reason_code": final.reason_code,
    }


def _outcome(listed: RuleList, number: int) -> Outcome:
    rules = listed.rules
    if number == len(rules):
        return listed.otherwise.outcome
    if isinstance(rules, TreeRules):
        return rules.tree.outcome(rules.tree.leaves[number])
    return rules[number].outcome
