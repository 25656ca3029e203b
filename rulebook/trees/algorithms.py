"""ID3, C4.5 and CART as rows of a table, and the settings that a row and the options give."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from rulebook.options import count_of, given
from rulebook.trees import structs
from rulebook.trees.options import ENSEMBLES, FitOptions
from rulebook.trees.structs import UNLIMITED, GrowthParams

if TYPE_CHECKING:
    from rulebook.training.dataset import Dataset


@dataclass(frozen=True)
class Algorithm:
    criteria: dict[str, tuple[str, ...]]  # for each task that it learns; the default is first
    prune: str
    multiway: bool = False  # a branch for each label
    c45: bool = (
        False  # C4.5's refinements: rows with missing values are shared out, limits count weight
    )
    min_samples_leaf: int = 1


ALGORITHMS = {
    "cart": Algorithm(
        {
            "class": ("gini", "entropy", "twoing"),
            "regression": ("squared_error",),
            "poisson": ("deviance",),
            "survival": ("deviance",),
        },
        prune="paired",
    ),
    "c45": Algorithm(
        {"class": ("gain_ratio", "entropy")},
        prune="pessimistic",
        multiway=True,
        c45=True,
        min_samples_leaf=2,
    ),
    "id3": Algorithm({"class": ("entropy", "gain_ratio")}, prune="none", multiway=True),
}

CROSS_VALIDATED = ("paired", "1se", "min")
_CRITERIA = {
    "gini": structs.SQUARES,
    "squared_error": structs.SQUARES,
    "entropy": structs.ENTROPY,
    "gain_ratio": structs.ENTROPY,
    "twoing": structs.TWOING,
    "deviance": structs.DEVIANCE,
}
# By pruning and criterion: how many labels a set may be chosen from without a penalty.
_FREE_LABELS = {
    (pruning, criterion): 32
    for pruning in CROSS_VALIDATED
    for criterion in ("gini", "squared_error")
} | {("paired", "entropy"): 4}
_J48_TOLERANCE = 1e-6
_LOGARITHM_TOLERANCE = 1e-12  # these gains are small differences of large terms


def algorithm_of(options: FitOptions) -> Algorithm:
    """The kind of tree, also of an ensemble's members."""
    return ALGORITHMS[
        options.member or "cart" if options.algorithm in ENSEMBLES else options.algorithm
    ]


def pruning_of(options: FitOptions) -> str:
    method = algorithm_of(options)
    unpruned_members = options.algorithm in ENSEMBLES and not method.c45
    return options.prune or ("none" if unpruned_members else method.prune)


@dataclass(frozen=True)
class Growth:
    """How trees are grown, with every default filled in."""

    method: Algorithm
    criterion: str
    n_classes: int = 0
    surrogates: bool = False
    one_label: bool = False
    free_labels: int = UNLIMITED
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    max_columns: int = UNLIMITED
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_leaf_weight: float = 0.0
    min_impurity_decrease: float = 0.0
    l2: float = 0.0
    edges_only: bool = False
    directions: tuple[int, ...] = ()
    min_events: float = 0.0
    event: int = 1

    def params(self, n_rows: int, weight: float) -> GrowthParams:
        """The kernels' rules for a tree on this many rows of this total weight."""
        criterion, method = _CRITERIA[self.criterion], self.method
        is_binary = criterion != structs.TWOING and not method.multiway
        one_amount = self.n_classes == 0 or (self.n_classes <= 2 and is_binary)
        missing = structs.SURROGATES if self.surrogates else structs.LEARN
        split, leaf = self.min_samples_split, self.min_samples_leaf
        least_weight = max(self.min_leaf_weight, self.min_weight_fraction_leaf * weight)
        params = GrowthParams(
            criterion=criterion,
            amounts=1 if one_amount else max(self.n_classes, 2),
            classes=self.n_classes > 0,
            missing=missing,
            multiway=method.multiway,
            one_label=self.one_label,
            free_labels=self.free_labels,
            by_ratio=self.criterion == "gain_ratio",
            n_rows=n_rows,
            max_depth=min(self.max_depth, UNLIMITED),
            max_leaves=min(self.max_leaves, UNLIMITED),
            max_columns=min(self.max_columns, UNLIMITED),
            min_split_rows=split,
            min_leaf_rows=leaf,
            min_leaf_weight=float(least_weight),
            min_gain=float(self.min_impurity_decrease * weight),
            l2=float(self.l2),
            tolerance=0.0 if criterion == structs.SQUARES else _LOGARITHM_TOLERANCE,
            edges_only=self.edges_only,
            monotone=any(self.directions),
            min_events=float(self.min_events),
            event=self.event,
        )
        if not method.c45:
            return params
        return params._replace(
            c45=True,
            missing=structs.FRACTIONS,
            min_split_rows=2,
            min_leaf_rows=1,
            min_split_weight=max(split, 2 * leaf) - _J48_TOLERANCE,
            min_leaf_weight=max(least_weight, leaf - _J48_TOLERANCE),
            tolerance=_J48_TOLERANCE,
        )


def growth_for(dataset: Dataset, options: FitOptions, n_rows: int | None = None) -> Growth:
    """`n_rows` is that of the whole table, if the data set is only a sample of it."""
    method, n_rows = algorithm_of(options), n_rows or dataset.n_rows
    criterion = options.criterion or method.criteria[dataset.task.name][0]
    least_leaf = given(options.min_samples_leaf, method.min_samples_leaf)
    return Growth(
        method,
        criterion,
        n_classes=len(dataset.target.classes),
        surrogates=options.missing == "surrogate",
        one_label=options.label_splits == "one",
        free_labels=UNLIMITED
        if options.label_splits
        else _FREE_LABELS.get((pruning_of(options), criterion), UNLIMITED),
        max_depth=int(given(options.max_depth, UNLIMITED)),
        max_leaves=int(given(options.max_leaf_nodes, UNLIMITED)),
        max_columns=_columns_drawn(options.max_features, len(dataset.features)),
        min_samples_split=min(count_of(given(options.min_samples_split, 2), n_rows), UNLIMITED),
        min_samples_leaf=min(count_of(least_leaf, n_rows), UNLIMITED),
        min_weight_fraction_leaf=given(options.min_weight_fraction_leaf, 0.0),
        min_impurity_decrease=given(options.min_impurity_decrease, 0.0),
        directions=tuple(dataset.directions.tolist()),
        min_events=dataset.least_event_weight,
        event=given(dataset.event, 1),
    )


def _columns_drawn(max_features: int | float | str | None, n_columns: int) -> int:
    if isinstance(max_features, str):
        scale = math.sqrt if max_features == "sqrt" else math.log2
        return max(1, int(scale(max(n_columns, 1))))
    if max_features is not None and not isinstance(max_features, Integral):
        return max(1, int(max_features * n_columns))
    return int(given(max_features, UNLIMITED))
