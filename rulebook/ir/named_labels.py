"""The labels that a file names, which are all that it needs to know of a `text` input."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from rulebook.ir.conditions import Compare, Constant, In, Name, children, walk
from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name
from rulebook.ir.schema import Input, Value


def named_labels(model: Model) -> dict[str, set[Value]]:
    """For each name, the constants that some condition compares it with."""
    meant: dict[str, Name | Constant] = {}

    def resolved(side: object) -> object:
        return meant.get(side.name, side) if isinstance(side, Name) else side

    for let in model.lets:
        if isinstance(alias := resolved(let.expression), Name | Constant):
            meant[let.name] = alias
    named: dict[str, set[Value]] = defaultdict(set)
    for node in (node for expression in model.expressions() for node in walk(expression)):
        if isinstance(node, Compare | In):
            sides = [resolved(side) for side in children(node)]
            for name in (side.name for side in sides if isinstance(side, Name)):
                named[name].update(side.value for side in sides if isinstance(side, Constant))
    return named


def with_text_labels(model: Model) -> Model:
    """Each `text` input with just the labels that the file names."""
    if not any(declared.is_text for declared in model.inputs):
        return model
    named = named_labels(model)
    inputs = (_as_text(one, named[one.name]) if one.is_text else one for one in model.inputs)
    return replace(model, inputs=tuple(inputs))


def _as_text(declared: Input, named: Collection[Value]) -> Input:
    spellings = dict(declared.spellings)
    taken = {*spellings, *declared.missing_codes}
    stated = {*named, *spellings.values(), declared.missing_as} - taken
    labels = sorted(label for label in stated if isinstance(label, str))
    # An input of labels has at least one.
    return replace(declared, labels=tuple(labels) or (free_name("", taken),))  # type: ignore[arg-type]
