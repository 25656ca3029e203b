"""Alert rules one at a time: what each flags, what it alone catches, and which could be retired."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Mask
from rulebook.display import Grid, amount, counted, percent
from rulebook.errors import RulebookError
from rulebook.evaluation.metrics import ratio
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.per_rule import show_interval
from rulebook.evaluation.tally import WEIGHT, Basis, Figures, Outcomes, figures_of, read_rows
from rulebook.ir.model import Model
from rulebook.ir.schema import TargetKind
from rulebook.language.words import literal
from rulebook.options import option_name, tell
from rulebook.scoring.derived import encode_columns, guard_mask
from rulebook.scoring.predict import predictor_of
from rulebook.tables.options import ReadOptions
from rulebook.tables.table import Table

MOST_RULES = 500
_SMALL_LOSS = 0.01  # of all that the rules catch
_POOR_PRECISION = 0.25  # times that of all the rules


class AlertRule(NamedTuple):
    name: str
    own: Figures  # whatever the other rules do
    alone: Figures  # on the rows that no other rule flags
    overlap: float | None  # the share of its alerts that others raise too
    most_with: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Standalone:
    basis: Basis
    everyone: Figures
    total: Figures  # of the rows that any rule flags
    alert_rules: list[AlertRule]
    retirable: list[tuple[str, Figures]]  # each with the alerts that go, once those before it have
    notes: tuple[str, ...] = ()

    @property
    def caught(self) -> dict[str, float | None]:
        shares = {"events_caught": ratio(self.total.event_weight, self.everyone.event_weight)}
        if self.basis.amount:
            shares["amount_caught"] = ratio(self.total.event_amount, self.everyone.event_amount)
        return shares

    @property
    def rules(self) -> Any:
        """A DataFrame with a line for each alert rule."""
        import pandas as pd

        return pd.DataFrame(self._records(), [rule.name for rule in self.alert_rules]).rename_axis(
            "rule"
        )

    def _records(self) -> list[dict[str, Any]]:
        return [
            self._record(rule.own)
            | {f"unique_{key}": value for key, value in self._record(rule.alone).items()}
            | {"overlap": rule.overlap, "most_with": rule.most_with}
            for rule in self.alert_rules
        ]

    def _record(self, figures: Figures) -> dict[str, Any]:
        money = {"amount": figures.amount, "event_amount": figures.event_amount}
        counts = {"alerts": figures.rows, "events": figures.events, "precision": figures.event_rate}
        return counts | (money if self.basis.amount else {})

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": self.everyone.rows,
            "total": self._record(self.total) | self.caught,
            "rules": [
                {"rule": r.name} | one
                for r, one in zip(self.alert_rules, self._records(), strict=True)
            ],
            "retirable": [{"rule": name} | self._record(lost) for name, lost in self.retirable],
        }

    def headline(self) -> str:
        total, caught = self.total, self.caught
        text = (
            f"{counted(total.rows, 'alert')} in {counted(self.everyone.rows, 'row')} "
            f"({percent(total.share)})"
        )
        if total.event_rate_low is None or total.event_rate_high is None:
            return f"{text}."
        interval = show_interval(TargetKind.CLASS, (total.event_rate_low, total.event_rate_high))
        text += (
            f", with a precision of {percent(total.event_rate)} ({interval}). They catch "
            f"{percent(caught['events_caught'])} of the events"
        )
        return text + (
            f" and {percent(caught['amount_caught'])} of their money." if self.basis.amount else "."
        )

    def grid(self) -> Grid:
        has_money = bool(self.basis.amount)
        header = ["Rule", "Alerts", "Events", "Precision", *["Money"] * has_money]
        header += [
            "Alerts alone",
            "Events alone",
            *["Money alone"] * has_money,
            "Overlap",
            "Most with",
        ]
        rows = [
            [
                literal(name),
                *(f"{own.rows:,}", f"{own.events:,}", percent(own.event_rate)),
                *[amount(own.event_amount)] * has_money,
                *(f"{alone.rows:,}", f"{alone.events:,}"),
                *[amount(alone.event_amount)] * has_money,
                percent(overlap),
                literal(most_with) if most_with else "",
            ]
            for name, own, alone, overlap, most_with in self.alert_rules
        ]
        return Grid(header, rows, "l" + "r" * (len(header) - 2) + "l")

    def advice(self) -> list[str]:
        return [
            f"{'Then retiring' if place else 'Retiring'} {literal(name)} would spare "
            f"{counted(lost.rows, 'alert')} and lose "
            f"{counted(lost.events, 'event')}"
            f"{f' worth {amount(lost.event_amount)}' * bool(self.basis.amount)}."
            for place, (name, lost) in enumerate(self.retirable)
        ]

    def __repr__(self) -> str:
        weighted = " Shares and rates are weighted; counts are of rows." * bool(self.basis.weights)
        return "\n\n".join(
            [self.headline() + weighted, str(self.grid()), "\n".join(self.advice())]
        ).strip()


def is_alert_list(model: Model) -> bool:
    """Whether all rules give one answer, and the `else` another."""
    final = model.final
    if not (final.rule_list and final.target.classes) or final.rule_list.partition:
        return False
    *rules, otherwise = (outcome.value for outcome in final.outcomes)
    return len(set(rules)) == 1 and otherwise not in rules


def measure_standalone(
    model: Model, data: Any, reading: ReadOptions | None, judging: JudgingOptions
) -> Standalone:
    rows = read_rows(
        model, data, reading, judging.ungrouped("rules that stand alone"), optional=False
    )
    tell(rows.table.notes)
    return standalone_of(model, rows.table, rows.outcomes)


def standalone_of(model: Model, table: Table, outcomes: Outcomes) -> Standalone:
    """An alert rule is one whose answer is not the `else`'s.

    Other rules above it still clear rows.
    """
    final = model.final
    if not (final.rule_list and final.target.classes) or len(final.named_rules) > MOST_RULES:
        raise RulebookError(
            f"{option_name('standalone')} is for one list of up to {MOST_RULES} rules that give "
            "classes or actions."
        )
    if model.strategy:
        table = predictor_of(model).score(table).passed_to(final)
    encoded, quiet = encode_columns(final.used_variables, table), final.outcomes[-1].value
    cleared, masks = np.zeros(table.n_rows, bool), {}
    for name, rule in zip(final.rule_names, final.named_rules, strict=False):
        rows = guard_mask(final.symbols.guard(rule.condition), encoded, table.n_rows)
        if rule.outcome.value == quiet:
            cleared |= rows
        else:
            masks[name] = np.flatnonzero(rows & ~cleared)
    flagged = np.unique(np.concatenate([np.empty(0, np.intp), *masks.values()]))
    flags = np.array(
        [np.isin(flagged, rows, assume_unique=True) for rows in masks.values()]
    ).reshape(len(masks), len(flagged))
    everyone = outcomes.tally(np.zeros(table.n_rows, np.int8), 1).sum(axis=(0, 1))
    whole = float(everyone[:, WEIGHT].sum())
    some = Outcomes(
        outcomes.basis,
        outcomes.state[flagged],
        None,
        tuple(s if s is None else s[flagged] for s in outcomes.sums),
    )

    def figures(rows: Mask) -> Figures:
        return figures_of(some.tally(rows, 2)[1, 0], whole)

    names, total = list(masks), figures(np.ones(len(flagged), bool))
    shared, n_flagging = flags.astype(np.float32) @ flags.T.astype(np.float32), flags.sum(axis=0)
    np.fill_diagonal(shared, 0)
    rules = []
    for name, rows, together in zip(names, flags, shared, strict=True):
        own, alone = figures(rows), figures(rows & (n_flagging == 1))
        rules.append(
            AlertRule(
                name,
                own,
                alone,
                ratio(own.rows - alone.rows, own.rows),
                names[together.argmax()] if together.any() else None,
            )
        )
    return Standalone(
        outcomes.basis,
        figures_of(everyone, whole),
        total,
        rules,
        list(_retirable(names, flags, figures, total, bool(outcomes.basis.amount))),
        table.notes,
    )


def _retirable(
    names: list[str],
    flags: Mask,
    figures: Callable[[Mask], Figures],
    total: Figures,
    by_money: bool,
) -> Iterator[tuple[str, Figures]]:
    """One after another, since two rules may each cover for the other."""

    def worth(some: Figures) -> float:
        return some.event_amount if by_money else some.event_weight

    live, n_flagging = dict(zip(names, flags, strict=True)), flags.sum(axis=0)
    while len(live) > 1 and worth(total) > 0:
        alone = {name: figures(rows & (n_flagging == 1)) for name, rows in live.items()}
        cheap = [
            name
            for name, lost in alone.items()
            if worth(lost) <= _SMALL_LOSS * worth(total)
            or worth(lost) / lost.weight < _POOR_PRECISION * worth(total) / total.weight
        ]
        if not cheap:
            return
        name = min(cheap, key=lambda name: (worth(alone[name]), -alone[name].rows))
        n_flagging = n_flagging - live.pop(name)
        yield name, alone[name]
