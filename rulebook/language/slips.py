"""Likely slips of the hand: what was meant, and how to say so."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from rulebook.language.literals import print_value

SLIP_TERMINALS = ("MISTYPED_OPERATOR", "MISTYPED_STRING", "GROUPED_NUMBER", "SLASHED_DATE", "STRAY")

_MEANT = {
    "==": "=", "===": "=", "=<": "<=", "=>": ">=", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!=",
    "&&": "and", "&": "and", "||": "or", "|": "or", "!": "not", "[": "(", "]": ")", "{": "(",
    "}": ")", "−": "-", "–": "-", "—": "-", "×": "*", "÷": "/", "、": ",",
}  # fmt: skip

# Tried on the rest of the line from a syntax error: (text before it, text from it, fix).
_HINTS = [
    (r"\d", r",\d", "Write decimals with a point, as in 2.5."),
    (r"", r"(?://|/\*|--)", "A comment starts with `#`."),
    (r"/", r"[/*]", "A comment starts with `#`."),
    (r"\bis\s+(?:not\s+)?", r"(?:null|na|nan|none|blank|empty)\b", "Write `missing`."),
    (
        r"\bis\s+(?:not\s+)?",
        r"",
        "Compare with `=` or `!=`; `is` goes with `missing` or `unlisted`.",
    ),
    (r"\belse\s+", r"if\b", "Drop the `else`: rules are tried in order anyway."),
    (r"(?:\bthen|\belse|\bgives|\bas|\bbecause)\s+", r"[^\W\d]", "Put text in double quotes."),
    (r"\b(?:of|ordered)\s*\([^)]*", r"[^\W\d]", "Put each label in double quotes."),
    (r"", r"like\b", "Use `starts with`, `ends with` or `contains`."),
    (r"[<>]=?[^<>=]*", r"[<>]", "Join comparisons with `and`, as in `x >= 1 and x <= 5`."),
    (r"\bin\s*", r"[\"\d]", "Put the list in parentheses."),
    (r"[^\W\d]\w*\s*", r"[\w.-]", "Put a name with spaces or signs in backticks: `Job Years`."),
]


class Slip(NamedTuple):
    problem: str
    fix: str
    meant: str | None  # the text to go on with, so that later errors are found too


def read_slip(terminal: str, text: str) -> Slip:
    """What is wrong with a token of one of `SLIP_TERMINALS`."""
    if terminal == "MISTYPED_STRING":
        meant = print_value(text[1:-1])
        return Slip("Text takes straight double quotes.", f"Write {meant}.", meant)
    if terminal == "GROUPED_NUMBER":
        meant = text.replace(",", "")
        fix = f"Write {meant}. Decimals take a point, and a list takes a space after each comma."
        return Slip(f"A number takes no comma, so {text} is ambiguous.", fix, meant)
    if terminal == "SLASHED_DATE":
        return Slip(f"{text} could be a date or a division.", "Write a date as 2024-01-31.", None)
    if text in '"`':
        fix = f"Add the closing {text} on this line. Write a backslash inside it as `\\\\`."
        return Slip("This quote is never closed.", fix, None)
    plain = unicodedata.normalize("NFKC", text)
    if plain in _MEANT or (plain != text and plain.isascii()):
        meant = _MEANT.get(plain, plain)
        problem = (
            "is a full-width or look-alike form" if plain != text else "is not in the language"
        )
        return Slip(f"`{text}` {problem}.", f"Write `{meant}`.", meant if meant[0] != "#" else None)
    if text == "%":
        return Slip("A number takes no percent sign.", "Write it as the data does: 0.3 or 30.", "")
    shown = f"`{text}`" if text.isprintable() else f"The invisible character U+{ord(text):04X}"
    fix = "Remove it or, if it is part of a name, put the name in backticks."
    return Slip(
        f"{shown} has no meaning here.", fix, None if text.isprintable() and text != ";" else ""
    )


def hint_for(line: str, column: int) -> str:
    """The likely fix for a syntax error at this column, or nothing."""
    head, tail = line[max(0, column - 200) : column - 1], line[column - 1 :]
    for before, at, fix in _HINTS:
        if re.match(at, tail, re.IGNORECASE) and re.search(before + r"\Z", head, re.IGNORECASE):
            return fix
    return ""
