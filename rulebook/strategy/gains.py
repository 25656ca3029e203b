"""The gains table: approval rate against event rate and loss, from the safest score down."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.display import Grid, amount, counted, percent
from rulebook.edit.cutoffs import risk_score
from rulebook.edit.event import with_event
from rulebook.errors import RulebookError
from rulebook.evaluation.ledger import Line, records_of
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.tally import (
    ROWS,
    WEIGHT,
    Basis,
    Outcomes,
    Tally,
    figures_of,
    read_rows,
    stated_event,
)
from rulebook.ir.model import POINTS_TOTAL, VALUE, Model
from rulebook.ir.schema import Input, Kind
from rulebook.options import tell
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.arrow import from_numpy, to_numpy
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import amounts_of
from rulebook.tables.schema.convert import conform
from rulebook.tables.spelling import name_key

if TYPE_CHECKING:
    import pandas as pd

_BANDS_IN_FRAME, _BANDS_SHOWN = 100, 20
_SO_FAR = {
    "rows": "cumulative_rows", "share": "approval_rate", "events": "cumulative_events",
    "event_rate": "cumulative_event_rate", "amount": "cumulative_amount",
    "event_amount": "cumulative_event_amount", "loss_rate": "cumulative_loss_rate",
}  # fmt: skip


class Levels(NamedTuple):
    """The distinct scores from the safest, and each row's. Rows without one get one level more."""

    scores: Floats
    of_rows: NDArray[Any]


def levels_of(model: Model, scores: Scores) -> Levels:
    name = risk_score(model)
    if not model.rule_list:
        return levels_among(model, scores.answer(name))
    by_rule = replace(  # far fewer rules than rows
        scores,
        rule=np.arange(len(model.rule_names), dtype=np.int32),
        decision=scores.predictor.outcomes.values,
    )
    reached = np.bincount(scores.rule, minlength=len(model.rule_names)) > 0
    levels = levels_among(model, np.where(reached, by_rule.answer(name), np.nan))
    return Levels(levels.scores, levels.of_rows.take(scores.rule))


def levels_among(model: Model, scores: Floats) -> Levels:
    """Hashing first spares sorting all rows."""
    sign = -1 if risk_score(model) == POINTS_TOTAL else 1
    encoded = from_numpy(sign * scores + 0.0).dictionary_encode()
    distinct, places = np.unique(to_numpy(encoded.dictionary, np.float64), return_inverse=True)
    return Levels(
        sign * distinct[distinct == distinct], places.take(to_numpy(encoded.indices, np.int32))
    )


class Ranked(NamedTuple):
    """An entry for each row or, from a database, for each group of like rows."""

    levels: Levels
    rule: NDArray[Any]  # of the list that has the last word
    outcomes: Outcomes
    amounts: dict[str, Floats]  # of the columns that were asked for, weighted


class ScoredRows(Protocol):
    """A table with one model's predictions, under any strategy."""

    @property
    def notes(self) -> tuple[str, ...]: ...
    def ranked(self, model: Model, columns: Sequence[str] = ()) -> Ranked: ...
    def tally(self, policy: Model) -> Tally: ...
    def inputs_with_gaps(self) -> list[str]: ...


Scoring = Callable[[Model, Any, ReadOptions | None, JudgingOptions, bool], ScoredRows]
GAIN_OR_LOSS = "a gain or a loss"


class ScoredInMemory:
    def __init__(
        self,
        model: Model,
        data: Any,
        reading: ReadOptions | None,
        judging: JudgingOptions,
        optional: bool,
    ) -> None:
        self._source = open_table(data, reading)
        self._rows = read_rows(model, self._source, None, judging, optional)
        self._scores, self.notes = (
            predictor_of(model).score(self._rows.table),
            self._rows.table.notes,
        )

    def ranked(self, model: Model, columns: Sequence[str] = ()) -> Ranked:
        levels, rule = levels_of(model, self._scores), self._scores.beneath(model).final.rule
        return Ranked(levels, rule, self._rows.outcomes, {n: self._amounts(n) for n in columns})

    def tally(self, policy: Model) -> Tally:
        deciding = self._scores.beneath(policy).final.rule
        return self._rows.outcomes.tally(deciding, len(policy.final.rule_names))

    def inputs_with_gaps(self) -> list[str]:
        return [name for name, one in self._rows.table.columns.items() if one.is_missing().any()]

    def _amounts(self, name: str) -> Floats:
        values = amounts_of(
            conform(self._source, [Input(name, Kind.NUMBER)]).columns[name], GAIN_OR_LOSS
        )
        if np.isnan(values).any():
            raise RulebookError(f"Column `{name}` has gaps, so what some rows earn is unknown.")
        weight = self._rows.outcomes.sums[WEIGHT]
        return values if weight is None else values * weight


