"""The columns that a model answers with. `predict`, SQL and Python all lay out these."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rulebook.ir.model import Model
from rulebook.ir.schema import Label

PREDICTION, RULE, REASON, STAND_IN_FLAG = "prediction", "rule", "reason", "used_stand_in"
PROBABILITY = "probability"


class Output(NamedTuple):
    name: str
    role: str  # PREDICTION, RULE, PROBABILITY or REASON
    class_index: int = 0  # of a probability


def outputs_of(model: Model) -> list[Output]:
    classes = model.target.classes if model.has_probabilities else ()
    return [
        Output(PREDICTION, PREDICTION),
        Output(RULE, RULE),
        *(Output(probability_name(label), PROBABILITY, i) for i, label in enumerate(classes)),
        *[Output(REASON, REASON)] * model.has_reasons,
    ]


def stated_values(model: Model, output: Output) -> Sequence[Label | None]:
    """What each of `Model.rule_names` gives for an output."""
    if output.role == RULE:
        return model.rule_names
    if output.role == PREDICTION:
        return predictions_by_rule(model)
    if output.role == REASON:
        return [outcome.reason for outcome in model.outcomes]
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
