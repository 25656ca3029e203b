"""XGBoost's JSON format, which its Python objects are also read through."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from rulebook.errors import RulebookError
from rulebook.importers.features import Recoding
from rulebook.importers.source import (
    Categories,
    SourceModel,
    SourceTree,
    float32_cut,
    refusal,
    score_of,
    start_of,
)
from rulebook.ir.rules import Combine, Link
from rulebook.ir.valuesets import ValueSet

_LINKS: dict[str, Link | None] = {
    **dict.fromkeys(["reg:squarederror", "reg:linear", "reg:squaredlogerror", "binary:logitraw"]),
    **dict.fromkeys(["reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"]),
    "reg:expectileerror": None,
    **dict.fromkeys(["rank:pairwise", "rank:ndcg", "rank:map"]),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], Link.EXP),
    **dict.fromkeys(["survival:cox", "survival:aft"], Link.EXP),
    **dict.fromkeys(["binary:logistic", "reg:logistic"], Link.LOGISTIC),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], Link.SOFTMAX),
}
_LEAST_SHARE = 1e-6  # XGBoost keeps a base score this far from 0 and 1


def read_xgboost_object(model: Any) -> SourceModel:
    if hasattr(model, "save_raw"):
        return read_xgboost(json.loads(model.save_raw("json")))
    if not (hasattr(model, "get_booster") and model.__sklearn_is_fitted__()):
        raise refusal(type(model).__name__, "it is not a fitted model")
    document = json.loads(model.get_booster().save_raw("json"))
    document["learner"]["attributes"]["scikit_learn"] = "{}"  # as its own save_model does
    source = read_xgboost(document)
    return source if model.missing is None else with_missing(source, model.missing)


def with_missing(source: SourceModel, number: float) -> SourceModel:
    if math.isnan(number):
        return source
    marker = np.float32(number)
    marked = ValueSet(False, (float(float32_cut(marker, strict=True)), float(float32_cut(marker))))
    trees = [
        replace(tree, read_as_missing=dict.fromkeys((tree.left >= 0).nonzero()[0].tolist(), marked))
        for tree in source.trees
    ]
    return replace(source, trees=trees)


def read_xgboost(document: Any) -> SourceModel:
    learner = document["learner"]
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    objective = learner["objective"]["name"]
    if booster["name"] not in ("gbtree", "dart"):
        raise refusal(f"XGBoost's booster '{booster['name']}'", "it is not made of trees")
    if objective not in _LINKS:
        raise refusal(f"XGBoost's objective '{objective}'", "rules have no link of that form")
    if int(sizes.get("num_target", 1)) > 1:
        raise refusal("an XGBoost model with several targets", "a rule file predicts one column")
    forest = booster.get("gbtree", booster)["model"]
    link = _LINKS[objective]
    per_round = int(sizes["num_class"]) if link is Link.SOFTMAX else 1
    if not 1 <= per_round <= len(forest["trees"]):
        raise ValueError("some class has no tree")
    n_classes = 2 if link is Link.LOGISTIC else per_round if link is Link.SOFTMAX else 0
    weights = booster.get("weight_drop", forest.get("weight_drop")) or [1] * len(forest["trees"])
    trees = [
        replace(_tree(tree), weight=float(weight), score=score_of(int(group), per_round, n_classes))
        for tree, weight, group in zip(forest["trees"], weights, forest["tree_info"], strict=True)
    ]
    # After early stopping, the scikit-learn classes use the best round and a Booster uses all.
    attributes = learner.get("attributes", {})
    if "scikit_learn" in attributes and "best_iteration" in attributes:
        parallel = int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
        trees = trees[: (int(attributes["best_iteration"]) + 1) * per_round * parallel]
    return SourceModel(
        "XGBoost",
        int(sizes["num_feature"]),
        learner.get("feature_names") or None,
        trees,
        range(n_classes),
        Combine.SUM,
        start_of(np.broadcast_to(_margins(sizes["base_score"], link), per_round), n_classes),
        link,
        partial(_recodings, learner, forest, trees),
    )


def _margins(base_score: str, link: Link | None) -> list[float]:
    """The base score is stored after the link, except for softmax."""
    scores = [float(score) for score in base_score.strip("[]").split(",")]
    if link is Link.LOGISTIC:
        shares = np.clip(np.array(scores, np.float32), _LEAST_SHARE, 1 - _LEAST_SHARE)
        return [-math.log(1 / share - 1) for share in shares]  # in float32, as XGBoost does
    return list(map(math.log, scores)) if link is Link.EXP else scores


def _tree(tree: Any) -> SourceTree:
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise refusal(
            "XGBoost's multi_output_tree", "fit with multi_strategy='one_output_per_tree'"
        )
    left, right = (np.array(tree[side], np.int64) for side in ("left_children", "right_children"))
    missing_left = np.array(tree["default_left"], bool)
    numbers = np.array(tree["split_conditions"], np.float64)  # a threshold, or a leaf's value
    left_codes = {}
    places = (tree.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes"))
    for node, first, size in zip(*places, strict=True):
        if left[node] >= 0:  # the listed codes go right, so the node is mirrored
            left_codes[node] = frozenset(map(int, tree["categories"][first : first + size]))
            left[node], right[node] = right[node], left[node]
            missing_left[node] ^= True
    with np.errstate(over="ignore"):
        cut = float32_cut(numbers.astype(np.float32), strict=True)
    feature = np.array(tree["split_indices"], np.int64)
    return SourceTree(
        feature,
        left,
        right,
        cut,
        missing_left,
        numbers,
        left_codes,
        support=np.array(tree["sum_hessian"], np.float64),
    )


def _recodings(
    learner: Any, forest: Any, trees: list[SourceTree], given: Categories
) -> dict[int, Recoding]:
    """Labels for the categorical features: the stored ones, or else the codes."""
    used: dict[int, set[int]] = {}
    for tree in trees:
        for node, codes in tree.left_codes.items():
            used.setdefault(int(tree.feature[node]), set()).update(codes)
    recodings = {feature: Recoding.of_codes(codes) for feature, codes in used.items()}
    for feature, kind in enumerate(learner.get("feature_types", ())):
        if kind == "i":
            recodings[feature] = Recoding.by_position([False, True])
    names = learner.get("feature_names")
    if names and "cats" not in forest and (unlabelled := sorted(used.keys() - given.keys())):
        raise _labels_needed(
            ", ".join(names[feature] for feature in unlabelled),
            "before version 3.1, XGBoost stores only their codes",
        )
    for feature, stored in enumerate(forest.get("cats", {}).get("enc", ())):
        if stored["values"] and feature not in given:
            labels = _labels(stored, names[feature] if names else feature)
            recodings[feature] = Recoding.by_position(labels)
    return recodings


def _labels_needed(columns: object, why: str) -> RulebookError:
    advice = "Give them, in the order of the pandas categories, with the option categories"
    return refusal(f"the labels of {columns}", f"{why}. {advice}")


def _labels(stored: Any, column: object) -> list[Any]:
    if "offsets" not in stored:
        return list(stored["values"])
    if not all(0 <= byte < 128 for byte in stored["values"]):
        # XGBoost counts characters but stores bytes, which cuts such labels short.
        raise _labels_needed(column, "XGBoost does not keep labels outside ASCII intact")
    text = bytes(stored["values"]).decode()
    return [text[first:end] for first, end in pairwise(stored["offsets"])]
