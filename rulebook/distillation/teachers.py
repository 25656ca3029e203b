"""The ensemble that labels made rows when there is no model to imitate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulebook.distillation.variants import Variants
from rulebook.scoring.predict import predictor_of
from rulebook.trees.fitting import fit_problem
from rulebook.trees.options import FitOptions
from rulebook.trees.problem import Problem
from rulebook.trees.records import Floats
from rulebook.trees.tasks import Classes

# From a problem, variants of its rows and a seed, to class probabilities or a number for each.
Teacher = Callable[[Problem, Variants, int], Floats]

_FULL_FOREST_ROWS = 2_500  # on more rows, fewer and coarser trees teach as much


def ensemble_answers(problem: Problem, variants: Variants, seed: int) -> Floats:
    """Class weights and costs are left out: they are applied to these probabilities later."""
    if classes := problem.target.classes:
        problem = replace(problem, task=Classes(np.ones(len(classes))))
    ensemble, _ = fit_problem(problem, replace(_options(problem), random_state=seed))
    scores = predictor_of(ensemble).score(variants.of_table(problem.table), problem.threads)
    return scores.decision if scores.probabilities is None else scores.probabilities


def _options(problem: Problem) -> FitOptions:
    """A forest is the steadier guide to classes, but it pulls numbers towards their mean."""
    if not problem.target.classes:
        return FitOptions(algorithm="boosting", max_depth=5, min_samples_leaf=3, max_samples=0.7)
    scale = max(problem.n_rows / _FULL_FOREST_ROWS, 1)
    return FitOptions(
        algorithm="forest",
        n_estimators=round(100 / scale),
        min_samples_leaf=int(scale),
        combine="mean",
    )
