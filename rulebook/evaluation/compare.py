"""Two books on the same rows: who gets another answer, and what that does to the figures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulebook.arrays import Mask
from rulebook.display import Grid, amount, counted, percent
from rulebook.edit.event import with_event
from rulebook.edit.naming import rule_title
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import Evaluation, evaluate_scores
from rulebook.evaluation.metrics import metrics_grid
from rulebook.evaluation.options import UNSTATED, JudgingOptions
from rulebook.evaluation.totals import has_answer_columns, read_answered
from rulebook.ir.model import Model
from rulebook.ir.schema import Label
from rulebook.language.identity import recorded_weights
from rulebook.language.literals import print_value
from rulebook.options import given
from rulebook.scoring.outputs import output_columns
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.arrow import from_numpy
from rulebook.tables.io.open import open_table
from rulebook.tables.io.write import with_outputs
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.spelling import name_key
from rulebook.tables.table import Table

_LISTED = 20


class Move(NamedTuple):
    """Flipped rows with the same rules and answers. Numbers are means; no rule means members."""

    old_rule: str | None
    new_rule: str | None
    old: Label
    new: Label
    rows: int


@dataclass(frozen=True, eq=False, repr=False)
class Flips:
    books: tuple[Model, Model]
    scores: tuple[Scores, Scores]
    source: RawTable
    flipped: NDArray[np.intp]  # positions of the rows whose prediction changes
    moves: list[Move]  # the largest first
    evaluations: tuple[Evaluation, ...]  # old and new, if the table has the true answers

    @property
    def rates(self) -> dict[Label, tuple[float, float]]:
        """The share of rows given each class, before and after."""
        old, new = map(_class_shares, self.books, self.scores)
        return {label: (old.get(label, 0.0), new.get(label, 0.0)) for label in old | new}

    def rows(self) -> pa.Table:
        """The flipped rows as they were read, with each book's outputs."""
        outputs = {
            f"{side}_{name}": column
            for side, model, scores in zip(("old", "new"), self.books, self.scores, strict=True)
            for name, column in output_columns(model, scores).items()
        }
        return with_outputs(self.source, outputs).take(from_numpy(self.flipped))

    def __repr__(self) -> str:
        total, count = self.source.n_rows, len(self.flipped)
        share = f"{count:,} ({percent(count / total)})"
        parts: list[object] = [f"Of {counted(total, 'row')}, {share} get another prediction."]
        if self.moves:
            parts.append(self.moves_grid())
        if len(self.moves) > _LISTED:
            parts.append(f"... and {counted(len(self.moves) - _LISTED, 'smaller group')}.")
        if rates := self.rates:
            rows = [[print_value(label), *map(percent, pair)] for label, pair in rates.items()]
            parts.append(Grid(["Predicted", "Old", "New"], rows, "lrr"))
        else:
            means = (amount(float(scores.decision.mean())) for scores in self.scores)
            parts.append("The mean prediction goes from {} to {}.".format(*means))
        if self.evaluations:
            old, new = self.evaluations
            parts += [metrics_grid({"Old": old.metrics, "New": new.metrics}), *new.caveats]
        return "\n\n".join(map(str, parts))

    def moves_grid(self) -> Grid:
        is_class = bool(self.books[0].target.classes)
        rows = [
            [
                f"{move.rows:,}",
                *(print_value(v) if is_class else amount(float(v)) for v in (move.old, move.new)),
                *(
                    rule_title(rule) if rule else "members"
                    for rule in (move.old_rule, move.new_rule)
                ),
            ]
            for move in self.moves[:_LISTED]
        ]
        return Grid(["Rows", "From", "To", "Old rule", "New rule"], rows, "rllll")

    def as_json(self) -> dict[str, Any]:
        metrics = (evaluation.as_json()["metrics"] for evaluation in self.evaluations)
        return {
            "rows": self.source.n_rows,
            "flipped": len(self.flipped),
            "moves": [move._asdict() for move in self.moves],
            "rates": [{"class": c, "old": old, "new": new} for c, (old, new) in self.rates.items()],
            "metrics": dict(zip(("old", "new"), metrics, strict=False)),
        }


def compare_on_data(
    old: Model,
    new: Model,
    data: Any,
    reading: ReadOptions | None = None,
    judging: JudgingOptions = UNSTATED,
) -> Flips:
    """Each book reads the table by its own declarations."""
    if bool(old.target.classes) != bool(new.target.classes):
        raise RulebookError("One book predicts classes and the other numbers: no row can agree.")
    event = given(judging.event, given(new.event_label, old.event_label))
    weights = given(judging.sample_weight, recorded_weights(new) or recorded_weights(old))
    source = open_table(data, reading)
    if judging.sample_weight is None and name_key(weights or "") not in map(name_key, source.names):
        weights = ""
    old, new = books = (
        with_event(old, event if event in old.target.classes or judging.event else None),
        with_event(new, event if event in new.target.classes or judging.event else None),
    )
    if source.n_rows == 0:
        raise RulebookError(f"{source.origin.title} has no rows to compare.")
    tables = [read_answered(model, source, optional=True, sample_weight=weights) for model in books]
    before, after = (predictor_of(m).score(t) for m, t in zip(books, tables, strict=True))
    flipped = np.flatnonzero(before.decision != decisions_in_terms_of(old, new, after))
    evaluations: tuple[Evaluation, ...] = ()
    if all(map(_has_answers, books, tables)):
        evaluations = tuple(
            map(evaluate_scores, books, tables, (before, after), [_covered(before, after)] * 2)
        )
    moves = _moves(books, (before, after), flipped)
    return Flips(books, (before, after), source, flipped, moves, evaluations)


def decisions_in_terms_of(model: Model, other: Model, scores: Scores) -> NDArray[Any]:
    """The other book's decisions, with classes numbered as in `model`; -1 for one it lacks."""
    if not (classes := model.target.classes):
        return scores.decision
    codes = np.array([classes.index(c) if c in classes else -1 for c in other.target.classes])
    return codes.take(scores.decision)


def _has_answers(model: Model, table: Table) -> bool:
    if not has_answer_columns(model, table):
        return False
    return not table.columns[model.target.name].is_missing().all()


def _covered(*scores: Scores) -> Mask | None:
    """The rows to which both books give probabilities, if those are not the same for each."""
    old, new = (
        None if one.probabilities is None else ~np.isnan(one.probabilities[:, 0]) for one in scores
    )
    return None if old is None or new is None or (old == new).all() else old & new


def _class_shares(model: Model, scores: Scores) -> dict[Label, float]:
    if not (classes := model.target.classes):
        return {}
    counts = np.bincount(scores.decision, minlength=len(classes))
    return dict(zip(classes, (counts / len(scores.decision)).tolist(), strict=True))


def _moves(
    books: tuple[Model, Model], scores: tuple[Scores, Scores], flipped: NDArray[np.intp]
) -> list[Move]:
    keys = [one.rule[flipped] for one in scores]
    if books[0].target.classes:
        keys += (one.decision[flipped] for one in scores)
    _, firsts, group, sizes = np.unique(
        np.column_stack(keys), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    rules, answers = [], []
    for model, one in zip(books, scores, strict=True):
        names: list[str | None] = [*model.rule_names, None]
        rules.append([names[rule] for rule in one.rule[flipped[firsts]]])
        if classes := model.target.classes:
            answers.append([classes[code] for code in one.decision[flipped[firsts]]])
        else:
            answers.append((np.bincount(group.ravel(), one.decision[flipped]) / sizes).tolist())
    return sorted(map(Move, *rules, *answers, sizes.tolist()), key=lambda move: -move.rows)
