"""What each rule did on a table: its support, how right it was, and how sure that figure is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulebook.display import NOTHING, Grid, amount, counted, decimals, percent
from rulebook.evaluation.intervals import (
    LEVEL,
    Interval,
    effective_rows,
    mean_interval,
    rate_interval,
    share_interval,
)
from rulebook.evaluation.metrics import ratio
from rulebook.evaluation.totals import ClassTotals, NumberTotals, Totals, n_slots
from rulebook.ir.conditions import Expression
from rulebook.ir.model import Model
from rulebook.ir.rules import Outcome
from rulebook.ir.schema import Label, TargetKind
from rulebook.language.identity import recorded_setting
from rulebook.language.literals import print_value
from rulebook.language.printer import print_expression
from rulebook.language.words import literal, quoted
from rulebook.sequences import SequenceOf

THIN_ROWS = 30
# Many rules are judged at once, so a 95% interval would accuse one in twenty by chance.
_STRICT_LEVEL = 0.999
_LEVELS = LEVEL, _STRICT_LEVEL
OBSERVED_TITLES = {
    TargetKind.CLASS: "Precision",
    TargetKind.NUMBER: "Mean",
    TargetKind.RATE: "Rate",
    TargetKind.HAZARD: "Hazard",
}


@dataclass(frozen=True)
class Estimate:
    """A figure of a rule's rows beside the rule file's own. `lift` is over the whole table's."""

    stated: float | None
    observed: float | None = None
    interval: Interval | None = None
    lift: float | None = None
    # Both shrunk as the fit shrank the stated figure.
    as_fitted: float | None = None
    strict_interval: Interval | None = None

    @property
    def contradicted(self) -> bool:
        """Whether the rows rule out the figure that the file states."""
        if self.stated is None or self.strict_interval is None:
            return False
        low, high = self.strict_interval
        rounding = 1e-3 * abs(self.stated)
        return not low - rounding <= self.stated <= high + rounding


@dataclass(frozen=True, kw_only=True)
class RuleFigures(Estimate):
    """One rule on the rows that it decided. Counts are real rows, and rates follow any weights.

    Its own estimate is the precision for a class, and otherwise the mean, the rate or the relative
    hazard. Where there is an event, `event` has that one's rate.
    """

    name: str
    outcome: Outcome
    rows: int
    support: float
    known: int = 0  # rows that have a target
    weight: float = 0.0  # of those
    class_counts: tuple[int, ...] = ()
    event: Estimate | None = None
    events: int = 0
    share_of_events: float | None = None

    @property
    def shown(self) -> Estimate:
        return self.event or self

    @property
    def event_rate(self) -> float | None:
        return self.event.observed if self.event else None

    @property
    def thin(self) -> bool:
        return self.rows < THIN_ROWS

    def as_json(self) -> dict[str, Any]:
        fields = ("name", "rows", "support", "known", "observed", "interval", "stated", "lift")
        figures = {name: getattr(self, name) for name in fields}
        figures |= {"prediction": self.outcome.value, "thin": self.thin}
        if self.class_counts:
            figures["class_counts"] = self.class_counts
        if event := self.event:
            figures |= {
                "events": self.events,
                "event_rate": event.observed,
                "event_interval": event.interval,
            }
            figures |= {
                "stated_event_rate": event.stated,
                "event_lift": event.lift,
                "share_of_events": self.share_of_events,
            }
        return figures


@dataclass(frozen=True, repr=False)
class RuleTable(SequenceOf[RuleFigures]):
    """The figures for each of a model's `rule_names`. As text: the rules with their support."""

    model: Model
    figures: tuple[RuleFigures, ...]
    event: Label | None = None

    @property
    def _items(self) -> Sequence[RuleFigures]:
        return self.figures

    def __repr__(self) -> str:
        return self.text()

    @property
    def title(self) -> str:
        """Of each rule's `shown` estimate."""
        kind = self.model.target.kind
        return OBSERVED_TITLES[kind] if self.event is None else f"Rate of {quoted(self.event)}"

    def text(self, limit: int | None = None) -> str:
        """One line a rule. Past `limit` rules, only those with the most rows are listed."""
        kind, conditions = self.model.target.kind, rule_conditions(self.model)
        listed = len(self) - has_idle_else(self.model)
        shown = sorted(sorted(range(listed), key=lambda i: -self[i].rows)[:limit])
        title = "Confidence" if kind is TargetKind.CLASS else OBSERVED_TITLES[kind]
        of_event = ["Lift", "Of events"] * (self.event is not None)
        title = self.title if of_event else title
        header = ("Rule", "Rows", "Support", title, "95% interval", *of_event, "Then", "If")
        rows = [_cells(self[i], kind, conditions[i]) for i in shown]
        lines = [str(Grid(header, rows, f"lrrrr{'r' * len(of_event)}ll"))] if rows else []
        if len(shown) < listed:
            lines.append(f"... and {counted(listed - len(shown), 'rule')} with fewer rows.")
        return "\n".join(lines)


def has_idle_else(model: Model) -> bool:
    """Under `rules partition` or a named else no row gets to the else, so it is not listed."""
    listed = model.rule_list
    return listed is not None and (listed.partition is not None or listed.has_named_else)


def rule_conditions(model: Model) -> list[Expression | None]:
    """The condition for each of `rule_names`; the else has none."""
    return [*(rule.condition for rule in model.named_rules), *[None] * (not model.ensemble)]


