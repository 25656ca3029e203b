"""One column's best split on some rows, or the split that a user chose for it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from rulebook.arrays import Floats
from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind
from rulebook.ir.valuesets import ValueSet
from rulebook.options import option_name
from rulebook.tables.sample import Sample
from rulebook.tables.table import Column
from rulebook.training.constraints import FirstSplit
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.columns import Features
from rulebook.trees.algorithms import Growth, growth_for
from rulebook.trees.grow.builder import TreeBuilder
from rulebook.trees.options import FitOptions
from rulebook.trees.structs import CUT, SUBSET, UNLIMITED
from rulebook.trees.tree import Tree


def stump(dataset: Dataset, growth: Growth, sample: Sample, wanted: FirstSplit) -> Tree | None:
    """A tree of that one split. None if the limits allow none."""
    if not len(sample.rows):
        return None
    column, left = dataset.features.columns[wanted.column], wanted.left
    read = column if left is None else Column(Input("", Kind.NUMBER), _sides(column, left))
    directions = growth.directions[wanted.column : wanted.column + 1]
    growth = replace(
        growth, max_depth=1, max_leaves=UNLIMITED, min_impurity_decrease=0.0, directions=directions
    )
    tree, _ = TreeBuilder(Features([read], dataset.n_rows, 1), growth).grow(sample)
    if tree.n_nodes == 1 or (left is not None and tree.splits["cut"][0] == math.inf):
        return None
    tree.splits["column"] = wanted.column
    n_labels = int(dataset.features.n_labels[wanted.column])
    branch = tree.split_table.label_branch[:n_labels]
    if left is not None and n_labels:
        tree.splits["form"][0] = SUBSET
        branch = np.array([not left.holds(code) for code in range(n_labels)], np.int8)
    tree = Tree(tree.parent, tree.first_child, tree.split_table._replace(label_branch=branch))
    pin_cut(tree, wanted)
    return tree


def first_stump(dataset: Dataset, options: FitOptions) -> Tree:
    """The first split that the user asked for, on all the rows."""
    wanted = dataset.limits.first_split
    weighted = dataset.sample.reweighted(dataset.task.growth_weight(dataset.sample))
    if not (root := wanted and stump(dataset, growth_for(dataset, options), weighted, wanted)):
        raise no_first_split(options.first_split)
    return root


def pin_cut(tree: Tree, wanted: FirstSplit) -> None:
    """Leave the root no other cut to be printed than the one that was typed."""
    if wanted.left is not None and tree.splits["form"][0] == CUT:
        root, (cut,) = tree.splits[:1], wanted.left.cuts
        root["cut"], root["below"], root["above"] = cut, cut, math.nextafter(cut, math.inf)


def no_first_split(asked: str | None) -> RulebookError:
    return RulebookError(
        f"{option_name('first_split', asked)} cannot hold: no such split leaves enough rows and "
        "events on each side, in any direction that is required. Choose another, or relax the "
        "limits."
    )


def _sides(column: Column, left: ValueSet) -> Floats:
    """0 on the left, 1 on the right, and NaN where the value is missing."""
    is_left = (np.searchsorted(left.cuts, column.values) % 2 == 1) != left.low
    return np.where(column.is_missing(), np.nan, ~is_left)
