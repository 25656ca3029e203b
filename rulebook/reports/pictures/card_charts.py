"""Charts of a scorecard: each input's bands, and the points by outcome."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rulebook.evaluation.bands import CardFigures
from rulebook.exporters.colours import BLUE, ORANGE, tint
from rulebook.language.literals import print_value
from rulebook.language.words import literal, quoted
from rulebook.reports.pictures.canvas import WIDTH, shortened, styled, svg_of
from rulebook.reports.scored_table import ScoredTable
from rulebook.tables.sample import read_weights

_ACROSS, _BARS = 2, 30


def bands_chart(card: CardFigures) -> str:
    """Each band's event rate, or mean, with its points and its share of the rows."""
    members = card.members
    lines = [members[start : start + _ACROSS] for start in range(0, len(members), _ACROSS)]
    heights = [0.75 + 0.22 * max(map(len, line)) for line in lines]
    ends = [band.observed or 0 for bands in members for band in bands]
    with styled():
        figure = Figure((WIDTH, sum(heights)), layout="constrained")
        panels = figure.subplots(len(lines), _ACROSS, squeeze=False, height_ratios=heights).ravel()
        for axes, bands in zip(panels, members, strict=False):
            places = range(len(bands))
            bars = axes.barh(places, [band.observed or 0 for band in bands], color=tint(BLUE, 0.6))
            unit = " pts" * bool(card.model.scale)
            labels = [f"{print_value(b.points)}{unit} ({b.share:.0%} of rows)" for b in bands]
            axes.bar_label(bars, labels, padding=3, fontsize=8)
            axes.set_yticks(places, [shortened(band.band, 26) for band in bands])
            axes.set(title=shortened(literal(bands[0].member), 36), ylim=(len(bands) - 0.4, -0.6))
            axes.set_xlim(min(0, *ends), 1.7 * max(ends) if max(ends) > 0 else 1)
            if card.model.scale:
                axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
                axes.set_xticks(
                    [tick for tick in axes.get_xticks() if tick <= min(1, 1.3 * max(ends))]
                )
        for axes in panels[len(members) :]:
            axes.set_axis_off()
        return svg_of(figure)


def points_chart(sample: ScoredTable) -> str:
    model, table = sample.scores.predictor.model, sample.table
    assert model.scale
    points, actual = sample.scores.points, table.columns[model.target.name].values
    weight, scored = read_weights(table, table.weights), ~np.isnan(points)
    low, high = points[scored].min(initial=np.inf), points[scored].max(initial=-np.inf)
    with styled():
        figure = Figure((WIDTH, 3.2), layout="constrained")
        axes = figure.subplots()
        for code, label in enumerate(model.target.classes):
            if (rows := scored & (actual == code) & (weight > 0)).any():
                step = max(np.ceil((high - low) / _BARS), 1)
                edges = np.arange(low - 0.5, high + step, step)
                shares = (
                    np.histogram(points[rows], edges, weights=weight[rows])[0] / weight[rows].sum()
                )
                colour = BLUE if code == model.scale.safe else ORANGE
                axes.stairs(shares, edges, fill=True, alpha=0.5, color=colour, label=quoted(label))
        axes.set(
            title=f"Points by outcome, {sample.title.lower()} data",
            xlabel="Points",
            ylabel="Share of the class",
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left")
        return svg_of(figure)
