"""Users' names and labels as identifiers and comments of generated code."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable

from rulebook.ir.model import Model
from rulebook.ir.outputs import outputs_of
from rulebook.ir.schema import Label
from rulebook.language.literals import print_value

_LONGEST_NAME = 36  # bytes; leaves room for a prefix and a number within PostgreSQL's 63
_LONGEST_COMMENT = 60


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


def purpose_of(model: Model, outputs: Collection[str] = ()) -> str:
    """What an export does, for its opening comment. It may give only some `outputs`."""
    stages = [s for s in model.stages if any(one.name in outputs for one in outputs_of(s))]
    parts = (
        f"{'decides' if s.target.is_action else 'predicts'} {safe_comment(s.target.name)}"
        for s in stages or model.stages
    )
    text = " and ".join(parts)
    return text[0].upper() + text[1:]
