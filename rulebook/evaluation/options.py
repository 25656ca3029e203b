"""How a table is to be judged, declared once for everything that measures rules on data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from rulebook.errors import RulebookError
from rulebook.options import OptionGroup, option, option_name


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
    outcome: str | Mapping[str, Any] | None = option(
        "What counts as the event. Default: the file's `outcome`.", metavar="COL=VALUE", parse=str
    )
    amount: str | None = option("The column of money to add up.", metavar="COL", text=True)
    by: Sequence[str] = option(
        "Also show results for each value of this column, or for each day, week, month, quarter or "
        "year of it.",
        (),
        metavar="COL[:month]",
        many=True,
    )

    def refuse_several_groupings(self) -> None:
        if len(self.by) > 1:
            raise RulebookError(f"Give {option_name('by')} once.")

    def ungrouped(self, job: str) -> Self:
        if self.by:
            raise RulebookError(f"{option_name('by')} does not apply to {job}. Use `evaluate`.")
        return self


UNSTATED = JudgingOptions()
