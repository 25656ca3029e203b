"""Charts of a strategy: what each cut-off would give, and each period beside the reference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rulebook.evaluation.ledger import Ledger
from rulebook.exporters.colours import BLUE, GREY, ORANGE, class_colour
from rulebook.language.words import literal
from rulebook.reports.pictures.canvas import WIDTH, shortened, styled, svg_of
from rulebook.strategy.gains import Gains
from rulebook.strategy.monitor import Measure, Watch

_CURVE_POINTS, _MOST_TICKS, _MOST_LINES = 200, 14, 6


def curve_chart(gains: Gains, ledger: Ledger | None) -> str:
    with styled():
        figure = Figure((WIDTH, 3.8), layout="constrained")
        draw_curve(gains, ledger, figure.subplots())
        return svg_of(figure)


def draw_curve(gains: Gains, ledger: Ledger | None, axes: Axes) -> None:
    """The approved rows' event rate and loss at each cut-off, and where the strategy stands."""
    running = [figures for _, figures in gains.bands(_CURVE_POINTS)[1]]
    series = [("event_rate", "Event rate", BLUE), ("loss_rate", "Loss rate", ORANGE)]
    for key, title, colour in series[: 1 + bool(gains.basis.amount)]:
        rates = np.array([getattr(figures, key) for figures in running], float)
        axes.plot(
            [one.share or 0 for one in running],
            rates,
            color=colour,
            label=title,
            marker="." * (len(rates) < 70),
        )
    if ledger is not None and ledger.model.strategy:
        names, first = ledger.by_action()[0]
        label = f"This strategy: {shortened(literal(names['action']), 30)}"
        axes.plot(
            np.array([first.share], float), np.array([first.event_rate], float), "kD", label=label
        )
    axes.set(
        title="Risk of the approved rows",
        xlabel="Approval rate, the safest first",
        xlim=(0, 1.01),
        ylim=(0, None),
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    axes.legend(loc="upper left")


def periods_chart(watched: Watch) -> str:
    """The mix of actions, any event rate, and the inputs that moved most."""
    periods = watched.new.periods
    kinds = [kind for kind in _PANELS if any(one.kind == kind for one in watched.measures)]
    with styled():
        figure = Figure((WIDTH, 0.5 + 2.2 * len(kinds)), layout="constrained")
        panels = figure.subplots(len(kinds), sharex=True, squeeze=False)[:, 0]
        for axes, kind in zip(panels, kinds, strict=True):
            _draw_measures(
                axes,
                [m for m in watched.measures if m.kind == kind and m.period in periods],
                periods,
            )
            axes.set(title=_PANELS[kind], ylim=(0, None), xlim=(-0.5, len(periods) - 0.5))
            if kind != "psi":
                axes.yaxis.set_major_formatter(PercentFormatter(1))
        ticks = range(0, len(periods), -(-len(periods) // _MOST_TICKS))
        panels[-1].set_xticks(
            ticks, [shortened(periods[i], 16) for i in ticks], rotation=30, ha="right"
        )
        return svg_of(figure)


_PANELS = {
    "share": "Share of the rows (dotted: the reference)",
    "event_rate": "Event rate (dotted: expected)",
    "psi": "Population stability index (dotted: the limit)",
}


def _draw_measures(axes: Axes, measures: Sequence[Measure], periods: list[str]) -> None:
    worst = sorted(measures, key=lambda one: (not one.breach, -one.value))
    subjects = list(dict.fromkeys(one.subject for one in worst))[:_MOST_LINES]
    lines = []
    for number, subject in enumerate(subjects):
        own = [one for one in measures if one.subject == subject]
        colour = class_colour(number + 1)
        lines += axes.plot(
            [periods.index(m.period) for m in own], [m.value for m in own], ".-", color=colour
        )
        axes.axhline(
            own[0].expected,
            color=GREY if own[0].kind == "psi" else colour,
            linestyle=":",
            linewidth=1,
        )
    titles = [shortened(literal(subject), 24) for subject in subjects]
    if breaches := [one for one in measures if one.breach and one.subject in subjects]:
        places = [periods.index(one.period) for one in breaches]
        lines += axes.plot(
            places, [one.value for one in breaches], "ko", markersize=9, fillstyle="none"
        )
        titles.append("Breach")
    axes.grid(axis="y")
    axes.legend(lines, titles, loc="upper left", bbox_to_anchor=(1, 1))
