"""Which bands of a scorecard were added, removed or given other points."""

from __future__ import annotations

from collections.abc import Iterator

from rulebook.ir.model import ELSE, Model
from rulebook.language.literals import print_name, print_value
from rulebook.language.printer import print_expression


def moved_points(old: Model, new: Model) -> list[str]:
    """One note, if both are scorecards and they differ."""
    if not (old.scale and new.scale):
        return []
    before, after = dict(_bands(old)), dict(_bands(new))
    lines = [
        f"  {band}: {before.get(band, 'new')} -> {after.get(band, 'gone')}"
        for band in before | after
        if before.get(band) != after.get(band)
    ]
    return ["\n".join(["Points that moved:", *lines])] if lines else []


def _bands(model: Model) -> Iterator[tuple[str, str]]:
    card = model.ensemble
    assert card and card.scale and card.start
    yield "base", print_value(card.start[card.scale.safe])
    for member in card.members:
        names = [*(f"if {print_expression(rule.condition)}" for rule in member.body.rules), ELSE]
        for name, outcome in zip(names, member.body.outcomes, strict=True):
            yield f"{print_name(member.name)}, {name}", print_value(outcome.value)
