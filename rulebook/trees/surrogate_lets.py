"""Splits with surrogates, each spelled out once as a named condition that the rules refer to."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rulebook.arrays import Floats, Record
from rulebook.ir.conditions import (
    And,
    Expression,
    IsMissing,
    Name,
    conjunction,
    disjunction,
)
from rulebook.ir.flat import FlatTree
from rulebook.ir.model import Let
from rulebook.ir.phrasing import phrase
from rulebook.ir.schema import Input
from rulebook.ir.valuesets import MISSING, NOTHING, ValueSet
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.stand_ins import takes_unseen
from rulebook.trees.structs import CUT, LEAF, UNDECIDED
from rulebook.trees.to_rules import short_cuts_of
from rulebook.trees.tree import Tree


def with_named_splits(
    flat: FlatTree, tree: Tree, dataset: Dataset
) -> tuple[FlatTree, tuple[Let, ...]]:
    """The same tree on conditions `s1`, `s2`, ..., each true for the rows that go right."""
    order = tree.depth_first()
    nodes = order[~tree.is_leaf[order]]
    split_table = np.column_stack([tree.splits[nodes], tree.split_table.surrogates[nodes]])
    split_table["cut"] = short_cuts_of(split_table.ravel(), dataset).reshape(split_table.shape)
    prefix, taken = "s", {dataset.target.name, *dataset.table.columns}
    while any(f"{prefix}{number}" in taken for number in range(1, len(nodes) + 1)):
        prefix += "_"
    lets = tuple(
        Let(
            f"{prefix}{number}",
            _goes_right(chain[chain["form"] != LEAF], tree, dataset),
            generated=True,
        )
        for number, chain in enumerate(split_table, 1)
    )
    inner = flat.branches.column >= 0
    named = flat.branches._replace(
        column=np.where(inner, inner.cumsum() - 1, -1).astype(np.int32),
        cut=np.zeros(len(inner)),
        missing_left=np.zeros(len(inner), bool),
        label_start=np.full(len(inner), -1),
    )
    return replace(flat, columns=tuple(let.name for let in lets), branches=named), lets


def _goes_right(chain: Record, tree: Tree, dataset: Dataset) -> Expression:
    """Never unknown: each comparison stands beside a test of whether its input is missing."""
    rest: Expression | bool = bool(chain[0]["default_branch"])
    for test in chain[::-1]:
        declared = dataset.inputs[test["column"]]
        right, undecided = _value_sets(test, tree, declared, dataset.rarity[test["column"]])
        present = IsMissing(Name(declared.name), negated=True)
        if rest is True:
            rest = (
                conjunction(phrase(declared, right | undecided))
                if (~(right | undecided)).cuts
                else True
            )
            continue
        ways: list[Expression] = []
        if right != NOTHING:
            ways.append(conjunction(list(dict.fromkeys([*phrase(declared, right), present]))))
        if rest is not False:
            ways.append(
                And(
                    (
                        *phrase(declared, undecided),
                        *(rest.parts if isinstance(rest, And) else (rest,)),
                    )
                )
            )
        rest = disjunction(ways) if ways else False
    assert not isinstance(rest, bool)  # the split itself has rows on both sides
    return rest


def _value_sets(
    test: Record, tree: Tree, declared: Input, rarity: Floats
) -> tuple[ValueSet, ValueSet]:
    """The values that the test sends right, and those that it leaves to the next test."""
    if test["form"] == CUT and not declared.labels:
        return ValueSet(bool(test["flipped"]), (float(test["cut"]),)), MISSING
    if test["form"] == CUT:
        branch = (np.arange(declared.other_code) > test["cut"]) != test["flipped"]
    else:
        branch = tree.split_table.label_branch[test["labels"] :][: declared.other_code]
    branch = np.append(branch, takes_unseen(branch == 1, rarity * (branch != UNDECIDED)))
    right, undecided = (np.flatnonzero(branch == side).tolist() for side in (1, UNDECIDED))
    n_codes = declared.n_codes
    return ValueSet.of_codes(right, n_codes), ValueSet.of_codes(undecided, n_codes, missing=True)
