"""How well a list does on rows that it did not learn from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats
from rulebook.display import amount, decimals, listing, percent
from rulebook.distillation.teachers import Teacher
from rulebook.distillation.training_set import mean_and_spread
from rulebook.evaluation.classification import surprise_of
from rulebook.ir.model import Model
from rulebook.ir.schema import Label
from rulebook.language.words import quoted
from rulebook.scoring.predict import predictor_of
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes


def held_out_losses(model: Model, dataset: Dataset, teacher: Teacher, measure: Measure) -> Floats:
    """Each row's weighted loss."""
    scores, sample = predictor_of(model).score(dataset.table, dataset.threads), dataset.sample
    if measure.name != "log loss":
        return dataset.task.loss(scores.decision.astype(float), sample, sample.rows)
    assert scores.probabilities is not None
    actual = teacher.real_answers(dataset)
    actual = actual if actual.ndim == 2 else np.eye(len(model.target.classes))[actual.astype(int)]
    return np.asarray(sample.weight * (actual * surprise_of(scores.probabilities)).sum(axis=1))


class Agreement(NamedTuple):
    """The held-out rows that the teacher gives one class, and the share that the list does too."""

    label: Label
    rows: int
    share: float


@dataclass(frozen=True)
class Fidelity:
    """`value` is the share of rows decided as the teacher does or, for numbers, R² against it."""

    value: float
    rows: int
    by_class: tuple[Agreement, ...] = ()
    trivial: float | None = None  # the value for giving all rows the teacher's commonest class
    probability_r2: float | None = None

    def __str__(self) -> str:
        rows = f"{self.rows:,} rows that the list did not learn from"
        if not self.by_class:
            return f"Fidelity: R² {decimals(self.value)} against its numbers on {rows}."
        each = [
            f"{percent(one.share)} of its {one.rows:,} {quoted(one.label)}" for one in self.by_class
        ]
        decided = (
            f"the same decision for {listing(each)}. In all, that is {percent(self.value)}, where "
            f"one answer for all gets {percent(self.trivial)}."
        )
        if self.probability_r2 is None:
            return f"Fidelity, on {rows}: {decided}"
        return (
            f"Fidelity, on {rows}: R² {decimals(self.probability_r2)} against its probabilities, "
            f"and {decided}"
        )


def fidelity(model: Model, held_out: Dataset, teacher: Teacher) -> Fidelity:
    scores = predictor_of(model).score(held_out.table, held_out.threads)
    y, weight, classes = held_out.sample.y, held_out.sample.weight, held_out.target.classes
    if not classes:
        return Fidelity(_r2(scores.decision, y, weight), len(y))
    codes, agrees = y.astype(int), scores.decision == y
    rows, given_weight, agreed = (np.bincount(codes, by) for by in (None, weight, weight * agrees))
    by_class = (
        Agreement(classes[k], int(rows[k]), float(agreed[k] / given_weight[k]))
        for k in np.flatnonzero(rows)
    )
    stated, r2 = teacher.real_answers(held_out), None
    if stated.ndim == 2 and scores.probabilities is not None:
        r2 = float(
            np.mean(
                [
                    _r2(ours, its, weight)
                    for ours, its in zip(scores.probabilities.T, stated.T, strict=True)
                ]
            )
        )
    value, trivial = float(agreed.sum() / weight.sum()), float(given_weight.max() / weight.sum())
    return Fidelity(value, len(y), tuple(by_class), trivial, r2)


def _r2(ours: Floats, its: Floats, weight: Floats) -> float:
    error, (_, spread) = np.average((ours - its) ** 2, weights=weight), mean_and_spread(its, weight)
    return float(1 - error / spread**2 if spread else error == 0)


@dataclass(frozen=True)
class Measure:
    """What the search minimises, in the form that people know it by."""

    name: str

    @staticmethod
    def of(dataset: Dataset, objective: str | None) -> Measure:
        task = dataset.task
        if objective == "log_loss":
            return Measure("log loss")
        if not isinstance(task, Classes):
            return Measure("RMSE")
        if task.costs is not None:
            return Measure("mean cost")
        return Measure("accuracy" if np.ptp(task.class_weight) == 0 else "weighted accuracy")

    @property
    def is_share(self) -> bool:
        return self.name.endswith("accuracy")

    def score(self, dataset: Dataset, losses: Floats) -> float:
        task, weight = dataset.task, dataset.sample.weight
        if isinstance(task, Classes) and self.name != "log loss":
            weight = weight * task.class_weight[dataset.sample.y.astype(int)]
        loss = float(losses.sum() / (weight.sum() or 1.0))
        return 1 - loss if self.is_share else loss if dataset.target.classes else math.sqrt(loss)

    def show(self, score: float) -> str:
        return percent(score) if self.is_share else amount(score)
