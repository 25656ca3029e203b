"""Monotone directions, from the forms in which users and rule files give them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind
from rulebook.language.identity import recorded_setting
from rulebook.options import option_name
from rulebook.tables.spelling import find_names, shown

_DIRECTIONS = {"+": 1, "1": 1, "+1": 1, "-": -1, "-1": -1}


def monotone_directions(
    given: Any, inputs: Iterable[Input], owner: str = "The table"
) -> dict[str, int]:
    """Each named input with +1 or -1, from a mapping or from texts such as `income=-`."""
    if isinstance(given, Mapping):
        pairs = [(str(name), str(sign)) for name, sign in given.items()]
    else:
        texts = [given] if isinstance(given, str) else map(str, given or ())
        items = (item for text in texts for item in re.split(r"(?<==[+-]),\s*", text))
        pairs = [item.rpartition("=")[::2] for item in items]
    if wrong := [pair for pair in pairs if not pair[0] or pair[1].strip() not in _DIRECTIONS]:
        example = option_name("monotone", {"income": "-"})
        raise RulebookError(
            f"Cannot read {shown('='.join(filter(None, wrong[0])))}. Give a column and + or -, as "
            f"in {example}."
        )
    declared = {one.name: one for one in inputs}
    found = find_names(
        [name for name, _ in pairs], declared, f"{option_name('monotone')} names no input. {owner}"
    )
    directions: dict[str, int] = {}
    for name, sign in pairs:
        if declared[found[name]].kind is Kind.LABELS:
            raise RulebookError(
                f"Nothing can be monotone in {shown(name)}, whose labels have no order. Rank them "
                f"with {option_name('ordered')}."
            )
        if directions.setdefault(found[name], direction := _DIRECTIONS[sign.strip()]) != direction:
            raise RulebookError(
                f"{option_name('monotone')} gives {shown(name)} both directions. Keep one."
            )
    return directions


def recorded_directions(model: Model) -> dict[str, int]:
    """Those of the fit, for the inputs that are still declared with an order."""
    ranked = {one.name: one for one in model.inputs if one.kind is not Kind.LABELS}
    texts = map(str, recorded_setting(model, "monotone", ()))
    return {
        text[:-2]: _DIRECTIONS[text[-1]]
        for text in texts
        if text[:-2] in ranked and text[-1] in "+-"
    }


def monotone_texts(directions: Mapping[str, int]) -> list[str]:
    return [f"{name}={'+' if direction > 0 else '-'}" for name, direction in directions.items()]
