"""Every option of `fit`.

None leaves the choice to the algorithm. That is how an option that was given, and does not
apply, can be told from one that was left alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rulebook.errors import RulebookError
from rulebook.options import choice, option
from rulebook.training.options import TREES, DatasetOptions

BAGS = ("bagging", "forest")
ENSEMBLES = (*BAGS, "adaboost", "boosting")


@dataclass(frozen=True, kw_only=True)
class FitOptions(DatasetOptions):
    """How a tree or an ensemble is grown and pruned."""

    algorithm: str = choice("The learner.", "cart", choices=TREES + ENSEMBLES, required=True)
    criterion: str | None = choice(
        "How splits are scored. The default depends on the algorithm and the pruning.",
        choices=("gini", "entropy", "gain_ratio", "twoing", "squared_error", "deviance"),
    )
    label_splits: str | None = choice(
        "CART sets a `set` of labels against the rest, or just `one`.",
        choices=("set", "one"),
        algorithms=("cart", *ENSEMBLES),
    )
    missing: str | None = choice(
        "What to do with missing values; `learn` by default.",
        choices=("learn", "surrogate", "impute", "drop"),
    )

    max_depth: int | None = option("The most splits on a path.", whole=0)
    min_samples_split: int | float | None = option(
        "The fewest rows, or share of rows, in a node that is split.", whole=2, share=True
    )
    min_samples_leaf: int | float | None = option(
        "The fewest rows, or share of rows, in a leaf.", whole=1, share=True
    )
    min_weight_fraction_leaf: float | None = option(
        "The least share of all weight in a leaf.", between=(0, 0.5)
    )
    max_leaf_nodes: int | None = option("The most leaves; the best splits come first.", whole=1)
    min_impurity_decrease: float | None = option(
        "The least gain of a split, times its node's share of all weight.", least=0
    )
    max_features: int | float | str | None = option(
        "Columns drawn for each split: a count, a share, `sqrt` or `log2`.",
        whole=1,
        share=True,
        choices=("sqrt", "log2"),
    )

    prune: str | None = choice(
        "How to prune. CART's default is `paired`, C4.5's `pessimistic`, ID3's `none`.",
        choices=("paired", "1se", "min", "pessimistic", "entropy", "none"),
    )
    cp: float | None = option(
        "Undo splits that save no more than this share of the root's error.",
        least=0,
        algorithms=TREES,
    )
    folds: int | str | Sequence[Any] | None = option(
        "Folds of the cp table: a count (10), `loo`, or the column that labels them.",
        algorithms=TREES,
    )
    alpha: float | None = option(
        "The price of a leaf in bits, for entropy pruning.",
        least=0,
        algorithms=TREES,
        tasks=("class",),
        prunes=("entropy",),
    )
    confidence: float | None = option(
        "The confidence factor of pessimistic pruning (0.25); less prunes more.",
        between=(1e-9, 0.5),
        prunes=("pessimistic",),
    )
    subtree_raising: bool | None = option(
        "Whether pessimistic pruning may put a branch in its parent's place (it may).",
        flag=True,
        prunes=("pessimistic",),
    )

    n_estimators: int | None = option("The number of trees.", whole=1, algorithms=ENSEMBLES)
    member: str | None = choice(
        "The kind of tree in an ensemble.", choices=("cart", "c45"), algorithms=(*BAGS, "adaboost")
    )
    max_samples: int | float | None = option(
        "Rows for each tree: a count or a share.",
        whole=1,
        share=True,
        algorithms=(*BAGS, "boosting"),
    )
    bootstrap: bool | None = option(
        "Whether rows are drawn with replacement (they are).", flag=True, algorithms=BAGS
    )
    combine: str | None = choice(
        "Whether trees vote or their shares are averaged.",
        choices=("vote", "mean"),
        algorithms=BAGS,
        tasks=("class",),
    )
    iterate: bool = option(
        "Bag again on out-of-bag residuals while the error falls.",
        False,
        flag=True,
        algorithms=BAGS,
        tasks=("regression",),
    )
    resample: bool = option(
        "Boost by drawing rows, not by weighting them.", False, flag=True, algorithms=("adaboost",)
    )
    learning_rate: float | None = option(
        "What each tree's weight is multiplied by.", least=1e-9, algorithms=("adaboost", "boosting")
    )
    l2_regularization: float | None = option(
        "Shrinks the values of small leaves.", least=0, algorithms=("boosting",)
    )
    early_stopping_rounds: int | None = option(
        "Stop after this many rounds without gain on held-out rows.",
        whole=1,
        algorithms=("boosting",),
    )
    validation_fraction: float | None = option(
        "The share of rows held out to stop early.", between=(1e-9, 0.9), algorithms=("boosting",)
    )

    def __post_init__(self) -> None:
        if self.algorithm == "distill":
            raise RulebookError("A short list is not fitted but distilled: use `distill`.")
        super().__post_init__()
