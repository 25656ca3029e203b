"""Measuring each rule's shares or value again, on the rows that it decides now."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.display import counted, listing
from rulebook.edit.naming import rule_title
from rulebook.errors import RulebookError
from rulebook.evaluation.per_rule import has_idle_else
from rulebook.evaluation.totals import answered_rows
from rulebook.ir.model import Model
from rulebook.ir.rewrite import with_model_outcomes
from rulebook.ir.rules import Outcome
from rulebook.language.identity import recorded_setting
from rulebook.language.literals import print_value
from rulebook.logic.simplify.run import Simplification
from rulebook.options import option_name, tell
from rulebook.scoring.predict import predictor_of
from rulebook.tables.directions import recorded_directions
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import Sample
from rulebook.training.measure import measured_outcomes
from rulebook.training.tasks import Classes, task_for


@dataclass(frozen=True, repr=False)
class Refit:
    model: Model
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join(self.notes)


def refit(
    model: Model, data: Any, reading: ReadOptions | None = None, sample_weight: str | None = None
) -> Refit:
    """Conditions, classes and reasons stay. So does an override, except for shares that it states.

    Rows are weighted by the column `sample_weight`, by default the one that `fit` used.
    """
    refuse_unmeasurable(model)
    table, sample, used = answered_rows(model, data, reading, sample_weight)
    deciding, sample = (
        predictor_of(model).score(table).rule[used],
        sample.take(np.flatnonzero(used)),
    )
    result = refit_on(
        model, deciding, sample, sample.row_weight, int(used.sum()), int((~used).sum())
    )
    tell(table.notes)
    return replace(result, notes=(*table.notes, *result.notes))


def refuse_unmeasurable(model: Model) -> None:
    if model.target.is_action:
        raise RulebookError("A `decide` list has no shares to measure. Use `evaluate`.")
    if model.ensemble:
        raise RulebookError(
            "An ensemble's members depend on each other and on their samples, so they cannot be "
            f"measured again one by one. Use `fit` with {option_name('keep')} to learn them afresh."
        )


def refit_on(
    model: Model,
    deciding: NDArray[Any],
    sample: Sample,
    row_weight: float,
    n_used: int,
    n_unused: int,
) -> Refit:
    """`deciding` has the rule of each of the sample's rows, which may stand for many."""
    task, sample = task_for(model.target, sample)
    if isinstance(task, Classes):
        task = replace(task, smoothing=recorded_setting(model, "smoothing", 0.0) * row_weight)
    *measured, overall = measured_outcomes(
        model, task, deciding, sample, recorded_directions(model)
    )
    if has_idle_else(model):  # no row gets there, so it speaks for them all
        measured[-1] = measured[-1] or overall
    outcomes = [
        _measured_again(old, new, number < len(model.overrides))
        for number, (old, new) in enumerate(zip(model.outcomes, measured, strict=True))
    ]
    after = with_model_outcomes(model, outcomes)
    return Refit(after, tuple(_summary(model, after, measured, n_used, n_unused)))


def _measured_again(old: Outcome, new: Outcome | None, is_override: bool) -> Outcome:
    if new is None or (is_override and old.shares is None):
        return old
    return replace(old, shares=new.shares) if new.shares else replace(old, value=new.value)


def with_measured_shares(
    simplified: Simplification, data: Any, reading: ReadOptions | None = None
) -> Simplification:
    """Shares in place of those that were dropped. A number is a decision, and stays."""
    if not (simplified.decisions_only and simplified.after.target.classes):
        return replace(simplified, notes=("No shares were dropped, so the data was not needed.",))
    measured = refit(simplified.after, data, reading)
    after = replace(measured.model, overrides=simplified.after.overrides)
    return replace(simplified, after=after, notes=measured.notes)


def _summary(
    before: Model, after: Model, measured: Sequence[Outcome | None], n_used: int, n_unused: int
) -> Iterator[str]:
    changed = sum(old != new for old, new in zip(before.outcomes, after.outcomes, strict=True))
    what = "shares" if before.target.classes else "values"
    rows = counted(n_used, "row")
    yield f"Measured on {rows}: the {what} of {counted(changed, 'rule')} changed."
    if n_unused:
        unused = counted(n_unused, "row")
        yield f"Left out for want of a usable target or weight: {unused}."
    names, first = list(map(rule_title, before.rule_names)), len(before.overrides)
    if idle := [names[i] for i in range(first, len(names)) if measured[i] is None]:
        yield f"Left as they were, since no row got there: {listing(idle)}."
    classes = before.target.classes
    outvoted = [
        f"{names[i]} ({print_value(classes[int(np.argmax(new.shares))])})"
        for i, new in enumerate(after.outcomes)
        if i >= first and new.shares and new.shares[classes.index(new.value)] < max(new.shares)
    ]
    if outvoted:
        yield f"Decisions are kept, but another class is more common in {listing(outvoted)}."
