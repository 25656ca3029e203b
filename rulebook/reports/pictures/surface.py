"""What a model decides over two of its inputs, with a table's rows on top."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rulebook.arrays import Floats
from rulebook.display import listing
from rulebook.errors import RulebookError
from rulebook.exporters.colours import INK, class_colour, tint
from rulebook.files import PathLike
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind, TargetKind, Value
from rulebook.language.words import literal, row_in_words
from rulebook.reports.pictures.canvas import picture_bytes, save_picture
from rulebook.scoring.predict import predictor_of
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.tables.table import Column, Table

_STEPS = 400
_MOST_POINTS = 2000
_MARKERS = "os^DvP*X"


class _Side(NamedTuple):
    declared: Input
    edges: Floats  # of the grid's cells
    points: Floats  # where the rows are drawn

    @property
    def centres(self) -> Floats:
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        return middles if self.declared.kind is Kind.NUMBER else np.round(middles)


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """`decisions` has a class index or a number for each cell, y down and x across."""

    model: Model
    x: _Side
    y: _Side
    decisions: Floats
    held: dict[str, Value | None]  # the value at which each other input is held
    actual: Floats | None  # the true answer of each drawn row

    def __repr__(self) -> str:
        return f"<Surface over {self.x.declared.name!r} and {self.y.declared.name!r}>"

    def _repr_svg_(self) -> str:
        return picture_bytes(self._draw_titled, "svg").decode()

    def save(self, path: PathLike) -> None:
        """Write a .png, .svg or .pdf file."""
        save_picture(self._draw_titled, path)

    def draw(self, axes: Axes, legend: bool = True) -> None:
        """Draw on matplotlib axes of your own."""
        (self._classes if self.model.target.classes else self._numbers)(axes, legend)
        for side, axis in ((self.x, axes.xaxis), (self.y, axes.yaxis)):
            _label_axis(axis, side.declared)

    def _draw_titled(self, axes: Axes) -> None:
        self.draw(axes)
        axes.set_title(literal(self.model.target.name))
        if self.held:
            cells = [row_in_words([cell]) for cell in self.held.items()]
            axes.figure.supxlabel(f"Held at {listing(cells, 4)}", fontsize=8)

    def _classes(self, axes: Axes, legend: bool) -> None:
        classes = self.model.target.classes
        tints = ListedColormap([tint(class_colour(code), 0.25) for code in range(len(classes))])
        self._fill(axes, tints, Normalize(-0.5, len(classes) - 0.5))
        actual = np.full(len(self.x.points), -1) if self.actual is None else self.actual
        self._scatter(axes, (actual < 0) | (actual >= len(classes)), color="white")
        marks = [
            self._scatter(
                axes,
                actual == code,
                color=class_colour(code),
                marker=_MARKERS[code % len(_MARKERS)],
            )
            for code in range(len(classes))
        ]
        if legend:
            key = axes.legend(
                marks, list(map(literal, classes)), loc="upper left", bbox_to_anchor=(1, 1)
            )
            for text in key.get_texts():
                text.set_parse_math(False)

    def _numbers(self, axes: Axes, legend: bool) -> None:
        scale = Normalize(self.decisions.min(), self.decisions.max())
        filled = self._fill(axes, "cividis", scale)
        everyone = np.ones(len(self.x.points), bool)
        if self.actual is None or self.model.target.kind is not TargetKind.NUMBER:
            self._scatter(axes, everyone, color="white")
        else:
            self._scatter(
                axes, everyone, c=self.actual, cmap="cividis", norm=scale, edgecolors="white"
            )
        if legend:
            axes.figure.colorbar(filled, ax=axes, label="Prediction")

    def _fill(self, axes: Axes, colours: Any, scale: Normalize) -> Any:
        extent = (self.x.edges[0], self.x.edges[-1], self.y.edges[0], self.y.edges[-1])
        placing: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        return axes.imshow(self.decisions, colours, scale, extent=extent, **placing)

    def _scatter(self, axes: Axes, rows: Any, **look: Any) -> Any:
        size = 20 if len(rows) < 500 else 9
        look.setdefault("edgecolors", INK)
        return axes.scatter(self.x.points[rows], self.y.points[rows], size, lw=0.3, **look)


def decision_surface(
    model: Model, data: Any, x: str, y: str, reading: ReadOptions | None = None
) -> Surface:
    """Other inputs are held at the table's median or commonest label."""
    declared = {one.name: one for one in model.inputs}
    if x == y or not {x, y} <= set(declared):
        names = listing([f"`{name}`" for name in declared] or ["none"])
        raise RulebookError(f"A surface needs two different inputs. The rule file has {names}.")
    inputs = [declared[x], declared[y], *model.used_inputs]
    table = conform(data, inputs, reading, target=model.target, optional=[model.target.name])
    random = np.random.default_rng(0)
    rows = np.sort(random.permutation(table.n_rows)[:_MOST_POINTS])
    across, up = (_side(table.columns[name], rows, random) for name in (x, y))
    held = {
        one.name: _typical(table.columns[one.name])
        for one in model.used_inputs
        if one.name not in (x, y)
    }
    cells = np.meshgrid(across.centres, up.centres)
    positions = {name: np.full(cells[0].size, position) for name, position in held.items()}
    positions |= {x: cells[0].ravel(), y: cells[1].ravel()}
    grid = Table(
        {name: _column(declared[name], one) for name, one in positions.items()}, cells[0].size
    )
    decisions = predictor_of(model).score(grid).decision.reshape(cells[0].shape)
    values = {n: None if np.isnan(p) else declared[n].decode(p) for n, p in held.items()}
    answers = table.columns.get(model.target.name)
    return Surface(
        model, across, up, decisions, values, None if answers is None else answers.values[rows]
    )


