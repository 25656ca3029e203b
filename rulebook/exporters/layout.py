"""Templates, and the names and comments that stand in generated code."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Any

from rulebook.exporters.formulas import batched
from rulebook.ir.schema import Label
from rulebook.language.literals import print_value

if TYPE_CHECKING:
    from jinja2 import Environment

_LONGEST_NAME = 36  # bytes; leaves room for a prefix and a number within PostgreSQL's 63
_LONGEST_COMMENT = 60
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
    environment.filters.update(hang=hang, listing=listing)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def hang(text: str, width: int) -> str:
    """Indents all lines but the first. Unlike Jinja's `indent`, it knows only one line break."""
    return text.replace("\n", "\n" + " " * width)


def listing(items: Sequence[str], indent: int) -> str:
    """Items between commas, on indented lines of their own if there are many."""
    if len(items) <= _ITEMS_PER_LINE:
        return ", ".join(items)
    lines = ",\n".join(", ".join(line) for line in batched(items, _ITEMS_PER_LINE))
    return hang(f"\n{lines}", indent) + "\n"


def safe_comment(value: Label) -> str:
    """The part of a user's text that means nothing to any engine, driver or template."""
    text = value if isinstance(value, str) else print_value(value)
    kept = (c if c.isalnum() or c in " _.-" else "_" for c in text[:_LONGEST_COMMENT])
    return "".join(kept).rstrip()


class Namer:
    """Hands out distinct lower-case identifiers that recall the user's names."""

    def __init__(self, taken: Iterable[str], prefix: str = "") -> None:
        self._taken = {name.casefold() for name in taken}
        self._prefix = prefix
        self._repeats: dict[str, int] = {}

    def fresh(self, wanted: str, suffix: str = "") -> str:
        folded = unicodedata.normalize("NFKC", wanted.casefold()).casefold()
        plain = "".join(c if ord(c) <= 0xFFFF and f"_{c}".isidentifier() else " " for c in folded)
        stem = "_".join(re.findall(r"[^\W_]+", plain)).encode()[:_LONGEST_NAME]
        base = self._prefix + (stem.decode(errors="ignore") or "value") + suffix
        name = base = base if base.isidentifier() else f"x{base}"
        while name in self._taken:
            self._repeats[base] = self._repeats.get(base, 1) + 1
            name = f"{base}_{self._repeats[base]}"
        self._taken.add(name)
        return name
