"""The options of a report, declared once for the function and the command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rulebook.errors import RulebookError

MOST_RESAMPLES = 1000


def _option(default: Any, description: str, metavar: str | None = None) -> Any:
    return field(default=default, metadata={"help": description, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    by: Sequence[str] = _option((), "Also show results for each value of this column.", "COL")
    stability: int = _option(0, "Fit again on this many resamples, and compare.", "N")
    fit_again: bool | None = _option(
        None, "Repeat the fit for the cp table and importance. Default: if that is quick."
    )
    max_depth: int | None = _option(
        None, "The levels that the picture shows. Default: a page.", "N"
    )
    templates: str | None = _option(None, "A folder of templates that replace ours.", "DIR")

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "by", (self.by,) if isinstance(self.by, str) else (*(self.by or ()),)
        )
        if not isinstance(self.stability, int) or not 0 <= self.stability <= MOST_RESAMPLES:
            raise RulebookError(
                f"--stability takes a number of resamples, up to {MOST_RESAMPLES:,}."
            )
