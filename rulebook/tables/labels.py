"""Matching one value with the labels that a rule file lists."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

from rulebook.ir.schema import Input, Label
from rulebook.language.printer import print_name, print_value
from rulebook.tables.spelling import near_key, spelling_key, tidy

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


def as_text_label(value: Any, declared: Input) -> str:
    """A value for an input whose labels are text. Frames turn `TRUE` and `True` into booleans."""
    text = text_of(value)
    return (isinstance(value, bool) and same_label(text, declared)) or text


def tidy_label(text: str, declared: Input) -> str | None:
    """The listed spelling that a person would not tell from this one."""
    return _spellings_by(tidy, declared).get(tidy(text))


def same_label(text: str, declared: Input) -> str | None:
    """The listed spelling with which `fit` would have merged this one."""
    return _spellings_by(spelling_key, declared).get(spelling_key(text))


def near_miss(text: str, declared: Input) -> str | None:
    """What to tell the user if an unlisted label is most likely a listed one, misspelt."""
    near = _spellings_by(near_key, declared).get(near_key(text))
    if near is None:
        return None
    label = declared.labels[declared.codes[near]]
    return (
        f"{print_value(text)} is not a listed label, but nearly matches {print_value(near)}. "
        f"Labels match exactly, as they do in SQL. If it is the same, {stand_in(text, label, declared.name)}. "
        "If not, pass --allow-near-labels to score it as unlisted."
    )


def stand_in(text: str, label: Label, name: str) -> str:
    spelling = f"{print_value(text)} as {print_value(label)}"
    return f"add the stand-in {spelling} to the line of input {print_name(name)}"


@lru_cache(maxsize=256)
def _spellings_by(key: Callable[[str], str], declared: Input) -> dict[str, str]:
    return {key(text): text for text in declared.codes if isinstance(text, str)}
