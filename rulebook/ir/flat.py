"""A tree as flat arrays, the form in which learners and importers hand one over.

Its rules are built only when someone reads them: a forest has 100,000s of leaves, and prediction
can step through the arrays as they are.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from rulebook.ir.conditions import Expression, IsMissing, Name, Not, conjunction
from rulebook.ir.phrasing import phrase
from rulebook.ir.rules import Else, Outcome, Partition, Rule, RuleList
from rulebook.ir.schema import Input, Label
from rulebook.ir.valuesets import EVERYTHING, ValueSet

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Branches(NamedTuple):
    """Two-way splits, one array entry each, on raw encoded values (see `Input`).

    Trees, compiled lists and imported models are all held in this form.
    """

    column: NDArray[Any]  # -1 at a leaf
    cut: NDArray[np.float64]  # left if value <= cut; whole unless a number; inf: all present
    missing_left: NDArray[np.bool_]
    # Where `label_start` is not -1 it replaces the cut: left if label_left[label_start + code],
    # with an entry for each of the input's `n_codes`.
    label_start: NDArray[np.int64]
    left: NDArray[Any]
    right: NDArray[Any]
    label_left: NDArray[np.bool_]

    def take(self, nodes: NDArray[Any], left: NDArray[Any], right: NDArray[Any]) -> Branches:
        """These splits, leading to other children."""
        column, cut, missing_left, label_start = (part[nodes] for part in self[:4])
        return Branches(column, cut, missing_left, label_start, left, right, self.label_left)


@dataclass(frozen=True, eq=False)
class FlatTree:
    """A binary tree, one array entry per node; a multiway split is a chain of binary ones.

    Nodes are in depth-first order, left before right. Every leaf can be reached, and every number
    is already as it will be printed. The tree's maker sends a missing value or an unlisted label
    where its stand-in goes, if the input has one.
    """

    # An input, or the name of a `let` condition that is never unknown (false is 0, true is 1).
    columns: tuple[Input | str, ...]
    branches: Branches
    value: NDArray[np.float64]  # the number, or an index into `classes`; read at leaves and root
    classes: tuple[Label, ...] = ()
    shares: NDArray[np.float64] | None = None  # nodes x classes
    support: NDArray[np.float64] | None = None  # read at the leaves of a member

    @cached_property
    def leaves(self) -> NDArray[np.intp]:
        """The leaves in the order of their rules."""
        return (self.branches.column < 0).nonzero()[0]

    def outcome(self, node: int) -> Outcome:
        value = float(self.value[node])
        shares = None if self.shares is None else tuple(self.shares[node].tolist())
        support = None if self.support is None else float(self.support[node])
        return Outcome(self.classes[int(value)] if self.classes else value, shares, support=support)

    def left_values(self, node: int) -> ValueSet:
        missing, start = (
            bool(self.branches.missing_left[node]),
            int(self.branches.label_start[node]),
        )
        declared = self.columns[self.branches.column[node]]
        if start >= 0 and isinstance(declared, Input):
            codes = self.branches.label_left[start : start + declared.n_codes].nonzero()[0].tolist()
            return ValueSet.of_codes(codes, declared.n_codes, missing)
        cut = float(self.branches.cut[node]) + 0.0
        return ValueSet(True, () if cut == float("inf") else (cut,), missing)

    def left_condition(self, node: int) -> Expression:
        column = self.columns[self.branches.column[node]]
        return conjunction(_phrase_column(column, self.left_values(node)))

    def used_columns(self) -> list[Expression]:
        """A condition on each column that some node splits on."""
        used = (self.columns[i] for i in sorted(set(self.branches.column.tolist()) - {-1}))
        return [Name(c) if isinstance(c, str) else IsMissing(Name(c.name)) for c in used]

    def leaf_conditions(self) -> Iterator[Expression]:
        """Each leaf's path, with repeated tests of a column merged."""
        column, right = self.branches.column.tolist(), self.branches.right.tolist()
        pending: list[tuple[int, dict[int, ValueSet], dict[int, list[Expression]]]] = [(0, {}, {})]
        while pending:
            node, region, phrases = pending.pop()
            if (index := column[node]) < 0:
                yield conjunction(list(chain.from_iterable(phrases.values())))
                continue
            reaching, left = region.get(index, EVERYTHING), self.left_values(node)
            for child, values in ((right[node], reaching - left), (node + 1, reaching & left)):
                phrased = _phrase_column(self.columns[index], values)
                pending.append((child, region | {index: values}, phrases | {index: phrased}))

    def as_partition(self) -> RuleList:
        """One named rule per leaf, under `rules partition`; the else holds the root's outcome."""
        if self.support is not None:
            return replace(self, support=None).as_partition()
        if len(self.value) == 1:
            return RuleList((), Else(self.outcome(0)))
        return RuleList(TreeRules(self, partition=True), Else(self.outcome(0)), Partition())

    def as_member(self) -> RuleList:
        """Unnamed rules, with the last leaf as the else."""
        return RuleList(TreeRules(self, partition=False), Else(self.outcome(len(self.value) - 1)))


def _phrase_column(column: Input | str, values: ValueSet) -> list[Expression]:
    if isinstance(column, Input):
        return phrase(column, values)
    return [Name(column) if values.holds(1.0) else Not(Name(column))]


class TreeRules(Sequence[Rule]):
    """The rules of a `FlatTree`; equal to the tuple of the same rules."""

    def __init__(self, tree: FlatTree, partition: bool) -> None:
        self.tree = tree
        self._partition = partition

    @property
    def names(self) -> list[str | None]:
        return [f"r{i + 1}" if self._partition else None for i in range(len(self))]

    @cached_property
    def _rules(self) -> tuple[Rule, ...]:
        return tuple(map(Rule, self.names, self.tree.leaf_conditions(), self.outcomes))

    @property
    def outcomes(self) -> list[Outcome]:
        return list(map(self.tree.outcome, self.tree.leaves[: len(self)].tolist()))

    def __len__(self) -> int:
        return len(self.tree.leaves) - (not self._partition)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | Sequence[Rule]:
        return self._rules[index]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._rules == tuple(other)

    def __hash__(self) -> int:
        return hash(self._rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeRules, (self.tree, self._partition)


def member_tree(listed: RuleList) -> FlatTree | None:
    """The tree of a list that `as_member` made."""
    is_tree = isinstance(listed.rules, TreeRules) and listed.partition is None
    return listed.rules.tree if is_tree else None  # type: ignore[attr-defined]
