"""What mined rules do on rows that did not choose them, and what other budgets would catch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulebook.display import Grid, counted, percent
from rulebook.evaluation.standalone import Standalone
from rulebook.training.result import Training


@dataclass(eq=False, repr=False)
class Mined(Training):
    """`held_out` has the figures of the saved rules, on the rows kept from the search."""

    held_out: Standalone
    alerts: float  # on all rows, as a share
    remarks: tuple[str, ...]
    curve_around: Callable[[float], Curve] | None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"curve_around": None}

    @cached_property
    def curve(self) -> Curve:
        """What other budgets would catch. It is mined when first read."""
        self._need_rows()
        assert self.curve_around
        return self.curve_around(self.alerts or 0.01)

    def as_json(self) -> dict[str, Any]:
        return {
            "share_flagged": self.alerts,
            "held_out": self.held_out.as_json(),
            "notes": [*self.notes, *self.remarks],
        }

    def __repr__(self) -> str:
        size = (
            f"{counted(self.model.n_rules, 'rule')}, "
            f"{counted(self.model.n_conditions, 'condition')}"
        )
        head = "\n".join(
            [*self.notes, f"{size}; they flag {percent(self.alerts)} of all rows.", *self.remarks]
        )
        # A fifth of the rows is too few to advise retiring a rule.
        held = (
            f"On the fifth of the rows that was held out:\n{replace(self.held_out, retirable=[])}"
        )
        if self.measured is not None:
            held += f"\n\nOn all the rows, each rule after those above it:\n{self.measured}"
        return f"{head}\n\n{held}" if self.model.n_rules else head


@dataclass(frozen=True, repr=False)
class Curve:
    lines: list[dict[str, Any]]  # budget, conditions, then the held-out shares

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.lines)

    def __repr__(self) -> str:
        header = ["Budget", "Conditions", "Flagged", "Precision", "Events caught", "Amount caught"]
        rows = [
            [str(v) if k == "conditions" else percent(v) for k, v in line.items()]
            for line in self.lines
        ]
        return str(Grid(header[: len(rows[0])], rows, "r" * len(rows[0])))

    def draw(self, axes: Any) -> None:
        from matplotlib.ticker import PercentFormatter

        for key in (
            key for key in ("events_caught", "amount_caught", "precision") if key in self.lines[0]
        ):
            points = np.array([(line["flagged"], line[key]) for line in self.lines], float)
            axes.plot(*points.T, "o-", label=key.replace("_", " ").capitalize())
        axes.set(
            title="What a budget catches, held out",
            xlabel="Rows flagged",
            xlim=(0, None),
            ylim=(0, 1.02),
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.legend()
