"""From splits on a library's features to splits on the raw columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.importers.features import UNLISTED, Cell, Feature, Recoding, Rescaling
from rulebook.importers.source import SourceTree
from rulebook.ir.flat import Branches
from rulebook.ir.schema import Input, Kind
from rulebook.ir.valuesets import NOTHING, ValueSet, compared, union


class _Test(NamedTuple):
    """One node of a `SourceTree`."""

    feature: int
    cut: float
    missing_left: bool
    left_codes: frozenset[int] | None
    read_as_missing: ValueSet

    def goes_left(self, seen: Cell) -> bool:
        if seen is None or self.read_as_missing.holds(float(seen)):
            return self.missing_left
        return float(seen) <= self.cut if self.left_codes is None else seen in self.left_codes


class _Split(NamedTuple):
    column: int
    cut: float
    missing_left: bool
    label_left: tuple[bool, ...] = ()
    mirrored: bool = False  # its left side is the source's right


class Translator:
    """Translates the trees of one model.

    A split on a number that is no single cut, as when 0 counts as missing, becomes one of
    `conditions`: (input, values) pairs that are numbered as columns after the inputs.
    """

    def __init__(self, inputs: Sequence[Input], features: Sequence[Feature]) -> None:
        self.conditions: dict[tuple[int, ValueSet], int] = {}
        self._inputs, self._features = inputs, features
        self._column = np.array([feature.column for feature in features], np.int64)
        self._is_plain = np.array(
            [f.is_number and not any(map(_singles_out, f.recodings)) for f in features]
        )
        self._blank = np.array([f.seen(None) if f.is_number else None for f in features], float)
        self._split = cache(self._translate)

    def nodes(self, tree: SourceTree) -> Branches:
        inner = tree.left >= 0
        feature = np.where(inner, tree.feature, 0)
        blank = self._blank[feature]
        nodes = Branches(
            np.where(inner, self._column[feature], -1),
            tree.cut.astype(np.float64),
            np.where(np.isnan(blank), tree.missing_left, blank <= tree.cut),
            np.full(len(inner), -1, np.int64),
            tree.left.astype(np.int64),
            tree.right.astype(np.int64),
            np.zeros(0, bool),
        )
        for index in (i for i in np.unique(feature[inner]).tolist() if self._is_plain[i]):
            for rescaling in self._features[index].rescalings[::-1]:
                own = inner & (feature == index)
                nodes.cut[own] = rescaling.raw_cuts(nodes.cut[own])
        recoded = inner & ~self._is_plain[feature]
        recoded[[*tree.left_codes, *tree.read_as_missing]] = True
        return self._with_recoded(nodes, tree, recoded.nonzero()[0])

    def _with_recoded(self, nodes: Branches, tree: SourceTree, chosen: NDArray[Any]) -> Branches:
        """Restate the splits that do not simply compare a raw number."""
        starts: dict[_Test, int] = {}
        label_left: list[bool] = []
        parts = (part[chosen].tolist() for part in (tree.feature, tree.cut, tree.missing_left))
        for node, feature, cut, missing_left in zip(chosen.tolist(), *parts, strict=True):
            codes, blanks = tree.left_codes.get(node), tree.read_as_missing.get(node, NOTHING)
            test = _Test(feature, cut if codes is None else 0.0, missing_left, codes, blanks)
            split = self._split(test)
            nodes.column[node], nodes.cut[node], nodes.missing_left[node] = split[:3]
            if split.mirrored:
                nodes.left[node], nodes.right[node] = nodes.right[node], nodes.left[node]
            if split.label_left:
                if test not in starts:
                    starts[test] = len(label_left)
                    label_left += split.label_left
                nodes.label_start[node] = starts[test]
        return nodes._replace(label_left=np.array(label_left, bool))

    def _translate(self, test: _Test) -> _Split:
        feature = self._features[test.feature]
        declared = self._inputs[feature.column]
        missing_left = test.goes_left(feature.seen(None))
        if declared.kind is Kind.NUMBER:
            left = _numbers_left(test, feature)
        else:
            raw = (*declared.labels, UNLISTED) if declared.labels else (False, True)
            sides = tuple(test.goes_left(feature.seen(value)) for value in raw)
            if declared.labels:
                return _Split(feature.column, 0.0, missing_left, sides)
            left = ValueSet.of_codes(np.flatnonzero(sides).tolist(), declared.n_codes)
        return self._by_values(feature.column, left.with_missing(missing_left))

    def _by_values(self, column: int, left: ValueSet) -> _Split:
        if len(left.cuts) <= 1:
            low = left if left.low else ~left
            cut = low.cuts[0] if low.cuts else math.inf
            return _Split(column, cut, low.missing, mirrored=not left.low)
        # Naming the side that has the blanks makes the condition true or false on every row.
        named = (column, left if left.missing else ~left)
        index = self.conditions.setdefault(named, len(self._inputs) + len(self.conditions))
        return _Split(index, 0.0, False, mirrored=left.missing)


def _singles_out(recoding: Recoding) -> bool:
    is_bounded = isinstance(recoding, Rescaling) and recoding.least > -math.inf
    return is_bounded or any(value is not None for value in recoding.listed)


def _numbers_left(test: _Test, feature: Feature) -> ValueSet:
    """The raw numbers that a split sends left, traced back through the steps."""
    if test.left_codes is None:
        left = ValueSet(True, () if test.cut == math.inf else (test.cut,))
    else:
        left = union(compared("=", float(code), Kind.NUMBER) for code in test.left_codes)
    left = left | test.read_as_missing if test.missing_left else left - test.read_as_missing
    left = left.with_missing(test.missing_left)
    for recoding in reversed(feature.recodings):
        left = _leading_to(left, recoding)
    return left


def _leading_to(after: ValueSet, step: Recoding) -> ValueSet:
    def arrives(value: Cell) -> bool:
        return after.holds(math.nan if value is None else float(value))

    if isinstance(step, Rescaling):
        cuts = step.raw_cuts(np.array(after.cuts, float)).tolist()
        # Two cuts that meet enclose nothing, and nothing lies above infinity.
        before = ValueSet(
            after.low, tuple(c for c in dict.fromkeys(cuts) if cuts.count(c) % 2 and c < math.inf)
        )
        if step.least > -math.inf:
            outside = compared("<", step.least, Kind.NUMBER)
            before = before | outside if after.missing else before - outside
    else:
        before = after if step.keeps else ValueSet(arrives(step.otherwise))
    for value in (value for value in step.listed if value is not None):
        point = compared("=", float(value), Kind.NUMBER)
        before = before | point if arrives(step.listed[value]) else before - point
    return before.with_missing(arrives(step.apply(None)))
