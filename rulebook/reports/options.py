"""The options of a report, declared once for the function and the command."""

from __future__ import annotations

from dataclasses import dataclass

from rulebook.evaluation.options import JudgingOptions
from rulebook.options import option

MOST_RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class ReportOptions(JudgingOptions):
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
