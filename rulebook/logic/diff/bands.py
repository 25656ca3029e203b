"""Which bands of a scorecard were added, removed or given other points or reasons."""

from __future__ import annotations

from collections.abc import Iterator

from rulebook.ir.model import ELSE, Model
from rulebook.ir.reasons import points_lost, reason_of
from rulebook.language.literals import print_name, print_value
from rulebook.language.printer import print_expression, print_reason

MOVED_POINTS = "Points that moved:"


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
    return ["\n".join([MOVED_POINTS, *lines])] if lines else []


def changed_reasons(old: Model, new: Model, by_place: bool) -> list[str]:
    """One note, if parts of two scorecards give other reasons. Parts pair by name or by place."""
    before, after = _reasons(old, by_place), _reasons(new, by_place)
    lines = [
        f"  {before[part]} -> {reason}"
        for part, reason in after.items()
        if before.get(part, reason) != reason
    ]
    return ["\n".join(["Reasons that changed:", *lines])] if lines else []


def _reasons(model: Model, by_place: bool) -> dict[int | str, str]:
    """Those of the parts in which a row can lose points."""
    parts = model.ensemble.members if model.ensemble and model.scale else ()
    return {
        place if by_place else part.name: print_reason(*reason_of(part)).strip()
        for place, part in enumerate(parts)
        if any(points_lost(part))
    }


def _bands(model: Model) -> Iterator[tuple[str, str]]:
    card = model.ensemble
    assert card
    yield "base", print_value(card.base_points)
    for member in card.members:
        names = [*(f"if {print_expression(rule.condition)}" for rule in member.body.rules), ELSE]
        for name, outcome in zip(names, member.body.outcomes, strict=True):
            yield f"{print_name(member.name)}, {name}", print_value(outcome.value)
