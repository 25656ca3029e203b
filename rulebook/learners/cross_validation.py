"""k-fold and leave-one-out scores for any fit options."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.display import counted
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation, confusion_grid, evaluate_totals
from rulebook.evaluation.metrics import METRICS, Metrics, metrics_grid
from rulebook.evaluation.totals import ClassTotals, row_totals
from rulebook.ir.model import Model
from rulebook.ir.rewrite import numbered_list
from rulebook.ir.rules import Outcome
from rulebook.learners.registry import learner_for
from rulebook.options import tell
from rulebook.progress import progress
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import check_row_order
from rulebook.tables.spelling import shown
from rulebook.training.dataset import Dataset
from rulebook.training.folds import DEFAULT_FOLDS, Folds, assign_folds, fold_column

_HEADLINES = {
    "class": "accuracy",
    "regression": "rmse",
    "poisson": "deviance",
    "survival": "deviance",
}


class Fold(NamedTuple):
    rows: int
    rules: int
    score: float  # accuracy, RMSE or mean deviance


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """Figures pooled over all held-out rows. `result["accuracy"]` is one of the `metrics`."""

    pooled: Evaluation
    folds: tuple[Fold, ...]
    headline: str  # the metric that each fold's score is
    predictions: NDArray[Any]  # for each row that was used, from the fit that did not see it
    notes: tuple[str, ...]

    @property
    def metrics(self) -> Metrics:
        return self.pooled.metrics

    @property
    def confusion(self) -> list[list[int]]:
        """True class down, predicted across, in the order of `pooled.labels`."""
        return self.pooled.confusion

    def __getitem__(self, metric: str) -> float | None:
        return self.pooled[metric]

    def as_json(self) -> dict[str, Any]:
        pooled = {key: value for key, value in self.pooled.as_json().items() if key != "rules"}
        folds = [{"rows": f.rows, "rules": f.rules, self.headline: f.score} for f in self.folds]
        return pooled | {"folds": folds}

    def __repr__(self) -> str:
        rows, rules, scores = np.array(self.folds).T
        metric = METRICS[self.headline]
        lines = [
            f"{counted(self.pooled.rows, 'row')} held out in {counted(len(self.folds), 'fold')}. "
            f"A fit has {rules.mean():,.1f} rules on average."
        ]
        if rows.min() > 1:
            low, high = metric.show(scores.min()), metric.show(scores.max())
            lines.append(f"{metric.title} ranges from {low} to {high} over the folds.")
        parts = [
            "\n".join(lines),
            metrics_grid({"Held out": self.metrics, "Trivial": self.pooled.baseline}),
        ]
        return "\n\n".join(
            map(str, [*parts, *([confusion_grid(self.pooled)] if self.confusion else [])])
        )


def cross_validate(
    data: Any,
    target: str,
    options: Any,
    folds: Folds = DEFAULT_FOLDS,
    reading: ReadOptions | None = None,
) -> CrossValidation:
    """Predict each fold with rules that were learned from the others, pruning and all."""
    check_row_order(data, folds, "folds")
    learner = learner_for(options.algorithm)
    dataset = learner.prepare(data, target, options, reading, aside=fold_column(folds))
    if dataset.n_rows < 2:
        raise RulebookError("Cross-validation needs at least 2 rows.")
    fold = assign_folds(folds, dataset, dataset.sample, options.seed)
    classes, n_folds = dataset.target.classes, int(fold.max()) + 1
    decision, probabilities = np.empty(dataset.n_rows), np.empty((dataset.n_rows, len(classes)))
    results = []
    unseen: Counter[str] = Counter()
    with progress("Cross-validating", n_folds) as advance:
        for number in range(n_folds):
            held = np.flatnonzero(fold == number)
            model = learner.learn(dataset.take(fold != number), options).model
            scores = predictor_of(model).score(dataset.table.take(held))
            decision[held] = scores.decision
            probabilities[held] = np.nan if scores.probabilities is None else scores.probabilities
            results.append(Fold(len(held), model.n_rules, _score(dataset, held, decision[held])))
            unseen.update(_unseen_rows(model, dataset, held))
            advance()
    predictions = np.array(classes, object)[decision.astype(int)] if classes else decision
    pooled = _pooled(dataset, decision, probabilities)
    cautions = [
        f"{shown(name)}: {counted(rows, 'held-out row')} had an unseen label, which goes with the "
        "rare ones."
        for name, rows in unseen.items()
        if rows
    ]
    tell([*dataset.cautions, *cautions])
    headline, notes = _HEADLINES[dataset.task.name], (*dataset.notes, *cautions)
    return CrossValidation(pooled, tuple(results), headline, predictions, notes)


def _unseen_rows(model: Model, dataset: Dataset, held: Integers) -> dict[str, int]:
    """For each input that the model uses, the held-out rows whose label no other row has."""
    counts = {}
    for declared in (one for one in model.used_inputs if one.labels):
        codes = dataset.table.columns[declared.name].values + 1
        whole, own = (
            np.bincount(some, minlength=declared.n_codes)[1:] for some in (codes, codes[held])
        )
        counts[declared.name] = int(own[own == whole].sum())
    return counts


def _score(dataset: Dataset, held: Integers, decision: Floats) -> float:
    if dataset.target.classes:
        return float(np.mean(decision == dataset.sample.y[held]))
    unweighted = replace(dataset.sample, weight=np.broadcast_to(1.0, dataset.n_rows))
    loss = float(dataset.task.loss(decision, unweighted, held.astype(np.uint32)).mean())
    return loss**0.5 if dataset.task.name == "regression" else loss


def _pooled(dataset: Dataset, decision: Floats, probabilities: Floats) -> Evaluation:
    """The answers come from many fits, so they are measured as those of a list without rules."""
    target, n_rows = dataset.target, dataset.n_rows
    model = replace(dataset.model(numbered_list([], Outcome((*target.classes, 0.0)[0]))), inputs=())
    decided = decision.astype(np.int32) if target.classes else decision
    scores = Scores(decided, np.zeros(n_rows, np.int32), None, predictor_of(model), dataset.table)
    totals = row_totals(model, dataset.weighted_table, scores, np.ones(n_rows, bool))
    if isinstance(totals, ClassTotals):  # with `covered`, each row is a group of its own
        totals = replace(totals, probabilities=probabilities)
    return evaluate_totals(model, totals)
