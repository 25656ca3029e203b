"""C4.5's pruning: by an upper bound on each leaf's errors, and with subtree raising.

Raising a subtree gives it new rows, so the rows are sent down again as pruning goes. Each pending
node's rows and weights are a slice of one stack, as they are when growing.
"""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers, Rows
from rulebook.kernels import inline, lean_kernel, noinline
from rulebook.tables.sample import Sample
from rulebook.training.inputs.columns import Features
from rulebook.trees.structs import LEAF, UNDECIDED
from rulebook.trees.tree import SplitTable, Tree, branch_of_row

_SLACK = 0.1 + 1e-6  # the simpler tree wins if it is charged no more than this above another
_LEAST_SAVING = 1e-3
_OUT_OF_ROOM = -1


class _Pruning(NamedTuple):
    split_table: SplitTable
    first_child: Integers
    places: Integers
    y: Floats
    counts: Floats  # nodes x classes
    start: Integers  # of each node's rows
    end: Integers
    rows: Rows
    weights: Floats
    branch: Integers  # of each row of the node being dealt
    mass: Floats  # of each node's own rows, before any are shared out
    stack: Integers
    trial: Floats


def class_counts(tree: Tree, features: Features, sample: Sample, n_classes: int) -> Floats:
    """Each node's weight by class, with rows that lack a value shared among the branches."""
    return _run(tree, features, sample, n_classes, 0.0, False)[1]


def collapse_useless(tree: Tree, counts: Floats) -> np.ndarray:
    """The nodes whose subtrees make no fewer training errors than they do."""
    errors = counts.sum(axis=1) - counts.max(axis=1)
    return np.asarray(tree.add_upwards(errors * tree.is_leaf) >= errors - _LEAST_SAVING)


def prune_pessimistic(
    tree: Tree, features: Features, sample: Sample, n_classes: int, confidence: float, raising: bool
) -> tuple[Tree, Floats]:
    """The pruned tree and its `class_counts`."""
    work, counts = _run(tree, features, sample, n_classes, confidence, raising)
    pruned, kept = Tree.reachable(work.first_child, work.split_table)
    return pruned, counts[kept]


def _run(
    tree: Tree, features: Features, sample: Sample, n_classes: int, confidence: float, raising: bool
) -> tuple[_Pruning, Floats]:
    n, room = len(sample.rows), 4 * len(sample.rows)
    z = NormalDist().inv_cdf(1 - confidence) if confidence else 0.0
    while True:
        splits, surrogates, label_branch = tree.split_table
        start, end = np.zeros((2, tree.n_nodes), np.int64)
        work = _Pruning(
            split_table=SplitTable(splits.copy(), surrogates.copy(), label_branch),
            first_child=tree.first_child.copy(),
            places=features.places,
            y=sample.y,
            counts=np.zeros((tree.n_nodes, n_classes)),
            start=start,
            end=end,
            rows=np.empty(room, np.uint32),
            weights=np.empty(room),
            branch=np.empty(n, np.int64),
            mass=np.empty(tree.n_nodes),
            stack=np.empty(2 * tree.n_nodes + 2, np.int64),
            trial=np.empty(n_classes),
        )
        work.rows[:n], work.weights[:n], end[0] = sample.rows, sample.of_rows(sample.weight), n
        trial_start, trial_end = np.zeros((2, tree.n_nodes), np.int64)
        trying = work._replace(start=trial_start, end=trial_end, stack=work.stack.copy())
        if _prune(work, trying, np.zeros(tree.n_nodes), confidence, z, raising):
            return work, work.counts
        room *= 4


@lean_kernel
def _prune(
    work: _Pruning, trying: _Pruning, charge: Floats, confidence: float, z: float, raising: bool
) -> bool:
    """Bottom up; with a confidence of 0 it only counts. Returns whether there was room."""
    splits, stack = work.split_table.splits, work.stack
    stack[0], stack[1], pending = 0, work.end[0], 2
    while pending:
        pending -= 2
        node, top = stack[pending], stack[pending + 1]
        if node >= 0:  # on the way down
            charge[node] = _count(node, work, work.counts[node], confidence, z)
            if splits[node].form == LEAF:
                continue
            stack[pending] = ~node
            top = _deal(node, top, work)
            if top == _OUT_OF_ROOM:
                return False
            for child in _children(node, work):
                pending += 2
                stack[pending], stack[pending + 1] = child, top
            pending += 2
        elif confidence:
            node, below, heaviest = ~node, 0.0, -1
            for child in _children(node, work):
                below += charge[child]
                if heaviest < 0 or work.counts[child].sum() > work.counts[heaviest].sum() - 1e-6:
                    heaviest = child
            raised = math.inf
            if raising:
                trying.start[heaviest], trying.end[heaviest] = work.start[node], work.end[node]
                raised = _charge_subtree(heaviest, top, trying, confidence, z)
                if raised == _OUT_OF_ROOM:
                    return False
            if charge[node] <= min(below, raised) + _SLACK:
                splits[node].form = LEAF
            elif raised <= below + _SLACK:
                _raise(heaviest, node, work)
                stack[pending] = node
                pending += 2
            else:
                charge[node] = below
    return True


