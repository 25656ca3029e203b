"""Shapley values over a table: importance, a beeswarm, an input's effect and a waterfall."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rulebook.arrays import Floats
from rulebook.display import amount, suggestion
from rulebook.errors import RulebookError
from rulebook.exporters.colours import BLUE, GREY, ORANGE
from rulebook.files import PathLike
from rulebook.ir.schema import Kind
from rulebook.language.words import literal, quoted
from rulebook.reports.pictures.canvas import GUIDE, picture_bytes, save_picture, shortened
from rulebook.scoring.shapley import Shapley, Values
from rulebook.tables.table import Table

_MOST_INPUTS, _MOST_DOTS, _MOST_LABELS = 12, 1000, 15


@dataclass(frozen=True, repr=False)
class Picture:
    draw: Callable[[Axes], None]  # on matplotlib axes of your own

    def _repr_svg_(self) -> str:
        return picture_bytes(self.draw, "svg").decode()

    def save(self, path: PathLike) -> None:
        """Write a .png, .svg or .pdf file."""
        save_picture(self.draw, path)


class Effects:
    """Rows that an override decides have no values, and are left out."""

    def __init__(self, shapley: Shapley, found: Values, table: Table) -> None:
        self._shapley, self._found, self._table, self._names = shapley, found, table, shapley.names
        self._rows = np.flatnonzero(~np.isnan(found.base))
        if not (len(self._rows) and self._names):
            raise RulebookError("No input bears on any of these rows, so there is nothing to show.")
        self._dots = self._rows[:: -(-len(self._rows) // _MOST_DOTS)]
        is_one = len(set(found.toward.tolist())) == 1
        self.scale = (
            shapley.scale(int(found.toward[0])) if is_one else "score of the row's own class"
        )

    def __repr__(self) -> str:
        return f"Mean absolute contribution to the {self.scale}\n{self.importance.to_string()}"

    @property
    def importance(self) -> pd.Series:
        """Each input's mean absolute contribution, the largest first."""
        means = np.abs(self._found.contributions[self._rows]).mean(axis=0)
        return pd.Series(means, self._names, name="importance").sort_values(
            ascending=False, kind="stable"
        )

    @property
    def highest_row(self) -> int:
        """The position of the row with the highest score."""
        return int(np.nanargmax(self._found.base + self._found.contributions.sum(axis=1)))

    def beeswarm(self) -> Picture:
        return Picture(self._beeswarm)

    def effect(self, name: str) -> Picture:
        if name not in self._names:
            raise RulebookError(
                f"The rules do not read `{name}`. {suggestion(name, self._names, '')}"
            )
        return Picture(partial(self._effect, name))

    def waterfall(self, position: int) -> Picture:
        """`position` counts from 0."""
        if position not in self._rows:
            raise RulebookError(f"There is no row at position {position} that has contributions.")
        return Picture(partial(self._waterfall, position))

    def _of(self, name: str) -> tuple[Floats, Floats]:
        """The encoded values of the drawn rows, NaN if missing; and their contributions."""
        column = self._table.columns[name]
        values = np.where(column.is_missing(), np.nan, column.values)[self._dots]
        return values, self._found.contributions[self._dots, self._names.index(name)]

    def _beeswarm(self, axes: Axes) -> None:
        shown, dots = self.importance[:_MOST_INPUTS], None
        reach = np.abs(self._found.contributions[self._dots]).max() or 1.0
        for line, name in enumerate(shown.index):
            values, amounts = self._of(name)
            y = line + _swarmed(np.round(amounts / reach * 60))
            has_order = ~np.isnan(values) & (
                self._table.columns[name].declared.kind is not Kind.LABELS
            )
            axes.scatter(amounts[~has_order], y[~has_order], 6, GREY, lw=0)
            if has_order.any():
                ranks = pd.Series(values[has_order]).rank(pct=True)
                dots = axes.scatter(
                    amounts[has_order],
                    y[has_order],
                    6,
                    ranks,
                    cmap="plasma",
                    vmin=0,
                    vmax=1.1,
                    lw=0,
                )
        axes.set_yticks(
            range(len(shown)),
            [f"{shortened(literal(n), 28)} ({mean:.2g})" for n, mean in shown.items()],
        )
        axes.invert_yaxis()
        axes.axvline(0, **GUIDE)
        axes.set(
            title="Each row's contributions, and their mean size",
            xlabel=f"Contribution to the {self.scale}",
        )
        if dots:
            key = axes.figure.colorbar(
                dots, ax=axes, aspect=40, label="The input's value; grey is a label or missing"
            )
            key.set_ticks([0.03, 1.0], labels=["low", "high"])

    def _effect(self, name: str, axes: Axes) -> None:
        (values, amounts), declared = self._of(name), self._table.columns[name].declared
        is_blank = np.isnan(values)
        if declared.kind.has_labels:  # a table gives each unlisted label a code of its own
            values = np.minimum(values, declared.other_code)
        if declared.is_coded:
            codes, counts = np.unique(np.nan_to_num(values, nan=-1), return_counts=True)
            codes = np.sort(codes[np.argsort(-counts, kind="stable")[:_MOST_LABELS]])
            for place, code in enumerate(codes):
                own = amounts[is_blank if code < 0 else values == code]
                axes.scatter(place + _swarmed(np.zeros(len(own))), own, 8, BLUE, lw=0, alpha=0.5)
            names = [
                "(missing)"
                if c < 0
                else "(other)"
                if c == declared.other_code and declared.labels
                else literal(declared.decode(c))
                for c in codes.tolist()
            ]
            axes.set_xticks(
                range(len(codes)), [shortened(text, 16) for text in names], rotation=30, ha="right"
            )
        else:
            is_drawn = np.isfinite(values)
            x: Any = [declared.decode(value) for value in values[is_drawn].tolist()]
            axes.scatter(x, amounts[is_drawn], 8, BLUE, lw=0, alpha=0.5)
            if is_blank.any():
                axes.axhline(
                    amounts[is_blank].mean(),
                    color=ORANGE,
                    linestyle="--",
                    lw=1,
                    label="Mean where it is missing",
                )
                axes.legend()
        axes.axhline(0, **GUIDE)
        axes.set(
            title=f"The effect of {literal(name)}",
            xlabel=literal(name),
            ylabel=f"Contribution to the {self.scale}",
        )

    def _waterfall(self, position: int, axes: Axes) -> None:
        amounts, base = self._found.contributions[position], float(self._found.base[position])
        row, order = (
            self._table.take(np.array([position])).rows()[0],
            np.argsort(-np.abs(amounts), kind="stable"),
        )
        steps = [
            (
                shortened(f"{literal(self._names[i])} = {quoted(row[self._names[i]])}", 40),
                amounts[i],
            )
            for i in order[:_MOST_INPUTS]
        ]
        steps += (
            [(f"{len(rest)} more", amounts[rest].sum())]
            if len(rest := order[_MOST_INPUTS:])
            else []
        )
        names, moves = zip(*steps, strict=True)
        ends = base + np.cumsum(moves)
        bars = axes.barh(
            range(len(moves)),
            moves,
            0.7,
            ends - moves,
            color=[ORANGE if move > 0 else BLUE for move in moves],
        )
        axes.bar_label(bars, [f"{move:+.3g}" for move in moves], padding=3)
        axes.set_yticks(range(len(moves)), names)
        axes.use_sticky_edges = False
        axes.margins(x=0.15)
        axes.invert_yaxis()
        for level in (base, ends[-1]):
            axes.axvline(level, **GUIDE)
        scale = self._shapley.scale(int(self._found.toward[position]))
        axes.set(
            title=f"Row {position + 1:,}: from a base of {amount(base)} to {amount(ends[-1])}",
            xlabel=scale[0].upper() + scale[1:],
        )


def _swarmed(bins: Floats) -> Floats:
    """Offsets that spread the dots of each bin about their line."""
    places = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    return np.asarray((places + 1) // 2 * (-1.0) ** places * 0.8 / max(places.max(), 12))
