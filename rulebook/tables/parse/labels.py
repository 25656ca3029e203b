"""Matching one value with the labels that a rule file lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rulebook.ir.schema import Input
from rulebook.language.literals import print_name, print_value
from rulebook.options import option_name
from rulebook.tables.spelling import near_key, spelling_key, text_of

BOOLEANS = {"true": True, "false": False}
# What a column that is declared boolean may hold as well.
BOOLEAN_SPELLINGS = BOOLEANS | dict.fromkeys(("t", "yes", "y", "1", "1.0"), True)
BOOLEAN_SPELLINGS |= dict.fromkeys(("f", "no", "n", "0", "0.0"), False)


class Spellings:
    """Finds the listed spelling that a text resembles, for an input whose labels are text."""

    def __init__(self, declared: Input) -> None:
        self.declared = declared
        self._by_key: dict[Callable[[str], str], dict[str, str]] = {}

    def like(self, text: str, key: Callable[[str], str]) -> str | None:
        if key not in self._by_key:
            self._by_key[key] = {
                key(one): one for one in self.declared.codes if isinstance(one, str)
            }
        return self._by_key[key].get(key(text))

    def text_of(self, value: Any) -> str:
        """A value as a label. Frames turn `TRUE` and `True` alike into booleans."""
        text = text_of(value)
        return (isinstance(value, bool) and self.like(text, spelling_key)) or text

    def near_miss(self, text: str) -> str | None:
        """What to tell the user if an unlisted label is most likely a listed one, misspelt."""
        near = self.like(text, near_key)
        if near is None:
            return None
        label = self.declared.labels[self.declared.codes[near]]
        return (
            f"{print_value(text)} is not a listed label, but nearly matches {print_value(near)}. "
            "Labels match exactly, as they do in SQL. If it is the same, add the stand-in "
            f"{print_value(text)} as {print_value(label)} to the line that declares "
            f"{print_name(self.declared.name)}. If not, pass "
            f"{option_name('allow_near_labels', True)} to score it as unlisted."
        )
