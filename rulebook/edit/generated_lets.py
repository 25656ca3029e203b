"""The named conditions that `fit` writes for splits with surrogates, as against people's lets."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from rulebook.ir.conditions import names_in
from rulebook.ir.model import Let, Model
from rulebook.ir.rules import Rule
from rulebook.ir.source import NO_COMMENTS


def lets_to_keep(model: Model, rules: Iterable[Rule]) -> tuple[Let, ...]:
    """People's lets, and the fitted ones that these rules or those lets still need."""
    if not model.lets:
        return ()
    needed = {name for rule in rules for name in names_in(rule.condition)}
    kept = []
    for let in reversed(model.lets):
        if let.name in needed or not let.generated or let.comments != NO_COMMENTS:
            kept.append(let)
            needed |= names_in(let.expression)
    return tuple(reversed(kept))


def without_idle_splits(model: Model) -> Model:
    rules = (rule for listed in model.lists for rule in listed.rules)
    return replace(
        model,
        lets=lets_to_keep(model, (*model.overrides, *rules, *model.action_rules)),
    )
