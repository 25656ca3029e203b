"""How well a list does on rows that it did not learn from."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from rulebook.arrays import Floats
from rulebook.display import amount, decimals, percent
from rulebook.distillation.training_set import mean_and_spread
from rulebook.ir.model import Model
from rulebook.scoring.predict import predictor_of
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes


def decisions(model: Model, dataset: Dataset) -> Floats:
    return predictor_of(model).score(dataset.table, dataset.threads).decision.astype(float)


@dataclass(frozen=True)
class Fidelity:
    """`value` is the share of rows decided as the teacher does or, for numbers, R² against it."""

    value: float
    rows: int
    is_share: bool

    def __str__(self) -> str:
        rows = f"{self.rows:,} rows that the list did not learn from"
        if self.is_share:
            return f"Fidelity: the same decision on {percent(self.value)} of {rows}."
        return f"Fidelity: R² {decimals(self.value)} against its numbers on {rows}."


def fidelity(model: Model, held_out: Dataset) -> Fidelity:
    decided, y, weight = decisions(model, held_out), held_out.sample.y, held_out.sample.weight
    if held_out.target.classes:
        return Fidelity(float(np.average(decided == y, weights=weight)), len(y), True)
    error, (_, spread) = np.average((decided - y) ** 2, weights=weight), mean_and_spread(y, weight)
    return Fidelity(float(1 - error / spread**2 if spread else error == 0), len(y), False)


@dataclass(frozen=True)
class Measure:
    """What the search minimises, in the form that people know it by."""

    name: str

    @staticmethod
    def of(dataset: Dataset) -> Measure:
        task = dataset.task
        if not isinstance(task, Classes):
            return Measure("RMSE")
        if task.costs is not None:
            return Measure("mean cost")
        return Measure("accuracy" if np.ptp(task.class_weight) == 0 else "weighted accuracy")

    @property
    def is_share(self) -> bool:
        return self.name.endswith("accuracy")

    def score(self, dataset: Dataset, decided: Floats) -> float:
        task, sample = dataset.task, dataset.sample
        weight = sample.weight
        if isinstance(task, Classes):
            weight = weight * task.class_weight[sample.y.astype(int)]
        loss = float(task.loss(decided, sample, sample.rows).sum() / (weight.sum() or 1.0))
        return 1 - loss if self.is_share else loss if dataset.target.classes else math.sqrt(loss)

    def show(self, score: float) -> str:
        return percent(score) if self.is_share else amount(score)
