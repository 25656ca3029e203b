"""Scores as the output columns that `predict` and the SQL share, in Arrow and in pandas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    CODE,
    POINTS,
    PREDICTION,
    PROBABILITY,
    REASON,
    RULE,
    Output,
    outputs_of,
    ranked_outputs,
    stated_values,
)
from rulebook.ir.reasons import Reason, has_support, ranking_of
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.arrow import Arrow, from_numpy, from_texts

if TYPE_CHECKING:
    import pandas as pd


def output_columns(model: Model, scores: Scores) -> dict[str, Arrow]:
    columns = _own_columns(model, scores)
    if model.strategy:
        columns |= _own_columns(model.final, scores.final)
    return columns | _ranked_reasons(model, scores) if model.n_reasons else columns


def _ranked_reasons(model: Model, scores: Scores) -> dict[str, Arrow]:
    """The reasons that rules state, then the inputs that push an ensemble most toward the event."""
    ranking, n_rows = ranking_of(model), scores.table.n_rows
    inputs = model.predicting.used_inputs if has_support(model) else []
    reasons = [*ranking.reasons, *(Reason(declared.name, None) for declared in inputs)]
    ranks = np.full((n_rows, len(ranking.ranks) + model.n_reasons), len(reasons), np.int32)
    if ranking.reasons:
        reached = predictor_of(ranking.model).member_rules(scores.passed_to(ranking.model))
        for place, own in enumerate(ranking.ranks):
            place_of = np.array(own, np.int32) - 1
            ranks[:, place] = np.where(
                place_of < len(ranking.reasons), place_of, len(reasons)
            ).take(reached[:, place])
        ranks.sort(axis=1)
    if inputs:
        from rulebook.scoring.shapley import Shapley

        values = model.predicting.view(Shapley).values(scores.table).contributions
        order = np.argsort(-values, axis=1, kind="stable")[:, : model.n_reasons]
        pushing = np.where(
            np.take_along_axis(values, order, 1) > 0, order + len(ranking.reasons), len(reasons)
        )
        first_free = (ranks < len(reasons)).sum(axis=1, keepdims=True)
        np.put_along_axis(ranks, first_free + np.arange(order.shape[1]), pushing, 1)
    texts, codes = (
        from_texts([*part, None]) for part in list(zip(*reasons, strict=True)) or ((), ())
    )
    return {
        name: (texts if role == REASON else codes).take(from_numpy(ranks[:, place].copy()))
        for name, role, place in ranked_outputs(model)
    }


def _own_columns(model: Model, scores: Scores) -> dict[str, Arrow]:
    rule = from_numpy(scores.rule, scores.rule < 0)

    def column(output: Output) -> Arrow:
        if output.role == PREDICTION:
            values = _predictions(model, scores)
            return from_numpy(values) if isinstance(values, np.ndarray) else values
        if output.role == POINTS:
            return from_numpy(np.nan_to_num(scores.points).astype(np.int64), scores.rule >= 0)
        if output.role == PROBABILITY:
            shares = scores.probability_of(output.class_index)
            return from_numpy(shares, np.isnan(shares))
        return model.view(_texts_by_rule)[output].take(rule)

    return {output.name: column(output) for output in outputs_of(model)}


def prediction_series(model: Model, scores: Scores, data: Any) -> pd.Series:
    return _series(_predictions(model, scores), outputs_of(model)[0].name, data)


def probability_frame(model: Model, scores: Scores, data: Any) -> pd.DataFrame:
    """A column per class; all missing if the rules give no shares."""
    import pandas as pd

    classes = list(model.target.classes)
    if not classes:
        raise RulebookError(
            f"These rules predict a {model.target.kind}, which has no probabilities. Use `predict`."
        )
    shares = scores.probabilities
    if shares is None:
        shares = np.full((len(scores.rule), len(classes)), np.nan)
    return pd.DataFrame(shares, _index_of(data), classes, copy=False)


def output_frame(model: Model, scores: Scores, data: Any) -> pd.DataFrame:
    import pandas as pd

    columns = output_columns(model, scores)
    return pd.concat([_series(values, name, data) for name, values in columns.items()], axis=1)


def _series(values: NDArray[Any] | Arrow, name: str, data: Any) -> pd.Series:
    import pandas as pd

    column = values if isinstance(values, np.ndarray) else values.to_pandas().array
    return pd.Series(column, _index_of(data), name=name, copy=False)


def _index_of(data: Any) -> Any:
    import pandas as pd

    return data.index if isinstance(data, pd.DataFrame) else None


def _texts_by_rule(model: Model) -> dict[Output, Arrow]:
    texts = (output for output in outputs_of(model) if output.role in (RULE, REASON, CODE))
    return {output: from_texts(stated_values(model, output)) for output in texts}  # type: ignore[arg-type]


def _predictions(model: Model, scores: Scores) -> NDArray[Any] | Arrow:
    classes: Sequence[Any] = model.target.classes
    if not classes:
        return scores.decision
    if isinstance(classes[0], str):
        return from_texts(classes).take(from_numpy(scores.decision))
    return np.array(classes)[scores.decision]
