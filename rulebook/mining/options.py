"""The options of `mine` and `slices`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rulebook.errors import RulebookError
from rulebook.options import OptionGroup, given_options, option, option_name
from rulebook.training.options import DatasetOptions

DEFAULT_SIZE = 15


@dataclass(frozen=True, kw_only=True)
class MineOptions(DatasetOptions):
    algorithm: ClassVar[str] = "mine"
    unused: ClassVar[tuple[str, ...]] = (
        "task", "exposure", "class_weight", "costs", "monotone", "first_split", "min_events_leaf",
        "smoothing", "time",
    )  # fmt: skip

    budget: int | float | str | None = option(
        "The most alerts: a share of the rows (0.02 or 2%), a count, or as in 50/day.",
        metavar="SHARE|N|N/day",
    )
    per_day: str | None = option(
        "The column of times for a daily budget, if there are several.", metavar="COL", text=True
    )
    min_precision: float | None = option(
        "The least share of the alerts that are events.", share=True
    )
    amount: str | None = option(
        "Catch the most of this column, not the most events.", metavar="COL", text=True
    )
    size: int = option("The most conditions in all.", DEFAULT_SIZE, whole=1, most=200)
    max_conditions_per_rule: int = option("The most conditions in a rule.", 4, whole=1, most=12)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in given_options(self).items():
            if name in self.unused and not (name == "task" and value == "class"):
                raise RulebookError(f"{option_name(name)} does not apply to `mine`.")
        if self.budget is None and self.min_precision is None:
            raise RulebookError(
                f"Say how many alerts can be reviewed, as in {option_name('budget', 0.02)}, or how "
                f"good they must be, as in {option_name('min_precision', 0.3)}."
            )


@dataclass(frozen=True, kw_only=True)
class SliceOptions(OptionGroup):
    top: int = option("The most slices.", 10, whole=1, most=50)
    max_conditions_per_rule: int = option("The most conditions in a slice.", 3, whole=1, most=6)
    exclude: Sequence[str] = option("Columns to leave out.", (), metavar="COL", many=True)
    derive: Sequence[str] = option(
        "An expression to slice by too.", (), metavar="[NAME:]EXPR", many=True, text=True
    )
    random_state: int = option("The seed of the rows that confirm.", 0, whole=0)
