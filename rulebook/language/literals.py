"""Names and constants as text, in both directions."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from unicodedata import is_normalized

from rulebook.ir.model import PREDICTED
from rulebook.ir.schema import Value

# Keywords that are never read as names.
RESERVED = (
    "if",
    "then",
    "else",
    "and",
    "or",
    "not",
    "in",
    "is",
    "true",
    "false",
    "because",
    "gives",
)

_BARE_NAME = re.compile(rf"(?!(?:{'|'.join(RESERVED)})\Z)[^\W\d]\w*", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)")
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "`": "`"}
_ESCAPED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


class LiteralError(Exception):
    """A constant that cannot be read; the arguments are the problem and the fix."""


@lru_cache(maxsize=4096)
def print_name(name: str) -> str:
    is_bare = _BARE_NAME.fullmatch(name) and is_normalized("NFC", name)
    return name if is_bare or name in PREDICTED else _quote(name, "`")


def print_value(value: Value) -> str:
    """The shortest text that reads back as exactly this value."""
    if isinstance(value, str):
        return _quote(value, '"')
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, date):
        return value.isoformat()
    if not isinstance(value, float):
        return str(value)
    digits, _, exponent = repr(float(value) + 0.0).partition("e")
    if not exponent:
        return digits.removesuffix(".0")
    return (
        f"{Decimal(f'{digits}e{exponent}'):f}"
        if -7 < int(exponent) < 0
        else f"{digits}e{int(exponent)}"
    )


def print_row(cells: Iterable[tuple[str, Value | None]]) -> str:
    """A row as a `test` line gives it."""
    return ", ".join(
        f"{print_name(name)} = {'missing' if value is None else print_value(value)}"
        for name, value in cells
    )


def _quote(text: str, mark: str) -> str:
    text = text.replace("\\", "\\\\").replace(mark, "\\" + mark)
    if not text.isprintable():
        text = "".join(c if c.isprintable() else _escape(c) for c in text)
    if not is_normalized("NFC", text):  # reading composes accents, unless they are escaped
        text = "".join(c if c.isascii() else _escape(c) for c in text)
    return mark + text + mark


def _escape(character: str) -> str:
    code = ord(character)
    return _ESCAPED.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")


def read_quoted(text: str) -> str:
    return _ESCAPE.sub(_unescape, text[1:-1])


def _unescape(match: re.Match[str]) -> str:
    if len(code := match[1]) > 1:
        if 0xD800 <= int(code[1:], 16) <= 0xDFFF:
            raise LiteralError(f"`{match[0]}` is half a character.", "Type the character itself.")
        return chr(int(code[1:], 16))
    if code not in _UNESCAPED:
        raise LiteralError(f"`{match[0]}` is not an escape.", "Write a backslash as `\\\\`.")
    return _UNESCAPED[code]


def read_number(text: str) -> int | float:
    if math.isinf(number := float(text)):
        raise LiteralError("This number is too large.", "Numbers go up to 1.79e308.")
    return int(text.lstrip("0") or "0") if text.isdigit() else number


def read_datetime(text: str) -> date | datetime:
    """A date, or a timestamp brought to UTC."""
    try:
        if ":" not in text:
            return date.fromisoformat(text)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise LiteralError(
            f"{text} is not a valid date or time.",
            "Write year-month-day, as in 2024-01-31 or 2024-01-31T09:30:00.",
        ) from None
