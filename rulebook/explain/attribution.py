"""An ensemble's score as a base plus one contribution per input (Saabas's path attribution).

Each test on a row's way through a member moves the expected outcome, and the move is credited to
the input that was tested. The moves telescope, so the contributions add up to the score.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.compile.steps import steps_of
from rulebook.ir.model import Model
from rulebook.ir.rules import Combine, Ensemble, Link, Member
from rulebook.language.words import quoted
from rulebook.scoring.derived import encode_columns
from rulebook.scoring.predict import member_amounts, predictor_of
from rulebook.solver.definitions import input_names
from rulebook.tables.table import Table

LEAST_BACKGROUND, MOST_BACKGROUND = 100, 2000


@dataclass(frozen=True)
class Attribution:
    """`base` plus the `contributions` is the `score`, which `scale` names."""

    scale: str
    score: float
    base: float
    contributions: dict[str, float]  # the largest first


class Attributor:
    """The base is the mean score of the background's rows, if those are enough to go by.

    Otherwise both sides of each test count as equally likely.
    """

    def __init__(self, model: Model, ensemble: Ensemble, background: Table) -> None:
        self._model, self._ensemble = model, ensemble
        self._names = [declared.name for declared in model.used_inputs]
        self._credit = np.zeros((len(model.symbols.variables), len(self._names)))
        for variable in model.used_variables:
            sources = input_names([variable])
            self._credit[variable.index] = [
                (name in sources) / len(sources) for name in self._names
            ]
        rows = background.n_rows if background.n_rows >= LEAST_BACKGROUND else 0
        spaced = np.linspace(0, rows - 1, min(rows, MOST_BACKGROUND)).astype(np.int64)
        sample = self._encoded_values(background.take(spaced))
        self._members = [_Paths(model, ensemble, member, sample) for member in ensemble.members]

    def attribute(self, table: Table) -> list[Attribution]:
        scores = predictor_of(self._model).score(table)
        assert scores.raw is not None
        blend, encoded_values = self._blend(scores.decision), self._encoded_values(table)
        base = blend @ np.array(self._ensemble.start or np.zeros(blend.shape[1]))
        moves = np.zeros(encoded_values.shape)
        for member in self._members:
            base += blend @ member.expected[member.start]
            for rows, here, there in member.walk(encoded_values):
                move = (member.expected[there] - member.expected[here]) * blend[rows]
                moves[member.column[here], rows] += move.sum(axis=1)
        totals = (scores.raw * blend).sum(axis=1)
        parts = (scores.decision, totals, base, moves.T @ self._credit)
        return [
            Attribution(self._scale(decision), score, start, self._ranked(amounts))
            for decision, score, start, amounts in zip(*(p.tolist() for p in parts), strict=True)
        ]

    def _ranked(self, amounts: list[float]) -> dict[str, float]:
        return dict(sorted(zip(self._names, amounts, strict=True), key=lambda pair: -abs(pair[1])))

    def _encoded_values(self, table: Table) -> Floats:
        encoded_values = np.zeros((len(self._credit), table.n_rows))
        for variable, values in encode_columns(self._model.used_variables, table).items():
            encoded_values[variable.index] = values
        return encoded_values

    def _blend(self, decision: NDArray[np.generic]) -> Floats:
        """Rows x raw scores: how much of each goes into the one score that is explained."""
        n_classes, summed = len(self._model.target.classes), self._ensemble.combine is Combine.SUM
        blend = (
            np.eye(n_classes)[decision.astype(int)] if n_classes else np.ones((len(decision), 1))
        )
        if not summed:
            return blend / self._ensemble.total_weight
        return 2 * blend - 1 if n_classes == 2 else blend

    def _scale(self, decision: float) -> str:
        classes, ensemble = self._model.target.classes, self._ensemble
        if not classes:
            return {None: "", Link.EXP: "log of the "}.get(
                ensemble.link, "log-odds of the "
            ) + "prediction"
        if ensemble.combine is not Combine.SUM:
            measure = "share of the vote" if ensemble.combine is Combine.VOTE else "probability"
        elif len(classes) == 2:
            measure = "log-odds" if ensemble.link else "margin"
        else:
            measure = "score"
        return f"{measure} for {quoted(classes[int(decision)])}"


class _Paths:
    """One member's steps, and the scores that it is expected to add from each.

    Rules are addressed as in `Steps`, by ~n, so they fill `expected` from its far end.
    """

    def __init__(self, model: Model, ensemble: Ensemble, member: Member, sample: Floats) -> None:
        steps = steps_of(member.body.rules, model.symbols)
        indices = np.array([0 if v is None else v.index for v in steps.variables], np.int64)
        self.start, self.column = steps.start, indices[np.asarray(steps.branches.column, np.int64)]
        self._cut = np.asarray(steps.branches.cut, np.float64)
        self._missing_left = np.asarray(steps.branches.missing_left, bool)
        self._label_start = np.asarray(steps.branches.label_start, np.int64)
        self._label_left = np.asarray(steps.branches.label_left, bool)
        self._left, self._right = (
            np.asarray(side, np.int64) for side in (steps.branches.left, steps.branches.right)
        )
        self.expected = self._expectations(_added(model, ensemble, member), sample)

    def walk(self, encoded_values: Floats) -> Iterator[tuple[Integers, Integers, Integers]]:
        """Level by level: the rows still under way, the step each is at, and where it goes."""
        rows = np.arange(encoded_values.shape[1] if self.start >= 0 else 0)
        here = np.full(len(rows), self.start)
        while len(rows):
            value, labels = encoded_values[self.column[here], rows], self._label_start[here]
            blank = np.isnan(value)
            left = np.where(blank, self._missing_left[here], value <= self._cut[here])
            coded = (labels >= 0) & ~blank
            left[coded] = self._label_left[labels[coded] + value[coded].astype(np.int64)]
            there = np.where(left, self._left[here], self._right[here])
            yield rows, here, there
            rows, here = rows[there >= 0], there[there >= 0]

    def _expectations(self, added: Floats, sample: Floats) -> Floats:
        n_steps = len(self._cut)
        arrived, went_left = np.zeros((2, n_steps))
        for _, here, there in self.walk(sample):
            np.add.at(arrived, here, 1)
            np.add.at(went_left, here, there == self._left[here])
        left = np.where(arrived > 0, went_left / np.maximum(arrived, 1), 0.5)[:, None]
        expected = np.concatenate([np.zeros((n_steps, added.shape[1])), added[::-1]])
        for _ in range(n_steps):  # each pass settles one more level
            mixed = left * expected[self._left] + (1 - left) * expected[self._right]
            if np.array_equal(mixed, expected[:n_steps]):
                break
            expected[:n_steps] = mixed
        return expected


def _added(model: Model, ensemble: Ensemble, member: Member) -> Floats:
    """Rules x raw scores: what each of a member's rules adds."""
    first, amounts = member_amounts(ensemble, member, model.target.classes)
    added = np.zeros((len(first), max(1, len(model.target.classes))))
    np.put_along_axis(added, first[:, None] + np.arange(amounts.shape[1]), amounts, axis=1)
    return added
