"""One branch for missing values, where training shared them out: a rule cannot blend branches."""

from __future__ import annotations

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.tables.sample import Sample
from rulebook.training.inputs.columns import Features
from rulebook.training.tasks import Summary, Task
from rulebook.trees.tree import Tree, spans


def with_default_branches(
    tree: Tree, summary: Summary, task: Task, features: Features, sample: Sample
) -> Tree:
    """From the top down, each split sends missing values to the branch where they cost least.

    The heaviest branch wins ties, and takes the missing values of a split that met none.
    """
    undecided, settled = (
        Tree(tree.parent, tree.first_child, tree.split_table._replace(splits=tree.splits.copy()))
        for _ in range(2)
    )
    _choose(settled, np.flatnonzero(~tree.is_leaf), np.zeros(tree.n_nodes), summary.weight)
    rows = sample.rows if features.has_missing.any() else sample.rows[:0]
    nodes = np.zeros(len(rows), np.int64)
    while True:
        nodes = undecided.route(features, rows, nodes)
        stuck = ~tree.is_leaf[nodes]
        rows, nodes = rows[stuck], nodes[stuck]
        if not len(rows):
            return settled
        holds_rows = np.bincount(nodes, minlength=tree.n_nodes) > 0
        has_all_its_rows = holds_rows & (tree.add_downwards(holds_rows.astype(float)) == 1)
        waiting = has_all_its_rows[nodes]
        branches = tree.splits["branches"][nodes[waiting]]
        children, tried = (
            spans(tree.first_child[nodes[waiting]], branches),
            rows[waiting].repeat(branches),
        )
        losses = task.loss(summary.value[settled.route(features, tried, children)], sample, tried)
        ready = np.flatnonzero(has_all_its_rows)
        loss = np.bincount(children, losses, tree.n_nodes).astype(float)
        _choose(settled, ready, loss, summary.weight)
        undecided.splits["default_branch"][ready] = settled.splits["default_branch"][ready]


def _choose(tree: Tree, nodes: Integers, loss: Floats, weight: Floats) -> None:
    branches = tree.splits["branches"][nodes]
    children = spans(tree.first_child[nodes], branches)
    keys = (-weight[children], loss[children], weight[children] == 0, tree.parent[children])
    best = children[np.lexsort(keys)][branches.cumsum() - branches]
    tree.splits["default_branch"][nodes] = best - tree.first_child[nodes]
