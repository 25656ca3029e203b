"""What each rule did on a table: its support, how right it was, and how sure that figure is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulebook.display import NOTHING, Grid, amount, counted, percent
from rulebook.evaluation.intervals import Interval, mean_interval, rate_interval, share_interval
from rulebook.evaluation.metrics import ratio
from rulebook.evaluation.totals import ClassTotals, NumberTotals, Totals, n_slots
from rulebook.ir.conditions import Expression
from rulebook.ir.model import Model
from rulebook.ir.rules import Outcome
from rulebook.ir.schema import TargetKind
from rulebook.language.literals import print_value
from rulebook.language.printer import print_expression
from rulebook.language.words import literal
from rulebook.sequences import SequenceOf

THIN_ROWS = 30
# Many rules are judged at once, so a 95% interval would accuse one in twenty by chance.
_STRICT_LEVEL = 0.999
OBSERVED_TITLES = {
    TargetKind.CLASS: "Precision",
    TargetKind.NUMBER: "Mean",
    TargetKind.RATE: "Rate",
    TargetKind.HAZARD: "Hazard",
}


@dataclass(frozen=True)
class RuleFigures:
    """One rule on the rows that it decided, counted as real, unweighted rows.

    `observed` is the precision for a class, and otherwise the mean, the rate or the relative
    hazard. `stated` is the rule file's own figure for the same thing, and `lift` is `observed`
    over that figure for the whole table.
    """

    name: str
    outcome: Outcome
    rows: int
    support: float
    stated: float | None
    known: int = 0  # rows that have a target
    observed: float | None = None
    interval: Interval | None = None
    strict_interval: Interval | None = None
    lift: float | None = None
    class_counts: tuple[int, ...] = ()

    @property
    def thin(self) -> bool:
        return self.rows < THIN_ROWS

    @property
    def contradicted(self) -> bool:
        """Whether the rows rule out the figure that the file states."""
        if self.stated is None or self.strict_interval is None:
            return False
        low, high = self.strict_interval
        rounding = 1e-3 * abs(self.stated)
        return not low - rounding <= self.stated <= high + rounding

    def as_json(self) -> dict[str, Any]:
        fields = ("name", "rows", "support", "known", "observed", "interval", "stated", "lift")
        counts = {"class_counts": self.class_counts} if self.class_counts else {}
        figures = {name: getattr(self, name) for name in fields}
        return figures | {"prediction": self.outcome.value, "thin": self.thin} | counts


@dataclass(frozen=True, repr=False)
class RuleTable(SequenceOf[RuleFigures]):
    """The figures for each of a model's `rule_names`. As text: the rules with their support."""

    model: Model
    figures: tuple[RuleFigures, ...]

    @property
    def _items(self) -> Sequence[RuleFigures]:
        return self.figures

    def __repr__(self) -> str:
        return self.text()

    def text(self, limit: int | None = None) -> str:
        """One line a rule. Past `limit` rules, only those with the most rows are listed."""
        kind, conditions = self.model.target.kind, rule_conditions(self.model)
        listed = len(self) - has_idle_else(self.model)
        shown = sorted(sorted(range(listed), key=lambda i: -self[i].rows)[:limit])
        title = "Confidence" if kind is TargetKind.CLASS else OBSERVED_TITLES[kind]
        header = ("Rule", "Rows", "Support", title, "95% interval", "Then", "If")
        rows = [_cells(self[i], kind, conditions[i]) for i in shown]
        lines = [str(Grid(header, rows, "lrrrrll"))] if rows else []
        if len(shown) < listed:
            lines.append(f"... and {counted(listed - len(shown), 'rule')} with fewer rows.")
        return "\n".join(lines)


def has_idle_else(model: Model) -> bool:
    """Under `rules partition` no row gets to the else, so it is not worth listing."""
    return model.rule_list is not None and model.rule_list.partition is not None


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
    figures = (RuleFigures(name, then, n, n / total, stated(then)) for name, then, n in listed)
    return RuleTable(model, tuple(figures))


def rule_table(model: Model, totals: Totals) -> RuleTable:
    if isinstance(totals, ClassTotals):
        return RuleTable(model, tuple(_class_figures(model, totals)))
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
        show_observed(kind, rule.observed),
        show_interval(kind, rule.interval),
        print_value(rule.outcome.value),
        "(no rule matches)" if condition is None else print_expression(condition),
    ]


def _class_figures(model: Model, totals: ClassTotals) -> Iterator[RuleFigures]:
    width = len(totals.labels) + 1
    cells = np.bincount(
        totals.rule * width + totals.actual + 1, totals.count, n_slots(model) * width
    )
    counts = cells.astype(np.int64).reshape(-1, width)
    by_class = counts[:, 1:].sum(axis=0).tolist()
    rules = counted_rules(model, counts.sum(axis=1).tolist())
    for rule, class_counts in zip(rules, counts[:, 1:].tolist(), strict=False):
        code, known = totals.labels.index(rule.outcome.value), sum(class_counts)
        rule = replace(rule, known=known, class_counts=tuple(class_counts))
        if known:
            right = class_counts[code]
            rule = replace(
                rule,
                observed=right / known,
                interval=share_interval(right, known),
                strict_interval=share_interval(right, known, _STRICT_LEVEL),
                lift=ratio(right * sum(by_class), known * by_class[code]),
            )
        yield rule


def _number_figures(model: Model, totals: NumberTotals) -> Iterator[RuleFigures]:
    overall = ratio(totals.actual.sum(), totals.exposure.sum()) or 0.0
    rules = counted_rules(model, totals.rows.astype(np.int64).tolist())
    parts = (totals.known, totals.actual, totals.exposure, totals.scatter)
    sums = zip(rules, *(part.tolist() for part in parts), strict=False)
    for rule, known, actual, exposure, scatter in sums:
        rule = replace(rule, known=int(known))
        if exposure:
            observed = actual / exposure
            rule = replace(rule, observed=observed, lift=ratio(observed, max(overall, 0)))
        if exposure and model.target.kind is not TargetKind.NUMBER:
            strict = rate_interval(actual, exposure, _STRICT_LEVEL)
            rule = replace(rule, interval=rate_interval(actual, exposure), strict_interval=strict)
        elif exposure and known > 1:
            usual = mean_interval(observed, scatter, known)
            strict = mean_interval(observed, scatter, known, _STRICT_LEVEL)
            rule = replace(rule, interval=usual, strict_interval=strict)
        yield rule
