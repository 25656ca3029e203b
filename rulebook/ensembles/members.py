"""What the ensemble learners share: drawing rows, and gathering finished trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers, Rows
from rulebook.ensembles.result import EnsembleSummary, OutOfBag
from rulebook.errors import RulebookError
from rulebook.evaluation.error_curves import ErrorCurve
from rulebook.ir.flat import FlatTree
from rulebook.ir.rules import Member
from rulebook.ir.schema import Label
from rulebook.options import given, option_name
from rulebook.training.dataset import Dataset
from rulebook.trees.options import FitOptions
from rulebook.trees.result import ranked_importance
from rulebook.trees.to_rules import short_cuts_of
from rulebook.trees.tree import Tree

_FEWEST_CELLS_TO_SHARE = 20_000  # on fewer, threads mostly wait for Python


class Grown(NamedTuple):
    """A finished tree and its place in the ensemble."""

    flat: FlatTree
    gains: Floats  # by column
    weight: float = 1.0
    for_class: Label | None = None


def member_random(options: FitOptions, *number: int) -> np.random.Generator:
    """A stream of its own, so that a member is the same whatever is grown beside or after it."""
    return np.random.default_rng([options.seed, len(number), *number])


def seed_from(random: np.random.Generator) -> int:
    return int(random.integers(2**31))


def sample_size(max_samples: int | float, n_rows: int) -> int:
    """A whole number is a count, and a fraction a share of the rows."""
    if not isinstance(max_samples, int | np.integer):
        return max(1, round(max_samples * n_rows))
    if max_samples > n_rows:
        raise RulebookError(
            f"{option_name('max_samples')} is {max_samples:,}, but there are only {n_rows:,} rows."
        )
    return int(max_samples)


def with_least_leaf(options: FitOptions, dataset: Dataset, rows: int) -> FitOptions:
    """A default for `min_samples_leaf` that leaves a small table room to split."""
    default = max(1, min(rows, dataset.n_rows // 10))
    return replace(options, min_samples_leaf=given(options.min_samples_leaf, default))


def threads_for_members(dataset: Dataset) -> int:
    cells = dataset.n_rows * len(dataset.input_names)
    return dataset.threads if cells >= _FEWEST_CELLS_TO_SHARE else 1


def shorten_cuts(tree: Tree, dataset: Dataset) -> None:
    """Rows that the tree did not see may lie between a cut and the short one that is printed."""
    inner = np.flatnonzero(~tree.is_leaf)
    cuts = short_cuts_of(tree.splits.take(inner), dataset)
    for name in ("cut", "below", "above"):
        tree.splits[name][inner] = cuts


def leaves_as_printed(tree: Tree, dataset: Dataset, rows: Rows) -> Integers:
    if len(rows):
        shorten_cuts(tree, dataset)
    return tree.route(dataset.features, rows)


def members_of(grown: Sequence[Grown]) -> tuple[Member, ...]:
    return tuple(
        Member(f"t{number}", one.flat.as_member(), one.weight, one.for_class)
        for number, one in enumerate(grown, 1)
    )


def summary_of(
    method: str,
    grown: Sequence[Grown],
    dataset: Dataset,
    curve: ErrorCurve | None,
    notes: Sequence[str] = (),
    out_of_bag: OutOfBag | None = None,
) -> EnsembleSummary:
    gains = np.average([one.gains for one in grown], axis=0, weights=[one.weight for one in grown])
    importance = ranked_importance(gains, dataset)
    n_leaves = sum(len(one.flat.leaves) for one in grown)
    return EnsembleSummary(method, len(grown), n_leaves, importance, curve, out_of_bag, (*notes,))
