"""Measured figures as people read them. The numbers of a rule file are never rounded here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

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
