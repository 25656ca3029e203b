"""The ensemble that labels synthetic rows when there is no model to imitate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulebook.arrays import Floats
from rulebook.distillation.synthetic import SyntheticRows
from rulebook.ensembles.fit import fit_ensemble
from rulebook.scoring.predict import predictor_of
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes
from rulebook.trees.options import FitOptions

# Class probabilities or a number for each synthetic row, given the data set and a seed.
Teacher = Callable[[Dataset, SyntheticRows, int], Floats]

_FULL_FOREST_ROWS = 2_500  # on more rows, fewer and coarser trees teach as much


def ensemble_answers(dataset: Dataset, synthetic_rows: SyntheticRows, seed: int) -> Floats:
    """Class weights and costs are left out: they are applied to these probabilities later."""
    if classes := dataset.target.classes:
        dataset = replace(dataset, task=Classes(np.ones(len(classes))))
    ensemble = fit_ensemble(dataset, replace(_options(dataset), random_state=seed)).model
    scores = predictor_of(ensemble).score(synthetic_rows.of_table(dataset.table), dataset.threads)
    return scores.decision if scores.probabilities is None else scores.probabilities


def _options(dataset: Dataset) -> FitOptions:
    """A forest is the steadier guide to classes, but it pulls numbers towards their mean."""
    if not dataset.target.classes:
        return FitOptions(algorithm="boosting", max_depth=5, min_samples_leaf=3, max_samples=0.7)
    scale = max(dataset.n_rows / _FULL_FOREST_ROWS, 1)
    return FitOptions(
        algorithm="forest",
        n_estimators=round(100 / scale),
        min_samples_leaf=int(scale),
        combine="mean",
    )
