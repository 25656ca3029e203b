"""Writing a `decide` list that cuts a model's score."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rulebook.errors import RulebookError
from rulebook.ir.conditions import (
    Compare,
    Constant,
    Expression,
    In,
    IsMissing,
    Name,
    disjunction,
    names_in,
)
from rulebook.ir.model import DECIDING_RULE, POINTS_TOTAL, PROBABILITY_OF_EVENT, VALUE, Model
from rulebook.ir.rewrite import free_name
from rulebook.ir.rules import Else, Outcome, Rule, RuleList, Strategy
from rulebook.ir.schema import Label, Target, TargetKind
from rulebook.options import option_name

_APPROVE_OR_DECLINE = ("approve", "decline")
_ADVERSE, INCOMPLETE, _CLEARED = "adverse", "incomplete", "cleared"


def risk_score(model: Model) -> str:
    """Which of `PREDICTED` ranks the rows. Only points are safer where they are higher."""
    if model.scale:
        return POINTS_TOTAL
    if not model.target.classes:
        return VALUE
    if model.target.is_action:
        raise RulebookError(
            "These rules only decide, so they have no score to cut. Use `evaluate`."
        )
    if not model.has_probabilities:
        raise RulebookError("These rules give no probabilities. `refit` measures them on data.")
    if model.event_class is None:
        raise RulebookError(
            "The file does not say which class is the risk. Add an `outcome` line, or pass "
            f"{option_name('event')}."
        )
    return PROBABILITY_OF_EVENT


def two_actions(model: Model) -> tuple[Label, ...]:
    """The safest and the last action of earlier cut-offs, if the file has some."""
    if model.strategy:
        for rule in model.strategy.rules:
            if rule.name == f"{rule.outcome.value}_cutoff":
                return model.final.outcomes[-1].value, rule.outcome.value
    return _APPROVE_OR_DECLINE


@dataclass(frozen=True)
class CutoffList:
    """In order: rules that ignore the score, the last action's cut-off, rows whose score cannot
    be trusted, then the other cut-offs. `actions` run from the safest.
    """

    model: Model
    actions: tuple[Label, ...]
    usually_blank: Collection[str] = ()  # inputs whose stand-in was chosen for real gaps

    @cached_property
    def kept(self) -> list[Rule]:
        """People's rules in an earlier list, unless they cut the score or are its else."""
        scores = {POINTS_TOTAL, PROBABILITY_OF_EVENT, risk_score(self.model)}
        return [
            rule
            for rule in self.model.action_rules
            if rule.name not in (_ADVERSE, INCOMPLETE, _CLEARED)
            and not rule.is_named_else
            and not names_in(rule.condition) & scores
        ]

    @property
    def above(self) -> list[Rule]:
        return [*self.kept, *self._for_unscored(_ADVERSE, self.actions[-1], adverse=True)]

    @property
    def beneath(self) -> list[Rule]:
        blanks = [
            IsMissing(Name(declared.name))
            for declared in self.model.predicting.used_inputs
            if declared.missing_as is not None and declared.name not in self.usually_blank
        ]
        referred = Outcome(self.actions[1], reason="Incomplete application")
        incomplete = [Rule(INCOMPLETE, disjunction(blanks), referred)] * bool(blanks)
        return [*incomplete, *self._for_unscored(_CLEARED, self.actions[0], adverse=False)]

    def _for_unscored(self, name: str, action: Label, adverse: bool) -> list[Rule]:
        """An override is obeyed, and so is a rule that states a class but no probability."""
        model = self.model
        given = enumerate(zip(model.rule_names, model.outcomes, strict=True))
        names = [
            Constant(rule)
            for number, (rule, outcome) in given
            if model.target.classes
            and (outcome.value == model.event_label) == adverse
            and (not outcome.shares or (number < len(model.overrides) and (adverse or model.scale)))
        ]
        return [Rule(name, In(Name(DECIDING_RULE), tuple(names)), Outcome(action))] * bool(names)

    def written(self, riskier: Sequence[Expression | None]) -> Model:
        """`riskier` has a condition for each action but the first, or None if it gets no row."""
        model, taken = self.model, {rule.name for rule in self.kept}
        reason = None if model.scale else "Risk above the cut-off"  # a card has better reasons
        cuts = [
            [Rule(free_name(f"{action}_cutoff", taken), condition, Outcome(action, reason=reason))]
            if condition
            else []
            for action, condition in zip(self.actions[1:], riskier, strict=True)
        ]
        last, *others = reversed(cuts)
        return self.with_rules(
            [*self.above, *last, *self.beneath, *(r for cut in others for r in cut)]
        )

    def with_rules(self, rules: Sequence[Rule]) -> Model:
        model, old = self.model, self.model.strategy
        tested = [test for test in model.tests if model.tests_action(test)]
        given = (*(rule.outcome.value for rule in self.kept), *(test.gives for test in tested))
        actions = tuple(dict.fromkeys((*self.actions, *given)))
        name = free_name("action", {model.target.name, *(one.name for one in model.inputs)})
        target = old.target if old else Target(name, TargetKind.CLASS, is_action=True)
        listed = RuleList(tuple(rules), Else(Outcome(actions[0])))
        names = {rule.name for rule in rules}
        tests = (
            replace(t, by=None) if t in tested and t.by not in names else t for t in model.tests
        )
        return replace(
            model, strategy=Strategy(replace(target, classes=actions), listed), tests=tuple(tests)
        )


def with_threshold(model: Model, threshold: float, usually_blank: Collection[str]) -> Model:
    if risk_score(model) == VALUE:
        raise RulebookError(
            f"{option_name('threshold')} cuts a probability, and these rules give a number."
        )
    condition = Compare(Name(PROBABILITY_OF_EVENT), ">=", Constant(threshold))
    return CutoffList(model, two_actions(model), usually_blank).written([condition])
