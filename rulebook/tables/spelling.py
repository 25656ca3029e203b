"""When two texts are the same name, the same label, or nearly so."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from datetime import date, datetime, time
from typing import Any

from rulebook.errors import RulebookError, did_you_mean
from rulebook.options import option_name

# In lower case. They mean missing among numbers, dates and booleans; among labels they are labels.
MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "(null)", "none", "nil"}
    | {"missing", "?", ".", "-", "--", "–", "—", "\\n"}
)
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}

_FULL_STOP = re.compile(r"(?<=[^\W\d_])\.$")
_WORD_BREAK = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])")
_INVISIBLE = re.compile("[\u0300-\u036f\x00-\x1f\u00ad\u200b\u200e\u200f\ufeff]")
_PADDED_NUMBER = re.compile(r"0*(\d+)(?:\.0*)?")
_SHOWN_LENGTH = 60
_SHOWN_NAMES = 20


def tidy(text: str) -> str:
    """Without spaces around it and with composed accents: what a person sees in the cell."""
    return unicodedata.normalize("NFC", text.strip())


def name_key(name: str) -> str:
    return tidy(name).casefold()


def spelling_key(label: str) -> str:
    """Equal for spellings of one label: case, character width and a closing full stop aside."""
    key = name_key(label if label.isascii() else label.translate(FULL_WIDTH))
    return _FULL_STOP.sub("", key) if key.endswith(".") else key


def near_key(label: str) -> str:
    """Equal also where accents, word breaks, unseen characters or padding zeros differ."""
    key = _INVISIBLE.sub("", unicodedata.normalize("NFD", spelling_key(label)))
    number = _PADDED_NUMBER.fullmatch(key)
    return number[1] if number else _WORD_BREAK.sub("", key)


def shown(text: object) -> str:
    """A cell or a name in a message: short, and with no character that a terminal would obey."""
    whole = str(text)
    start = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in whole[:_SHOWN_LENGTH])
    return f"`{start}...`" if len(whole) > _SHOWN_LENGTH else f"`{start}`"


def quoted_names(names: Sequence[object]) -> str:
    more = f" and {len(names) - _SHOWN_NAMES:,} more" if len(names) > _SHOWN_NAMES else ""
    return ", ".join(map(shown, names[:_SHOWN_NAMES])) + more


def find_names(
    wanted: Iterable[str], names: Iterable[str], owner: str, optional: Container[str] = ()
) -> dict[str, str]:
    """The column for each wanted name: its own, else the only free one that differs in case."""
    present = dict.fromkeys(names)
    found = {name: name for name in wanted}
    absent = [name for name in found if name not in present]
    if not absent:
        return found
    free: dict[str, list[str]] = {}
    for name in present:
        if name not in found:
            free.setdefault(name_key(name), []).append(name)
    lacking = []
    for name in absent:
        alike = free.pop(name_key(name), [])
        if len(alike) > 1:
            raise RulebookError(
                f"{owner} has no column {shown(name)}, and it could mean any of "
                f"{quoted_names(alike)}. Give the one you mean exactly that name."
            )
        if alike:
            found[name] = alike[0]
        elif name in optional:
            del found[name]
        else:
            lacking.append(name)
    if lacking:
        unclaimed = [name for names in free.values() for name in names]
        raise RulebookError(_no_such_columns(lacking, unclaimed, list(present), owner))
    return found


def _no_such_columns(lacking: list[str], unclaimed: list[str], names: list[str], owner: str) -> str:
    message = f"{owner} has no column{'s' * (len(lacking) > 1)} {quoted_names(lacking)}."
    if len(names) == 1 and lacking[0] in names[0].split():
        return (
            f"{message} Its cells are separated by spaces: pass "
            f"{option_name('separator', 'space')}."
        )
    if near := did_you_mean(lacking[0], unclaimed):
        return f"{message} Did you mean {shown(near)}?"
    return f"{message} Its columns are {quoted_names(names)}." if names else message


def text_of(value: Any) -> str:
    """A value of any type as the text that a file would hold."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date | time) else str(value)
