"""Estimating the points of given bands on a table."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.display import counted
from rulebook.distillation.synthetic import encoded_values
from rulebook.distillation.training_set import mean_and_spread
from rulebook.errors import RulebookError
from rulebook.evaluation.totals import answered_rows
from rulebook.ir.conditions import IsMissing
from rulebook.ir.model import Model
from rulebook.ir.rules import Member
from rulebook.ir.schema import Kind
from rulebook.language.literals import print_name
from rulebook.logic.diff.bands import moved_points
from rulebook.options import option_name, tell
from rulebook.scorecards.card import with_points
from rulebook.scorecards.newton import Problem
from rulebook.scoring.predict import predictor_of
from rulebook.solver.definitions import input_names, variables_in
from rulebook.tables.arrow import from_numpy, to_numpy
from rulebook.tables.directions import recorded_directions
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import row_weight
from rulebook.tables.spelling import find_names
from rulebook.tables.table import Table
from rulebook.training.refit import Refit

RIDGE = 2.0


def refit_card(
    model: Model,
    data: Any,
    reading: ReadOptions | None,
    sample_weight: str | None,
    hold: Collection[str],
) -> Refit:
    """The members in `hold` keep their points. Rows that an override decides do not count."""
    assert model.ensemble
    names = [member.name for member in model.ensemble.members]
    held = (
        set(
            find_names(hold, names, f"{option_name('hold')} names no part of the card. It").values()
        )
        if hold
        else set()
    )
    table, sample, used = answered_rows(model, data, reading, sample_weight)
    used &= predictor_of(model).score(table).rule < 0
    y = sample.y[used] == 1 - model.scale.safe if model.scale else sample.y[used]
    if len(y) < 2 or y.min() == y.max():
        raise RulebookError(f"The rows show only one value of {print_name(model.target.name)}.")
    weight = sample.weight[used]
    after = measured_points(
        model,
        table.take(used),
        y.astype(float),
        weight / row_weight(weight),
        recorded_directions(model),
        held,
    )
    moved = moved_points(model, after) or ["No points moved."] * bool(model.scale)
    tell(table.notes)
    notes = [*table.notes, f"Measured on {counted(len(y), 'row')}.", *moved]
    if after != model and not held:
        notes.append(
            "These points follow the outcomes alone, where `scorecard` smooths them, so they move "
            f"even on the same rows. {option_name('hold')} keeps those of a part."
        )
    return Refit(after, tuple(notes))


def measured_points(
    model: Model,
    table: Table,
    y: Floats,
    weight: Floats,
    directions: Mapping[str, int],
    held: Collection[str] = (),
    keeps_shape: bool = False,
) -> Model:
    """A step between two bands that would go the wrong way is given up, so the two are alike."""
    card = model.ensemble
    assert card
    reached = predictor_of(model).member_rules(table)
    per_point = -card.steepness if card.scale else 1.0
    stated = [np.array([float(o.value) for o in m.body.outcomes]) * per_point for m in card.members]
    steps: list[tuple[int, Floats, float]] = []  # a member, the bands above the step, its sign
    for number, member in enumerate(card.members):
        if member.name not in held:
            own = _steps(
                model, member, reached[:, number], stated[number], table, directions, keeps_shape
            )
            steps += ((number, *step) for step in own)
    firsts, group = _alike(reached, [len(own) for own in stated])
    whole, patterns = np.bincount(group, weight), reached[firsts]
    spread = 1.0 if card.scale else mean_and_spread(y, weight)[1] or 1.0
    means = np.bincount(group, weight * y) / whole / spread
    offset = sum(
        own[patterns[:, i]] / spread for i, own in enumerate(stated) if card.members[i].name in held
    )
    problem = Problem(means, np.asarray(whole, float), bool(card.scale), RIDGE, offset)
    while True:
        terms = np.array([np.ones(len(whole)), *(bands[patterns[:, i]] for i, bands, _ in steps)])
        weights = problem.fit(terms, np.zeros(len(terms)), 60).weights * spread
        wrong = weights[1:] * [sign for _, _, sign in steps]
        if wrong.min(initial=0) >= 0:
            break
        del steps[int(wrong.argmin())]
    scores = [np.zeros(len(own)) for own in stated]
    for (number, bands, _), size in zip(steps, weights[1:], strict=True):
        scores[number] += size * bands
    return with_points(model, float(weights[0]), scores, spread, held)


def _alike(reached: NDArray[Any], sizes: Sequence[int]) -> tuple[Integers, Integers]:
    """One row of each pattern of bands, and each row's pattern."""
    key, room = np.zeros(len(reached), np.int64), 1
    for bands, size in zip(reached.T, sizes, strict=True):
        if room * size >= 2**62:
            key, room = np.unique(key, return_inverse=True)[1], len(key)
        key, room = key * size + bands, room * size
    group = to_numpy(from_numpy(key).dictionary_encode().indices, np.int32).astype(np.intp)
    firsts = np.empty(group.max() + 1, np.intp)
    firsts[group] = np.arange(len(group))
    return firsts, group


def _steps(
    model: Model,
    member: Member,
    reached: NDArray[Any],
    stated: Floats,
    table: Table,
    directions: Mapping[str, int],
    keeps_shape: bool,
) -> list[tuple[Floats, float]]:
    """The bands in rising order of their input, each step with the sign that it must have, or 0."""
    guards = [model.symbols.guard(rule.condition) for rule in member.body.rules]
    read = input_names(variables_in(guards))
    place = np.arange(len(stated))
    is_apart = np.array(
        [
            *(
                isinstance(r.condition, IsMissing) or getattr(r.condition, "operator", "") == "="
                for r in member.body.rules
            ),
            False,
        ]
    )
    column = table.columns[next(iter(read))] if len(read) == 1 else None
    if column is None or column.declared.kind is Kind.LABELS:
        is_bound = not read.isdisjoint(directions)
        return [
            ((place == b) * 1.0, is_bound * np.sign(stated[b] - stated[-1])) for b in place[:-1]
        ]
    values = np.nan_to_num(encoded_values(column), nan=column.declared.encoded_missing)
    lowest = np.full(len(stated), np.inf)
    np.fmin.at(lowest, reached, values)
    is_apart &= not column.declared.is_coded or np.isinf(lowest)
    ranked = place[~is_apart & np.isfinite(lowest)]
    ranked = ranked[lowest[ranked].argsort()]
    steps = [((place == b) * 1.0, 0.0) for b in place[is_apart]]
    for at in range(1, len(ranked)):
        as_it_is = keeps_shape * np.sign(stated[ranked[at]] - stated[ranked[at - 1]])
        # A band that no row reaches follows the one before it.
        above = np.isin(place, ranked[at:])
        for band in place[1:][~is_apart[1:] & np.isinf(lowest[1:])]:
            above[band] = above[band - 1]
        steps.append((above * 1.0, directions.get(column.declared.name, as_it_is)))
    return steps
