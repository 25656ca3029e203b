"""The options of a report, declared once for the function and the command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rulebook.evaluation.options import JudgingOptions
from rulebook.options import option

MOST_RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class ReportOptions(JudgingOptions):
    by: Sequence[str] = option(
        "Also show results for each value of this column.", (), metavar="COL", many=True
    )
    stability: int = option(
        "Fit again on this many resamples, and compare.",
        0,
        metavar="N",
        whole=0,
        most=MOST_RESAMPLES,
    )
    fit_again: bool | None = option(
        "Repeat the fit for the cp table and importance. Default: if that is quick."
    )
    max_depth: int | None = option("The levels in the picture. Default: a page.", metavar="N")
    templates: str | None = option("A folder of templates that replace ours.", metavar="DIR")
