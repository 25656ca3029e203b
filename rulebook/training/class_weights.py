"""The event, class weights and costs, from the forms in which users and rule files give them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulebook.arrays import Floats
from rulebook.edit.event import class_code
from rulebook.errors import RulebookError
from rulebook.ir.schema import Label
from rulebook.options import option_name
from rulebook.tables.sample import Sample
from rulebook.training.options import DatasetOptions
from rulebook.training.tasks import Classes

_FORMS = {
    "class_weight": "`balanced`, or a weight for each class, as in bad=5,good=1",
    "costs": "actual:predicted=cost, as in bad:good=5, or a matrix of actual by predicted classes",
}


def class_task(classes: Sequence[Label], sample: Sample, options: DatasetOptions) -> Classes:
    task = Classes(
        _class_weights(classes, sample, options.class_weight), _costs(classes, options.costs)
    )
    if options.class_weight is not None or options.costs is not None:
        if len(classes) == 1:
            return Classes(np.ones(1))
        if not task.growth_weight(sample).any():
            raise RulebookError(
                "With these class weights and these costs no row counts. Raise one."
            )
    return task


def event_class(classes: Sequence[Label], sample: Sample, given: Any) -> int | None:
    """The class that was named or, of two, the one with less weight; the second if they tie."""
    if given is not None:
        return class_code(given, classes, "event")
    if len(classes) != 2:
        return None
    return int(2 * np.einsum("i,i", sample.y, sample.weight) <= sample.weight.sum())


def _class_weights(classes: Sequence[Label], sample: Sample, given: Any) -> Floats:
    weights = np.ones(len(classes))
    if isinstance(given, str) and given == "balanced":
        totals = np.bincount(sample.y.astype(int), sample.weight, len(classes))
        seen = totals > 0
        weights[seen] = totals.sum() / (seen.sum() * totals[seen])
    elif given is not None:
        for label, weight in _pairs(given, "class_weight"):
            weights[class_code(label, classes, "class_weight")] = _amount(weight, "class_weight")
    return weights


def _costs(classes: Sequence[Label], given: Any) -> Floats | None:
    if given is None:
        return None
    costs = 1 - np.eye(len(classes))
    for key, cost in _cost_pairs(given, classes):
        mistake = key.split(":") if isinstance(key, str) else key
        if not isinstance(mistake, Sequence) or len(mistake) != 2:
            raise _malformed("costs")
        actual, predicted = (class_code(label, classes, "costs") for label in mistake)
        costs[actual, predicted] = _amount(cost, "costs")
    if costs.diagonal().any():
        raise RulebookError(
            "In costs, a right answer must cost 0. Give only the costs of mistakes."
        )
    return costs


def _cost_pairs(given: Any, classes: Sequence[Label]) -> list[tuple[Any, Any]]:
    if isinstance(given, Mapping) and all(isinstance(line, Mapping) for line in given.values()):
        return [((a, p), cost) for a, line in given.items() for p, cost in line.items()]
    try:
        matrix = np.array(given, float)
    except (TypeError, ValueError):
        return _pairs(given, "costs")
    if matrix.shape != (len(classes), len(classes)):
        raise _malformed("costs")
    return [((classes[a], classes[p]), cost) for (a, p), cost in np.ndenumerate(matrix)]


def _pairs(given: Any, option: str) -> list[tuple[Any, Any]]:
    if isinstance(given, str):
        given = [item.rsplit("=", 1) for item in given.split(",")]
    try:
        return [
            (key, value) for key, value in (given.items() if hasattr(given, "items") else given)
        ]
    except (TypeError, ValueError):
        raise _malformed(option) from None


def _amount(given: Any, option: str) -> float:
    try:
        amount = float(given)
    except (TypeError, ValueError):
        raise _malformed(option) from None
    if not 0 <= amount < math.inf:
        raise RulebookError(
            f"{option_name(option)} holds {amount}. Each must be a finite number of 0 or more."
        )
    return amount


def _malformed(option: str) -> RulebookError:
    return RulebookError(f"{option_name(option)} cannot be read. Give {_FORMS[option]}.")
