"""The options of `grow` and `prune`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulebook.options import OptionGroup, option


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(OptionGroup):
    """Each replaces what the file records of its fit."""

    monotone: Sequence[str] | Mapping[str, Any] = option(
        "As in income=-: the event's rate never rises (-) or never falls (+) as this column rises.",
        (),
        metavar="COL=+|-",
        repeats=True,
    )
    min_samples_leaf: int | float | None = option(
        "The fewest rows, or share of rows, on a side.", whole=1, share=True
    )
    exclude: Sequence[str] = option("Columns to leave out.", (), metavar="COL")
    sample_weight: str | None = option("The column of row weights.", metavar="COL")
