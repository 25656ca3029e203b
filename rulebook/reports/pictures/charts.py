"""The report's charts, as SVG."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rulebook.display import amount, decimals
from rulebook.evaluation.classification import Roc, calibration, roc_curve, with_shares
from rulebook.evaluation.metrics import Bin
from rulebook.evaluation.regression import number_calibration, prediction_bands
from rulebook.evaluation.survival import kaplan_meier
from rulebook.evaluation.totals import ClassTotals, NumberTotals, Pairs
from rulebook.exporters.colours import BLUE, GREY, ORANGE, class_colour
from rulebook.ir.schema import Target, TargetKind
from rulebook.language.words import literal, quoted
from rulebook.reports.pictures.canvas import GUIDE, WIDTH, shortened, styled, svg_of
from rulebook.reports.scored_table import ScoredTable

MOST_CHARTED_RULES = 30
_MOST_POINTS = 400
_MOST_NAMED_CLASSES = 7
_LOOKS: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "marker": "o"},
    {"color": ORANGE, "marker": "D"},
)


def performance_chart(target: Target, samples: Sequence[ScoredTable]) -> str:
    """How well the rows are told apart, beside how true the stated figures are."""
    with styled():
        figure = Figure((WIDTH, 3.8))
        figure.subplots_adjust(0.08, 0.13, 0.98, 0.92, wspace=0.28)
        left, right = figure.subplots(1, 2)
        if target.classes:
            _class_panels(left, right, samples)
        else:
            pairs = [_pairs(sample) for sample in samples]
            draw = {TargetKind.NUMBER: _errors, TargetKind.RATE: _gains}.get(target.kind, _survival)
            draw(left, samples, pairs)
            _calibration(right, samples, list(map(number_calibration, pairs)))
            what = "mean" if target.kind is TargetKind.NUMBER else str(target.kind)
            right.set(title="Calibration", xlabel=f"Predicted {what}", ylabel=f"Observed {what}")
        return svg_of(figure)


def gains_chart(samples: Sequence[ScoredTable]) -> str:
    """The events found among the riskiest rows, beside the rate of each band."""
    with styled():
        figure = Figure((WIDTH, 3.6))
        figure.subplots_adjust(0.08, 0.14, 0.98, 0.91, wspace=0.28)
        left, right = figure.subplots(1, 2)
        for sample, bands, look in _each(samples, [one.evaluation.gains for one in samples]):
            rows = [0, *(band.share_of_rows for band in bands)]
            events = [0, *(band.share_of_events or 0 for band in bands)]
            left.plot(rows, events, markersize=3, label=sample.title, **look)
            right.stairs(
                [band.event_rate for band in bands],
                rows,
                baseline=None,
                color=look["color"],
                linewidth=1.4,
                label=sample.title,
            )
        left.plot([0, 1], [0, 1], label="Trivial", **GUIDE)
        right.axhline(samples[-1].evaluation.event_rate or 0, label="All rows", **GUIDE)
        left.set(title="Gains", xlabel="Rows, the riskiest first", ylabel="Events found")
        right.set(
            title=shortened(samples[0].evaluation.rules.title, 40),
            xlabel="Rows, the riskiest first",
            ylim=(0, None),
        )
        _as_shares(left)
        for axis in (right.xaxis, right.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        left.legend(loc="lower right")
        right.legend(loc="upper right")
        return svg_of(figure)


def rules_chart(target: Target, samples: Sequence[ScoredTable]) -> str:
    """Each rule's observed figure with its interval, for the rules with the most rows."""
    rules = samples[0].evaluation.rules
    used = [i for i in range(len(rules)) if any(s.evaluation.rules[i].known for s in samples)]
    shown = sorted(sorted(used, key=lambda i: -rules[i].rows)[:MOST_CHARTED_RULES])
    with styled():
        figure = Figure((WIDTH, 3.0))
        axes = figure.subplots()
        for number, (sample, look) in enumerate(zip(samples, _LOOKS, strict=False)):
            figures = [sample.evaluation.rules[i] for i in shown]
            places = np.arange(len(shown)) + 0.24 * (number - (len(samples) - 1) / 2)
            ends = np.array([rule.shown.interval or (np.nan, np.nan) for rule in figures]).reshape(
                -1, 2
            )
            observed = np.array([rule.shown.observed for rule in figures], float)
            axes.vlines(places, *ends.T, color=look["color"], linewidth=1.2)
            axes.plot(places, observed, linestyle="", markersize=4, label=sample.title, **look)
        names = [shortened(literal(rules[i].name), 14) for i in shown]
        crowded = len(names) * max(map(len, names), default=0) > 100
        axes.set_xticks(range(len(names)), names, rotation=90 * crowded)
        axes.set(title=f"{shortened(rules.title, 40)} by rule, with 95% intervals")
        axes.set_xlim(-0.6, len(names) - 0.4)
        if target.classes:
            top = 1.03 if rules.event is None else min(axes.get_ylim()[1], 1.03)
            axes.set_ylim(-0.03 * top, top)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2)
        figure.subplots_adjust(
            0.08, 0.06 + 0.027 * max(map(len, names)) if crowded else 0.11, 0.98, 0.89
        )
        return svg_of(figure)


