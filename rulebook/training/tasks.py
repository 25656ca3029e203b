"""What a group of rows predicts, and what a wrong prediction costs, for each kind of target.

Each task reduces a leaf's rows to a few sums, and works out everything else from those. Trees,
lists and `refit` therefore give the same rows the same value.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from rulebook.arrays import Floats, Integers, Rows
from rulebook.ir.schema import Target, TargetKind
from rulebook.tables.sample import Sample
from rulebook.training.hierarchy import Hierarchy
from rulebook.training.rounding import printed_shares, printed_values
from rulebook.training.targets import expected_events

_TINY, _LEAST_SHARE = 1e-300, 1e-9
_SMOOTHING_ROWS, _ROWS_PER_SMOOTHING_ROW = 5, 50
MOST_SMOOTHED_CLASSES = 20  # with more, a share for every class would swamp each rule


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


class Task(ABC):
    name: str

    @abstractmethod
    def sums(self, leaves: Integers, n_nodes: int, sample: Sample) -> Floats:
        """Nodes x sums, given the leaf of each of the sample's rows. Inner nodes stay 0."""

    @abstractmethod
    def summary_of(self, groups: Hierarchy, sums: Floats) -> Summary:
        """Every node's figures from the sums of the leaves."""

    @abstractmethod
    def loss(self, value: Floats, sample: Sample, rows: Rows) -> Floats:
        """The weighted loss of each row, given a prediction for each."""

    @abstractmethod
    def printed(self, groups: Hierarchy, summary: Summary) -> tuple[Floats, Floats | None]:
        """Each node's value and any shares, as a rule file states them."""

    def growth_weight(self, sample: Sample) -> Floats:
        """The weights by which splits are chosen."""
        return sample.weight

    def node_loss(self, summary: Summary, nodes: Integers, sample: Sample, rows: Rows) -> Floats:
        """The weighted loss of each row, were it to stop at its node."""
        return self.loss(summary.value[nodes], sample, rows)

    def summarise(self, groups: Hierarchy, node_of_row: Integers, sample: Sample) -> Summary:
        sums = self.sums(sample.of_rows(node_of_row), groups.n_nodes, sample)
        return self.summary_of(groups, sums)


@dataclass(frozen=True, eq=False)
class Classes(Task):
    class_weight: Floats
    costs: Floats | None = None  # actual x predicted
    smoothing: float = 0.0  # the weight, at the overall shares, that is added to each group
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

    def smoothed(self, counts: Floats) -> Floats:
        """Nodes' weights by class, the root's first, each shrunk towards the root's shares."""
        return counts + self.smoothing * counts[0] / counts[0].sum() if self.smoothing else counts

    def sums(self, leaves: Integers, n_nodes: int, sample: Sample) -> Floats:
        """The weight of each class."""
        n_classes = len(self.class_weight)
        cells = leaves * n_classes
        np.add(cells, sample.of_rows(sample.y), out=cells, casting="unsafe")
        counts = np.bincount(cells, sample.of_rows(sample.weight), n_nodes * n_classes)
        return counts.reshape(-1, n_classes).astype(float)

    def summary_of(self, groups: Hierarchy, sums: Floats) -> Summary:
        return self.from_counts(groups, groups.add_upwards(sums))

    def from_counts(self, groups: Hierarchy, counts: Floats) -> Summary:
        """From every node's weight by class. One without rows predicts as its parent does."""
        weight, decided = counts.sum(axis=1), self.decide(self.smoothed(counts))
        decided = np.where(weight > 0, decided, decided[groups.parent])
        actual = np.arange(len(self.class_weight))
        risk = (counts * self._cost(actual, decided[:, None])).sum(axis=1)
        return Summary(weight, decided.astype(float), risk, counts)

    def printed(self, groups: Hierarchy, summary: Summary) -> tuple[Floats, Floats | None]:
        assert summary.counts is not None
        own_or_parent = np.where(summary.weight > 0, np.arange(groups.n_nodes), groups.parent)
        return summary.value, printed_shares(self.smoothed(summary.counts)[own_or_parent])

    def loss(self, value: Floats, sample: Sample, rows: Rows) -> Floats:
        return sample.weight[rows] * self._cost(sample.y[rows].astype(int), value.astype(int))

    def _cost(self, actual: Integers, predicted: Integers) -> Floats:
        cost = actual != predicted if self.costs is None else self.costs[actual, predicted]
        return np.asarray(self.class_weight[actual] * cost)


