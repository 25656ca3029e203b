"""The options that every learner takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulebook.options import OptionGroup, choice, option

TREES = ("cart", "c45", "id3")
TASKS = ("class", "regression", "poisson", "survival")


@dataclass(frozen=True, kw_only=True)
class DatasetOptions(OptionGroup):
    """What is to be learned from a table, whatever the learner."""

    task: str | None = choice("What the target is; inferred if not given.", choices=TASKS)
    exposure: str | None = option(
        "The column of exposures, for counts.", metavar="COL", tasks=("poisson",)
    )
    time: str | None = option(
        "The column of follow-up times; the target is the event.",
        metavar="COL",
        tasks=("survival",),
    )
    exclude: Sequence[str] = option("Columns to leave out.", (), metavar="COL", many=True)
    include: Sequence[str] = option(
        "Columns to learn from, though they look like identifiers.", (), metavar="COL", many=True
    )
    categorical: Sequence[str] = option("Columns to read as labels.", (), metavar="COL", many=True)
    ordered: Sequence[str] = option(
        "Columns of ranked labels, as in size=low<mid<high.", (), metavar="COL"
    )
    derive: Sequence[str] = option(
        "An expression to learn from too, as in `burden: Amount / Income`. It is written as a let.",
        (),
        metavar="[NAME:]EXPR",
        many=True,
        text=True,
    )
    sample_weight: str | Sequence[float] | None = option(
        "The column of row weights.", metavar="COL", parse=str
    )
    class_weight: str | Mapping[Any, float] | None = option(
        "`balanced`, or weights as in bad=5,good=1.", tasks=("class",)
    )
    costs: str | Mapping[Any, Any] | Sequence[Any] | None = option(
        "Costs of mistakes as actual:predicted=cost, as in bad:good=5. Others cost 1.",
        tasks=("class",),
    )
    event: str | int | float | bool | None = option(
        "The class whose rate is shown. Of two classes, the rarer by default.",
        metavar="CLASS",
        parse=str,
        tasks=("class",),
    )
    monotone: Sequence[str] | Mapping[str, Any] = option(
        "As in income=-: the event's rate, or the number, never rises (-) or never falls (+) as "
        "this column rises.",
        (),
        metavar="COL=+|-",
        repeats=True,
        algorithms=("cart", "boosting", "distill", "scorecard"),
    )
    first_split: str | None = option(
        "The column to split on first, perhaps with its cut or labels, as in age=30.",
        metavar="COL[=CUT]",
        text=True,
        algorithms=("cart", "distill"),
    )
    min_events_leaf: int | None = option(
        "The fewest events under each rule.",
        whole=1,
        algorithms=("cart", "distill"),
        tasks=("class", "poisson", "survival"),
    )
    smoothing: float | None = option(
        "Shrink each rule's shares by adding this many rows at the overall shares.",
        least=0,
        algorithms=(*TREES, "distill"),
        tasks=("class",),
    )
    random_state: int | None = option("The seed of folds and samples.", 0, whole=0)
    n_jobs: int | None = option("Threads; all cores by default.", whole=-1024)

    @property
    def seed(self) -> int:
        return self.random_state or 0
