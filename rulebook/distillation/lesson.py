"""The rows that a list learns from: the real ones, and variants of them that a teacher labelled.

The variants fill the space between real rows, so that a rule which fits a few of those by chance
earns nothing. The more real rows there are, the less the teacher's word counts.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rulebook.distillation.bins import Bins, RankedBins, gaps_to_cut, label_bins
from rulebook.distillation.layout import MISSING_BIN, Rows
from rulebook.distillation.teachers import Teacher
from rulebook.distillation.variants import positions, shake
from rulebook.ir.schema import Kind
from rulebook.threads import in_parallel
from rulebook.trees.problem import Problem
from rulebook.trees.records import Floats, Integers
from rulebook.trees.shortening import cuts_for
from rulebook.trees.tasks import Classes

_CORE_ROWS = 12_000  # about how many real rows of a large table the teacher and the sketch get
_MADE_ROWS, _FEWEST_MADE_ROWS, _MADE_CELLS = 32_000, 4_000, 8_000_000
_SKETCH_MADE_ROWS = 8_000
_TEACHER_WEIGHT = 6_000  # all made rows together count as this many real ones,
# unless the real ones would then have less than this share. A number says more than a class.
_REAL_SHARE_OF_CLASSES, _REAL_SHARE_OF_NUMBERS = 0.1, 0.4
_NUMBER_STRATA = 8
_LIGHTEST = 1e-7  # of the mean weight; lighter rows would vanish from running sums


class Lesson:
    """`rows` are all the rows, and `sketch` a part of them on which a search is quick.

    Weights are scaled to sum to 1, and a numeric target to a variance of 1.
    """

    def __init__(self, problem: Problem, teacher: Teacher, seed: int) -> None:
        self.problem = problem
        random = np.random.default_rng(seed)
        strata = _strata(problem)
        emphasis = _emphasis(problem, strata)
        self._core_rows, core, chance = _core(problem, emphasis, random)
        emphasis = emphasis[self._core_rows] / chance
        count = int(np.clip(_MADE_CELLS // len(problem.inputs), _FEWEST_MADE_ROWS, _MADE_ROWS))
        bases = _draw(emphasis, count, random)
        variants = shake(core.features.columns, strata[self._core_rows], bases, random)
        answers = teacher(core, variants, seed)
        self._variants = variants.renumbered(self._core_rows)
        self.bins = _bins(core, emphasis)

        y, weight = problem.sample.y, problem.sample.weight
        real = _worth_per_weight(problem, y)
        made = _worth_per_weight(problem, answers)
        made_weight = core.sample.weight[bases] / emphasis[bases]
        self.baseline_loss, self.stakes = _losses(problem, real)
        binned = np.array(in_parallel(self._binned, range(len(self.bins)), problem.threads))
        self.rows = self._rows(binned, (real, weight), (made, made_weight))
        first = slice(_SKETCH_MADE_ROWS)
        some = np.append(self._core_rows, problem.n_rows + np.arange(count)[first])
        self.sketch = self._rows(
            binned[:, some],
            (real[self._core_rows], core.sample.weight),
            (made[first], made_weight[first]),
        )

    @property
    def row_stake(self) -> float:
        """What a typical real row has at stake, among the real rows and the teacher's."""
        return self.stakes / (self.problem.n_rows + _TEACHER_WEIGHT)

    def positions(self, column: int) -> Floats:
        """A column's value on each of `rows`."""
        return self._with_made(column, positions(self.problem.features.columns[column]))

    def _binned(self, column: int) -> NDArray[np.uint8]:
        real = self.bins[column].of(positions(self.problem.features.columns[column]))
        return self._with_made(column, real)

    def _with_made(self, column: int, real: np.ndarray) -> np.ndarray:
        return np.append(real, real[self._variants.rows_for(self.problem.input_names[column])])

    def _rows(
        self, binned: NDArray[np.uint8], real: tuple[Floats, Floats], made: tuple[Floats, Floats]
    ) -> Rows:
        n_real, numeric = self.problem.n_rows, not self.problem.target.classes
        least = _REAL_SHARE_OF_NUMBERS if numeric else _REAL_SHARE_OF_CLASSES
        share = max(n_real / (n_real + _TEACHER_WEIGHT), least)
        parts = [
            worth * (np.maximum(weight / weight.mean(), _LIGHTEST) * part / len(weight))[:, None]
            for (worth, weight), part in ((real, share), (made, 1 - share))
        ]
        n_rows = binned.shape[1]
        padding = -n_rows % 64
        return Rows(
            np.ascontiguousarray(np.pad(binned, ((0, 0), (0, padding)))),
            np.array([bins.count for bins in self.bins], np.int64),
            np.array([isinstance(bins, RankedBins) for bins in self.bins]),
            (binned == MISSING_BIN).any(axis=1),
            np.ascontiguousarray(np.concatenate(parts, dtype=np.float32)),
            np.packbits(np.arange(n_rows + padding) < n_rows, bitorder="little").view(np.uint64),
            len(real[1]),
            numeric,
        )


