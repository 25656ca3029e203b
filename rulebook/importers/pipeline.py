"""scikit-learn's preprocessing, traced back to the raw columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rulebook.importers.features import Cell, Feature, Recoding, cell_of
from rulebook.importers.source import library_of, refusal


def split_pipeline(model: Any) -> tuple[list[Any], Any]:
    """The preprocessing steps and the final estimator, through any pipelines and searches."""
    steps: list[Any] = []
    while library_of(model) == "sklearn":
        if type(model).__name__ == "Pipeline":
            *before, model = _flattened(model)
            steps += before
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            break
    return steps, model


def _flattened(step: Any) -> list[Any]:
    if step is None or isinstance(step, str):  # "passthrough"
        return []
    if library_of(step) == "sklearn" and type(step).__name__ == "Pipeline":
        return [inner for _, outer in step.steps for inner in _flattened(outer)]
    return [step]


def trace(steps: Sequence[Any], features: list[Feature]) -> list[Feature]:
    """The features that come out of the steps, given those that go in."""
    for step in steps:
        name = type(step).__name__
        tracer = _selected if hasattr(step, "get_support") else _TRACERS.get(name)
        if tracer is None or library_of(step) != "sklearn":
            raise refusal(
                f"the step {name}",
                "only one-hot and ordinal encoding, simple imputation and column selection can be "
                "stated exactly on the raw columns. Trees need no scaling, so fit without the "
                "step, or import the final estimator alone and score transformed data",
            )
        if tracer is not _unchanged and not hasattr(step, "n_features_in_"):
            raise refusal(f"the step {name}", "it is not fitted")
        features = tracer(step, features)
    return features


def gives_sparse(steps: Sequence[Any]) -> bool:
    """Whether the steps hand on a sparse matrix, from which zeros are absent."""
    flags = (getattr(s, "sparse_output_", getattr(s, "sparse_output", None)) for s in steps[::-1])
    return next((bool(flag) for flag in flags if flag is not None), False)


def _by_column(step: Any, features: list[Feature]) -> list[Feature]:
    if step.transformer_weights:
        raise refusal("a ColumnTransformer with transformer_weights", "fit it without them")
    traced: list[Feature] = []
    for name, transformer, _ in step.transformers_:
        chosen = [features[i] for i in step._transformer_to_input_indices.get(name, ())]
        if chosen and transformer != "drop":
            traced += trace(_flattened(transformer), chosen)
    return traced


def _unchanged(step: Any, features: list[Feature]) -> list[Feature]:
    if step.func is not None:
        raise refusal("the step FunctionTransformer", "rules cannot hold its code")
    return features


def _selected(step: Any, features: list[Feature]) -> list[Feature]:
    return [features[i] for i in step.get_support(indices=True)]


def _imputed(step: Any, features: list[Feature]) -> list[Feature]:
    marker = cell_of(step.missing_values)
    traced = []
    for feature, statistic in zip(features, step.statistics_, strict=True):
        if step.keep_empty_features or statistic == statistic:  # else the column is dropped
            fill = np.array(statistic).astype(getattr(step, "_fill_dtype", object)).item()
            traced.append(feature.then(Recoding({marker: cell_of(fill)}, keeps=True)))
    return traced + (_indicated(step.indicator_, features) if step.add_indicator else [])


def _indicated(step: Any, features: list[Feature]) -> list[Feature]:
    indicator = Recoding({cell_of(step.missing_values): 1}, 0)
    return [features[i].then(indicator) for i in step.features_]


def _groups(encoder: Any, index: int, feature: Feature) -> tuple[list[Cell], list[Cell]]:
    """An encoder's categories for one column: the frequent ones, then those it pools."""
    given = list(encoder.categories_[index])
    categories = list(map(cell_of, given))
    imputed = feature.fill is not None and any(category is None for category in given)
    if imputed or categories.count(None) > 1:
        raise refusal(
            f"the step {type(encoder).__name__}",
            "it tells None from NaN, and rules read both as missing. Make all blanks NaN and "
            "fit again",
        )
    pooled = getattr(encoder, "infrequent_categories_", None)
    rare = [] if pooled is None or pooled[index] is None else list(map(cell_of, pooled[index]))
    is_rare = set(rare).__contains__
    return [category for category in categories if not is_rare(category)], rare


def _one_hot(step: Any, features: list[Feature]) -> list[Feature]:
    traced: list[Feature] = []
    for index, feature in enumerate(features):
        frequent, rare = _groups(step, index, feature)
        known = (*frequent, *rare)
        columns = [Recoding({category: 1}, 0, categories=known) for category in frequent]
        if rare and step.handle_unknown in ("infrequent_if_exist", "warn"):
            columns.append(Recoding(dict.fromkeys(frequent, 0), 1, categories=known))
        elif rare:
            columns.append(Recoding(dict.fromkeys(rare, 1), 0, categories=known))
        if step.drop_idx_ is not None and step.drop_idx_[index] is not None:
            dropped = cell_of(step.categories_[index][step.drop_idx_[index]])
            columns = [column for column in columns if not column.apply(dropped)]
        traced += map(feature.then, columns)
    return traced


def _ordinal(step: Any, features: list[Feature]) -> list[Feature]:
    traced = []
    for index, feature in enumerate(features):
        frequent, rare = _groups(step, index, feature)
        last = step.categories_[index][-1]
        has_blank = last is not None and cell_of(last) is None  # None is coded like any label
        coded = frequent[:-1] if has_blank else frequent
        codes: dict[Cell, Cell] = {category: code for code, category in enumerate(coded)}
        codes |= dict.fromkeys(rare, len(coded))
        if has_blank:
            codes[None] = cell_of(step.encoded_missing_value)
        encoding = Recoding(codes, cell_of(step.unknown_value), categories=(*frequent, *rare))
        traced.append(feature.then(encoding))
    return traced


_TRACERS: dict[str, Callable[[Any, list[Feature]], list[Feature]]] = {
    "ColumnTransformer": _by_column,
    "FunctionTransformer": _unchanged,
    "MissingIndicator": _indicated,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _ordinal,
    "SimpleImputer": _imputed,
}
