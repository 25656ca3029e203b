"""What a model answers, laid out for the exports."""

from __future__ import annotations

from typing import NamedTuple

from rulebook.ir.model import Model, probability_name
from rulebook.ir.rules import Ensemble, Member
from rulebook.ir.schema import Label

PREDICTION, RULE, REASON, STAND_IN_FLAG = "prediction", "rule", "reason", "used_stand_in"

# For each outcome of a member, the amount that it adds to each score.
Additions = list[dict[int, float]]


class Output(NamedTuple):
    name: str
    values: list[Label | None]  # one for each of `Model.rule_names`


def typed_classes(model: Model) -> list[Label]:
    """The classes in one type: beside a fraction, a whole number is a double too."""
    classes = model.target.classes
    if any(isinstance(label, float) for label in classes):
        return [float(label) for label in classes]
    return list(classes)


def predictions_by_rule(model: Model) -> list[Label]:
    typed = dict(zip(model.target.classes, typed_classes(model), strict=True))
    return [typed[o.value] if typed else float(o.value) for o in model.outcomes]


def outputs_by_rule(model: Model) -> list[Output]:
    """The columns of `predict`, in its order."""
    outcomes = model.outcomes
    outputs = [
        Output(PREDICTION, [*predictions_by_rule(model)]),
        Output(RULE, [*model.rule_names]),
    ]
    for index, label in enumerate(model.target.classes if model.has_probabilities else ()):
        shares = [None if o.shares is None else float(o.shares[index]) for o in outcomes]
        outputs.append(Output(probability_name(label), [*shares]))
    if model.has_reasons:
        outputs.append(Output(REASON, [outcome.reason for outcome in outcomes]))
    return outputs


def member_additions(model: Model, member: Member) -> Additions:
    ensemble, classes = model.body, model.target.classes
    assert isinstance(ensemble, Ensemble)
    return [dict(ensemble.additions(member, o, classes)) for o in member.body.outcomes]


def starting_scores(model: Model) -> list[float]:
    assert isinstance(model.body, Ensemble)
    return [float(start) for start in model.body.start or [0] * (len(model.target.classes) or 1)]
