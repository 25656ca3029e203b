"""Matching one value with the labels that a rule file lists."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any

from rulebook.ir.schema import Input, Label
from rulebook.language.literals import print_name, print_value
from rulebook.options import option_name
from rulebook.tables.spelling import near_key, spelling_key

BOOLEANS = {"true": True, "false": False}
# What a column that is declared boolean may hold as well.
BOOLEAN_SPELLINGS = BOOLEANS | dict.fromkeys(("t", "yes", "y", "1", "1.0"), True)
BOOLEAN_SPELLINGS |= dict.fromkeys(("f", "no", "n", "0", "0.0"), False)


def text_of(value: Any) -> str:
    """A value of any type as the text that a file would hold."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date | time) else str(value)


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
            "Labels match exactly, as they do in SQL. If it is the same, "
            f"{stand_in(text, label, self.declared.name)}. If not, pass "
            f"{option_name('allow_near_labels', True)} to score it as unlisted."
        )


def stand_in(text: str, label: Label, name: str) -> str:
    spelling = f"{print_value(text)} as {print_value(label)}"
    return f"add the stand-in {spelling} to the line of input {print_name(name)}"
