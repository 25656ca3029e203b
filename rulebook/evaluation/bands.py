"""A scorecard's bands on a table: rows, event rate, weight of evidence and information value."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.display import Grid, amount, decimals, listing, percent
from rulebook.evaluation.metrics import ratio
from rulebook.ir.conditions import conjunction
from rulebook.ir.guards import Atom, atoms_in
from rulebook.ir.model import Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.rules import Member
from rulebook.ir.schema import Kind
from rulebook.ir.valuesets import EVERYTHING, ValueSet
from rulebook.language.literals import print_value
from rulebook.language.words import in_signs, literal
from rulebook.scoring.predict import predictor_of
from rulebook.tables.sample import Sample
from rulebook.tables.table import Table

_EMPTY_BAND_ROWS = 0.5  # keeps the weight of evidence finite
_MOST_LABELS = 5
_LABEL = r'"(?:[^"\\]|\\.)*"|[^", ()]+'
_LABEL_LIST = re.compile(rf"(?<=in \()(?:(?:{_LABEL}), ){{{_MOST_LABELS + 1},}}(?:{_LABEL})(?=\))")


class BandFigures(NamedTuple):
    member: str
    band: str
    points: float
    rows: int
    share: float
    observed: float | None  # the event's rate, or the mean
    woe: float | None  # higher is safer
    iv: float | None


@dataclass(frozen=True, eq=False, repr=False)
class CardFigures:
    model: Model
    members: list[list[BandFigures]]

    def grid(self) -> Grid:
        is_rate, rows = bool(self.model.scale), []
        for bands in self.members:
            for place, band in enumerate(bands):
                cells = [
                    literal(band.member) * (not place),
                    band.band,
                    print_value(band.points),
                    f"{band.rows:,}",
                    percent(band.share),
                ]
                rates = [
                    percent(band.observed),
                    decimals(band.woe, 2),
                    decimals(band.iv),
                    decimals(sum(b.iv or 0 for b in bands)) * (not place),
                ]
                rows.append(cells + (rates if is_rate else [amount(band.observed)]))
        header = ["Input", "Band", "Points" if is_rate else "Adds", "Rows", "Share"]
        header += ["Event rate", "WoE", "IV", "Total IV"] if is_rate else ["Mean"]
        return Grid(header, rows, "ll" + "r" * (len(header) - 2))

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame([band for bands in self.members for band in bands])

    def __repr__(self) -> str:
        """Aligned text pads every line to the longest. A report wraps, so it keeps each label."""
        members = [
            [band._replace(band=with_few_labels(band.band)) for band in bands]
            for bands in self.members
        ]
        return str(replace(self, members=members).grid())


def with_few_labels(band: str) -> str:
    """A band's name with a count in place of the end of a long list of labels."""
    return _LABEL_LIST.sub(lambda found: listing(re.findall(_LABEL, found[0]), _MOST_LABELS), band)


def card_figures(model: Model, table: Table, sample: Sample) -> CardFigures:
    assert model.ensemble
    known = sample.weight * ~np.isnan(sample.y)
    y = sample.y == 1 - model.scale.safe if model.scale else np.nan_to_num(sample.y)
    members = []
    for member, reached in zip(
        model.ensemble.members, predictor_of(model).member_rules(table).T, strict=True
    ):
        size = len(member.body.outcomes)
        rows, weight, whole, events = (
            np.bincount(reached, by, size) for by in (None, sample.weight, known, known * y)
        )
        woe, iv = (
            _evidence(whole - events, events, known.mean()) if model.scale else [[None] * size] * 2
        )
        columns = (
            [member.name] * size,
            band_names(model, member),
            [float(outcome.value) for outcome in member.body.outcomes],
            rows.tolist(),
            (weight / weight.sum()).tolist(),
            map(ratio, events.tolist(), whole.tolist()),
        )
        members.append([BandFigures(*band) for band in zip(*columns, woe, iv, strict=True)])
    return CardFigures(model, members)


def _evidence(
    others: NDArray[Any], events: NDArray[Any], row: float
) -> Sequence[Sequence[float | None]]:
    if not (others.any() and events.any()):
        return [[None] * len(events)] * 2
    good, bad = (np.where(w > 0, w, _EMPTY_BAND_ROWS * row) / w.sum() for w in (others, events))
    woe = np.where(others + events > 0, np.log(good / bad), math.nan)
    return [[v if v == v else None for v in part.tolist()] for part in (woe, (good - bad) * woe)]


def band_names(model: Model, member: Member) -> list[str]:
    """What each band takes once those above it have had their rows."""
    guards = [model.symbols.guard(rule.condition) for rule in member.body.rules]
    variables = {part.variable for guard in guards for part in atoms_in(guard)}
    names = [*(in_signs(rule.condition) for rule in member.body.rules), "all others"]
    if len(variables) != 1 or not all(isinstance(guard, Atom) for guard in guards):
        return names
    (variable,), taken = variables, ~EVERYTHING
    declared = replace(variable.declared, missing_as=None)
    if (
        variable.derivation is not None
        or declared.kind is Kind.LABELS
        or declared.kind is Kind.BOOLEAN
    ):
        return (
            [in_signs(rule.condition, subject=False) for rule in member.body.rules] + names[-1:]
            if variable.derivation is None
            else names
        )
    for place, values in enumerate(
        [*(g.values for g in guards if isinstance(g, Atom)), EVERYTHING]
    ):
        is_code = (
            place < len(guards)
            and getattr(member.body.rules[place].condition, "operator", "") == "="
        )
        own = values - taken
        own = own.with_missing(own.missing and variable.declared.missing_as is None)
        if declared.labels:
            own = own - ValueSet.of_codes([declared.other_code], declared.n_codes)
        names[place] = in_signs(conjunction(phrase(declared, own)), subject=False)
        taken = taken if is_code else taken | values
    return names
