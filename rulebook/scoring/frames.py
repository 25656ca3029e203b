"""Scores as the output columns that `predict` and the SQL share."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from rulebook.ir.model import Model, probability_name
from rulebook.scoring.predict import Scores


def output_columns(model: Model, scores: Scores) -> dict[str, pa.Array]:
    """`prediction`, `rule` and, where they exist, `probability_<class>` and `reason`."""
    rule = pa.array(scores.rule, mask=scores.rule < 0)
    columns = {
        "prediction": predictions(model, scores),
        "rule": pa.array(model.rule_names, pa.string()).take(rule),
    }
    if scores.probabilities is not None:
        for label, shares in zip(model.target.classes, scores.probabilities.T, strict=True):
            columns[probability_name(label)] = pa.array(shares, mask=np.isnan(shares))
    if model.has_reasons:
        columns["reason"] = pa.array([o.reason for o in model.outcomes], pa.string()).take(rule)
    return columns


def predictions(model: Model, scores: Scores) -> pa.Array:
    decision = pa.array(scores.decision)
    return pa.array(model.target.classes).take(decision) if model.target.classes else decision
