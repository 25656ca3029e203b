"""The few short segments in which a loss is highest. Half the rows choose, and half confirm."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Integers, Mask
from rulebook.display import Grid, amount
from rulebook.distillation.search.structs import Constraints
from rulebook.distillation.training_set import drawn_by, mean_and_spread
from rulebook.errors import RulebookError
from rulebook.evaluation.intervals import mean_interval
from rulebook.evaluation.totals import known_pairs, read_answered
from rulebook.ir.conditions import Expression
from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name, numbered_list, with_names
from rulebook.ir.rules import Outcome
from rulebook.language.printer import print_expression
from rulebook.mining.columns import binned, bins_of, conditions_of, with_usual_derivations
from rulebook.mining.options import SliceOptions
from rulebook.mining.search import Aim, search_alerts
from rulebook.options import tell
from rulebook.scoring.derived import encode_columns, guard_mask
from rulebook.scoring.predict import predictor_of
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import with_column
from rulebook.tables.sample import check_row_order, one_per_row
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.derived import plainly
from rulebook.training.options import DatasetOptions
from rulebook.training.prepare import prepare

_SEARCHED_ROWS, _FEWEST_ROWS = 40_000, 10
_MARGINS = (0.1, 0.4, 1.2)  # by which a slice's loss must pass the mean, in standard deviations
_FALSE_ALARM = 0.01
_MOST_SHARED = 0.5  # of a slice's excess loss, that slices above it may hold
_LARGEST_LOG_LOSS = 30.0


class Slice(NamedTuple):
    condition: str
    rows: int
    mean_loss: float
    held_out_rows: int
    held_out_loss: float
    low: float  # of the held-out loss, at 95%
    high: float


@dataclass(frozen=True, repr=False)
class Slices:
    slices: list[Slice]
    mean_loss: float
    measure: str
    notes: tuple[str, ...] = ()

    def to_frame(self) -> Any:
        import pandas as pd

        tell([str(self)] * (not self.slices))
        return pd.DataFrame(self.slices, columns=list(Slice._fields))

    def as_json(self) -> dict[str, Any]:
        return {
            "loss": self.measure,
            "mean_loss": self.mean_loss,
            "slices": [one._asdict() for one in self.slices],
        }

    def __repr__(self) -> str:
        head = f"The mean {self.measure} is {amount(self.mean_loss)}."
        if not self.slices:
            return f"{head} No slice does worse than that by more than chance would explain."
        rows = [
            [
                f"{one.rows:,}",
                amount(one.mean_loss),
                amount(one.held_out_loss),
                f"{amount(one.low)} to {amount(one.high)}",
                one.condition,
            ]
            for one in self.slices
        ]
        grid = Grid(["Rows", "Mean loss", "Held out", "95% interval", "Where"], rows, "rrrrl")
        return f"{head}\n\n{grid}"


class _Mean(NamedTuple):
    """Of the loss on some rows."""

    value: float
    spread: float
    rows: float  # that would tell it as well without weights

    @staticmethod
    def of(dataset: Dataset, chosen: Any) -> _Mean:
        y, weight = dataset.sample.y[chosen], dataset.sample.weight[chosen]
        return _Mean(*mean_and_spread(y, weight), float(weight.sum() ** 2 / (weight @ weight)))


def model_slices(
    model: Model, data: Any, options: SliceOptions, reading: ReadOptions | None
) -> Slices:
    """By log loss or, without probabilities, by mistakes; for a number, by absolute error."""
    if model.target.is_action:
        raise RulebookError("These rules only decide, so they have no loss. Use `evaluate`.")
    source = open_table(data, reading)
    table = read_answered(model, source)
    scores, target = predictor_of(model).score(table), model.target
    if not target.classes:
        known, pairs = known_pairs(model, table, scores)
        loss, measure = np.full(table.n_rows, np.nan), "absolute error"
        loss[known] = np.abs(pairs.actual - pairs.predicted * pairs.exposure)
    else:
        actual, shares = table.columns[target.name].values, scores.probabilities
        loss, measure = (scores.decision != actual) * 1.0, "rate of mistakes"
        if shares is not None and not np.isnan(shares).any():
            stated = np.where(
                actual < len(target.classes),
                shares[np.arange(len(actual)), actual.clip(0, len(target.classes) - 1)],
                0,
            )
            loss, measure = -np.log(np.maximum(stated, math.exp(-_LARGEST_LOG_LOSS))), "log loss"
        loss[actual < 0] = np.nan
    options = replace(options, exclude=(*options.exclude, target.name))
    return find_slices(source, loss, options, None, measure, table.weights)


def find_slices(
    data: Any,
    loss: Any,
    options: SliceOptions,
    reading: ReadOptions | None,
    measure: str = "loss",
    weights: str | None = None,
) -> Slices:
    """`loss` is a number for each row, or the name of a column."""
    check_row_order(data, loss, "loss")
    source, name = open_table(data, reading), loss
    if not isinstance(loss, str):
        name = free_name("loss", source.names)
        try:
            source = with_column(
                source, name, one_per_row(loss, "loss", source.n_rows).astype(float)
            )
        except (TypeError, ValueError) as error:
            raise RulebookError(f"The loss must be a number for each row. {error}") from None
    dataset = prepare(
        source,
        name,
        DatasetOptions(
            task="regression", exclude=options.exclude, derive=options.derive, sample_weight=weights
        ),
    )
    dataset = with_usual_derivations(dataset, [one.name for one in dataset.inputs])
    y, random = dataset.sample.y, np.random.default_rng(options.random_state)
    chooses = drawn_by(np.full(len(y), 0.5), random)
    found: list[Slice] = []
    if (
        dataset.input_names
        and min(chooses.sum(), (~chooses).sum()) >= 2 * _FEWEST_ROWS
        and np.ptp(y[chooses])
    ):
        candidates = _candidates(dataset, random.permutation(np.flatnonzero(chooses)), options)
        found = _confirmed(dataset, _distinct(dataset, candidates, chooses), chooses)
    found = sorted(found[: options.top], key=lambda one: -one.mean_loss)
    tell(source.origin.notes)
    return Slices(
        found,
        _Mean.of(dataset, slice(None)).value,
        "weighted " * bool(weights) + measure,
        source.origin.notes,
    )


def _candidates(dataset: Dataset, rows: Integers, options: SliceOptions) -> list[Expression]:
    rows = rows[:_SEARCHED_ROWS]
    table, y = dataset.table.take(rows), dataset.sample.y[rows]
    bins = bins_of(table, dataset.input_names)
    cells, longest = binned(table, dataset.input_names, bins), options.max_conditions_per_rule
    usual, weight = _Mean.of(dataset, rows), dataset.sample.weight[rows]
    weight = weight * usual.rows / weight.sum()
    utility = np.column_stack([weight * (y - usual.value) / usual.spread, np.zeros(len(y)), weight])
    found: list[Expression] = []
    for margin in _MARGINS:
        # Among so many conditions, chance earns about this much at such a margin.
        penalty = max(math.log(cells.shape[0] * 100) / 2 / margin, 0.002 * usual.rows * margin) / 2
        constraints = Constraints(
            penalty, options.top, longest, options.top * longest, _FEWEST_ROWS
        )
        rules = search_alerts(
            cells,
            bins,
            utility,
            Aim(margin, margin),
            constraints,
            options.random_state,
            dataset.threads,
            0.4,
        )
        found += conditions_of(dataset, bins, rules)
    return list(dict.fromkeys(found))


def _distinct(
    dataset: Dataset, candidates: list[Expression], chooses: Mask
) -> list[tuple[Expression, Mask]]:
    """The clearest first. One that owes its excess to those above it is left out."""
    model = dataset.model(numbered_list(candidates, Outcome(0.0)))
    encoded, y = encode_columns(model.used_variables, dataset.table), dataset.sample.y
    masks = [guard_mask(model.symbols.guard(one), encoded, len(y)) for one in candidates]
    weight, covered, kept = dataset.sample.weight * chooses, np.zeros(len(y), bool), []
    excess = weight * (y - _Mean.of(dataset, chooses).value)
    clearness = [excess[rows].sum() / (np.linalg.norm(weight[rows]) or 1) for rows in masks]
    for place in np.argsort(clearness)[::-1]:
        rows = masks[place]
        if excess[rows & ~covered].sum() > (1 - _MOST_SHARED) * excess[rows].sum() > 0:
            kept.append((candidates[place], rows))
            covered |= rows
    return kept


def _confirmed(
    dataset: Dataset, candidates: list[tuple[Expression, Mask]], chooses: Mask
) -> list[Slice]:
    usual, found = _Mean.of(dataset, ~chooses), []
    limit = -NormalDist().inv_cdf(_FALSE_ALARM / max(len(candidates), 1))
    formulas = {let.name: let.expression for let in dataset.lets}
    for condition, rows in candidates:
        sides = rows & ~chooses, ~rows & ~chooses
        if min(side.sum() for side in sides) < _FEWEST_ROWS // 2:
            continue
        inside, outside = (_Mean.of(dataset, side) for side in sides)
        if inside.rows < 2:
            continue
        scatter = inside.spread**2 * inside.rows
        spread = max(math.sqrt(scatter / (inside.rows - 1)), usual.spread)
        if inside.value - outside.value > limit * spread * math.sqrt(
            1 / inside.rows + 1 / outside.rows
        ):
            text = print_expression(with_names(plainly(condition, formulas), formulas))
            on_all = int(rows.sum()), _Mean.of(dataset, rows).value
            interval = mean_interval(inside.value, scatter, inside.rows)
            found.append(Slice(text, *on_all, int(sides[0].sum()), inside.value, *interval))
    return found
