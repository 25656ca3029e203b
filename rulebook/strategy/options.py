"""What a cut-off is to achieve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rulebook.evaluation.options import JudgingOptions
from rulebook.options import given, option


@dataclass(frozen=True, kw_only=True)
class CutoffOptions(JudgingOptions):
    unused: ClassVar[tuple[str, ...]] = ("by",)

    share: Mapping[Any, float | str] | Sequence[str] | None = option(
        "An action and its share of the rows, the safest first. One share may be `rest`.",
        metavar="ACTION=SHARE",
        repeats=True,
    )
    max_rate: float | None = option(
        "Approve as many as keep the approved rows' event rate at or below this.", between=(0, 1)
    )
    gain: float | str | None = option(
        "What an approved row without the event earns: a column, or a number, which is for each "
        "unit of any amount.",
        metavar="COL|N",
    )
    loss: float | str | None = option("What an approved event costs, likewise.", metavar="COL|N")
    threshold: float | None = option(
        "Decline from this probability of the event upwards.", between=(0, 1)
    )

    @property
    def aims(self) -> list[str]:
        stated = {"share": self.share, "max_rate": self.max_rate, "threshold": self.threshold}
        stated["gain"] = given(self.gain, self.loss)
        return [name for name, value in stated.items() if value is not None]
