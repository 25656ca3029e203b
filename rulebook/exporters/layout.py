"""Laying out generated code: templates, indentation and long lists."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

_ITEMS_PER_LINE = 8


@cache
def _environment() -> Environment:
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    folder = resources.files("rulebook.templates")
    environment = Environment(
        loader=FunctionLoader(lambda name: folder.joinpath(name).read_text(encoding="utf-8")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(hang=hang, comma_separated=comma_separated)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def hang(text: str, width: int) -> str:
    """Indents all lines but the first. Unlike Jinja's `indent`, it knows only one line break."""
    return text.replace("\n", "\n" + " " * width)


def comma_separated(items: Sequence[str], indent: int) -> str:
    """Items between commas, on indented lines of their own if there are many."""
    if len(items) <= _ITEMS_PER_LINE:
        return ", ".join(items)
    lines = ",\n".join(", ".join(line) for line in batched(items, _ITEMS_PER_LINE))
    return hang(f"\n{lines}", indent) + "\n"


def batched(texts: Sequence[str], size: int) -> list[Sequence[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def one_line(text: str) -> str:
    """No literal or name holds a line break, and no step a comment."""
    return re.sub(r"\n *", " ", text)
