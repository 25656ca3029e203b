"""What a strategy does with rows, events and money: by action, by rule and by period."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rulebook.display import NOTHING, Grid, amount, counted, percent
from rulebook.evaluation.per_rule import has_idle_else, show_interval
from rulebook.evaluation.tally import (
    WEIGHT,
    Basis,
    Figures,
    Rows,
    Tally,
    figures_of,
    merged,
    slots_of,
)
from rulebook.ir.model import Model
from rulebook.ir.schema import TargetKind
from rulebook.language.words import literal, quoted

if TYPE_CHECKING:
    import pandas as pd

Line = tuple[dict[str, Any], Figures]  # what the rows are, and their figures


@dataclass(frozen=True, eq=False, repr=False)
class Ledger:
    """Where a file has no `decide` list, its predicted classes are the actions."""

    model: Model
    basis: Basis
    periods: list[str]
    tally: Tally  # over `slots_of(model)`
    notes: tuple[str, ...] = ()

    @property
    def actions(self) -> pd.DataFrame:
        return frame_of(self.by_action(), self.basis).set_index("action")

    @property
    def rules(self) -> pd.DataFrame:
        return frame_of(self.by_rule(), self.basis).set_index("rule")

    @property
    def groups(self) -> pd.DataFrame:
        """A line for each period, or value of `by`, and action."""
        return frame_of(self.by_period(), self.basis).set_index(["group", "action"])

    @property
    def total(self) -> Figures:
        return figures_of(self.tally.sum(axis=(0, 1)), self.tally[..., WEIGHT].sum())

    def by_action(self) -> list[Line]:
        return lines_of(self._action_names, self.action_tally.sum(axis=1))

    def by_rule(self) -> list[Line]:
        lines = lines_of([slot._asdict() for slot in slots_of(self.model)], self.tally.sum(axis=1))
        return lines[: len(lines) - has_idle_else(self.model.final)]

    def by_period(self) -> list[Line]:
        tally = self.action_tally
        return [
            line
            for place, period in enumerate(self.periods)
            for line in lines_of(
                [{"group": period} | n for n in self._action_names], tally[:, place]
            )
        ]

    @property
    def action_tally(self) -> Tally:
        actions = self.model.final.target.classes
        into = [actions.index(slot.action) for slot in slots_of(self.model)]
        return merged(self.tally, into, len(actions))

    @property
    def _action_names(self) -> list[dict[str, Any]]:
        return [{"action": action} for action in self.model.final.target.classes]

    def grid(self, lines: Sequence[Line]) -> Grid:
        return grid_of(lines, self.basis)

    def headline(self) -> str:
        total, event = self.total, self.basis.event
        text = f"{literal(self.model.final.target.name)} on {counted(total.rows, 'row')}"
        if event:
            text += (
                f", of which {percent(total.event_rate)} have {literal(event.column)} = "
                f"{quoted(event.value)}"
            )
        lines = [text]
        if event and total.known < total.rows:
            lines.append(
                f"No outcome in {counted(total.rows - total.known, 'row')}: left out of rates."
            )
        if self.basis.weights:
            lines.append(
                f"Shares, rates and money are weighted by {literal(self.basis.weights)}; counts "
                "are of rows."
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        tables = [self.by_action(), self.by_rule(), *[self.by_period()] * bool(self.basis.by)]
        return "\n\n".join([self.headline(), *(str(self.grid(lines)) for lines in tables)])

    def as_json(self) -> dict[str, Any]:
        event = self.basis.event
        return {
            "outcome": event and {"column": event.column, "value": event.value},
            "sample_weight": self.basis.weights,
            "total": records_of([({}, self.total)], self.basis)[0],
            "actions": records_of(self.by_action(), self.basis),
            "rules": records_of(self.by_rule(), self.basis),
            "groups": records_of(self.by_period() if self.basis.by else (), self.basis),
        }


def lines_of(names: Sequence[dict[str, Any]], cells: Tally) -> list[Line]:
    """`cells` has the sums by state for each name."""
    whole = float(cells[..., WEIGHT].sum())
    return [(name, figures_of(cell, whole)) for name, cell in zip(names, cells, strict=True)]


def records_of(lines: Iterable[Line], basis: Basis) -> list[dict[str, Any]]:
    """Without the figures that the basis has no columns for."""
    unused = ("amount", "event_amount", "loss_rate") * (not basis.amount)
    unused += ("weight", "event_weight") * (not basis.weights)
    return [
        names | {key: value for key, value in figures._asdict().items() if key not in unused}
        for names, figures in lines
    ]


def frame_of(lines: Sequence[Line], basis: Basis) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(records_of(lines, basis))
    return frame.astype({name: float for name in frame if "rate" in name or name == "share"})


def grid_of(lines: Sequence[Line], basis: Basis) -> Grid:
    keys = list(lines[0][0]) if lines else []
    titles = [literal(basis.by or "") if key == "group" else key.capitalize() for key in keys]
    header = [*titles, "Rows", "Share"]
    header += ["Events", "Event rate", "95% interval"] * bool(basis.event)
    header += ["Amount", *["On events", "Loss rate"] * bool(basis.event)] * bool(basis.amount)
    rows = [
        [*("(members)" if v is None else literal(v) for v in names.values()), *_cells(f, basis)]
        for names, f in lines
    ]
    return Grid(header, rows, "l" * len(keys) + "r" * (len(header) - len(keys)))


def _cells(figures: Figures, basis: Basis) -> list[str]:
    cells = [f"{figures.rows:,}", percent(figures.share)]
    if basis.event:
        low, high = figures.event_rate_low, figures.event_rate_high
        interval = (
            NOTHING if low is None or high is None else show_interval(TargetKind.CLASS, (low, high))
        )
        cells += [f"{figures.events:,}", percent(figures.event_rate), interval]
    if basis.amount:
        losses = [amount(figures.event_amount), percent(figures.loss_rate)]
        cells += [amount(figures.amount), *losses * bool(basis.event)]
    return cells


def ledger_of(rows: Rows, model: Model, notes: tuple[str, ...] = ()) -> Ledger:
    tally = rows.tally(model)
    return Ledger(model, rows.basis, rows.periods, tally, notes)
