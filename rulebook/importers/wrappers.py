"""scikit-learn's thresholds and calibration around a classifier."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulebook.importers.source import APPROXIMATELY, SourceModel, refusal
from rulebook.ir.rules import Combine, Link

_CALIBRATED = "CalibratedClassifierCV"
_THRESHOLDED = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


def wrapped_estimator(model: Any) -> Any:
    """None if the model is no wrapper."""
    name = type(model).__name__
    if name in _THRESHOLDED:
        return getattr(model, "estimator_", model.estimator)
    if name != _CALIBRATED:
        return None
    folds = getattr(model, "calibrated_classifiers_", [])
    if model.method != "sigmoid" or len(folds) != 1 or len(model.classes_) != 2:
        why = (
            "only one fitted sigmoid over two classes is a sum of trees; `ensemble=False` gives one"
        )
        raise refusal(f"this {name}", f"{why}. {APPROXIMATELY}")
    return folds[0].estimator


def calibrated(source: SourceModel, wrappers: Sequence[Any]) -> SourceModel:
    """A sigmoid of a score that is a sum is again a sum under the logistic link."""
    for wrapper in (one for one in wrappers[::-1] if type(one).__name__ == _CALIBRATED):
        (fold,) = wrapper.calibrated_classifiers_
        slope, offset = -float(fold.calibrators[0].a_), -float(fold.calibrators[0].b_)
        if source.combine is not Combine.SUM:
            trees = [
                replace(t, value=t.value[:, 1], weight=slope / len(source.trees), score=1)
                for t in source.trees
            ]
        elif source.link is Link.LOGISTIC and hasattr(fold.estimator, "decision_function"):
            trees = [replace(tree, weight=tree.weight * slope) for tree in source.trees]
            offset += slope * (source.start[1] if source.start else 0.0)
        else:
            why = "it takes a sigmoid of a probability that is itself no sum"
            raise refusal(f"{_CALIBRATED} over {source.origin}", f"{why}. {APPROXIMATELY}")
        source = replace(
            source, trees=trees, combine=Combine.SUM, start=[0.0, offset], link=Link.LOGISTIC
        )
    return source


def threshold_of(source: SourceModel, wrappers: Sequence[Any]) -> tuple[int, float] | None:
    """The class that the outermost threshold gives, and the probability from which it does."""
    if not wrappers or type(wrapper := wrappers[0]).__name__ not in _THRESHOLDED:
        return None
    scorer = getattr(wrapper, "_curve_scorer", None)
    label = scorer._get_pos_label() if scorer else wrapper.pos_label
    threshold = wrapper.best_threshold_ if scorer else wrapper.threshold
    if threshold == "auto":
        threshold = 0.5
    elif wrapper.response_method == "decision_function":
        if source.link is not Link.LOGISTIC:
            raise refusal("a threshold on this decision function", "put it on `predict_proba`")
        threshold = 1 / (1 + math.exp(-threshold))
    given = 1 if label is None else list(source.classes).index(label)
    return given, float(threshold)
