"""Measuring each rule's shares or value again, on the rows that it decides now."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.display import counted, listing
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.rules import Outcome, RuleList
from rulebook.ir.schema import Input, Kind, TargetKind
from rulebook.language.literals import print_name, print_value
from rulebook.logic.naming import rule_title
from rulebook.logic.results import with_outcomes
from rulebook.logic.simplify import Simplification
from rulebook.scoring.digits import printed_shares, printed_values
from rulebook.scoring.metrics import Floats
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.scoring.totals import known_pairs, read_answered
from rulebook.tables.columns import Table
from rulebook.tables.options import ReadOptions
from rulebook.tables.source import Source
from rulebook.tables.sources import source_of
from rulebook.tables.typed import conform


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
    listed = model.body
    if not isinstance(listed, RuleList):
        raise RulebookError(
            "An ensemble's members depend on each other and on their samples, so they cannot be "
            "measured again one by one. Use `fit --keep` to learn them afresh."
        )
    source = source_of(data, reading)
    table = read_answered(model, source)
    notes = list(table.notes)
    weights = _weights(model, source, sample_weight, notes)
    scores = predictor_of(model).score(table)
    estimate = _shares if model.target.kind is TargetKind.CLASS else _values
    used, measured = estimate(model, table, scores, weights)
    if not any(measured):
        raise RulebookError(
            f"No row has a usable value in {print_name(model.target.name)}, and a weight above 0. "
            "Give a table with the true answers."
        )
    outcomes = [new or old for old, new in zip(model.outcomes, measured, strict=True)]
    overrides = tuple(
        rule if rule.outcome.shares is None else replace(rule, outcome=outcome)
        for rule, outcome in zip(model.overrides, outcomes, strict=False)
    )
    after = replace(
        model, overrides=overrides, body=with_outcomes(listed, outcomes[len(overrides) :])
    )
    return Refit(after, (*notes, *_summary(model, after, measured, used)))


def with_measured_shares(
    simplified: Simplification, data: Any, reading: ReadOptions | None = None
) -> Simplification:
    """Shares in place of those that were dropped. A number is a decision, and stays."""
    if not (simplified.decisions_only and simplified.after.target.classes):
        return replace(simplified, notes=("No shares were dropped, so the data was not needed.",))
    measured = refit(simplified.after, data, reading)
    after = replace(measured.model, overrides=simplified.after.overrides)
    return replace(simplified, after=after, notes=measured.notes)


def _weights(model: Model, source: Source, given: str | None, notes: list[str]) -> Floats:
    name = given or recorded_weights(model)
    if name is None:
        return np.ones(source.n_rows)
    table = conform(source, [Input(name, Kind.NUMBER)], optional=() if given else (name,))
    if name not in table.columns:
        notes.append(f"The fit weighted rows by {print_name(name)}; here all count the same.")
        return np.ones(source.n_rows)
    weights: Floats = table.columns[name].values
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise RulebookError(
            f"Column {print_name(name)}, row {wrong.argmax() + 1}: a weight must be a number of 0 "
            "or more. Correct the cell."
        )
    return weights


def recorded_weights(model: Model) -> str | None:
    """The column of weights that the rules were fitted with."""
    name = dict(model.fitted.options).get("sample_weight") if model.fitted else None
    return name if isinstance(name, str) else None


Measured = tuple[NDArray[np.bool_], list[Outcome | None]]  # the rows used; None for no rows


def _shares(model: Model, table: Table, scores: Scores, weights: Floats) -> Measured:
    target = table.columns[model.target.name]
    used = ~target.is_missing() & ~target.is_unlisted() & (weights > 0)
    rule, actual, weights = scores.rule[used], target.values[used], weights[used]
    counts = _by_rule(model, rule, weights, actual, len(model.target.classes))
    seen = counts.sum(axis=1) > 0
    shares = iter(printed_shares(counts[seen]).tolist())
    pairs = zip(model.outcomes, seen, strict=True)
    return used, [replace(o, shares=tuple(next(shares))) if has else None for o, has in pairs]


def _values(model: Model, table: Table, scores: Scores, weights: Floats) -> Measured:
    used, pairs = known_pairs(model, table, scores)
    rule, weights = scores.rule[used], weights[used]
    amounts, extents = (
        _by_rule(model, rule, weights * part)[:, 0] for part in (pairs.actual, pairs.exposure)
    )
    seen = extents > 0
    total, extent = float(np.sum(weights * pairs.actual)), float(np.sum(weights * pairs.exposure))
    if model.target.kind is TargetKind.NUMBER or not total:
        values = amounts / np.where(seen, extents, 1)
        spread = float(np.std(pairs.actual)) if seen.any() else 0.0
    else:  # as in `fit`, one event at the overall rate keeps a small rule from claiming none
        values, spread = (amounts + 1) / (extents + extent / total), total / extent
    found = zip(model.outcomes, printed_values(values, spread).tolist(), seen, strict=True)
    return used, [replace(outcome, value=value) if has else None for outcome, value, has in found]


def _by_rule(
    model: Model, rule: NDArray[Any], amounts: Floats, column: Any = 0, width: int = 1
) -> Floats:
    """Sums, a line per rule. No row gets to a partition's else, which speaks for them all."""
    cells = rule.astype(np.int64) * width + column
    sums = np.bincount(cells, amounts, len(model.outcomes) * width).reshape(-1, width)
    if model.lists[0].partition and not (rule == len(sums) - 1).any():
        sums[-1] = sums.sum(axis=0)
    return sums.astype(np.float64)


def _summary(
    before: Model, after: Model, measured: Sequence[Outcome | None], used: NDArray[np.bool_]
) -> Iterator[str]:
    changed = sum(old != new for old, new in zip(before.outcomes, after.outcomes, strict=True))
    what = "shares" if before.target.classes else "values"
    rows = counted(int(used.sum()), "row")
    yield f"Measured on {rows}: the {what} of {counted(changed, 'rule')} changed."
    if not used.all():
        unused = counted(int((~used).sum()), "row")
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
