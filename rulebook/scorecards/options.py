"""Every option of `scorecard`, declared once for the function, the command and the estimators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rulebook.errors import RulebookError
from rulebook.options import option, option_name, require_applicable
from rulebook.training.options import DatasetOptions

DEFAULT_SIZE, MOST_SIZE = 25, 150


@dataclass(frozen=True, kw_only=True)
class ScorecardOptions(DatasetOptions):
    algorithm: ClassVar[str] = "scorecard"
    unused: ClassVar[tuple[str, ...]] = (
        "exposure", "time", "class_weight", "costs", "first_split", "min_events_leaf", "smoothing",
    )  # fmt: skip

    size: int | None = option(
        f"The most conditions; a cut between two bands is one. Default: up to {DEFAULT_SIZE}.",
        whole=1,
        most=MOST_SIZE,
    )
    interactions: bool = option("Allow a few rules of two conditions.", True, flag=True)
    min_samples_leaf: int | float | None = option(
        "The fewest rows, or share of rows, in a band.", whole=1, share=True
    )
    require: Sequence[str] = option(
        "An input that the card must use.", (), metavar="COL", many=True
    )
    special: Sequence[str] = option(
        "A code that gets a band of its own, as in -1 or income=-1. Codes such as -999 are found.",
        (),
        metavar="[COL=]N",
        many=True,
    )
    zigzag: bool = option("Let a number's points turn more than once.", False, flag=True)
    points: float = option(
        "The points at the given odds.", 600.0, between=(-1e6, 1e6), tasks=("class",)
    )
    odds: float = option(
        "Those odds against the event, to 1.", 50.0, between=(1e-6, 1e9), tasks=("class",)
    )
    points_to_double: float = option(
        "The points that double the odds.", 20.0, between=(1, 1e5), tasks=("class",)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (name for name in self.unused if getattr(self, name) is not None):
            advice = " It states true rates; `cutoff` turns them into decisions." * (
                name in ("class_weight", "costs")
            )
            raise RulebookError(f"{option_name(name)} does not apply to a scorecard.{advice}")
        require_applicable("A scorecard", "the task", self.task or "class", ("class", "regression"))
