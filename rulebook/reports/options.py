"""The options of a report, declared once for the function and the command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rulebook.errors import RulebookError
from rulebook.keywords import option

MOST_RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    by: Sequence[str] = option(
        "Also show results for each value of this column.", (), metavar="COL"
    )
    stability: int = option("Fit again on this many resamples, and compare.", 0, metavar="N")
    fit_again: bool | None = option(
        "Repeat the fit for the cp table and importance. Default: if that is quick."
    )
    max_depth: int | None = option("The levels in the picture. Default: a page.", metavar="N")
    templates: str | None = option("A folder of templates that replace ours.", metavar="DIR")

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "by", (self.by,) if isinstance(self.by, str) else (*(self.by or ()),)
        )
        if not isinstance(self.stability, int) or not 0 <= self.stability <= MOST_RESAMPLES:
            raise RulebookError(
                f"--stability takes a number of resamples, up to {MOST_RESAMPLES:,}."
            )
