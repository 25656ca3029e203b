"""Each rule on the training rows beside the test rows, and what is wrong with it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from rulebook.display import NOTHING, Grid, decimals, percent
from rulebook.evaluation.per_rule import (
    OBSERVED_TITLES,
    RuleFigures,
    has_idle_else,
    rule_conditions,
    show_interval,
    show_observed,
)
from rulebook.ir.conditions import Expression
from rulebook.ir.model import Model
from rulebook.ir.schema import TargetKind
from rulebook.language.identity import recorded_weights
from rulebook.language.words import in_lines, literal, stated_share
from rulebook.reports.scored_table import ScoredTable

MOST_LISTED = 1000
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
    weighted = recorded_weights(model) is not None  # then the file's figures are not of real rows
    for number, (condition, figures) in enumerate(
        zip(rule_conditions(model), by_rule, strict=True)
    ):
        train, is_override = figures[0], number < len(model.overrides)
        is_policy = is_override and not model.target.classes
        found = {
            Flag.FALLS: len(figures) > 1 and _falls(model.target.kind, *figures),
            Flag.STALE: train.contradicted and not weighted and not is_policy,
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
    header = ["Rule", "If", "Then"]
    for sample in samples:
        header += (f"{sample.title}\n{what}" for what in ("rows", OBSERVED_TITLES[kind].lower()))
    rows = [
        [
            literal(review.name),
            _condition(review.condition),
            _outcome(model, review.figures[0]),
            *(cell for figures in review.figures for cell in _cells(kind, figures)),
            ", ".join(review.flags),
        ]
        for review in reviews
        if review.name in listed
    ]
    return Grid([*header, "Flags"], rows, "lll" + "rr" * len(samples) + "l")


def _falls(kind: TargetKind, train: RuleFigures, test: RuleFigures) -> bool:
    """Whether a precision drops, or another figure moves, by more than chance and `LEAST_GAP`.

    The interval of the difference is put together from the two intervals, as Newcombe does.
    """
    if train.observed is None or test.observed is None or not (train.interval and test.interval):
        return False
    gap = train.observed - test.observed
    if gap < 0 and kind is TargetKind.CLASS:
        return False
    reaches = train.observed - train.interval[gap < 0], test.observed - test.interval[gap >= 0]
    return abs(gap) > max(math.hypot(*reaches), LEAST_GAP * abs(train.observed))


def _condition(condition: Expression | None) -> str:
    return "no rule above matches" if condition is None else "\nand ".join(in_lines(condition))


def _outcome(model: Model, figures: RuleFigures) -> str:
    outcome = figures.outcome
    reason = None if outcome.reason is None else f"because: {literal(outcome.reason)}"
    lines = literal(outcome.value), stated_share(outcome, model.target), reason
    return "\n".join(filter(None, lines))


def _cells(kind: TargetKind, figures: RuleFigures) -> list[str]:
    if not figures.rows:
        return ["0", NOTHING]
    lines = [show_observed(kind, figures.observed)]
    lines += [show_interval(kind, figures.interval)] if figures.interval else []
    lines += [] if figures.lift is None else [f"lift {decimals(figures.lift, 2)}"]
    return [f"{figures.rows:,}\n{percent(figures.support)}", "\n".join(lines)]