def counted_rules(model: Model, rows: Sequence[int]) -> RuleTable:
    """The figures that need no target, from the rows in each slot."""
    total, classes = max(sum(rows), 1), model.target.classes

    def stated(outcome: Outcome) -> float | None:
        if not classes:
            return float(outcome.value)
        return outcome.shares[classes.index(outcome.value)] if outcome.shares else None

    listed = zip(model.rule_names, model.outcomes, rows, strict=False)
    figures = (
        RuleFigures(stated(then), name=name, outcome=then, rows=n, support=n / total)
        for name, then, n in listed
    )
    return RuleTable(model, tuple(figures))


def rule_table(model: Model, totals: Totals) -> RuleTable:
    if isinstance(totals, ClassTotals):
        event = None if totals.event is None else totals.labels[totals.event]
        return RuleTable(model, tuple(_class_figures(model, totals)), event)
    return RuleTable(model, tuple(_number_figures(model, totals)))


def show_observed(kind: TargetKind, value: float | None) -> str:
    return percent(value) if kind is TargetKind.CLASS else amount(value)


def show_interval(kind: TargetKind, interval: Interval | None) -> str:
    if interval is None:
        return NOTHING
    low, high = interval
    if kind is TargetKind.CLASS:
        return f"{percent(low).removesuffix('%')}–{percent(high)}"
    return f"{amount(low)} to {amount(high)}"


def _cells(rule: RuleFigures, kind: TargetKind, condition: Expression | None) -> list[str]:
    return [
        literal(rule.name),
        f"{rule.rows:,}",
        percent(rule.support),
        show_observed(kind, rule.shown.observed),
        show_interval(kind, rule.shown.interval),
        *([decimals(rule.event.lift, 2), percent(rule.share_of_events)] if rule.event else []),
        print_value(rule.outcome.value),
        "(no rule matches)" if condition is None else print_expression(condition),
    ]


def _class_figures(model: Model, totals: ClassTotals) -> Iterator[RuleFigures]:
    width, event = len(totals.labels) + 1, totals.event
    cell = totals.rule * width + totals.actual + 1
    counts, weights, squares = (
        np.bincount(cell, by, n_slots(model) * width).reshape(-1, width)
        for by in (totals.count, totals.weight, totals.squares)
    )
    by_class = weights[:, 1:].sum(axis=0)
    overall = (by_class / (by_class.sum() or 1)).tolist()
    smoothing = recorded_setting(model, "smoothing", 0.0) * totals.row_weight
    rules = counted_rules(model, counts.sum(axis=1).astype(np.int64).tolist())
    sums = counts[:, 1:].astype(np.int64).tolist(), weights[:, 1:].tolist(), squares[:, 1:].tolist()
    for rule, rows, weight, square in zip(rules, *sums, strict=False):
        shares, whole = rule.outcome.shares, sum(weight)
        estimates = []
        for code in [totals.labels.index(rule.outcome.value), *([] if event is None else [event])]:
            stated = shares[code] if shares else None
            found = (
                _share(weight[code], whole, square[code], sum(square), overall[code], smoothing)
                if whole
                else ()
            )
            estimates.append(Estimate(stated, *found))
        rule = replace(
            rule, **vars(estimates[0]), known=sum(rows), weight=whole, class_counts=tuple(rows)
        )
        if event is not None:
            rule = replace(
                rule,
                event=estimates[1],
                events=rows[event],
                share_of_events=ratio(weight[event], by_class[event]),
            )
        yield rule


def _share(
    hits: float, whole: float, hit_squares: float, squares: float, overall: float, smoothing: float
) -> tuple[Any, ...]:
    """The fields of an `Estimate` after `stated`."""
    share, rows = hits / whole, effective_rows(hits, whole, hit_squares, squares)

    def shrunk(value: float) -> float:
        return (value * whole + overall * smoothing) / (whole + smoothing)

    low, high = share_interval(share * rows, rows, _STRICT_LEVEL)
    strict = min(low, shrunk(low)), max(high, shrunk(high))
    return share, share_interval(share * rows, rows), ratio(share, overall), shrunk(share), strict


def _number_figures(model: Model, totals: NumberTotals) -> Iterator[RuleFigures]:
    overall = ratio(totals.actual.sum(), totals.exposure.sum()) or 0.0
    rules = counted_rules(model, totals.rows.astype(np.int64).tolist())
    parts = (
        totals.known,
        totals.weight,
        totals.squares,
        totals.actual,
        totals.exposure,
        totals.scatter,
    )
    sums = zip(rules, *(part.tolist() for part in parts), strict=False)
    for rule, known, weight, squares, actual, exposure, scatter in sums:
        rule = replace(rule, known=int(known), weight=weight)
        if not exposure:
            yield rule
            continue
        observed, to_rows = actual / exposure, weight / squares  # uneven weights tell less
        rule = replace(
            rule, observed=observed, as_fitted=observed, lift=ratio(observed, max(overall, 0))
        )
        if model.target.kind is not TargetKind.NUMBER:
            usual, strict = (
                rate_interval(actual * to_rows, exposure * to_rows, level) for level in _LEVELS
            )
            rule = replace(rule, interval=usual, strict_interval=strict)
        elif (rows := round(weight * to_rows)) > 1:
            usual, strict = (
                mean_interval(observed, scatter * to_rows, rows, level) for level in _LEVELS
            )
            rule = replace(rule, interval=usual, strict_interval=strict)
        yield rule
