"""scikit-learn's tree models, read from their fitted attributes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rulebook.importers.features import Recoding
from rulebook.importers.source import (
    SourceModel,
    SourceTree,
    class_link,
    codes_in_bits,
    float32_cut,
    library_of,
    refusal,
    score_of,
    start_of,
)
from rulebook.ir.rules import Combine, Link

_LISTED_CODES = 1
_HASH_ROUNDS = (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)  # the mixer known as lowbias32


def read_scikit(model: Any) -> SourceModel:
    name = type(model).__name__
    reader = _READERS.get(_family(model))
    if reader is None:
        raise refusal(
            name,
            "from scikit-learn, rules can hold trees, forests, extra trees, bagging, AdaBoost "
            "and gradient boosting. To approximate another model, use rulebook.distill",
        )
    if not hasattr(model, "n_features_in_"):
        raise refusal(name, "it is not fitted")
    if getattr(model, "n_outputs_", 1) > 1:
        raise refusal(f"{name} with several outputs", "a rule file predicts one column")
    names = getattr(model, "feature_names_in_", None)
    classes = np.asarray(getattr(model, "classes_", ())).tolist()
    bare = SourceModel(name, model.n_features_in_, names, (), classes)
    if (encoder := getattr(model, "_categorical_encoder", None)) is not None:
        columns = np.flatnonzero(model.is_categorical_).tolist()
        recodings = dict(zip(columns, map(_own_coding, encoder.categories_), strict=True))
        bare = replace(bare, recodings=lambda given: recodings)
    return reader(model, bare)


def _family(model: Any) -> str:
    name = type(model).__name__.removesuffix("Classifier").removesuffix("Regressor")
    return name if library_of(model) == "sklearn" else ""


def _tree(estimator: Any, bare: SourceModel) -> SourceTree:
    if _READERS.get(_family(estimator)) is not _single:
        raise refusal(
            f"{bare.origin} over {type(estimator).__name__}", "its members must be single trees"
        )
    tree = estimator.tree_
    return SourceTree(
        tree.feature,
        tree.children_left,
        tree.children_right,
        float32_cut(tree.threshold),
        tree.missing_go_to_left.astype(bool),
        tree.value[:, 0] if hasattr(estimator, "classes_") else tree.value[:, 0, 0],
        _left_codes(estimator),
        support=tree.weighted_n_node_samples,
    )


def _left_codes(estimator: Any) -> dict[int, frozenset[int]]:
    """From version 1.10, a split may list its categories, or draw each one's side from a seed."""
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    nodes, found = estimator.tree_.__getstate__()["nodes"], {}
    for node in np.flatnonzero(nodes["split_kind"] > 0).tolist():
        bits = nodes["left_cat_bitset"][node]
        if nodes["split_kind"][node] == _LISTED_CODES:
            found[node] = codes_in_bits(bits)
            continue
        mixed = bits[0] ^ np.arange(
            estimator._categorical_counts[nodes["feature"][node]], dtype=np.uint32
        )
        for shift, factor in _HASH_ROUNDS:
            mixed = (mixed ^ mixed >> shift) * np.uint32(factor)
        found[node] = frozenset(np.flatnonzero(mixed & 1).tolist())
    return found


def _single(model: Any, bare: SourceModel) -> SourceModel:
    return replace(bare, trees=[_tree(model, bare)])


def _forest(model: Any, bare: SourceModel) -> SourceModel:
    trees = [_tree(estimator, bare) for estimator in model.estimators_]
    return replace(bare, trees=trees, combine=Combine.MEAN)


def _bagging(model: Any, bare: SourceModel) -> SourceModel:
    trees = []
    for estimator, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        tree = _tree(estimator, bare)
        value = tree.value
        if bare.classes:  # a member knows only the classes in its sample
            value = np.zeros((len(value), len(bare.classes)))
            value[:, estimator.classes_] = tree.value
        trees.append(replace(tree, feature=columns[np.maximum(tree.feature, 0)], value=value))
    return replace(bare, trees=trees, combine=Combine.MEAN)


