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

# Given a problem and variants of its rows: class probabilities, or a number, for each variant.
Teacher = Callable[[Problem, Variants, int], Floats]

TREES = 100


def forest_answers(problem: Problem, variants: Variants, seed: int) -> Floats:
    """Class weights and costs are left out: they are applied to these probabilities later."""
    options = FitOptions(algorithm="forest", n_estimators=TREES, random_state=seed)
    if classes := problem.target.classes:
        problem = replace(problem, task=Classes(np.ones(len(classes))))
        options = replace(options, combine="mean")
    forest, _ = fit_problem(problem, options)
    scores = predictor_of(forest).score(variants.of_table(problem.table), problem.threads)
    return scores.decision if scores.probabilities is None else scores.probabilities
