"""Moving a threshold in every rule that holds it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import cache
from typing import Any

from rulebook.display import listing, suggestion
from rulebook.errors import RulebookError
from rulebook.ir import conditions as c
from rulebook.ir.model import Model
from rulebook.ir.rewrite import rewritten, with_lists
from rulebook.ir.rules import Group, Rule
from rulebook.ir.schema import Value
from rulebook.language.literals import print_name, print_value
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_model
from rulebook.language.statements import StatementReader


def with_moved_cut(model: Model, name: str, old: Any, new: Any) -> Model:
    """In every comparison of the input or let with that value."""
    if name not in (known := [*model.symbols.terms, *model.final.symbols.terms]):
        raise RulebookError(f"There is no input `{name}`. {suggestion(name, known, '')}")
    if model.ensemble:  # read again, so that its members have their groups
        model = read_rules(print_model(model), as_trees=False).model or model
    old, new, cuts = _constant(old), _constant(new), dict[Value, None]()

    declared = next((one for one in model.inputs if one.name == name), None)

    def is_old(part: c.Expression) -> bool:
        """A day stands for its midnight too."""
        if not isinstance(part, c.Constant):
            return False
        is_moment = isinstance(old, date) and isinstance(part.value, date)
        return (
            declared.encode(part.value) == declared.encode(old)
            if declared and is_moment
            else part.value == old
        )

    def moved(node: c.Expression) -> c.Expression | None:
        if not isinstance(node, c.Compare | c.Between) or c.Name(name) not in c.children(node):
            return None
        cuts.update({one.value: None for one in c.children(node) if isinstance(one, c.Constant)})
        changed: c.Expression = rewritten(
            node, lambda part: c.Constant(_as_kind_of(part, new)) if is_old(part) else None
        )
        return changed

    @cache
    def group(own: Group) -> Group:
        return replace(own, condition=rewritten(own.condition, moved))

    def rules(own: Sequence[Rule]) -> tuple[Rule, ...]:
        return tuple(
            replace(r, condition=rewritten(r.condition, moved), groups=(*map(group, r.groups),))
            for r in own
        )

    after = with_lists(model, lambda listed: replace(listed, rules=rules(listed.rules)))
    lets = tuple(replace(let, expression=rewritten(let.expression, moved)) for let in model.lets)
    after = replace(after, overrides=rules(model.overrides), lets=lets)
    if strategy := model.strategy:
        body = replace(strategy.body, rules=rules(strategy.body.rules))
        after = replace(
            after, strategy=replace(strategy, body=body, overrides=rules(strategy.overrides))
        )
    if not any(is_old(c.Constant(one)) for one in cuts):
        found = (
            f"Its cuts are {listing([*map(print_value, sorted(cuts))], 20)}."
            if cuts
            else "It has none."
        )
        raise RulebookError(f"No rule cuts {print_name(name)} at {print_value(old)}. {found}")
    return after


def _as_kind_of(old: Any, new: Value) -> Value:
    is_day_for_time = isinstance(old.value, datetime) and type(new) is date
    return datetime.combine(new, time()) if is_day_for_time else new  # type: ignore[arg-type]


def _constant(given: Any) -> Value:
    """Text is read as the rule file would, and else is a label."""
    if isinstance(given := given.item() if hasattr(given, "item") else given, str):
        (statement,) = [*StatementReader(f"else {given}")][:1]
        value = statement.tree and statement.tree.children[0].children[0].value
        return given if value is None else value
    if not isinstance(given, int | float | date) or given != given:
        raise RulebookError(f"A cut is a number, a date or a label, not {given!r}.")
    return given
