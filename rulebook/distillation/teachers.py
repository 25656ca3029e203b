"""The ensemble that labels synthetic rows when there is no model to imitate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from rulebook.arrays import Floats
from rulebook.distillation.synthetic import SyntheticRows
from rulebook.ensembles.fit import fit_ensemble
from rulebook.options import given
from rulebook.scoring.predict import predictor_of
from rulebook.tables.table import Table
from rulebook.training.constraints import Limits
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes
from rulebook.trees.options import FitOptions

_FULL_FOREST_ROWS = 2_500  # on more rows, fewer and coarser trees teach as much
# A forest would pull numbers towards their mean.
_FOR_NUMBERS = FitOptions(algorithm="boosting", max_depth=5, min_samples_leaf=3, max_samples=0.7)
# Small steps on few columns and single labels, so that a rare event is not learned by heart.
_FOR_RANKING = FitOptions(
    algorithm="boosting",
    learning_rate=0.08,
    max_leaf_nodes=6,
    max_samples=0.7,
    max_features=0.5,
    label_splits="one",
)
_LEAST_LEAF = 20
_FEWEST_TO_SOFTEN, _TEACHERS_SHARE, _HASTE = 30, 0.7, 1.8
_FEWEST_ROUNDS, _MOST_ROUNDS, _PATIENCE, _HELD_SHARE = 30, 250, 25, 0.2


class Teacher(Protocol):
    @property
    def name(self) -> str:
        """As the record of the fit has it."""

    def answers(self, dataset: Dataset, rows: SyntheticRows, seed: int) -> Floats:
        """Class probabilities, or a number, for each row."""

    def real_answers(self, dataset: Dataset) -> Floats:
        """What a list should give the real rows: classes, their probabilities or numbers."""


@dataclass(frozen=True)
class EnsembleTeacher:
    """Class weights and costs are left out: they are applied to its probabilities later."""

    for_probabilities: bool
    name = "ensemble"

    def real_answers(self, dataset: Dataset) -> Floats:
        return dataset.sample.y

    def answers(self, dataset: Dataset, rows: SyntheticRows, seed: int) -> Floats:
        classes = dataset.target.classes
        task = Classes(np.ones(len(classes))) if classes else dataset.task
        dataset = dataset.changed(task=task, limits=Limits(dataset.limits.monotone))
        options = replace(self._options(dataset, seed), random_state=seed)
        predictor = predictor_of(fit_ensemble(dataset, options).model)
        scores = predictor.score(rows.of_table(dataset.table), dataset.threads)
        return given(scores.probabilities, scores.decision)

    def _options(self, dataset: Dataset, seed: int) -> FitOptions:
        n_classes = len(dataset.target.classes)
        if not n_classes:
            return _FOR_NUMBERS
        if n_classes == 2 and (self.for_probabilities or dataset.limits.monotone):
            rarest = int(np.bincount(dataset.sample.y.astype(int), minlength=2).min())
            return _stopped(dataset, _FOR_RANKING, rarest, seed)
        scale = max(dataset.n_rows / _FULL_FOREST_ROWS, 1)
        return FitOptions(
            algorithm="forest",
            n_estimators=round(100 / scale),
            min_samples_leaf=int(scale),
            combine="mean",
        )


def quick_teacher(dataset: Dataset, seed: int) -> Callable[[Table], Floats] | None:
    """From a table to each row's probability of the event, or number. None if rows are too few."""
    y, classes = dataset.events, dataset.target.classes
    rarest = int(min(y.sum(), len(y) - y.sum())) if classes else len(y)
    if rarest < _FEWEST_TO_SOFTEN or not dataset.inputs:
        return None
    task = Classes(np.ones(2)) if classes else dataset.task
    plain = dataset.changed(task=task, limits=Limits(dataset.limits.monotone))
    options = _stopped(plain, _FOR_RANKING if classes else _FOR_NUMBERS, rarest, seed, _HASTE)
    predictor = predictor_of(fit_ensemble(plain, options).model)

    def answers(table: Table) -> Floats:
        scores = predictor.score(table, dataset.threads)
        return scores.decision if dataset.event is None else scores.probability_of(dataset.event)

    return answers


def softened_answers(dataset: Dataset, seed: int) -> Floats:
    """A learner that fits these gains less from the rows that are events by chance."""
    y, teacher = dataset.events.astype(float), quick_teacher(dataset, seed)
    return y if teacher is None else y + _TEACHERS_SHARE * (teacher(dataset.table) - y)


def _stopped(
    dataset: Dataset, options: FitOptions, rarest: int, seed: int, haste: float = 1
) -> FitOptions:
    """With as many rounds as serve held-out rows best. `haste` takes longer steps, and fewer."""
    options = replace(
        options,
        min_samples_leaf=min(_LEAST_LEAF, rarest // 8 + 1),
        learning_rate=given(options.learning_rate, 0.1) * haste,
        random_state=seed,
    )
    trial = replace(
        options,
        n_estimators=round(_MOST_ROUNDS / haste**2),
        early_stopping_rounds=round(_PATIENCE / haste**2),
        validation_fraction=_HELD_SHARE,
    )
    rounds = fit_ensemble(dataset, trial).ensemble.n_trees
    return replace(options, n_estimators=max(rounds, round(_FEWEST_ROUNDS / haste)))
