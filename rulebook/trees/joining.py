"""Which rules came from one split, and the condition that they have together."""

from __future__ import annotations

import re

from rulebook.compile.outline import outline
from rulebook.edit.statements import Place
from rulebook.errors import RulebookError
from rulebook.ir.conditions import Expression, conjunction, conjuncts
from rulebook.ir.guards import Atom
from rulebook.ir.valuesets import EVERYTHING, union
from rulebook.solver.boxes import box_of
from rulebook.solver.search import Search
from rulebook.solver.to_condition import condition_of


def siblings_in_list(place: Place) -> tuple[list[int], Expression | None]:
    """A rule and the next one, if that has just some of its conditions.

    None stands for the else.
    """
    rules, n_overrides = place.stage.named_rules, len(place.stage.overrides)
    for number in (place.number, place.number - 1):
        if not 0 <= number < len(rules) or number + 1 == n_overrides:
            continue
        wider = rules[number + 1] if number + 1 < len(rules) else None
        if (
            wider is None
            or wider.is_named_else
            or set(conjuncts(wider.condition)) < set(conjuncts(rules[number].condition))
        ):
            return [number, number + 1], wider.condition if wider else None
    raise RulebookError(
        "This rule is no side of a split, so there is nothing to join it with. Drop it instead."
    )


def siblings_in_tree(place: Place) -> tuple[list[int], Expression | None]:
    """The leaves under the split above a leaf, and the condition of that split's node."""
    stage, rules = place.stage, place.stage.named_rules
    parent = outline(stage).path_to(stage.rule_names[place.number])[-1].parent
    if place.rule and (twin := _twin_of(place)) is not None:
        numbers = sorted([place.number, twin])
    elif parent and parent.variable:
        numbers = sorted(node.rule for node in parent.walk() if node.rule is not None)
    else:
        raise RulebookError("These rules form no tree, so there is no split to undo.")
    if len(numbers) == len(stage.lists[0].rules):
        return numbers, None
    conditions = [rules[number].condition for number in numbers]
    common = [
        part
        for part in conjuncts(conditions[0])
        if all(part in conjuncts(one) for one in conditions)
    ]
    boxes = [box_of(stage.symbols.guard(one)) or {} for one in conditions]
    stated = box_of(stage.symbols.guard(conjunction(common))) or {}
    for variable in boxes[0]:
        hull = union(box.get(variable, EVERYTHING) for box in boxes)
        if not (stated.get(variable) or Search().possible(variable)).within(hull):
            common = [
                part
                for part in common
                if set(box_of(stage.symbols.guard(part)) or ()) != {variable}
            ]
            common += conjuncts(condition_of(Atom(variable, hull)))
    return numbers, conjunction(common)


def _twin_of(place: Place) -> int | None:
    """The other rule that `grow` made with this one, if that is still a leaf."""
    names = place.stage.rule_names
    twin = re.sub(r"_([12])$", lambda found: f"_{3 - int(found[1])}", names[place.number])
    return names.index(twin) if twin != names[place.number] and twin in names else None
