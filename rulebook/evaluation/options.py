"""How a table is to be judged, declared once for everything that measures rules on data."""

from __future__ import annotations

from dataclasses import dataclass

from rulebook.options import OptionGroup, option


@dataclass(frozen=True, kw_only=True)
class JudgingOptions(OptionGroup):
    sample_weight: str | None = option(
        'The column of row weights. Default: that of the fit; "" for none.',
        metavar="COL",
        text=True,
    )
    event: str | int | float | bool | None = option(
        "The class whose rate is shown. Default: the file's `outcome`, or the rarer of two.",
        metavar="CLASS",
        parse=str,
    )


UNSTATED = JudgingOptions()
