"""LightGBM's text format, which its Python objects are also read through."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.importers.features import Recoding
from rulebook.importers.source import (
    Categories,
    SourceModel,
    SourceTree,
    codes_in_bits,
    refusal,
    score_of,
)
from rulebook.ir.rules import Combine, Link
from rulebook.ir.schema import Label
from rulebook.ir.valuesets import ValueSet

_LINKS: dict[str, Link | None] = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"]),
    **dict.fromkeys(["lambdarank", "rank_xendcg", "custom"]),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], Link.EXP),
    **dict.fromkeys(["binary", "cross_entropy"], Link.LOGISTIC),
    "multiclass": Link.SOFTMAX,
}
# In dense data, LightGBM reads anything this close to 0 as 0.
_TINY = float(np.float32(1e-35))
_ZEROS = ValueSet(False, (math.nextafter(-_TINY, -math.inf), _TINY))
# A split's `decision_type`: two flags, then which values take its default side.
_BY_CODES, _DEFAULT_LEFT = 1, 2
_NO_VALUES, _ZEROS_AND_BLANKS = 0, 1


def read_lightgbm_object(model: Any, sparse: bool) -> SourceModel:
    """The trees that the object predicts with, so up to its best iteration."""
    if not hasattr(model, "model_to_string"):
        if not hasattr(model, "booster_"):
            raise refusal(type(model).__name__, "it is not a fitted model")
        model = model.booster_
    return read_lightgbm(model.model_to_string(), sparse)


def read_lightgbm(text: str, sparse: bool = False) -> SourceModel:
    """`sparse` says that the model is given sparse matrices."""
    body, end, tail = text.replace("\r\n", "\n").partition("\nend of trees")
    if not end:
        raise ValueError("the line 'end of trees' is absent")
    header, *blocks = map(_fields, body.split("\nTree="))
    if len(header.get("tree_sizes", "").split()) not in (0, len(blocks)):
        raise ValueError("the number of trees is not the one in the header")
    objective, *settings = header.get("objective", "custom").split()
    if objective not in _LINKS or "sqrt" in settings:
        raise refusal(
            f"LightGBM's objective '{header['objective']}'", "rules have no link of that form"
        )
    link, per_round = _LINKS[objective], int(header["num_tree_per_iteration"])
    if per_round != 1 and link is not Link.SOFTMAX:
        raise refusal(f"LightGBM's objective '{objective}' with several scores", "it has no link")
    if not 1 <= per_round <= len(blocks):
        raise ValueError("some class has no tree")
    n_classes = {Link.LOGISTIC: 2, Link.SOFTMAX: per_round}.get(link, 0) if link else 0
    weight = float(dict(s.split(":") for s in settings).get("sigmoid", 1))
    if "average_output" in header:
        weight /= len(blocks) // per_round
    trees = [
        replace(_tree(block, sparse), weight=weight, score=score_of(i, per_round, n_classes))
        for i, block in enumerate(blocks)
    ]
    names = header["feature_names"].split(" ")
    return SourceModel(
        "LightGBM",
        len(names),
        None if names == [f"Column_{i}" for i in range(len(names))] else names,
        trees,
        range(n_classes),
        Combine.SUM,
        link=link,
        recodings=partial(_recodings, header["feature_infos"].split(" "), tail),
        blank_as=0,
    )


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _tree(block: dict[str, str], sparse: bool) -> SourceTree:
    """Splits keep their numbers, and the leaves follow them."""
    if block.get("is_linear", "0") != "0":
        raise refusal("LightGBM's linear_tree", "a rule gives a constant, not a linear model")

    def numbers(key: str, kind: type) -> NDArray[Any]:
        return np.array(block[key].split(), kind)

    leaf_values = numbers("leaf_value", float)
    kinds, threshold = numbers("decision_type", int), numbers("threshold", float)
    if len(leaf_values) != len(kinds) + 1:
        raise ValueError("a tree's leaves do not fit its splits")
    by_codes, takes_default = kinds & _BY_CODES > 0, kinds >> 2 & 3
    left_codes = {}
    if by_codes.any():
        sets = np.split(numbers("cat_threshold", np.uint32), numbers("cat_boundaries", int)[1:])
        for node in by_codes.nonzero()[0].tolist():
            left_codes[node] = codes_in_bits(sets[int(threshold[node])])
    at_zero = (abs(threshold) <= _TINY) & (not sparse)
    cut = np.where(at_zero, np.where(threshold < 0, *_ZEROS.cuts), threshold)
    missing_left = np.where(takes_default == _NO_VALUES, cut >= 0, kinds & _DEFAULT_LEFT > 0)
    zero_is_missing = ((takes_default == _ZEROS_AND_BLANKS) & ~by_codes).nonzero()[0].tolist()

    def with_leaves(splits: NDArray[Any], filler: int = 0) -> NDArray[Any]:
        return np.pad(splits, (0, len(leaf_values)), constant_values=filler)

    def children(key: str) -> NDArray[Any]:
        child = numbers(key, int)
        return with_leaves(np.where(child < 0, len(kinds) + ~child, child), -1)

    return SourceTree(
        with_leaves(numbers("split_feature", int)),
        children("left_child"),
        children("right_child"),
        with_leaves(cut),
        with_leaves(missing_left & ~by_codes),
        np.pad(leaf_values, (len(kinds), 0)),
        left_codes,
        dict.fromkeys(zero_is_missing, _ZEROS),
        support=np.pad(numbers("leaf_count", float), (len(kinds), 0))
        if block.get("leaf_count")
        else np.ones(len(kinds) + len(leaf_values)),
    )


def _recodings(infos: list[str], tail: str, given: Categories) -> dict[int, Recoding]:
    """Labels for the categorical features: those of pandas, or else the codes."""
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]$", tail, re.MULTILINE)
    categorical = set(map(int, declared[1].split(","))) if declared else set()
    recodings = {}
    for feature, info in enumerate(infos):
        if info != "none" and not info.startswith("["):
            categorical.add(feature)
            recodings[feature] = Recoding.of_codes(set(map(int, info.split(":"))) - {-1})
    stored = re.search(r"^pandas_categorical:(.*)$", tail, re.MULTILINE)
    lists: list[list[Label]] = (json.loads(stored[1]) if stored else None) or []
    owners = _owners(lists, infos, categorical, given)
    return recodings | dict(zip(owners, map(Recoding.by_position, lists), strict=True))


def _owners(
    lists: list[list[Label]], infos: list[str], categorical: set[int], given: Categories
) -> tuple[int, ...]:
    """The feature that each list of pandas categories belongs to.

    The file has the lists in column order but without names, and an ordered category looks like
    any column of numbers. So the lists go to the features that fit them best, if that is clear.
    """
    # For each number of lists placed so far: the least misfit, and up to two ways to reach it.
    best: dict[int, tuple[int, list[tuple[int, ...]]]] = {0: (0, [()])}
    for feature, info in enumerate(infos):
        for placed, (so_far, ways) in list(best.items()):
            if placed == len(lists):
                continue
            if feature in given:
                misfit = 0 if list(given[feature]) == lists[placed] else None
            else:
                misfit = _misfit(lists[placed], info, feature in categorical)
            if misfit is not None:
                total, longer = so_far + misfit, [(*way, feature) for way in ways]
                least, others = best.get(placed + 1, (total, []))
                if total <= least:
                    best[placed + 1] = total, (longer + others if total == least else longer)[:2]
    _, ways = best.get(len(lists), (0, []))
    if len(ways) != 1:
        raise refusal(
            "this LightGBM model as it is",
            f"it does not say which columns have the categories {', '.join(map(str, lists))}. "
            "Give each such column's list with the option categories",
        )
    return ways[0]


def _misfit(labels: Sequence[Label], info: str, categorical: bool) -> int | None:
    """How unlikely a feature is to hold codes of these labels; None if it cannot."""
    if info == "none":  # a constant column
        return 1 if categorical else 3
    values = [float(value) for value in info.strip("[]").split(":")]
    if not all(value.is_integer() and -categorical <= value < len(labels) for value in values):
        return None
    return 1 if categorical else 2 if max(values) == len(labels) - 1 else 3
