"""What each size of list is worth on held-out rows."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rulebook.display import Grid, counted
from rulebook.distillation.learner import STEPS, ListLearner
from rulebook.distillation.measures import Measure, held_out_losses
from rulebook.distillation.options import DistillOptions
from rulebook.distillation.teachers import EnsembleTeacher, Teacher
from rulebook.distillation.to_rules import with_shares_of
from rulebook.errors import RulebookError
from rulebook.exporters.colours import BLUE, ORANGE
from rulebook.options import option_name
from rulebook.progress import progress
from rulebook.training.dataset import Dataset
from rulebook.training.folds import assign_folds

SIZES = (0, 1, 2, 3, 5, 8, 12, 18, 27, 40, 60)
_FOLDS = 5
_ENOUGH_ROWS = 5_000  # further folds are skipped once this many rows have been held out


@dataclass(frozen=True)
class Point:
    """Means over the folds. `size` is the value to give that option, and None for the default."""

    size: int | None
    conditions: float
    rules: float
    score: float


@dataclass(frozen=True, repr=False)
class Tradeoff:
    """Held-out score against conditions. With a teacher, the score is against its answers."""

    points: tuple[Point, ...]
    measure: Measure
    rows: int
    of_teacher: bool

    @property
    def title(self) -> str:
        return self.measure.name + " against the teacher" * self.of_teacher

    @property
    def table(self) -> Any:
        """A DataFrame of size, conditions, rules and score."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.points)).astype({"size": "Int64"})

    def draw(self, axes: Any) -> None:
        """Draw on matplotlib axes of your own."""
        sized = [point for point in self.points if point.size is not None]
        (default,) = (point for point in self.points if point.size is None)
        lines = [p.conditions for p in sized], [p.score for p in sized]
        axes.plot(*lines, "o-", color=BLUE, label="with a size given")
        axes.plot(default.conditions, default.score, "D", color=ORANGE, label="the default")
        axes.set(xlabel="Conditions", ylabel=f"Held-out {self.title}")
        axes.yaxis.set_major_formatter(lambda score, _: self.measure.show(score))
        axes.grid(axis="y")
        axes.legend()

    def as_json(self) -> dict[str, Any]:
        return {"measure": self.title, "rows": self.rows, "points": [*map(asdict, self.points)]}

    def __repr__(self) -> str:
        rows = [
            [
                "default" if point.size is None else str(point.size),
                f"{point.conditions:.1f}",
                f"{point.rules:.1f}",
                self.measure.show(point.score),
            ]
            for point in self.points
        ]
        grid = Grid(("Size", "Conditions", "Rules", f"Held-out {self.title}"), rows, "rrrr")
        return (
            f"{grid}\nMeasured on {counted(self.rows, 'row')}. Pick a line with "
            f"{option_name('size')}."
        )


def measure_tradeoff(dataset: Dataset, options: DistillOptions, teacher: Teacher) -> Tradeoff:
    """Cross-validates every size, with all learning, the ensemble's too, inside each fold."""
    if dataset.n_rows < _FOLDS:
        raise RulebookError(f"The trade-off needs at least {_FOLDS} rows, to hold some out.")
    fold = assign_folds(_FOLDS, dataset, dataset.sample, options.seed)
    n_folds = min(_FOLDS, -(-_ENOUGH_ROWS * _FOLDS // dataset.n_rows))
    sizes, measure = (None, *SIZES), Measure.of(dataset, options.objective)
    losses, counts = np.zeros((len(sizes), dataset.n_rows)), np.zeros((len(sizes), 2))
    with progress("Trying sizes", n_folds * (1 + len(SIZES) * (STEPS - 1))) as advance:
        for held in (fold == index for index in range(n_folds)):
            learner, held_out = (
                ListLearner(dataset.take(~held), options, teacher, advance),
                dataset.take(held),
            )
            for line, size in enumerate(sizes):
                model = learner.learn(size)
                if (stated := teacher.real_answers(learner.dataset)).ndim == 2:
                    model = with_shares_of(model, learner.dataset, stated)
                losses[line, held] = held_out_losses(model, held_out, teacher, measure)
                counts[line] += model.n_conditions, model.n_rules
    scored = dataset.take(fold < n_folds)
    points = [
        Point(size, conditions, rules, measure.score(scored, lost[fold < n_folds]))
        for size, (conditions, rules), lost in zip(
            sizes, (counts / n_folds).tolist(), losses, strict=True
        )
    ]
    return Tradeoff(
        _in_order(points), measure, scored.n_rows, not isinstance(teacher, EnsembleTeacher)
    )


def _in_order(points: list[Point]) -> tuple[Point, ...]:
    """By conditions, without the sizes that found nothing more to spend on."""
    default, *sized = points
    kept = sized[:1]
    for point in sized[1:]:
        if point.conditions > kept[-1].conditions:
            kept.append(point)
    return tuple(sorted([*kept, default], key=lambda point: point.conditions))