@dataclass(frozen=True, eq=False, repr=False)
class Gains:
    model: Model
    basis: Basis
    scores: Floats  # from the safest
    cells: Tally  # for each, the sums by state; then those of rows without a score
    notes: tuple[str, ...] = ()

    def bands(self, most: int) -> tuple[list[Line], list[Line]]:
        """Each band by the riskiest score in it, on its own and with all that are safer."""
        so_far = self.cells[:-1].cumsum(axis=0)
        weight, ends = so_far[..., WEIGHT].sum(axis=1), np.arange(len(so_far))
        if len(ends) > most:
            marks = weight[-1] * np.arange(1, most) / most
            ends = np.unique([*weight.searchsorted(marks), ends[-1]])
        names = [{"score": score} for score in self.scores[ends].tolist()]
        own = np.add.reduceat(self.cells[:-1], np.append(0, ends[:-1] + 1))
        whole = float(self.cells[..., WEIGHT].sum())
        alone, running = (
            [(n, figures_of(c, whole)) for n, c in zip(names, cells, strict=True)]
            for cells in (own, so_far[ends])
        )
        return alone, running

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(self.records())
        return frame.astype({name: float for name in frame if "rate" in name})

    def records(self) -> list[dict[str, Any]]:
        alone, running = (records_of(lines, self.basis) for lines in self.bands(_BANDS_IN_FRAME))
        return [
            own | {name: so_far[key] for key, name in _SO_FAR.items() if key in so_far}
            for own, so_far in zip(alone, running, strict=True)
        ]

    def grid(self) -> Grid:
        title = {POINTS_TOTAL: "Points from", VALUE: "Score up to"}.get(
            risk_score(self.model), "Probability up to"
        )
        has_event, has_money = bool(self.basis.event), bool(self.basis.amount)
        header = [
            title,
            "Rows",
            *["Event rate"] * has_event,
            "Approved",
            *["Their event rate"] * has_event,
        ]
        header += ["Their amount", *["On events", "Loss rate"] * has_event] * has_money
        rows = [
            [
                amount(names["score"]),
                f"{own.rows:,}",
                *[percent(own.event_rate)] * has_event,
                percent(so_far.share),
                *[percent(so_far.event_rate)] * has_event,
                *[
                    amount(so_far.amount),
                    *[amount(so_far.event_amount), percent(so_far.loss_rate)] * has_event,
                ]
                * has_money,
            ]
            for (names, own), (_, so_far) in zip(*self.bands(_BANDS_SHOWN), strict=True)
        ]
        return Grid(header, rows, "r" * len(header))

    def __repr__(self) -> str:
        unscored = round(self.cells[-1, :, ROWS].sum())
        remark = [f"No score, and in no line above: {counted(unscored, 'row')}."] * bool(unscored)
        return "\n\n".join([str(self.grid()), *remark])

    def as_json(self) -> dict[str, Any]:
        return {"score": risk_score(self.model), "gains": self.records()}


def gains_of(
    model: Model,
    data: Any,
    reading: ReadOptions | None,
    judging: JudgingOptions,
    scoring: Scoring,
) -> Gains:
    model, is_optional = with_risk(model, judging).predicting, judging.outcome is None
    rows = scoring(model, data, reading, judging.ungrouped("the gains table"), is_optional)
    tell(rows.notes)
    return gains_on(model, rows.ranked(model), rows.notes)


def gains_on(model: Model, ranked: Ranked, notes: tuple[str, ...] = ()) -> Gains:
    if not len((levels := ranked.levels).scores):
        raise RulebookError("No row gets a score, so there is nothing to rank.")
    cells = ranked.outcomes.tally(levels.of_rows, len(levels.scores) + 1).sum(axis=1)
    return Gains(model, ranked.outcomes.basis, levels.scores, cells, notes)


def with_risk(model: Model, judging: JudgingOptions) -> Model:
    """The model with the event that the options name among its classes, if they do."""
    stated = stated_event(judging)
    is_own = (
        stated and model.target.classes and name_key(stated.column) == name_key(model.target.name)
    )
    return with_event(model, stated.value if stated and is_own else judging.event)
