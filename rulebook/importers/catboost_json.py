"""CatBoost's JSON format, which its Python objects are also read through."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from rulebook.importers.features import Recoding
from rulebook.importers.source import (
    APPROXIMATELY,
    SourceModel,
    SourceTree,
    float32_cut,
    refusal,
    score_of,
    start_of,
)
from rulebook.ir.rules import Combine, Link

_LINKS: dict[str, Link | None] = {
    **dict.fromkeys(["RMSE", "MAE", "Quantile", "MAPE", "Huber", "Lq", "Expectile", "LogCosh"]),
    **dict.fromkeys(["Poisson", "Tweedie"], Link.EXP),
    **dict.fromkeys(["Logloss", "CrossEntropy"], Link.LOGISTIC),
    "MultiClass": Link.SOFTMAX,
}
_HASHES = 1 << 32
Node = dict[str, Any]


def read_catboost_object(model: Any, data: Any) -> SourceModel:
    """The model keeps only hashes of its labels, so those are taken from `data`."""
    if not model.is_fitted():
        raise refusal(type(model).__name__, "it is not a fitted model")
    labelled, names, pool = model.get_cat_feature_indices(), model.feature_names_, None
    has_columns = set(names) <= set(getattr(data, "columns", ()))
    if labelled and has_columns:
        pool = sys.modules["catboost"].Pool(data[names], cat_features=labelled)
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
        document = json.loads(path.read_text(encoding="utf-8"))
    whole = {
        i
        for i in labelled
        if has_columns and str(data[names[i]].dtype).lower().startswith(("int", "uint"))
    }
    return read_catboost(document, whole)


def read_catboost(document: Any, whole: Any = ()) -> SourceModel:
    """`whole` are the columns whose labels are integers."""
    about, info = document["model_info"], document["features_info"]
    loss = about["params"]["loss_function"]["type"]
    if loss not in _LINKS:
        raise refusal(
            f"CatBoost's loss '{loss}'", f"rules have no link of that form. {APPROXIMATELY}"
        )
    for key, what in (
        ("ctrs", "target statistics of labels"),
        ("text_features", "text features"),
        ("embedding_features", "embeddings"),
    ):
        if info.get(key):
            why = "only numbers and one-hot labels are exact; raise one_hot_max_size"
            raise refusal(f"CatBoost's {what}", f"{why}. {APPROXIMATELY}")
    numbers, labelled = info.get("float_features", []), info.get("categorical_features", [])
    columns = sorted((*numbers, *labelled), key=lambda one: one["flat_feature_index"])
    names, link = [one.get("feature_id") or str(i) for i, one in enumerate(columns)], _LINKS[loss]
    scale, bias = document["scale_and_bias"]
    shapes = document.get("trees") or [
        _nested(tree, len(tree["splits"] or ()), 0) for tree in document["oblivious_trees"]
    ]
    n_scores = len(bias)
    n_classes = 2 if link is Link.LOGISTIC else n_scores * (link is Link.SOFTMAX)
    stated = about.get("class_params", {}).get("class_names") if n_classes else ()
    texts = {one["hash"] % _HASHES: one["value"] for one in info.get("cat_features_hash") or ()}
    recodings = {}
    for one in (one for one in labelled if one.get("values")):
        if not all(value % _HASHES in texts for value in one["values"]):
            why = (
                "CatBoost keeps only their hashes. Pass the training frame as `data`, or save "
                "the file with `pool=`"
            )
            raise refusal(f"the labels of {names[one['flat_feature_index']]}", why)
        labels = (texts[value % _HASHES] for value in one["values"])
        recodings[one["flat_feature_index"]] = Recoding.by_position(
            map(int if one["flat_feature_index"] in whole else str, labels)
        )
    trees = [
        _tree(shape, numbers, labelled, score, float(scale), score_of(score, n_scores, n_classes))
        for shape in shapes
        for score in range(n_scores)
    ]
    is_unnamed = names == list(map(str, range(len(names))))
    return SourceModel(
        "CatBoost", len(names), None if is_unnamed else names, trees, stated or range(n_classes),
        Combine.SUM, start_of(bias, n_classes), link, lambda given: recodings,
    )  # fmt: skip


def _nested(tree: Any, level: int, leaf: int) -> Node:
    """Every node of a level has the same split, and the first split is the lowest bit of a leaf."""
    if level:
        left, right = (_nested(tree, level - 1, 2 * leaf + side) for side in (0, 1))
        return {"split": tree["splits"][level - 1], "left": left, "right": right}
    width = len(tree["leaf_values"]) // len(tree["leaf_weights"])
    return {
        "value": tree["leaf_values"][leaf * width : (leaf + 1) * width],
        "weight": tree["leaf_weights"][leaf],
    }


def _tree(
    root: Node, numbers: Any, labelled: Any, place: int, weight: float, score: int | None
) -> SourceTree:
    nodes, rows, left_codes = [root], [], {}
    for number, node in enumerate(nodes):
        if (split := node.get("split")) is None:
            rows.append(
                (0, -1, -1, 0.0, False, np.atleast_1d(node["value"])[place], node["weight"])
            )
            continue
        if split["split_type"] == "FloatFeature":
            column, sides = numbers[split["float_feature_index"]], ("left", "right")
            test = split["border"], column["nan_value_treatment"] != "AsTrue"
        else:  # the label goes right, so the node is mirrored
            column, sides = labelled[split["cat_feature_index"]], ("right", "left")
            test, left_codes[number] = (
                (0.0, False),
                frozenset([column["values"].index(split["value"])]),
            )
        rows.append((column["flat_feature_index"], len(nodes), len(nodes) + 1, *test, 0.0, 0.0))
        nodes += (node[side] for side in sides)
    feature, left, right, border, missing_left, value, support = map(
        np.array, zip(*rows, strict=True)
    )
    cut = float32_cut(border.astype(np.float32))
    return SourceTree(
        feature, left, right, cut, missing_left, value, left_codes, {}, weight, support, score
    )
