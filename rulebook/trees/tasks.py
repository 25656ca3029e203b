"""What a node predicts, and what a wrong prediction costs, for each kind of target."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.trees.records import Floats, Integers, Rows
from rulebook.trees.tree import Tree


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows to learn from, in rising order. The other arrays span the whole table."""

    rows: Rows
    y: Floats  # a class index, a number or a count of events
    weight: Floats
    exposure: Floats = field(default_factory=lambda: np.empty(0))

    def reweighted(self, weight: Floats) -> Sample:
        """With these weights, and without the rows that they give none."""
        return replace(self, rows=self.rows[self.of_rows(weight) > 0], weight=weight)

    def of_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if len(self.rows) == len(values) else values[self.rows]


@dataclass(frozen=True, eq=False)
class Summary:
    """For each node: its sample weight, its prediction, and its loss if it were a leaf."""

    weight: Floats
    value: Floats
    risk: Floats
    counts: Floats | None = None  # each class's sample weight; an empty node has none

    def take(self, nodes: Integers) -> Summary:
        counts = None if self.counts is None else self.counts[nodes]
        return Summary(self.weight[nodes], self.value[nodes], self.risk[nodes], counts)


def _node_sums(tree: Tree, leaves: Integers, amounts: Floats) -> Floats:
    return tree.add_upwards(np.bincount(leaves, amounts, tree.n_nodes).astype(float))


@dataclass(frozen=True, eq=False)
class Classes:
    class_weight: Floats
    costs: Floats | None = None  # actual x predicted
    name = "class"

    @property
    def growth_scale(self) -> Floats:
        """Splits see costs as rpart's do: a class weighs as much as mistaking it costs."""
        if self.costs is None:
            return self.class_weight
        scale: Floats = self.class_weight * self.costs.sum(axis=1) / max(len(self.costs) - 1, 1)
        return scale

    def growth_weight(self, sample: Sample) -> Floats:
        scale = self.growth_scale
        return sample.weight if (scale == 1).all() else sample.weight * scale[sample.y.astype(int)]

    def decide(self, counts: Floats) -> Integers:
        """For each line of sample weights by class, the class that costs least to predict."""
        weighted = counts * self.class_weight
        expected_cost = (
            -weighted if self.costs is None else np.einsum("na,ap", weighted, self.costs)
        )
        return np.asarray(expected_cost.argmin(axis=1))

    def summarise(self, tree: Tree, node_of_row: Integers, sample: Sample) -> Summary:
        n_classes = len(self.class_weight)
        cells = sample.of_rows(node_of_row) * n_classes
        np.add(cells, sample.of_rows(sample.y), out=cells, casting="unsafe")
        counts = np.bincount(cells, sample.of_rows(sample.weight), tree.n_nodes * n_classes)
        return self.summary_of(tree, tree.add_upwards(counts.reshape(-1, n_classes).astype(float)))

    def summary_of(self, tree: Tree, counts: Floats) -> Summary:
        """A node without rows predicts as its parent does."""
        weight, decided = counts.sum(axis=1), self.decide(counts)
        decided = np.where(weight > 0, decided, decided[tree.parent])
        actual = np.arange(len(self.class_weight))
        risk = (counts * self._cost(actual, decided[:, None])).sum(axis=1)
        return Summary(weight, decided.astype(float), risk, counts)

    def loss(self, value: Floats, sample: Sample, rows: Rows) -> Floats:
        """The weighted loss of each row, given a prediction for each."""
        return sample.weight[rows] * self._cost(sample.y[rows].astype(int), value.astype(int))

    def _cost(self, actual: Integers, predicted: Integers) -> Floats:
        cost = actual != predicted if self.costs is None else self.costs[actual, predicted]
        return np.asarray(self.class_weight[actual] * cost)


class Numbers:
    name = "regression"

    def growth_weight(self, sample: Sample) -> Floats:
        return sample.weight

    def summarise(self, tree: Tree, node_of_row: Integers, sample: Sample) -> Summary:
        """Errors are summed about each leaf's own first target, so large means cost no digits."""
        leaves, y, weights = map(sample.of_rows, (node_of_row, sample.y, sample.weight))
        anchor = np.zeros(tree.n_nodes)
        anchor[leaves] = y
        residual = y - anchor[leaves]
        weighted = weights * residual
        weight = _node_sums(tree, leaves, weights)
        shift = np.bincount(leaves, weighted, tree.n_nodes) / weight
        within = np.bincount(leaves, weighted * residual, tree.n_nodes) - weight * shift**2
        leaf_mean = anchor + shift
        above_leaves = tree.add_upwards(weight * leaf_mean * tree.is_leaf) / weight
        mean = np.where(tree.is_leaf, leaf_mean, above_leaves)
        parent = tree.parent[1:]
        between = np.bincount(parent, weight[1:] * (mean[1:] - mean[parent]) ** 2, tree.n_nodes)
        return Summary(weight, mean, tree.add_upwards(within.clip(0) + between))

    def loss(self, value: Floats, sample: Sample, rows: Rows) -> Floats:
        return np.asarray(sample.weight[rows] * (sample.y[rows] - value) ** 2)


@dataclass(frozen=True)
class Rates:
    """Events per unit of exposure, shrunk towards the overall rate by one event, as in rpart."""

    name: str

    def growth_weight(self, sample: Sample) -> Floats:
        return sample.weight

    def summarise(self, tree: Tree, node_of_row: Integers, sample: Sample) -> Summary:
        arrays = (node_of_row, sample.y, sample.weight, sample.exposure)
        leaves, y, weights, exposures = map(sample.of_rows, arrays)
        weight, events, exposure, saturated = (
            _node_sums(tree, leaves, weights * amount)
            for amount in (1.0, y, exposures, _x_log_ratio(y, exposures))
        )
        if not events[0]:
            return Summary(weight, events, events)
        rate = (events + 1) / (exposure + exposure[0] / events[0])
        risk = 2 * (saturated - events * np.log(rate) - events + rate * exposure)
        return Summary(weight, rate, risk.clip(0))

    def loss(self, value: Floats, sample: Sample, rows: Rows) -> Floats:
        y, expected = sample.y[rows], np.maximum(value * sample.exposure[rows], 1e-100)
        return np.asarray(2 * sample.weight[rows] * (_x_log_ratio(y, expected) - y + expected))


def _x_log_ratio(x: Floats, to: Floats) -> Floats:
    return x * np.log(np.where(x > 0, x / to, 1.0))


Task = Classes | Numbers | Rates
