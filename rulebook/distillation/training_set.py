"""The rows that a list learns from: the real ones, and synthetic ones that a teacher labelled.

The synthetic rows fill the space between real rows, so that a rule which fits a few of those by
chance earns nothing. The more real rows there are, the less the teacher counts.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.distillation.search.bins import Bins, RankedBins, gaps_to_cut, label_bins
from rulebook.distillation.search.structs import MISSING_BIN, SearchRows
from rulebook.distillation.synthetic import encoded_values, perturb
from rulebook.distillation.teachers import Teacher
from rulebook.ir.schema import Kind
from rulebook.threads import in_parallel
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes
from rulebook.training.thresholds import cuts_for

_CORE_ROWS = 12_000  # about how many real rows of a large table the teacher and the sketch get
_SYNTHETIC_ROWS, _FEWEST_SYNTHETIC_ROWS, _SYNTHETIC_CELLS = 32_000, 4_000, 8_000_000
_SKETCH_SYNTHETIC_ROWS = 8_000
_TEACHER_WEIGHT = 6_000  # all synthetic rows together count as this many real ones,
# unless the real ones would then have less than this share. A number says more than a class.
_REAL_SHARE_OF_CLASSES, _REAL_SHARE_OF_NUMBERS = 0.1, 0.4
_NUMBER_STRATA = 8
_LIGHTEST = 1e-7  # of the mean weight; lighter rows would vanish from running sums


class TrainingSet:
    """`rows` are all the rows, and `sketch` a part of them on which a search is quick.

    Weights are scaled to sum to 1, and a numeric target to a variance of 1.
    """

    def __init__(self, dataset: Dataset, teacher: Teacher, seed: int) -> None:
        self.dataset = dataset
        random = np.random.default_rng(seed)
        strata = _strata(dataset)
        emphasis = _emphasis(dataset, strata)
        self._core_rows, core, chance = _core(dataset, emphasis, random)
        emphasis = emphasis[self._core_rows] / chance
        count = int(
            np.clip(
                _SYNTHETIC_CELLS // len(dataset.inputs), _FEWEST_SYNTHETIC_ROWS, _SYNTHETIC_ROWS
            )
        )
        bases = _draw(emphasis, count, random)
        synthetic_rows = perturb(core.features.columns, strata[self._core_rows], bases, random)
        answers = teacher(core, synthetic_rows, seed)
        self._synthetic_rows = synthetic_rows.renumbered(self._core_rows)
        self.bins = _bins(core, emphasis)

        y, weight = dataset.sample.y, dataset.sample.weight
        real = _utility_per_weight(dataset, y)
        synthetic = _utility_per_weight(dataset, answers)
        synthetic_weight = core.sample.weight[bases] / emphasis[bases]
        self.baseline_loss, self.stakes = _losses(dataset, real)
        binned = np.array(in_parallel(self._binned, range(len(self.bins)), dataset.threads))
        self.rows = self._rows(binned, (real, weight), (synthetic, synthetic_weight))
        first = slice(_SKETCH_SYNTHETIC_ROWS)
        some = np.append(self._core_rows, dataset.n_rows + np.arange(count)[first])
        self.sketch = self._rows(
            binned[:, some],
            (real[self._core_rows], core.sample.weight),
            (synthetic[first], synthetic_weight[first]),
        )

    @property
    def row_stake(self) -> float:
        """What a typical real row has at stake, among the real rows and the teacher's."""
        return self.stakes / (self.dataset.n_rows + _TEACHER_WEIGHT)

    def encoded_values(self, column: int) -> Floats:
        """A column's value on each of `rows`."""
        return self._with_synthetic(column, encoded_values(self.dataset.features.columns[column]))

    def _binned(self, column: int) -> NDArray[np.uint8]:
        real = self.bins[column].of(encoded_values(self.dataset.features.columns[column]))
        return self._with_synthetic(column, real)

    def _with_synthetic(self, column: int, real: np.ndarray) -> np.ndarray:
        return np.append(
            real, real[self._synthetic_rows.rows_for(self.dataset.input_names[column])]
        )

    def _rows(
        self,
        binned: NDArray[np.uint8],
        real: tuple[Floats, Floats],
        synthetic: tuple[Floats, Floats],
    ) -> SearchRows:
        n_real, numeric = self.dataset.n_rows, not self.dataset.target.classes
        least = _REAL_SHARE_OF_NUMBERS if numeric else _REAL_SHARE_OF_CLASSES
        share = max(n_real / (n_real + _TEACHER_WEIGHT), least)
        parts = [
            utility * (np.maximum(weight / weight.mean(), _LIGHTEST) * part / len(weight))[:, None]
            for (utility, weight), part in ((real, share), (synthetic, 1 - share))
        ]
        n_rows = binned.shape[1]
        padding = -n_rows % 64
        return SearchRows(
            np.ascontiguousarray(np.pad(binned, ((0, 0), (0, padding)))),
            np.array([bins.count for bins in self.bins], np.int64),
            np.array([isinstance(bins, RankedBins) for bins in self.bins]),
            (binned == MISSING_BIN).any(axis=1),
            np.ascontiguousarray(np.concatenate(parts, dtype=np.float32)),
            np.packbits(np.arange(n_rows + padding) < n_rows, bitorder="little").view(np.uint64),
            len(real[1]),
            numeric,
        )