@inline
def _children(node: int, work: _Pruning) -> range:
    first = work.first_child[node]
    return range(first, first + work.split_table.splits[node].branches)


@inline
def _raise(child: int, node: int, work: _Pruning) -> None:
    work.split_table.splits[node], work.first_child[node] = (
        work.split_table.splits[child],
        work.first_child[child],
    )
    for rank in range(work.split_table.surrogates.shape[1]):
        work.split_table.surrogates[node, rank] = work.split_table.surrogates[child, rank]


@noinline
def _charge_subtree(root: int, top: int, work: _Pruning, confidence: float, z: float) -> float:
    """What the subtree's leaves are charged for the rows that its root has been given."""
    stack, pending, charge = work.stack, 2, 0.0
    stack[0], stack[1] = root, top
    while pending:
        pending -= 2
        node, top = stack[pending], stack[pending + 1]
        if work.split_table.splits[node].form == LEAF:
            charge += _count(node, work, work.trial, confidence, z)
            continue
        top = _deal(node, top, work)
        if top == _OUT_OF_ROOM:
            return _OUT_OF_ROOM
        for child in _children(node, work):
            stack[pending], stack[pending + 1] = child, top
            pending += 2
    return charge


@noinline
def _deal(node: int, top: int, work: _Pruning) -> int:
    """Put the children's rows on the stack from `top`, and return the new top."""
    rows = work.rows[work.start[node] : work.end[node]]
    weights = work.weights[work.start[node] : work.end[node]]
    first, shared, placed = work.first_child[node], 0, 0.0
    for child in _children(node, work):
        work.end[child], work.mass[child] = 0, 0.0
    for i in range(len(rows)):
        work.branch[i] = branch_of_row(work.split_table, node, work.places, rows[i], False)
    for i in range(len(rows)):
        if work.branch[i] == UNDECIDED:
            shared += 1
        else:
            work.end[first + work.branch[i]] += 1
            work.mass[first + work.branch[i]] += weights[i]
            placed += weights[i]
    for child in _children(node, work):
        size = work.end[child] + shared if work.end[child] else 0
        work.start[child] = work.end[child] = top
        top += size
    if top > len(work.rows):
        return _OUT_OF_ROOM
    for i in range(len(rows)):
        if work.branch[i] != UNDECIDED:
            _append(first + work.branch[i], rows[i], weights[i], work)
            continue
        for child in _children(node, work):
            if work.mass[child] > 0:
                _append(child, rows[i], weights[i] * work.mass[child] / placed, work)
    return top


@inline
def _append(node: int, row: int, weight: float, work: _Pruning) -> None:
    work.rows[work.end[node]], work.weights[work.end[node]] = row, weight
    work.end[node] += 1


@noinline
def _count(node: int, work: _Pruning, counts: Floats, confidence: float, z: float) -> float:
    """Sum the node's rows by class, and return what it is charged as a leaf."""
    for k in range(len(counts)):
        counts[k] = 0.0
    for at in range(work.start[node], work.end[node]):
        counts[int(work.y[work.rows[at]])] += work.weights[at]
    weight = most = 0.0
    for count in counts:
        weight, most = weight + count, max(most, count)
    if weight < 1e-6 or not confidence:
        return 0.0
    errors = weight - most
    if errors >= 1:
        return _upper_limit(weight, errors, z)
    faultless = weight * (1 - confidence ** (1 / weight))
    return float(faultless + errors * (max(_upper_limit(weight, 1.0, z), 1.0) - faultless))


@inline
def _upper_limit(weight: float, errors: float, z: float) -> float:
    """Wilson's upper limit on the number of errors, with a continuity correction."""
    if errors + 0.5 >= weight:
        return weight
    rate = (errors + 0.5) / weight
    margin = z * math.sqrt(rate * (1 - rate) / weight + (z / (2 * weight)) ** 2)
    return weight * (rate + z * z / (2 * weight) + margin) / (1 + z * z / weight)