def _strata(problem: Problem) -> Integers:
    """Each row's class, or which slice of the target's range it is in."""
    y = problem.sample.y
    if problem.target.classes:
        return y.astype(np.int64)
    return np.quantile(y, np.arange(1, _NUMBER_STRATA) / _NUMBER_STRATA).searchsorted(y)


def _emphasis(problem: Problem, strata: Integers) -> Floats:
    """How keen we are to draw each row: by its weight, and the more so the rarer its stratum."""
    weight = problem.task.growth_weight(problem.sample)
    weight = np.maximum(weight / (weight.mean() or 1.0), _LIGHTEST)
    return np.asarray(weight / np.sqrt(np.bincount(strata, weight)[strata]))


def _core(
    problem: Problem, emphasis: Floats, random: Generator
) -> tuple[Integers, Problem, Floats]:
    """Some rows, the problem on them weighted to stand for all, and their chance of being drawn."""
    if problem.n_rows <= _CORE_ROWS:
        return np.arange(problem.n_rows), problem, np.ones(problem.n_rows)
    chance = np.minimum(emphasis * (_CORE_ROWS / emphasis.sum()), 1.0)
    rows = np.flatnonzero(random.random(len(chance)) < chance)
    core = problem.take(rows)
    sample = core.sample.reweighted(core.sample.weight / chance[rows])
    return rows, replace(core, sample=sample), chance[rows]


def _draw(emphasis: Floats, count: int, random: Generator) -> Integers:
    """Each row as often as its emphasis calls for, give or take one, in random order."""
    ends = emphasis.cumsum()
    return random.permutation(ends.searchsorted((np.arange(count) + 0.5) * (ends[-1] / count)))


def _bins(problem: Problem, emphasis: Floats) -> list[Bins]:
    def bins_of(index: int) -> Bins:
        column = problem.features.columns[index]
        if column.declared.kind is Kind.LABELS:
            return label_bins(column.declared, positions(column))
        below, above = gaps_to_cut(positions(column), emphasis)
        return RankedBins(cuts_for(problem.features, np.full(len(below), index), below, above))

    return [bins_of(index) for index in range(len(problem.inputs))]


def _worth_per_weight(problem: Problem, answers: Floats) -> Floats:
    """`Rows.worth` for rows of weight 1, given their numbers, classes or class probabilities."""
    task, sample = problem.task, problem.sample
    if not isinstance(task, Classes):
        mean, spread = mean_and_spread(sample.y, sample.weight)
        return np.column_stack([np.ones(len(answers)), (answers - mean) / (spread or 1.0)])
    saved = savings(task)
    if answers.ndim == 1:
        return np.asarray(saved[answers.astype(int)])
    return np.asarray(np.einsum("ra,ap->rp", answers, saved))  # BLAS would vary with its threads


def savings(task: Classes) -> Floats:
    """Actual x decided class: what a decision saves against the worst one, the most being 1."""
    costs = 1 - np.eye(len(task.class_weight)) if task.costs is None else task.costs
    saved = task.class_weight[:, None] * (costs.max(axis=1, keepdims=True) - costs)
    return np.asarray(saved / (saved.max() or 1.0))


def mean_and_spread(y: Floats, weight: Floats) -> tuple[float, float]:
    mean = float(np.average(y - y[0], weights=weight) + y[0])
    return mean, float(np.sqrt(np.average((y - mean) ** 2, weights=weight)))


def _losses(problem: Problem, worth: Floats) -> tuple[float, float]:
    """What a lone `else` loses on the real rows, and what deciding them all wrongly would."""
    y, weight = problem.sample.y, problem.sample.weight
    if not problem.target.classes:
        return float(y.min() < y.max()), np.inf
    stakes = float(np.average(worth.max(axis=1), weights=weight))
    if np.ptp(y) == 0:
        return 0.0, stakes
    return stakes - float(np.average(worth, axis=0, weights=weight).max()), stakes
