"""The ranked reasons for a decision, as one more model that every evaluator can run.

Each possible reason is a list that gives a row a rank. The lowest ranks are the row's reasons.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from rulebook.ir.conditions import And, Compare, Constant, Name, conjuncts
from rulebook.ir.model import ELSE, Model
from rulebook.ir.rewrite import with_outcomes
from rulebook.ir.rules import Combine, Else, Ensemble, Member, Outcome, Rule, RuleList
from rulebook.ir.schema import Input, Kind, Target, TargetKind

# What the ranking reads of the last list's answer. No file can declare these.
DECIDED_VALUE, DECIDED_RULE = "decided\nvalue", "decided\nrule"


class Reason(NamedTuple):
    text: str | None
    code: str | None


class Ranking(NamedTuple):
    """Rank 1 is the first of `reasons`. The rank after the last stands for no reason."""

    model: Model
    reasons: list[Reason]

    @property
    def has_codes(self) -> bool:
        return any(reason.code is not None for reason in self.reasons)

    @property
    def ranks(self) -> list[list[int]]:
        """For each list, those of its rules and its else."""
        return [[int(o.value) for o in listed.outcomes] for listed in self.model.lists]


def ranking_of(model: Model) -> Ranking:
    return model.view(_ranking)


def _ranking(model: Model) -> Ranking:
    """The rules that match and agree with the decision, in order; then lost points, most first."""
    final = model.final
    conditions = [*(rule.condition for rule in final.named_rules), None]
    reasons: list[Reason] = []
    by_reason: dict[str, list[Rule]] = {}
    for condition, outcome in zip(conditions, final.outcomes, strict=False):
        if (key := outcome.code if outcome.reason is None else outcome.reason) is None:
            continue
        reasons.append(Reason(key, outcome.code))
        agrees = Compare(Name(DECIDED_VALUE), "=", Constant(outcome.value))
        applies = (
            Compare(Name(DECIDED_RULE), "=", Constant(ELSE))
            if condition is None
            else And((agrees, *conjuncts(condition)))
        )
        by_reason.setdefault(key, []).append(Rule(None, applies, Outcome(float(len(reasons)))))
    card = model.ensemble.members if model.ensemble and model.scale else ()
    losses = [points_lost(member) for member in card]
    ordered = sorted({(-lost, i) for i, bands in enumerate(losses) for lost in bands if lost})
    ranks = {key: float(rank) for rank, key in enumerate(ordered, len(reasons) + 1)}
    reasons += (reason_of(card[i]) for _, i in ordered)
    none = float(len(reasons) + 1)
    lists = [RuleList(tuple(rules), Else(Outcome(none))) for rules in by_reason.values()]
    lists += (
        with_outcomes(member.body, [Outcome(ranks.get((-lost, i), none)) for lost in losses[i]])
        for i, member in enumerate(card)
    )
    decided = [replace(final.answers_as_inputs()[0], name=DECIDED_VALUE)]
    if final.rule_names:
        decided.append(Input(DECIDED_RULE, Kind.LABELS, tuple(final.rule_names)))
    body = Ensemble(Combine.SUM, tuple(Member(str(i), one) for i, one in enumerate(lists, 1)))
    ranked = Model(Target("rank", TargetKind.NUMBER), (*final.inputs, *decided), body, model.lets)
    return Ranking(ranked, reasons)


def reason_of(part: Member) -> Reason:
    """What a scorecard says of a row that loses points in this part."""
    return Reason(part.reason or part.name, part.code)


def points_lost(member: Member) -> list[float]:
    points = [float(outcome.value) for outcome in member.body.outcomes]
    return [max(points) - one for one in points]


def has_support(model: Model) -> bool:
    """Whether it is an ensemble whose members say how many training rows each rule took."""
    is_stated = (listed.otherwise.outcome.support is not None for listed in model.lists)
    return model.ensemble is not None and not model.scale and all(is_stated)