def pruning_chart(cp_table: Sequence[dict[str, float]], n_leaves: int) -> str:
    """Error against size, with the size that the rules have."""
    with styled():
        figure = Figure((WIDTH, 3.0))
        figure.subplots_adjust(0.08, 0.16, 0.98, 0.89)
        axes = figure.subplots()
        columns = ("nsplit", "rel_error", "xerror", "xstd")
        splits, errors, mean, spread = (np.array([line[c] for line in cp_table]) for c in columns)
        leaves = splits + 1
        axes.plot(leaves, errors, markersize=3, label="Training", **_LOOKS[0])
        if np.isfinite(mean).any():
            label = "Cross-validated, ± 1 standard error"
            axes.plot(leaves, mean, markersize=3, label=label, **_LOOKS[1])
            axes.fill_between(leaves, mean - spread, mean + spread, color=ORANGE, alpha=0.15, lw=0)
        axes.axvline(n_leaves, label="As fitted", **GUIDE)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if leaves.max() > 50:
            ticks = [n * 10**k for k in range(7) for n in (1, 2, 5) if n * 10**k <= leaves.max()]
            axes.set_xscale("log")
            axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
            axes.minorticks_off()
        axes.set(
            title="Error by size of tree", xlabel="Leaves", ylabel="Error relative to one leaf"
        )
        axes.grid(axis="y")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3)
        return svg_of(figure)


def _class_panels(left: Axes, right: Axes, samples: Sequence[ScoredTable]) -> None:
    scored = [with_shares(_classes(sample)) for sample in samples]
    classes = samples[0].evaluation.rules.model.target.classes
    if (event := scored[0].event) is not None:
        name = shortened(quoted(classes[event]), 24)
        curves = [
            (s.title, look["color"], roc_curve(one, event))
            for s, one, look in _each(samples, scored)
        ]
        left.set_title(f"ROC curve for {name}")
        right.set(title=f"Calibration for {name}", xlabel="Stated probability")
        bins = [calibration(one, event) for one in scored]
    else:
        named = enumerate(shortened(literal(label), 24) for label in classes)
        curves = [(name, class_colour(code), roc_curve(scored[-1], code)) for code, name in named]
        left.set_title(f"ROC curve of each class, {samples[-1].title.lower()} data")
        right.set(title="Calibration", xlabel="Stated probability of the decided class")
        bins = [calibration(one) for one in scored]
    _roc(left, [(name, colour, roc) for name, colour, roc in curves if roc is not None])
    _calibration(right, samples, bins)
    right.set_ylabel("Observed share")
    for axes in (left, right):
        _as_shares(axes)
    if event is not None:  # a rare event's rates would all crowd into one corner
        top = min(
            1.15 * max((max(band[1:3]) for bands in bins for band in bands), default=1) or 1, 1.02
        )
        right.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
        for axis in (right.xaxis, right.yaxis):
            axis.set_major_formatter(PercentFormatter(1))


