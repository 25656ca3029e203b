"""The rows that a list learns from: the real ones, and synthetic ones that a teacher labelled.

The synthetic rows fill the space between real rows, so that a rule which fits a few of those by
chance earns nothing. The more real rows there are, the less the teacher counts.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Mask
from rulebook.distillation.search.bins import Bins, RankedBins, gaps_to_cut, label_bins, search_rows
from rulebook.distillation.search.structs import LOG_LOSS, MISTAKES, SearchRows
from rulebook.distillation.synthetic import encoded_values, perturb
from rulebook.distillation.teachers import Teacher
from rulebook.ir.schema import Kind
from rulebook.options import given
from rulebook.threads import in_parallel
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes, default_smoothing
from rulebook.training.thresholds import cuts_for

_CORE_ROWS = 12_000  # about how many real rows of a large table the teacher and the sketch get
_SYNTHETIC_ROWS, _FEWEST_SYNTHETIC_ROWS, _SYNTHETIC_CELLS = 32_000, 4_000, 8_000_000
_SKETCH_SYNTHETIC_ROWS = 8_000
_TEACHER_WEIGHT = 6_000  # all synthetic rows together count as this many real ones,
# unless the real ones would then have less than this share. A number says more than a class.
_REAL_SHARE_OF_CLASSES, _REAL_SHARE_OF_NUMBERS = 0.1, 0.4
_NUMBER_STRATA = 8
_LABEL_ROWS = 20  # the fewest of a label that a rule names, where the classes are noisy
_MISTAKE_NATS = 1.0  # what a wrong decision costs beside its log loss, so that decisions stay good
_SOFTENING = 0.85  # how far the classes of a table of pure noise would move to its probabilities
_LIGHTEST = 1e-7  # of the mean weight; lighter rows would vanish from running sums

TreeCuts = dict[int, Floats]  # by column


class TrainingSet:
    """`rows` are all the rows, and `sketch` a part of them on which a search is quick.

    Weights are scaled to sum to 1, and a numeric target to a variance of 1.
    """

    def __init__(
        self, dataset: Dataset, teacher: Teacher, objective: int, tree_cuts: TreeCuts, seed: int
    ) -> None:
        self.dataset, self.objective = dataset, objective
        random = np.random.default_rng(seed)
        strata = strata_of(dataset)
        emphasis = emphasis_of(dataset, strata)
        self._core_rows, core, chance = core_of(dataset, emphasis, random)
        emphasis = emphasis[self._core_rows] / chance
        count = int(
            np.clip(
                _SYNTHETIC_CELLS // len(dataset.inputs), _FEWEST_SYNTHETIC_ROWS, _SYNTHETIC_ROWS
            )
        )
        bases = draw_rows(emphasis, count, random)
        synthetic_rows = perturb(core.features.columns, strata[self._core_rows], bases, random)
        answers = teacher.answers(core, synthetic_rows.after_the_real(core.n_rows), seed)
        own, answers = answers[: core.n_rows], answers[core.n_rows :]
        self._synthetic_rows = synthetic_rows.renumbered(self._core_rows)

        weight = dataset.sample.weight
        real = _utility_per_weight(dataset, teacher.real_answers(dataset), objective)
        label_rows = 1
        self.trust, self._bonus = 1.0, np.zeros((0, 0))  # in the teacher, from 0 to 1
        if objective == LOG_LOSS:
            # The noisier the classes are, the more the teacher's probabilities add to them.
            noise = min(_noise(real[self._core_rows], own, core.sample.weight), 1.0)
            real[self._core_rows] += _SOFTENING * noise * (own - real[self._core_rows])
            self.trust = min(2 * noise, 1.0)
            label_rows = max(round(self.trust * min(_LABEL_ROWS, dataset.n_rows / 100)), 1)
            # With the classes weighing the same, safe rows are ranked as finely as risky ones.
            shares = np.average(real, axis=0, weights=weight)
            balance = np.where(shares > 0, 1 / np.maximum(shares * len(shares), _LIGHTEST), 0)
            real, answers = real * balance, answers * balance
            assert isinstance(dataset.task, Classes)
            regret = savings(dataset.task) - savings(dataset.task).max(axis=1, keepdims=True)
            self._bonus = _MISTAKE_NATS * regret * (shares * len(shares))[:, None]
        synthetic = _utility_per_weight(dataset, answers, objective)
        synthetic_weight = core.sample.weight[bases] / emphasis[bases]
        self.baseline_loss, self.stakes = _losses(dataset, real, objective)
        self.bins = _bins(core, emphasis, tree_cuts, label_rows)
        binned = np.array(in_parallel(self._binned, range(len(self.bins)), dataset.threads))
        self.rows = self._rows(binned, dataset, (real, weight), (synthetic, synthetic_weight))
        first = slice(_SKETCH_SYNTHETIC_ROWS)
        some = np.append(self._core_rows, dataset.n_rows + np.arange(count)[first])
        self.sketch = self._rows(
            binned[:, some],
            core,
            (real[self._core_rows], core.sample.weight),
            (synthetic[first], synthetic_weight[first]),
        )

    @property
    def row_stake(self) -> float:
        """What a typical real row has at stake, among the real rows and the teacher's."""
        return self.stakes / (self.dataset.n_rows + self.trust * _TEACHER_WEIGHT)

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
        real_rows: Dataset,
        real: tuple[Floats, Floats],
        synthetic: tuple[Floats, Floats],
    ) -> SearchRows:
        n_real, numeric = self.dataset.n_rows, not self.dataset.target.classes
        least = _REAL_SHARE_OF_NUMBERS if numeric else _REAL_SHARE_OF_CLASSES
        share = max(n_real / (n_real + self.trust * _TEACHER_WEIGHT), least)
        parts = [
            utility * (np.maximum(weight / weight.mean(), _LIGHTEST) * part / len(weight))[:, None]
            for (utility, weight), part in ((real, share), (synthetic, 1 - share))
        ]
        prior = np.maximum(parts[0].sum(axis=0), _LIGHTEST) * default_smoothing(n_real) / n_real
        is_event = real_rows.sample.y == given(self.dataset.event, np.nan)
        prior *= self.objective == LOG_LOSS
        utility = np.concatenate(parts)
        return search_rows(binned, self.bins, utility, is_event, self.objective, prior, self._bonus)


