"""Why a node split as it did: the best split of each column on the rows that reach it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulebook.arrays import Rows
from rulebook.display import NOTHING, Grid, amount, counted, percent
from rulebook.language.literals import print_name
from rulebook.language.printer import print_expression
from rulebook.sequences import SequenceOf
from rulebook.tables.sample import Sample
from rulebook.training.constraints import FirstSplit
from rulebook.training.dataset import Dataset
from rulebook.trees.algorithms import Growth, growth_for
from rulebook.trees.options import FitOptions
from rulebook.trees.structs import CUT, EACH_LABEL
from rulebook.trees.stumps import stump
from rulebook.trees.to_rules import flat_tree


@dataclass(frozen=True)
class Candidate:
    """A column's best split. Without one that the limits allow, all but `column` are None."""

    column: str
    condition: str | None = None  # of the first branch
    cut: float | None = None
    gain: float | None = None  # the fall in impurity
    score: float | None = None  # what the criterion compares: the gain, or the gain ratio


@dataclass(frozen=True, repr=False)
class Candidates(SequenceOf[Candidate]):
    """The columns of one node, best first."""

    node: int
    path: tuple[str, ...]
    rows: int
    criterion: str
    impurity: float  # of the node, by that criterion; twoing has none, so it shows Gini's
    chosen: str | None  # the column that the node splits on; None at a leaf
    candidates: tuple[Candidate, ...]

    @property
    def _items(self) -> Sequence[Candidate]:
        return self.candidates

    def __repr__(self) -> str:
        where = " and ".join(self.path) or "the root"
        outcome = f"It splits on {print_name(self.chosen)}." if self.chosen else "It is a leaf."
        by_ratio = self.criterion == "gain_ratio"
        rows = [
            [
                print_name(c.column),
                amount(c.gain),
                *[amount(c.score)] * by_ratio,
                c.condition or NOTHING,
            ]
            for c in self.candidates
        ]
        header = ["Column", "Gain", *["Ratio"] * by_ratio, "Best split"]
        title = f"Node {self.node} ({where}): {counted(self.rows, 'row')}, scored by "
        title += f"{self.criterion}, impurity {amount(self.impurity)}."
        return f"{title} {outcome}\n{Grid(header, rows, 'lr' + 'r' * by_ratio + 'l')}"


def candidates_at(
    node: int,
    path: Sequence[str],
    chosen: str | None,
    rows: Rows,
    dataset: Dataset,
    options: FitOptions,
) -> Candidates:
    """A stump for each column, grown by the one grower on the node's rows."""
    growth, weight = growth_for(dataset, options), dataset.task.growth_weight(dataset.sample)
    growth = replace(
        growth,
        min_weight_fraction_leaf=0.0,
        min_leaf_weight=growth.min_weight_fraction_leaf * float(weight.sum()),
    )
    sample = replace(dataset.sample, rows=rows).reweighted(weight)
    found = [_candidate(dataset, growth, column, sample) for column in range(len(dataset.inputs))]
    found.sort(key=lambda one: 1 if one.score is None else -one.score)
    impurity = _impurity(growth.criterion, sample, dataset)
    return Candidates(
        node, tuple(path), len(rows), growth.criterion, impurity, chosen, tuple(found)
    )


def _impurity(criterion: str, sample: Sample, dataset: Dataset) -> float:
    y, weight = sample.of_rows(sample.y), sample.of_rows(sample.weight)
    if not len(y):
        return 0.0
    if not dataset.target.classes:
        per = weight * sample.of_rows(sample.exposure) if len(sample.exposure) else weight
        mean = np.full(len(y), (weight * y).sum() / per.sum())
        return float(dataset.task.loss(mean, sample, sample.rows).sum() / weight.sum())
    shares = np.bincount(y.astype(int), weight) / weight.sum()
    shares = shares[shares > 0]
    surprise = -np.log2(shares) if criterion in ("entropy", "gain_ratio") else 1 - shares
    return float((shares * surprise).sum()) + 0.0


def _candidate(dataset: Dataset, growth: Growth, column: int, sample: Sample) -> Candidate:
    name = dataset.input_names[column]
    if (tree := stump(dataset, growth, sample, FirstSplit(column))) is None:
        return Candidate(name)
    split, flat = tree.splits[0], flat_tree(tree, dataset, np.zeros(tree.n_nodes))
    first = print_expression(next(flat.leaf_conditions()))
    gain = float(split["gain"] / sample.of_rows(sample.weight).sum())
    return Candidate(
        name,
        "a branch for each label" if split["form"] == EACH_LABEL else first,
        float(flat.branches.cut[0]) if split["form"] == CUT else None,
        gain,
        float(split["gain"] / split["split_info"]) if growth.criterion == "gain_ratio" else gain,
    )


@dataclass(frozen=True)
class Side:
    condition: str
    rows: int
    rate: float  # of the event; without one, the mean of a number or the share of the main class


@dataclass(frozen=True)
class Split:
    column: str
    gain: float  # the fall in impurity, for each row of the rule
    left: Side
    right: Side


@dataclass(frozen=True, repr=False)
class Splits(SequenceOf[Split]):
    """The best split of each column on one rule's rows, best first."""

    rule: str
    splits: tuple[Split, ...]
    is_rate: bool

    @property
    def _items(self) -> Sequence[Split]:
        return self.splits

    def __repr__(self) -> str:
        shown, title = (percent, "Rate") if self.is_rate else (amount, "Mean")
        rows = [
            [
                s.left.condition,
                amount(s.gain),
                *(
                    cell
                    for side in (s.left, s.right)
                    for cell in (f"{side.rows:,}", shown(side.rate))
                ),
            ]
            for s in self.splits
        ]
        grid = Grid(["Split", "Gain", "Rows", title, "Other rows", title], rows, "lrrrrr")
        return (
            f"Splits of {self.rule}, best first:\n{grid}"
            if rows
            else f"{self.rule} has no split within the limits."
        )
