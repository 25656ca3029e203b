"""Figures, lists and hints as people read them. A rule file's numbers are never rounded here."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from rulebook.errors import did_you_mean

NOTHING = "–"


@dataclass(frozen=True)
class Grid:
    """A table of finished cells. `align` has an `l` or an `r` for each column."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str

    def __str__(self) -> str:
        from rich.cells import cell_len

        lines = [self.header, *self.rows]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(cell: str, width: int, side: str) -> str:
            gap = " " * (width - cell_len(cell))
            return cell + gap if side == "l" else gap + cell

        return "\n".join(
            "  ".join(map(padded, line, widths, self.align)).rstrip() for line in lines
        )


def percent(share: float | None) -> str:
    """One decimal, but never 0% or 100% for a share that is neither."""
    if share is None:
        return NOTHING
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def decimals(value: float | None, places: int = 3) -> str:
    return NOTHING if value is None else f"{round(value, places) + 0.0:.{places}f}"


def amount(value: float | None) -> str:
    """Four significant digits, and all the whole digits of everyday sizes."""
    if value is None or math.isnan(value):
        return NOTHING
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Sequence[str], most: int = 10, joiner: str = "and") -> str:
    """`a, b and c`, with a count in place of those past `most`."""
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {joiner} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def suggestion(word: str, candidates: Iterable[str], otherwise: str) -> str:
    """A sentence that offers the candidate which `word` misspells, or else the other advice."""
    near = did_you_mean(word, candidates)
    return f"Did you mean `{near}`?" if near else otherwise


def json_ready(item: Any, spell: Callable[[Any], str] = str) -> Any:
    """With text in place of the dates, infinities and NaN that JSON lacks, at any depth."""
    if isinstance(item, Mapping):
        return {key: json_ready(value, spell) for key, value in item.items()}
    if isinstance(item, list):
        return [json_ready(value, spell) for value in item]
    is_lacking = isinstance(item, date) or (isinstance(item, float) and not math.isfinite(item))
    return spell(item) if is_lacking else item
