"""Every option of `distill`, declared once for the function, the command and the estimators."""

from __future__ import annotations

from dataclasses import dataclass

from rulebook.errors import RulebookError
from rulebook.keywords import option
from rulebook.trees.option_checks import check_values
from rulebook.trees.options import ProblemOptions

MOST_CONDITIONS = 400


@dataclass(frozen=True, kw_only=True)
class DistillOptions(ProblemOptions):
    """The limits within which a list picks its own size."""

    max_rules: int | None = option("The most rules, not counting kept overrides.", whole=0)
    max_conditions_per_rule: int | None = option("The most conditions in a rule (6).", whole=1)
    min_samples_leaf: int | float | None = option(
        "The fewest rows, or share of rows, that each rule decides.", whole=1, share=True
    )
    size: int | None = option(
        "Spend up to this many conditions in all, in place of picking a size.", whole=0
    )


def check_options(options: DistillOptions) -> None:
    check_values(options)
    if options.task in ("poisson", "survival") or options.exposure or options.time:
        task = options.task or ("survival" if options.time else "poisson")
        raise RulebookError(
            f"The algorithm `distill` does not apply to the task `{task}`. It is for `class` or "
            "`regression`. To shorten such rules, `fit` them and distil --from that file."
        )
    if (options.size or 0) > MOST_CONDITIONS:
        raise RulebookError(f"size cannot be {options.size}. The limit is {MOST_CONDITIONS}.")
