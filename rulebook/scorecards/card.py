"""The search's terms as members with bands, and their scores as points."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from rulebook.arrays import Floats, Mask
from rulebook.ir.conditions import Compare, Constant, Expression, IsMissing, Name, conjunction
from rulebook.ir.model import Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.rewrite import with_outcomes
from rulebook.ir.rules import Else, Member, Outcome, Rule, RuleList
from rulebook.ir.valuesets import ValueSet
from rulebook.scorecards.bins import MISSING_BIN, Bins
from rulebook.scorecards.search import Card, TermSearch
from rulebook.training.rounding import printed_values

_PENDING = Outcome(0.0)


def members_of(
    card: Card, search: TermSearch, bins: Sequence[Bins]
) -> tuple[list[Member], list[Floats]]:
    """The members, inputs in the table's order and then pairs; and the score of each band."""
    weights = dict(zip(card.terms, card.fit.weights[1:].tolist(), strict=True))
    members, scores = [], []
    for column in sorted({term[0].column for term in weights if len(term) == 1}):
        tests = [term[0] for term in weights if len(term) == 1 and term[0].column == column]
        score = sum(weights[test,] * search.levels[test[:2]].astype(float) for test in tests)
        holds = np.array([search.holds[test[:2]] for test in tests])
        conditions, own = _bands(bins[column], holds, np.asarray(score))
        members.append(_member(bins[column].declared.name, conditions))
        scores.append(own)
    for term in (term for term in weights if len(term) == 2):
        parts = [
            p
            for t in term
            for p in _phrased(bins[t.column], bins[t.column].values(search.test_holds(t)))
        ]
        name = " and ".join(bins[test.column].declared.name for test in term)
        taken = {one.name for one in members}
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        members.append(_member(next(n for n in names if n not in taken), [conjunction(parts)]))
        scores.append(np.array([weights[term], 0.0]))
    return members, scores


def _member(name: str, conditions: Sequence[Expression]) -> Member:
    return Member(
        name, RuleList(tuple(Rule(None, one, _PENDING) for one in conditions), Else(_PENDING))
    )


def _phrased(bins: Bins, values: ValueSet) -> list[Expression]:
    declared = bins.declared
    if declared.missing_as is not None:
        values = values.as_compared(declared)
    return phrase(declared, values)


def _bands(bins: Bins, holds: Mask, scores: Floats) -> tuple[list[Expression], Floats]:
    """Blanks and codes come first. Then each cut is stated once, from the lowest up."""
    declared, place, n_ranked = bins.declared, np.arange(len(scores)), bins.n_ranked
    _, band = np.unique(holds[:, :n_ranked], axis=1, return_inverse=True)
    firsts = sorted(np.unique(band.ravel(), return_index=True)[1].tolist())
    sets = [np.isin(place, np.flatnonzero(band.ravel() == band.flat[first])) for first in firsts]
    if bins.of_code is not None:
        unseen = bins.of_code[-1]  # whose band is the `else`
        order = sorted(range(len(sets)), key=lambda i: (sets[i][unseen], -scores[firsts[i]]))
        firsts, sets = [firsts[i] for i in order], [sets[i] for i in order]
    apart = [b for b in (MISSING_BIN, *range(n_ranked, MISSING_BIN)) if holds[:, b].any()]
    nearest = int(np.abs(scores[firsts] - scores[MISSING_BIN]).argmin())
    name = Name(declared.name)
    conditions: list[Expression] = [
        IsMissing(name)
        if b == MISSING_BIN
        else Compare(name, "=", Constant(bins.specials[b - n_ranked]))
        for b in apart
    ]
    for number, chosen in enumerate(sets[:-1]):
        values = (
            bins.values(chosen) if bins.of_code is not None else _up_to(bins, firsts[number + 1])
        )
        takes_blanks = number == nearest and MISSING_BIN not in apart
        conditions.append(conjunction(_phrased(bins, values.with_missing(takes_blanks))))
    return conditions, scores[apart + firsts]


def _up_to(bins: Bins, end: int) -> ValueSet:
    return replace(bins, specials=()).values(np.arange(MISSING_BIN + 1) < end)


def with_points(
    model: Model, base: float, scores: Sequence[Floats], spread: float, held: Container[str] = ()
) -> Model:
    """Scores are log-odds of the event, or numbers whose spread says how to round them.

    An input's lowest band gets 0, and so does the `else` of a pair.
    """
    card = model.ensemble
    assert card
    scale, members = card.scale, []
    per_unit = -1 / card.steepness if scale else 1.0
    base = base * per_unit + (scale.points_at(1) if scale else 0)
    for member, own in zip(card.members, scores, strict=True):
        if member.name not in held:
            points = own * per_unit
            zero = points.min() if member.name in model.symbols.terms else points[-1]
            rounded = (
                np.rint(points - zero) + 0.0 if scale else printed_values(points - zero, spread, 3)
            )
            base += zero + float(np.mean(points - zero - rounded))
            member = replace(
                member, body=with_outcomes(member.body, [*map(Outcome, rounded.tolist())])
            )
        members.append(member)
    start = (
        scale.start(round(base))
        if scale
        else (float(printed_values(np.array([base]), spread, 4)[0]),)
    )
    return replace(model, body=replace(card, members=tuple(members), start=start))
