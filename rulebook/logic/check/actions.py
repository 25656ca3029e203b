"""Rules of a `decide` list that wait for a prediction which no row can get."""

from __future__ import annotations

from collections.abc import Container, Iterator

from rulebook.edit.flatten import flattened
from rulebook.edit.naming import title
from rulebook.ir.conditions import Between, Constant, IsMissing, Name, Or, conjunction, span_of
from rulebook.ir.model import POINTS_TOTAL, PROBABILITY_OF_EVENT, Model
from rulebook.ir.source import Span
from rulebook.language.diagnostics import Diagnostic, error
from rulebook.solver.regions import Regions


def unreached_actions(model: Model, reported: Container[Span | None] = ()) -> Iterator[Diagnostic]:
    for number in idle_actions(model):
        rule = model.final.named_rules[number]
        if rule.span is None or not (rule.span in reported or span_of(rule.condition) in reported):
            message = f"No row reaches {title(rule)}, given what the file can predict."
            fix = "Correct its cut-off, or delete it. A probability of 30% is written 0.3."
            yield error("shadowed", message, rule.span, fix)


def idle_actions(model: Model) -> list[int]:
    """The numbers of the rules that are proven to decide no row."""
    if model.strategy is None:
        return []
    final = model.final
    numbers = range(len(final.named_rules))
    if flat := flattened(model):
        regions, live = Regions(flat.model), set()
        for copy, origin in enumerate(flat.origins[:-1]):
            if origin not in live and regions.gets_past(copy, range(copy)) is not False:
                live.add(origin)
        return [number for number in numbers if number not in live]
    bounds = (
        Or((Between(Name(name), Constant(low), Constant(high)), IsMissing(Name(name))))
        for name, (low, high) in _ranges(model).items()
        if name in final.symbols.terms
    )
    regions, possible = Regions(final), final.symbols.guard(conjunction(list(bounds)))
    return [number for number in numbers if regions.reaching(number, possible).possible is False]


def _ranges(model: Model) -> dict[str, tuple[float, float]]:
    ranges = {PROBABILITY_OF_EVENT: (0.0, 1.0)}
    if (card := model.ensemble) and card.scale and card.start:
        points = [[float(one.value) for one in listed.outcomes] for listed in model.lists]
        base = card.base_points
        ranges[POINTS_TOTAL] = base + sum(map(min, points)), base + sum(map(max, points))
    return ranges
