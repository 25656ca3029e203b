"""Boxes: regions given by one value set per variable."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import product
from typing import NamedTuple

from rulebook.ir.guards import ALWAYS, AllOf, AnyOf, Atom, Guard, Variable, all_of
from rulebook.ir.valuesets import EVERYTHING, NOTHING, ValueSet

_MOST_MULTIPLIED = 6

# A variable that is left out may have any value.
Box = dict[Variable, ValueSet]


class Term(NamedTuple):
    """The rows in a box that also match `rest`, which holds any `or` across variables."""

    box: Box
    rest: Guard | None = None


def terms_of(guard: Guard) -> list[Term]:
    """The guard as a union of terms. An `or` is multiplied out only where that makes few."""
    if isinstance(guard, AnyOf):
        return [term for part in guard.parts for term in terms_of(part)]
    parts = guard.parts if isinstance(guard, AllOf) else (guard,)
    box = {part.variable: part.values for part in parts if isinstance(part, Atom)}
    nested = [part for part in parts if not isinstance(part, Atom)]
    if not nested:
        return [Term(box)]
    choices = [terms_of(part) for part in nested]
    if math.prod(map(len, choices)) > _MOST_MULTIPLIED or any(t.rest for c in choices for t in c):
        return [Term(box, all_of(nested))]
    products = (all_of(map(guard_of, (box, *(t.box for t in c)))) for c in product(*choices))
    return [term for whole in products for term in terms_of(whole)]


def box_of(guard: Guard) -> Box | None:
    """The guard as one box, if it is one."""
    terms = terms_of(guard)
    return terms[0].box if len(terms) == 1 and terms[0].rest is None else None


def guard_of(box: Box) -> Guard:
    return all_of(Atom(variable, values) for variable, values in box.items()) if box else ALWAYS


def boxes_meet(first: Box, second: Box) -> bool:
    return (
        not any(
            variable in second and (values & second[variable]).is_empty
            for variable, values in first.items()
        )
        and NOTHING not in second.values()
    )


class Block(NamedTuple):
    """A run of rules that do not overlap each other, and the rows that they match together."""

    guard: Guard
    rules: list[int]


def merge_neighbours(
    guards: Iterable[tuple[int, Guard]], possible: Callable[[Variable], ValueSet]
) -> list[Block]:
    """Join numbered rules that are halves of one box, for as long as there are any.

    The leaves of a tree, in their order, end as one block that matches everything: a proof in
    linear time that they form a partition. After an edit, a few blocks per level are left.
    `possible` gives the values that a variable can take.
    """
    stack: list[tuple[Box | None, Guard | None, list[int]]] = []
    for number, guard in guards:
        box, rules = box_of(guard), [number]
        while stack and (joined := _join(stack[-1][0], box, possible)) is not None:
            earlier = stack.pop()[2]
            earlier += rules
            box, rules = joined, earlier
        stack.append((box, guard if len(rules) == 1 else None, rules))
    return [Block(guard or guard_of(box or {}), rules) for box, guard, rules in stack]


def _join(
    first: Box | None, second: Box | None, possible: Callable[[Variable], ValueSet]
) -> Box | None:
    if first is None or second is None or first.keys() != second.keys():
        return None
    differing = [variable for variable, values in first.items() if values != second[variable]]
    if len(differing) != 1:
        return None
    variable = differing[0]
    # Adding points one by one to a long list of them would take quadratic time.
    if not variable.declared.labels and len(first[variable].cuts) > 32 + len(second[variable].cuts):
        return None
    if not (first[variable] & second[variable]).is_empty:
        return None
    joined = first | {variable: first[variable] | second[variable]}
    if joined[variable] == EVERYTHING or possible(variable).within(joined[variable]):
        del joined[variable]
    return joined