def strata_of(dataset: Dataset) -> Integers:
    """Each row's class, or which slice of the target's range it is in."""
    y = dataset.sample.y
    if dataset.target.classes:
        return y.astype(np.int64)
    return np.quantile(y, np.arange(1, _NUMBER_STRATA) / _NUMBER_STRATA).searchsorted(y)


def _noise(actual: Floats, stated: Floats, weight: Floats) -> float:
    """The squared error of the teacher's probabilities, as a share of the trivial answer's."""
    trivial = np.average(actual, axis=0, weights=weight)
    error, whole = (
        np.average(((actual - one) ** 2).sum(axis=1), weights=weight) for one in (stated, trivial)
    )
    return float(error / whole) if whole else 0.0


def emphasis_of(dataset: Dataset, strata: Integers) -> Floats:
    """How keen we are to draw each row: by its weight, and the more so the rarer its stratum."""
    weight = dataset.task.growth_weight(dataset.sample)
    weight = np.maximum(weight / (weight.mean() or 1.0), _LIGHTEST)
    return np.asarray(weight / np.sqrt(np.bincount(strata, weight)[strata]))


def core_of(
    dataset: Dataset, emphasis: Floats, random: Generator, size: int = _CORE_ROWS
) -> tuple[Integers, Dataset, Floats]:
    """Some rows, the problem on them weighted to stand for all, and their chance of being drawn."""
    if dataset.n_rows <= size:
        return np.arange(dataset.n_rows), dataset, np.ones(dataset.n_rows)
    chance = np.minimum(emphasis * (size / emphasis.sum()), 1.0)
    rows = np.flatnonzero(drawn_by(chance, random))
    core = dataset.take(rows)
    sample = core.sample.reweighted(core.sample.weight / chance[rows])
    return rows, replace(core, sample=sample), chance[rows]


def draw_rows(emphasis: Floats, count: int, random: Generator) -> Integers:
    """Each row as often as its emphasis calls for, give or take one, in random order."""
    ends = emphasis.cumsum()
    return random.permutation(ends.searchsorted((np.arange(count) + 0.5) * (ends[-1] / count)))


def _bins(dataset: Dataset, emphasis: Floats, tree_cuts: TreeCuts, least_rows: int) -> list[Bins]:
    def bins_of(index: int) -> Bins:
        column = dataset.features.columns[index]
        if column.declared.kind is Kind.LABELS:
            return label_bins(column.declared, encoded_values(column), least_rows)
        below, above = gaps_to_cut(encoded_values(column), emphasis)
        cuts = cuts_for(dataset.features, np.full(len(below), index), below, above)
        # A tree's sharp cuts are edges too, so that a sharp boundary needs no patches.
        return RankedBins(np.union1d(cuts, tree_cuts.get(index, [])))

    return [bins_of(index) for index in range(len(dataset.inputs))]


def _utility_per_weight(dataset: Dataset, answers: Floats, objective: int) -> Floats:
    """The utility of rows of weight 1, given their numbers, classes or class probabilities."""
    task, sample = dataset.task, dataset.sample
    if not isinstance(task, Classes):
        mean, spread = mean_and_spread(sample.y, sample.weight)
        return np.column_stack([np.ones(len(answers)), (answers - mean) / (spread or 1.0)])
    saved = savings(task) if objective == MISTAKES else np.eye(len(task.class_weight))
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


def drawn_by(chance: Floats, random: np.random.Generator) -> Mask:
    """Backwards, since a simulated table may hold these very numbers, from the same seed."""
    return random.random(len(chance))[::-1] < chance


def _losses(dataset: Dataset, utility: Floats, objective: int) -> tuple[float, float]:
    """What a lone `else` loses on the real rows, and what deciding them all wrongly would."""
    y, weight = dataset.sample.y, dataset.sample.weight
    if not dataset.target.classes:
        return float(y.min() < y.max()), np.inf
    if objective == LOG_LOSS:
        shares = np.average(utility, axis=0, weights=weight)
        surprise = -np.log(np.maximum(shares, _LIGHTEST))
        return float((shares * surprise).sum()) * bool(np.ptp(utility, axis=0).any()), 1.0
    stakes = float(np.average(utility.max(axis=1), weights=weight))
    if np.ptp(y) == 0:
        return 0.0, stakes
    return stakes - float(np.average(utility, axis=0, weights=weight).max()), stakes
