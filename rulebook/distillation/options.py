"""Every option of `distill`, declared once for the function, the command and the estimators."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from rulebook.errors import RulebookError
from rulebook.options import choice, option, option_name
from rulebook.training.options import DatasetOptions

MOST_CONDITIONS = 400


@dataclass(frozen=True, kw_only=True)
class DistillOptions(DatasetOptions):
    """The limits within which a list picks its own size."""

    algorithm: ClassVar[str] = "distill"

    max_rules: int | None = option("The most rules, not counting kept overrides.", whole=0)
    max_conditions_per_rule: int | None = option("The most conditions in a rule (6).", whole=1)
    min_samples_leaf: int | float | None = option(
        "The fewest rows, or share of rows, that each rule decides.", whole=1, share=True
    )
    objective: str | None = choice(
        "Good probabilities (`log_loss`, the default for two classes) or the fewest `mistakes`.",
        choices=("log_loss", "mistakes"),
        tasks=("class",),
    )
    threshold: float | None = option(
        "Imitate a model's alerts: the rows to which it gives the event at least this probability.",
        between=(0, 1),
        tasks=("class",),
    )
    size: int | None = option(
        "Spend up to this many conditions in all, in place of picking a size.",
        whole=0,
        most=MOST_CONDITIONS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.task in ("poisson", "survival") or self.exposure or self.time:
            task = self.task or ("survival" if self.time else "poisson")
            raise RulebookError(
                f"The algorithm `distill` does not apply to the task `{task}`. It is for `class` "
                "or `regression`. To shorten such rules, `fit` them and give that file to "
                f"{option_name('teacher')}."
            )
