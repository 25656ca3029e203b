"""scikit-learn's preprocessing, traced back to the raw columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rulebook.arrays import Floats
from rulebook.importers.features import Cell, Feature, Recoding, Rescaling, cell_of
from rulebook.importers.source import APPROXIMATELY, library_of, refusal
from rulebook.importers.wrappers import wrapped_estimator


def split_pipeline(model: Any) -> tuple[list[Any], Any, list[Any]]:
    """The steps, the final estimator, and the thresholds and calibrations around it."""
    steps: list[Any] = []
    wrappers: list[Any] = []
    while library_of(model) == "sklearn":
        if type(model).__name__ == "Pipeline":
            *before, model = _flattened(model)
            steps += before
        elif type(model).__name__ == "FrozenEstimator":
            model = model.estimator
        elif (inner := wrapped_estimator(model)) is not None:
            wrappers.append(model)
            model = inner
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            break
    return steps, model, wrappers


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
                "only encoding, scaling, binning, simple imputation and column selection can be "
                f"stated exactly on the raw columns. {APPROXIMATELY}",
            )
        if tracer is not _function and not hasattr(step, "n_features_in_"):
            raise refusal(f"the step {name}", "it is not fitted")
        features = tracer(step, features)
    return features


def gives_sparse(steps: Sequence[Any]) -> bool:
    """Whether the steps hand on a sparse matrix, from which zeros are absent."""
    own = (s._encoder if getattr(s, "encode", "") == "onehot" else s for s in steps[::-1])
    flags = (getattr(s, "sparse_output_", getattr(s, "sparse_output", None)) for s in own)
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


# The functions that keep the order of numbers, with the least that each takes.
_RISING: dict[Any, float] = {
    np.log1p: -1.0,
    **dict.fromkeys((np.log, np.log2, np.log10, np.sqrt), 0.0),
    **dict.fromkeys(
        (np.exp, np.expm1, np.cbrt, np.arcsinh, np.arctan, np.tanh, np.floor, np.ceil), -math.inf
    ),
}


def _function(step: Any, features: list[Feature]) -> list[Feature]:
    if step.func is None:
        return features
    if step.func not in _RISING or step.kw_args:
        why = (
            "rules cannot hold its code, unless it is one of numpy's such as log1p. "
            f"{APPROXIMATELY}"
        )
        raise refusal("the step FunctionTransformer", why)
    return [feature.then(Rescaling.by(step.func, _RISING[step.func])) for feature in features]


def _rescaled(features: list[Feature], function: Callable[[int, Floats], Any]) -> list[Feature]:
    """`function` takes a column's place and its values, and rounds just as the step does."""
    return [feature.then(Rescaling.by(partial(function, i))) for i, feature in enumerate(features)]


def _standardised(features: list[Feature], centre: Any, scale: Any) -> list[Feature]:
    centre = np.zeros(len(features)) if centre is None else centre
    scale = np.ones(len(features)) if scale is None else scale
    return _rescaled(features, lambda i, x: (x - centre[i]) / scale[i])


def _min_max(step: Any, features: list[Feature]) -> list[Feature]:
    ends = step.feature_range if step.clip else (-math.inf, math.inf)
    return _rescaled(features, lambda i, x: np.clip(x * step.scale_[i] + step.min_[i], *ends))


def _max_abs(step: Any, features: list[Feature]) -> list[Feature]:
    end = 1 if getattr(step, "clip", False) else math.inf
    return _rescaled(features, lambda i, x: np.clip(x / step.scale_[i], -end, end))


def _binned(step: Any, features: list[Feature]) -> list[Feature]:
    binned = _rescaled(
        features, lambda i, x: np.searchsorted(step.bin_edges_[i][1:-1], x, "right") * 1.0
    )
    if step.encode == "ordinal":
        return binned
    return [
        one.then(Recoding({k: 1}, 0))
        for one, n in zip(binned, step.n_bins_, strict=True)
        for k in range(n)
    ]


def _target_encoded(step: Any, features: list[Feature]) -> list[Feature]:
    """With several classes, each column becomes one for each."""
    traced, means, encodings = [], np.atleast_1d(step.target_mean_).tolist(), iter(step.encodings_)
    for index, feature in enumerate(features):
        known = tuple(_groups(step, index, feature)[0])
        for mean in means:
            listed = dict(zip(known, next(encodings).tolist(), strict=True))
            traced.append(feature.then(Recoding(listed, mean, categories=known)))
    return traced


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
    "FunctionTransformer": _function,
    "Binarizer": lambda step, features: _rescaled(
        features, lambda i, x: (x > step.threshold) * 1.0
    ),
    "KBinsDiscretizer": _binned,
    "MaxAbsScaler": _max_abs,
    "MinMaxScaler": _min_max,
    "RobustScaler": lambda step, features: _standardised(features, step.center_, step.scale_),
    "StandardScaler": lambda step, features: _standardised(
        features, step.mean_ if step.with_mean else None, step.scale_
    ),
    "TargetEncoder": _target_encoded,
    "MissingIndicator": _indicated,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _ordinal,
    "SimpleImputer": _imputed,
}