def _adaboost(model: Any, bare: SourceModel) -> SourceModel:
    if not bare.classes:
        raise refusal(
            bare.origin, "it takes a weighted median, and rules combine by vote, mean or sum"
        )
    if getattr(model, "algorithm", None) == "SAMME.R":
        raise refusal(f"{bare.origin} with SAMME.R", "fit it with algorithm='SAMME'")
    # Its probabilities are the softmax of the votes at this scale.
    n_classes = len(bare.classes)
    scale = n_classes / max(n_classes - 1, 1) ** 2 / model.estimator_weights_.sum()
    trees = [
        replace(_tree(estimator, bare), weight=float(weight * scale))
        for estimator, weight in zip(model.estimators_, model.estimator_weights_, strict=False)
    ]
    return replace(bare, trees=trees, combine=Combine.SUM, link=Link.SOFTMAX)


def _gradient_boosting(model: Any, bare: SourceModel) -> SourceModel:
    first = model.init_
    constant = _family(first) == "Dummy" and first.strategy != "stratified"
    if not (constant or first == "zero"):
        raise refusal(
            f"{bare.origin} with init={type(first).__name__}", "its first scores must be constant"
        )
    scale = 2.0 if model.loss == "exponential" else 1.0  # that loss works in half log-odds
    per_round, n_classes = model.estimators_.shape[1], len(bare.classes)
    weight = scale * float(model.learning_rate)
    trees = [
        replace(_tree(estimator, bare), weight=weight, score=score_of(i, per_round, n_classes))
        for i, estimator in enumerate(model.estimators_.ravel())
    ]
    start = start_of(scale * model._raw_predict_init(np.zeros((1, bare.n_features))), n_classes)
    link = class_link(per_round) if n_classes else None
    return replace(bare, trees=trees, combine=Combine.SUM, start=start, link=link)


def _histogram_boosting(model: Any, bare: SourceModel) -> SourceModel:
    per_round, n_classes = model.n_trees_per_iteration_, len(bare.classes)
    if not isinstance(model.loss, str):
        raise refusal(f"{bare.origin} with a custom loss", "fit it with a loss given by name")
    if n_classes == 1:
        raise refusal(f"{bare.origin} with one class", "it has nothing to decide")
    columns, recodings = np.arange(bare.n_features), {}
    if model.is_categorical_ is not None:  # it encodes those columns and moves them to the front
        columns = np.argsort(~model.is_categorical_, kind="stable")
        categories = model._preprocessor.named_transformers_["encoder"].categories_
        recodings = dict(zip(columns.tolist(), map(_own_coding, categories), strict=False))
    trees = [
        _histogram_tree(predictor, columns, score_of(i, per_round, n_classes))
        for predictors in model._predictors
        for i, predictor in enumerate(predictors)
    ]
    link = Link.EXP if model.loss in ("poisson", "gamma") else None
    return replace(
        bare,
        trees=trees,
        combine=Combine.SUM,
        start=start_of(model._baseline_prediction, n_classes),
        link=class_link(per_round) if n_classes else link,
        recodings=lambda given: recodings,
    )


def _own_coding(categories: Any) -> Recoding:
    coding = Recoding.by_position(categories)
    if any(category is None for category in categories):  # None is coded like any label
        if coding.categories.count(None) > 1:
            raise refusal("a category column with both None and NaN", "make all blanks NaN")
        return replace(coding, listed={**coding.listed, None: coding.categories.index(None)})
    return coding


def _histogram_tree(predictor: Any, columns: Any, score: int | None) -> SourceTree:
    nodes = predictor.nodes
    by_codes = (nodes["is_categorical"] > nodes["is_leaf"]).nonzero()[0].tolist()
    bits = predictor.raw_left_cat_bitsets
    return SourceTree(
        columns[nodes["feature_idx"]],
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        nodes["right"].astype(np.int64),
        nodes["num_threshold"],
        nodes["missing_go_to_left"].astype(bool),
        nodes["value"],
        {node: codes_in_bits(bits[nodes["bitset_idx"][node]]) for node in by_codes},
        support=nodes["count"],
        score=score,
    )


_READERS: dict[str, Callable[[Any, SourceModel], SourceModel]] = {
    "DecisionTree": _single,
    "ExtraTree": _single,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "Bagging": _bagging,
    "AdaBoost": _adaboost,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
}