@dataclass(frozen=True, eq=False)
class Probabilities(Classes):
    """Classes whose risk is the log loss of their shares, and not the cost of mistakes."""

    def from_counts(self, groups: Hierarchy, counts: Floats) -> Summary:
        nodes, classes = counts.nonzero()  # few, if there are many classes
        lost = counts[nodes, classes] * self._surprise(counts, nodes, classes)
        risk = np.bincount(nodes, lost, len(counts)).astype(float)
        return replace(super().from_counts(groups, counts), risk=risk)

    def node_loss(self, summary: Summary, nodes: Integers, sample: Sample, rows: Rows) -> Floats:
        assert summary.counts is not None
        surprise = self._surprise(summary.counts, nodes, sample.y[rows].astype(int))
        return np.asarray(sample.weight[rows] * surprise)

    def _surprise(self, counts: Floats, nodes: Integers, classes: Integers) -> Floats:
        """The loss of a row of weight 1 in each node and class. Classes weigh as in growth."""
        scale, prior = self.growth_scale, self.smoothing * counts[0] / counts[0].sum()
        whole = np.maximum(np.einsum("nc,c", counts, scale) + prior @ scale, _TINY)
        shares = (counts[nodes, classes] + prior[classes]) * scale[classes] / whole[nodes]
        return np.asarray(-np.log(np.maximum(shares, _LEAST_SHARE)) * scale[classes])


class Numbers(Task):
    name = "regression"

    def sums(self, leaves: Integers, n_nodes: int, sample: Sample) -> Floats:
        """The weight, the mean and the squared error about it.

        They are summed about one of the leaf's own targets, so a large mean costs no digits.
        """
        y, weights = sample.of_rows(sample.y), sample.of_rows(sample.weight)
        anchor = np.zeros(n_nodes)
        anchor[leaves] = y
        residual = y - anchor[leaves]
        weighted = weights * residual
        weight = np.bincount(leaves, weights, n_nodes)
        shift = np.bincount(leaves, weighted, n_nodes) / np.where(weight > 0, weight, 1)
        within = np.bincount(leaves, weighted * residual, n_nodes) - weight * shift**2
        return np.column_stack([weight, anchor + shift, within.clip(0)])

    def summary_of(self, groups: Hierarchy, sums: Floats) -> Summary:
        leaf_weight, leaf_mean, within = sums.T
        weight, parent = groups.add_upwards(leaf_weight), groups.parent[1:]
        pooled = groups.add_upwards(leaf_weight * leaf_mean) / np.where(weight > 0, weight, 1)
        mean = np.where(groups.is_leaf, leaf_mean, pooled)
        between = np.bincount(parent, weight[1:] * (mean[1:] - mean[parent]) ** 2, groups.n_nodes)
        return Summary(weight, mean, groups.add_upwards(within + between))

    def loss(self, value: Floats, sample: Sample, rows: Rows) -> Floats:
        return np.asarray(sample.weight[rows] * (sample.y[rows] - value) ** 2)

    def printed(self, groups: Hierarchy, summary: Summary) -> tuple[Floats, Floats | None]:
        return printed_values(summary.value, math.sqrt(summary.risk[0] / summary.weight[0])), None


@dataclass(frozen=True)
class Rates(Task):
    """Events per unit of exposure, shrunk towards the overall rate by one event, as in rpart."""

    name: str

    def sums(self, leaves: Integers, n_nodes: int, sample: Sample) -> Floats:
        """The weight, the events, the exposure, and the log-likelihood of a perfect fit."""
        y, weights, exposures = map(sample.of_rows, (sample.y, sample.weight, sample.exposure))
        amounts = (1.0, y, exposures, _x_log_ratio(y, exposures))
        return np.column_stack([np.bincount(leaves, weights * one, n_nodes) for one in amounts])

    def summary_of(self, groups: Hierarchy, sums: Floats) -> Summary:
        weight, events, exposure, saturated = groups.add_upwards(sums).T.copy()
        if not events[0]:
            return Summary(weight, events, events)
        rate = (events + 1) / (exposure + exposure[0] / events[0])
        risk = 2 * (saturated - events * np.log(rate) - events + rate * exposure)
        return Summary(weight, rate, risk.clip(0))

    def printed(self, groups: Hierarchy, summary: Summary) -> tuple[Floats, Floats | None]:
        return printed_values(summary.value, summary.value[0]), None

    def loss(self, value: Floats, sample: Sample, rows: Rows) -> Floats:
        y, expected = sample.y[rows], np.maximum(value * sample.exposure[rows], 1e-100)
        return np.asarray(2 * sample.weight[rows] * (_x_log_ratio(y, expected) - y + expected))


def _x_log_ratio(x: Floats, to: Floats) -> Floats:
    return x * np.log(np.where(x > 0, x / to, 1.0))


def task_for(target: Target, sample: Sample) -> tuple[Task, Sample]:
    """The task without class weights or costs, and the sample as it reads it."""
    if target.kind is TargetKind.CLASS:
        return Classes(np.ones(len(target.classes))), sample
    if target.kind is TargetKind.HAZARD and sample.y.any():
        sample = replace(sample, exposure=expected_events(sample.exposure, sample.y, sample.weight))
    name = "survival" if target.kind is TargetKind.HAZARD else "poisson"
    return Numbers() if target.kind is TargetKind.NUMBER else Rates(name), sample


def default_smoothing(n_rows: int) -> float:
    """Five rows, or fewer in a table so small that they would outweigh a class."""
    return float(min(_SMOOTHING_ROWS, max(n_rows // _ROWS_PER_SMOOTHING_ROW, 1)))


def with_smoothing(task: Task, rows: float | None, sample: Sample) -> Task:
    if not (rows and isinstance(task, Classes)):
        return task
    return replace(task, smoothing=rows * sample.row_weight)
