"""From a learned tree to the `FlatTree` of a rule file, with every number as it is printed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Records
from rulebook.ir.flat import Branches, FlatTree
from rulebook.ir.schema import Input, Label
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.stand_ins import takes_unseen
from rulebook.training.rounding import printed_support
from rulebook.training.thresholds import cuts_for
from rulebook.trees.learner import Learned
from rulebook.trees.structs import CUT, EACH_LABEL
from rulebook.trees.tree import Tree


def learned_flat_tree(
    learned: Learned, dataset: Dataset, shares: bool = True, support: Floats | None = None
) -> FlatTree:
    """`support` is the weight of rows in each leaf, if not that which the tree was grown on."""
    tree, summary, classes = learned.tree, learned.summary, dataset.target.classes
    printed = (
        dataset.task.printed(tree, summary) if shares or not classes else (summary.value, None)
    )
    return flat_tree(
        tree, dataset, *printed, classes, summary.weight if support is None else support
    )


def flat_tree(
    tree: Tree,
    dataset: Dataset,
    value: Floats,
    shares: Floats | None = None,
    classes: tuple[Label, ...] = (),
    support: Floats | None = None,
) -> FlatTree:
    """The tree with these values and shares, one for each node and already as printed.

    A split becomes a chain of links, each of which parts one child from those after it.
    """
    parent, branches = tree.parent[1:], tree.split_table.branches
    branch = np.arange(1, tree.n_nodes) - tree.first_child[parent]
    linked = branch < branches[parent] - 1
    extra_link = np.append(0.0, linked & (branch > 0))  # a first child's link is its parent
    position, size = tree.positions(np.ones(tree.n_nodes), extra_link)
    children = 1 + np.flatnonzero(linked)
    links, splits = position[children] - 1, tree.splits.take(parent[linked])

    def spread(values: Records, at: Integers, blank: float, kind: type) -> Records:
        placed = np.full((size[0], *values.shape[1:]), blank, kind)
        placed[at] = values
        return placed

    cut = short_cuts_of(splits, dataset)
    start, label_left = _label_tables(splits, branch[linked], cut, tree, dataset)
    missing_left = _missing_left(splits, branch[linked], cut, start, label_left, dataset.inputs)
    chained = Branches(
        column=spread(splits["column"], links, -1, np.int32),
        cut=spread(cut, links, 0.0, float),
        missing_left=spread(missing_left, links, False, bool),
        label_start=spread(start, links, -1, np.int64),
        left=np.arange(1, size[0] + 1, dtype=np.int32),
        right=spread(position[children] + size[children], links, -1, np.int32),
        label_left=label_left,
    )
    placed_shares = None if shares is None else spread(shares, position, 0.0, float)
    weights = (
        None
        if support is None
        else spread(printed_support(support / dataset.mean_weight), position, 0.0, float)
    )
    return FlatTree(
        dataset.inputs,
        chained,
        spread(value, position, 0.0, float),
        classes,
        placed_shares,
        weights,
    )


def short_cuts_of(splits: Records, dataset: Dataset) -> Floats:
    """The printed cut of each split that has one."""
    has_cut = splits["form"] == CUT
    cuts = np.where(has_cut, splits["below"], 0.0)
    if (is_open := has_cut & (cuts < splits["above"])).any():
        columns, below, above = (splits[name][is_open] for name in ("column", "below", "above"))
        cuts[is_open] = cuts_for(dataset.features, columns, below, above)
    return cuts


def _label_tables(
    splits: Records, branch: Integers, cut: Floats, tree: Tree, dataset: Dataset
) -> tuple[Integers, NDArray[np.bool_]]:
    """For links on labels: where each one's table starts, and which labels go left."""
    start, tables = np.full(len(splits), -1), [np.zeros(0, bool)]
    used = 0
    for column in np.unique(splits["column"]).tolist():
        if dataset.inputs[column].labels:
            links = np.flatnonzero(splits["column"] == column)
            offsets, table = _column_table(
                splits[links], branch[links], cut[links], tree, dataset.rarity[column]
            )
            start[links] = used + offsets
            tables.append(table)
            used += len(table)
    return start, np.concatenate(tables)


def _column_table(
    splits: Records, branch: Integers, cut: Floats, tree: Tree, rarity: Floats
) -> tuple[Integers, NDArray[np.bool_]]:
    n_labels, rarest = len(rarity), int(rarity.argmax())
    if splits["form"][0] == EACH_LABEL:
        # Each link's table is a window on one line with a lone True, except the rarest label's.
        line = np.zeros(3 * n_labels + 2, bool)
        line[[n_labels, 2 * n_labels + 1 + rarest, -1]] = True
        return np.where(branch == rarest, 2 * n_labels + 1, n_labels - branch), line
    if splits["form"][0] == CUT:
        left = np.arange(n_labels) <= cut[:, None]
    else:
        left = sliding_window_view(tree.split_table.label_branch, n_labels)[splits["labels"]] == 0
    tables = np.column_stack([left, takes_unseen(left, rarity)])
    return np.arange(len(left)) * (n_labels + 1), tables.ravel()


def _missing_left(
    splits: Records,
    branch: Integers,
    cut: Floats,
    start: Integers,
    label_left: NDArray[np.bool_],
    inputs: Sequence[Input],
) -> NDArray[np.bool_]:
    """A missing value goes where its stand-in does or, without one, where the split learned."""
    positions = [declared.encoded_missing for declared in inputs]
    stand_in = np.array(positions)[splits["column"]]
    left: NDArray[np.bool_] = np.where(
        np.isnan(stand_in), splits["default_branch"] == branch, stand_in <= cut
    )
    by_table = (start >= 0) & ~np.isnan(stand_in)
    left[by_table] = label_left[start[by_table] + stand_in[by_table].astype(int)]
    return left
