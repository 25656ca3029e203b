"""A source model under what the caller says of how it was fitted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulebook.importers.options import ImportOptions
from rulebook.importers.source import SourceModel, float32_cut, refusal
from rulebook.importers.xgboost_json import with_missing
from rulebook.ir.rules import Link
from rulebook.options import option_name, require_applicable

_EXACT_IN_FLOAT32 = 2**24


def as_stated(
    source: SourceModel, options: ImportOptions, names: Sequence[str], is_piped: bool
) -> SourceModel:
    if options.missing is not None:
        require_applicable(option_name("missing"), "a model of", source.origin, ["XGBoost"])
        source = with_missing(source, options.missing)
    if options.exposure is not None:
        if source.link is not Link.EXP:
            raise refusal(
                f"this model with {option_name('exposure')}", "it has no logarithmic link"
            )
        if source.origin == "XGBoost":  # a base margin takes the place of the base score
            source = replace(source, start=None)
    if options.precision is not None:
        require_applicable(option_name("precision"), "a model of", source.origin, ["LightGBM"])
    if options.precision == "float32":
        return replace(
            source, trees=[replace(tree, cut=float32_cut(tree.cut)) for tree in source.trees]
        )
    is_of_array = source.origin == "LightGBM" and source.names is None and not is_piped
    if is_of_array and options.precision is None and (rounded := _seems_rounded(source)):
        raise refusal(
            "this LightGBM model as it is",
            f"it seems to have rounded {', '.join(names[i] for i in rounded)} to float32, as it "
            "does with an array of integers. If you give it such arrays, pass "
            f"{option_name('precision', 'float32')}, and otherwise "
            f"{option_name('precision', 'float64')}",
        )
    return source


def _seems_rounded(source: SourceModel) -> list[int]:
    """The features whose large cuts all lie half-way between two values of float32."""
    feature = np.concatenate([tree.feature[tree.left >= 0] for tree in source.trees])
    size = np.abs(np.concatenate([tree.cut[tree.left >= 0] for tree in source.trees]))
    is_large = (size > _EXACT_IN_FLOAT32) & (size < 2.0**63)
    feature, size = feature[is_large], size[is_large]
    steps = 2 * size / np.spacing(size.astype(np.float32))
    is_apart = np.abs(steps - steps.round()) > 1e-6
    return np.setdiff1d(feature, feature[is_apart]).tolist()  # type: ignore[no-any-return]
