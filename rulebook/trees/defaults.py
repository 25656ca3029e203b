"""CART's defaults under `paired` pruning, with which a tree ranks risk and stays short."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rulebook.arrays import Integers
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import MOST_SMOOTHED_CLASSES, default_smoothing, with_smoothing
from rulebook.trees.algorithms import pruning_of
from rulebook.trees.options import FitOptions

MOST_LEAVES = 64
_LEAVES_PER_CLASS = 2
_LEAST_LEAF, _ROWS_FOR_A_MEAN = 30, 3  # rows; a small table gets fewer


def with_defaults(
    dataset: Dataset, options: FitOptions
) -> tuple[Dataset, FitOptions, dict[str, Any]]:
    """The problem and the options once the fit has made its own choices, and those choices."""
    by_class = (
        np.bincount(dataset.sample.y.astype(int), minlength=len(dataset.target.classes))
        if dataset.target.classes
        else None
    )
    defaults = defaults_for(options, dataset.n_rows, by_class)
    options = replace(options, **defaults)
    task = with_smoothing(dataset.task, options.smoothing, dataset.sample)
    return dataset.changed(task=task), options, defaults


def defaults_for(options: FitOptions, n_rows: int, counts: Integers | None) -> dict[str, Any]:
    """The options that the fit chooses for itself, given the rows of each class, if any."""
    if options.algorithm != "cart" or pruning_of(options) != "paired":
        return {}
    n_classes = 0 if counts is None else len(counts)
    chosen: dict[str, Any] = {"prune": "paired"}
    if counts is not None:
        rarest = int(counts[counts > 0].min())
        least = min(n_rows // (50 * n_classes), rarest // 2)  # so that each class can have a leaf
        chosen["criterion"] = "entropy" if n_classes == 2 else "gini"
        chosen["smoothing"] = default_smoothing(n_rows) * (n_classes <= MOST_SMOOTHED_CLASSES)
    else:
        least = max(n_rows // 200, min(_ROWS_FOR_A_MEAN, n_rows // 20))
    chosen["min_samples_leaf"] = min(max(least, 1), _LEAST_LEAF)
    chosen["max_leaf_nodes"] = max(MOST_LEAVES, _LEAVES_PER_CLASS * n_classes)
    return {name: value for name, value in chosen.items() if getattr(options, name) is None}
