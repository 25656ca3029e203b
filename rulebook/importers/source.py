"""Another library's model in neutral terms: what each reader produces."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulebook.errors import RulebookError
from rulebook.importers.features import Recoding
from rulebook.ir.rules import Combine, Link
from rulebook.ir.schema import Label
from rulebook.ir.valuesets import ValueSet

APPROXIMATELY = (
    'To approximate it, call rulebook.distill(data, "TARGET", teacher=model), which is what '
    "`distill` does with a model to imitate"
)
Categories = Mapping[int, Sequence[Label]]  # a column's labels in the order of their codes


@dataclass(frozen=True, eq=False)
class SourceTree:
    """A binary tree over the library's features, rooted at node 0."""

    feature: NDArray[Any]
    left: NDArray[Any]  # negative at a leaf
    right: NDArray[Any]
    cut: NDArray[np.float64]  # left if the double is at most this
    missing_left: NDArray[np.bool_]
    value: NDArray[np.float64]  # a number per node, or nodes x classes of shares
    # By node: the category codes that go left, in place of the cut; the values read as missing.
    left_codes: Mapping[int, frozenset[int]] = field(default_factory=dict)
    read_as_missing: Mapping[int, ValueSet] = field(default_factory=dict)
    weight: float = 1.0
    support: NDArray[Any] | None = None  # by node, as the library's own Shapley values weigh it
    score: int | None = None  # the class to whose score the numbers add

    def validate(self, n_features: int) -> None:
        """Raise ValueError unless the arrays form a tree."""
        arrays = (self.feature, self.left, self.right, self.cut, self.missing_left)
        n_nodes = len(self.value)
        if self.support is not None and not (
            self.support.shape == (n_nodes,)
            and np.isfinite(self.support).all()
            and self.support.min() >= 0
        ):
            raise ValueError("a leaf's weight of rows is not a number from 0")
        if not n_nodes or any(array.shape != (n_nodes,) for array in arrays):
            raise ValueError("the lists that describe a tree differ in length")
        inner = self.left >= 0
        children = np.concatenate([self.left[inner], self.right[inner]])
        if ((children < 1) | (children >= n_nodes)).any() or (np.bincount(children) > 1).any():
            raise ValueError("the nodes do not form a tree")
        if ((self.feature[inner] < 0) | (self.feature[inner] >= n_features)).any():
            raise ValueError("a split names a feature that does not exist")
        if np.isnan(np.delete(np.where(inner, self.cut, 0), list(self.left_codes))).any():
            raise ValueError("a threshold is not a number")
        if not (np.isfinite(self.value[~inner]).all() and np.isfinite(self.weight)):
            raise ValueError("a leaf's value is not finite")


@dataclass(frozen=True, eq=False)
class SourceModel:
    origin: str
    n_features: int
    names: Sequence[str] | None
    trees: Sequence[SourceTree]
    classes: Sequence[Label] = ()
    combine: Combine | None = None  # None for a single tree
    start: Sequence[float] | None = None
    link: Link | None = None
    # The library's own encoding of categorical features, given those that the caller knows.
    recodings: Callable[[Categories], dict[int, Recoding]] = lambda given: {}
    blank_as: float | None = None  # the number that the library may read a blank as


def refusal(what: str, why: str) -> RulebookError:
    return RulebookError(f"Cannot import {what}: {why}.")


def library_of(model: object) -> str:
    return type(model).__module__.partition(".")[0]


def score_of(position: int, n_trees_per_round: int, n_classes: int) -> int | None:
    """The class that a boosted tree adds to; a lone score belongs to the second class."""
    if not n_classes:
        return None
    return position % n_trees_per_round if n_trees_per_round > 1 else 1


def start_of(scores: ArrayLike, n_classes: int) -> list[float]:
    """A boosted model's first scores, one per class."""
    start: list[float] = np.ravel(np.asarray(scores, np.float64)).tolist()
    return [0.0, *start] if n_classes > len(start) else start


def class_link(n_trees_per_round: int) -> Link:
    return Link.SOFTMAX if n_trees_per_round > 1 else Link.LOGISTIC


def float32_cut(threshold: ArrayLike, strict: bool = False) -> NDArray[np.float64]:
    """The greatest double that, once rounded to float32, is at most (or is below) the threshold."""
    limit = np.asarray(threshold, np.float64)
    down, up = np.float32(-np.inf), np.float32(np.inf)
    with np.errstate(over="ignore"):
        nearest = limit.astype(np.float32)
        passes = nearest < limit if strict else nearest <= limit
        last = np.where(passes, nearest, np.nextafter(nearest, down))
        # Rounding treats an infinity as if it were the next power of two.
        ends = np.clip(np.array([last, np.nextafter(last, up)], np.float64), -(2.0**128), 2.0**128)
        middle = ends.mean(axis=0)
        cut = np.where(middle.astype(np.float32) == last, middle, np.nextafter(middle, -np.inf))
    return np.where(last == up, np.inf, cut)


def codes_in_bits(words: ArrayLike) -> frozenset[int]:
    """The members of a bit set made of 32-bit words."""
    bits = np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little")
    return frozenset(bits.nonzero()[0].tolist())
