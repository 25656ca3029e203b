"""The columns that a model answers with. `predict`, SQL and Python all lay out these."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rulebook.ir.model import DECIDING_RULE, POINTS_TOTAL, PROBABILITY_OF_EVENT, VALUE, Model
from rulebook.ir.reasons import DECIDED_RULE, DECIDED_VALUE, ranking_of
from rulebook.ir.schema import Label

PREDICTION, RULE, REASON, STAND_IN_FLAG = "prediction", "rule", "reason", "used_stand_in"
PROBABILITY, POINTS, CODE = "probability", "points", "code"


class Output(NamedTuple):
    name: str
    role: str  # PREDICTION, RULE, POINTS, PROBABILITY, REASON or CODE
    class_index: int = 0  # of a probability; or the place of a ranked reason


def outputs_of(model: Model) -> list[Output]:
    """Those of the model's own list or ensemble, without any strategy or ranked reasons."""
    target, before = model.target, model.upstream
    classes = target.classes if model.has_probabilities else ()
    prefix = f"{target.name}_" if target.is_action else ""
    reason = prefix + REASON if before and (before.has_reasons or before.has_codes) else REASON
    return [
        Output(target.name if target.is_action else PREDICTION, PREDICTION),
        Output(prefix + RULE, RULE),
        *[Output(POINTS, POINTS)] * (model.scale is not None),
        *(Output(probability_name(label), PROBABILITY, i) for i, label in enumerate(classes)),
        *[Output(reason, REASON)] * model.has_reasons,
        *[Output(f"{reason}_code", CODE)] * model.has_codes,
    ]


def ranked_outputs(model: Model) -> list[Output]:
    roles = {REASON: REASON} if model.n_reasons else {}
    if roles and ranking_of(model).has_codes:
        roles[CODE] = f"{REASON}_code"
    places = range(model.n_reasons)
    return [Output(f"{name}_{i + 1}", role, i) for role, name in roles.items() for i in places]


def all_outputs(model: Model) -> list[Output]:
    return [*(one for stage in model.stages for one in outputs_of(stage)), *ranked_outputs(model)]


def predicted_outputs(model: Model) -> dict[str, str]:
    """For each name by which a strategy reads the prediction, the output that holds it."""
    value, rule, *_ = outputs_of(model)
    passed = {VALUE: value.name, DECIDING_RULE: rule.name, POINTS_TOTAL: POINTS}
    if (event := model.event_label) is not None:
        passed[PROBABILITY_OF_EVENT] = probability_name(event)
    return passed


def passed_outputs(model: Model) -> dict[str, str]:
    """For each input that a later stage may read, the output that holds it."""
    value, rule, *_ = outputs_of(model.final)
    decided = {DECIDED_VALUE: value.name, DECIDED_RULE: rule.name}
    return (predicted_outputs(model) if model.strategy else {}) | decided


def stated_values(model: Model, output: Output) -> Sequence[Label | None]:
    """What each of `Model.rule_names` gives for an output."""
    if output.role == RULE:
        return model.rule_names
    if output.role == PREDICTION:
        return predictions_by_rule(model)
    if output.role == REASON:
        return [outcome.reason for outcome in model.outcomes]
    if output.role in (CODE, POINTS):  # an override has no points
        return [outcome.code if output.role == CODE else None for outcome in model.outcomes]
    return [float(o.shares[output.class_index]) if o.shares else None for o in model.outcomes]


def outputs_by_rule(model: Model) -> dict[str, Sequence[Label | None]]:
    return {output.name: stated_values(model, output) for output in outputs_of(model)}


def probability_name(label: Label) -> str:
    return f"{PROBABILITY}_{str(label).lower() if isinstance(label, bool) else label}"


def typed_classes(model: Model) -> list[Label]:
    """The classes in one type: beside a fraction, a whole number is a double too."""
    classes = model.target.classes
    if any(isinstance(label, float) for label in classes):
        return [float(label) for label in classes]
    return list(classes)


def predictions_by_rule(model: Model) -> list[Label]:
    typed = dict(zip(model.target.classes, typed_classes(model), strict=True))
    return [typed[o.value] if typed else float(o.value) for o in model.outcomes]