def _strata(dataset: Dataset) -> Integers:
    """Each row's class, or which slice of the target's range it is in."""
    y = dataset.sample.y
    if dataset.target.classes:
        return y.astype(np.int64)
    return np.quantile(y, np.arange(1, _NUMBER_STRATA) / _NUMBER_STRATA).searchsorted(y)


def _emphasis(dataset: Dataset, strata: Integers) -> Floats:
    """How keen we are to draw each row: by its weight, and the more so the rarer its stratum."""
    weight = dataset.task.growth_weight(dataset.sample)
    weight = np.maximum(weight / (weight.mean() or 1.0), _LIGHTEST)
    return np.asarray(weight / np.sqrt(np.bincount(strata, weight)[strata]))


def _core(
    dataset: Dataset, emphasis: Floats, random: Generator
) -> tuple[Integers, Dataset, Floats]:
    """Some rows, the problem on them weighted to stand for all, and their chance of being drawn."""
    if dataset.n_rows <= _CORE_ROWS:
        return np.arange(dataset.n_rows), dataset, np.ones(dataset.n_rows)
    chance = np.minimum(emphasis * (_CORE_ROWS / emphasis.sum()), 1.0)
    rows = np.flatnonzero(random.random(len(chance)) < chance)
    core = dataset.take(rows)
    sample = core.sample.reweighted(core.sample.weight / chance[rows])
    return rows, replace(core, sample=sample), chance[rows]


def _draw(emphasis: Floats, count: int, random: Generator) -> Integers:
    """Each row as often as its emphasis calls for, give or take one, in random order."""
    ends = emphasis.cumsum()
    return random.permutation(ends.searchsorted((np.arange(count) + 0.5) * (ends[-1] / count)))


def _bins(dataset: Dataset, emphasis: Floats) -> list[Bins]:
    def bins_of(index: int) -> Bins:
        column = dataset.features.columns[index]
        if column.declared.kind is Kind.LABELS:
            return label_bins(column.declared, encoded_values(column))
        below, above = gaps_to_cut(encoded_values(column), emphasis)
        return RankedBins(cuts_for(dataset.features, np.full(len(below), index), below, above))

    return [bins_of(index) for index in range(len(dataset.inputs))]


def _utility_per_weight(dataset: Dataset, answers: Floats) -> Floats:
    """The utility of rows of weight 1, given their numbers, classes or class probabilities."""
    task, sample = dataset.task, dataset.sample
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


def _losses(dataset: Dataset, utility: Floats) -> tuple[float, float]:
    """What a lone `else` loses on the real rows, and what deciding them all wrongly would."""
    y, weight = dataset.sample.y, dataset.sample.weight
    if not dataset.target.classes:
        return float(y.min() < y.max()), np.inf
    stakes = float(np.average(utility.max(axis=1), weights=weight))
    if np.ptp(y) == 0:
        return 0.0, stakes
    return stakes - float(np.average(utility, axis=0, weights=weight).max()), stakes