def _positions(column: Column) -> Floats:
    """NaN for what cannot be drawn: blanks, infinities and unlisted labels."""
    hidden = column.is_missing() | column.is_unlisted() | np.isinf(column.values)
    return np.where(hidden, np.nan, column.values)


def _side(column: Column, rows: Any, random: np.random.Generator) -> _Side:
    declared, positions = column.declared, _positions(column)
    if declared.is_coded:
        edges = np.arange(-0.5, len(declared.labels) or 2, dtype=np.float64)
        return _Side(declared, edges, positions[rows] + random.uniform(-0.3, 0.3, len(rows)))
    if np.isnan(positions).all():
        raise RulebookError(f"Column `{declared.name}` holds no values to draw. Choose another.")
    low, high = np.nanmin(positions), np.nanmax(positions)
    margin = (high - low) / 25 or 1.0
    return _Side(declared, np.linspace(low - margin, high + margin, _STEPS + 1), positions[rows])


def _typical(column: Column) -> float:
    positions = _positions(column)
    present = positions[~np.isnan(positions)]
    if not len(present):
        return float("nan")
    if column.declared.kind is Kind.LABELS:
        return float(np.bincount(present.astype(np.int64)).argmax())
    return float(np.quantile(present, 0.5, method="lower"))


def _column(declared: Input, positions: Floats) -> Column:
    if declared.kind.has_labels:
        return Column(declared, np.nan_to_num(positions, nan=-1).astype(np.int32))
    return Column(declared, positions)


def _label_axis(axis: Axis, declared: Input) -> None:
    axis.set_label_text(literal(declared.name), parse_math=False)
    if declared.is_coded:
        labels = declared.labels or (False, True)
        axis.set_ticks(range(len(labels)), list(map(literal, labels)), parse_math=False)
        axis.set_tick_params(labelrotation=90 if isinstance(axis, XAxis) and len(labels) > 6 else 0)
    elif declared.kind is not Kind.NUMBER:
        axis.set_major_locator(MaxNLocator(4, integer=True))
        axis.set_major_formatter(FuncFormatter(lambda at, _: literal(declared.decode(at))[:16]))
