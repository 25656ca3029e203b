"""Each rule on the training rows beside the test rows, and what is wrong with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from rulebook.display import NOTHING, Grid, decimals, percent
from rulebook.evaluation.intervals import differ
from rulebook.evaluation.per_rule import (
    RuleFigures,
    has_idle_else,
    rule_conditions,
    show_interval,
    show_observed,
)
from rulebook.ir.conditions import Expression
from rulebook.ir.model import Model
from rulebook.ir.schema import Label, TargetKind
from rulebook.language.identity import recorded_weights
from rulebook.language.words import in_lines, literal, stated_share
from rulebook.reports.scored_table import ScoredTable
from rulebook.tables.directions import recorded_directions

MOST_LISTED = 1000
LEAST_RATE_GAP = 0.15  # of an event's own rate, or of its complement if that is smaller
LEAST_GAP = 0.03  # of the training figure; on huge tables smaller gaps are sure but idle


class Flag(StrEnum):
    FALLS = "does not hold up"
    STALE = "misstated"
    THIN = "thin"
    IDLE = "never fires"


class Review(NamedTuple):
    condition: Expression | None
    figures: Sequence[RuleFigures]  # on the training rows, then on any test rows
    flags: tuple[Flag, ...]
    is_override: bool

    @property
    def name(self) -> str:
        return self.figures[0].name


def review_rules(model: Model, samples: Sequence[ScoredTable]) -> list[Review]:
    """The overrides, and then the rules."""
    reviews = []
    by_rule = zip(*(sample.evaluation.rules for sample in samples), strict=True)
    lacks_weights = recorded_weights(model) is not None and samples[0].table.weights is None
    given_to = Counter(model.outcomes if recorded_directions(model) else ())
    for number, (condition, figures) in enumerate(
        zip(rule_conditions(model), by_rule, strict=True)
    ):
        train, is_override = figures[0], number < len(model.overrides)
        is_policy = is_override and not model.target.classes
        is_own = not (lacks_weights or is_policy or given_to[train.outcome] > 1)
        found = {
            Flag.FALLS: len(figures) > 1 and _falls(model.target.kind, *figures),
            Flag.STALE: is_own and train.shown.contradicted,
            Flag.THIN: train.thin and any(one.rows for one in figures),
            Flag.IDLE: not any(one.rows for one in figures),
        }
        flags = tuple(flag for flag in Flag if found[flag])
        reviews.append(Review(condition, figures, flags, is_override))
    return reviews[:-1] if has_idle_else(model) else reviews


def rules_grid(model: Model, samples: Sequence[ScoredTable], reviews: Sequence[Review]) -> Grid:
    """Past `MOST_LISTED` rules: those that do not hold up, and then those with the most rows."""
    kind = model.target.kind
    ranked = sorted(reviews, key=lambda r: (Flag.FALLS not in r.flags, -r.figures[0].rows))
    listed = {review.name for review in ranked[:MOST_LISTED]}
    header, measured = ["Rule", "If", "Then"], samples[0].evaluation.rules
    title = measured.title[0].lower() + measured.title[1:]
    for sample in samples:
        header += (f"{sample.title}\n{what}" for what in ("rows", title))
    rows = [
        [
            literal(review.name),
            _condition(review.condition),
            _outcome(model, review.figures[0], measured.event),
            *(cell for figures in review.figures for cell in _cells(kind, figures)),
            ", ".join(review.flags),
        ]
        for review in reviews
        if review.name in listed
    ]
    return Grid([*header, "Flags"], rows, "lll" + "rr" * len(samples) + "l")


def _falls(kind: TargetKind, trained: RuleFigures, tested: RuleFigures) -> bool:
    """Whether a precision drops, or another figure moves, by more than chance and the least gap."""
    train, test = trained.shown, tested.shown
    if train.observed is None or test.observed is None or not (train.interval and test.interval):
        return False
    gap, least = train.observed - test.observed, LEAST_GAP * abs(train.observed)
    if trained.event:
        least = LEAST_RATE_GAP * min(train.observed, 1 - train.observed)
    elif gap < 0 and kind is TargetKind.CLASS:
        return False
    return abs(gap) > least and differ(train.observed, train.interval, test.observed, test.interval)


def _condition(condition: Expression | None) -> str:
    return "no rule above matches" if condition is None else "\nand ".join(in_lines(condition))


def _outcome(model: Model, figures: RuleFigures, event: Label | None) -> str:
    outcome = figures.outcome
    reason = None if outcome.reason is None else f"because: {literal(outcome.reason)}"
    lines = literal(outcome.value), stated_share(outcome, model.target, event), reason
    return "\n".join(filter(None, lines))


def _cells(kind: TargetKind, figures: RuleFigures) -> list[str]:
    if not figures.rows:
        return ["0", NOTHING]
    shown = figures.shown
    lines = [show_observed(kind, shown.observed)]
    lines += [show_interval(kind, shown.interval)] if shown.interval else []
    lines += [] if shown.lift is None else [f"lift {decimals(shown.lift, 2)}"]
    lines += (
        [] if figures.share_of_events is None else [f"{percent(figures.share_of_events)} of events"]
    )
    return [f"{figures.rows:,}\n{percent(figures.support)}", "\n".join(lines)]