def _roc(axes: Axes, curves: list[tuple[str, str, Roc]]) -> None:
    """Of many classes, only the weakest are named."""
    if len(curves) > _MOST_NAMED_CLASSES:
        curves.sort(key=lambda curve: curve[2].auc)
        for _, _, roc in curves[4:]:
            axes.plot(*_thinned(*roc), color=GREY, linewidth=0.6, alpha=0.5)
        curves = [(name, class_colour(i), roc) for i, (name, _, roc) in enumerate(curves[:4])]
        title = "The weakest classes"
    else:
        title = None
    lines = [axes.plot(*_thinned(*roc), color=colour)[0] for _, colour, roc in curves]
    labels = [f"{name}, AUC {decimals(roc.auc)}" for name, _, roc in curves]
    axes.legend(
        [*lines, *axes.plot([0, 1], [0, 1], **GUIDE)],
        [*labels, "Trivial"],
        title=title,
        loc="lower right",
    )
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def _calibration(axes: Axes, samples: Sequence[ScoredTable], bins: Sequence[list[Bin]]) -> None:
    """A marker's area follows its rows."""
    for sample, steps, look in _each(samples, bins):
        rows, stated, observed, _ = np.array(steps, float).reshape(-1, 4).T
        sizes = 8 + 90 * rows / rows.max(initial=1)
        axes.scatter(stated, observed, sizes, alpha=0.75, linewidths=0, label=sample.title, **look)
    seen = [value for steps in bins for step in steps for value in step[1:3]] or [0.0]
    axes.axline((min(seen), min(seen)), slope=1, label="Perfect", **GUIDE)
    axes.legend(loc="upper left")


def _errors(axes: Axes, samples: Sequence[ScoredTable], pairs: Sequence[Pairs]) -> None:
    errors = [one.predicted - one.actual for one in pairs]
    reach = max(float(np.quantile(np.abs(one), 0.99)) for one in errors) or 1.0
    edges = np.linspace(-reach, reach, 32)
    for sample, error, look in _each(samples, errors):
        shares = np.histogram(error.clip(-reach, reach), edges)[0] / len(error)
        axes.stairs(shares, edges, color=look["color"], linewidth=1.4, label=sample.title)
    axes.set(title="Errors", xlabel="Predicted minus actual; the end bars hold all beyond")
    axes.set_ylabel("Share of rows")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.legend()


def _gains(axes: Axes, samples: Sequence[ScoredTable], pairs: Sequence[Pairs]) -> None:
    for sample, one, look in _each(samples, pairs):
        level = np.unique(-one.predicted, return_inverse=True)[1] + 1
        exposure, events = (np.bincount(level, by).cumsum() for by in (one.exposure, one.actual))
        shares = _thinned(exposure / exposure[-1], events / (events[-1] or 1))
        axes.plot(*shares, color=look["color"], label=sample.title)
    axes.plot([0, 1], [0, 1], label="Trivial", **GUIDE)
    axes.set(title="Events found", xlabel="Exposure, highest predicted rate first", ylabel="Events")
    axes.legend(loc="lower right")
    _as_shares(axes)


def _survival(axes: Axes, samples: Sequence[ScoredTable], pairs: Sequence[Pairs]) -> None:
    event, risk, *_, time = pairs[-1]
    assert time is not None
    bands = prediction_bands(risk, 4)
    for number, band in enumerate(np.unique(bands)):
        rows = bands == band
        moments, alive = _thinned(*kaplan_meier(time[rows], event[rows]))
        span = dict.fromkeys(map(amount, (risk[rows].min(), risk[rows].max())))
        label = f"Hazard {' to '.join(span)}"
        axes.step([0, *moments], [1, *alive], where="post", color=class_colour(number), label=label)
    axes.set(title=f"Kaplan–Meier curves, {samples[-1].title.lower()} data", ylim=(-0.03, 1.03))
    axes.set(xlabel="Time", ylabel="Still without an event")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="best")


def _each(
    samples: Sequence[ScoredTable], parts: Sequence[Any]
) -> Iterator[tuple[ScoredTable, Any, Any]]:
    return zip(samples, parts, _LOOKS, strict=False)


def _classes(sample: ScoredTable) -> ClassTotals:
    totals = sample.evaluation.totals
    assert isinstance(totals, ClassTotals)
    return totals


def _pairs(sample: ScoredTable) -> Pairs:
    totals = sample.evaluation.totals
    assert isinstance(totals, NumberTotals) and totals.pairs is not None
    return totals.pairs


def _as_shares(axes: Axes) -> None:
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _thinned(*series: Any) -> list[Any]:
    points = len(series[0])
    kept = np.linspace(0, points - 1, min(points, _MOST_POINTS)).round().astype(int)
    return [values[kept] for values in series]
