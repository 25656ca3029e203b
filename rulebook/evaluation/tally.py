"""Rows, events and money in the cells of a table. Every figure of a strategy comes from these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats
from rulebook.display import counted, suggestion
from rulebook.edit.event import class_code, with_event
from rulebook.errors import RulebookError
from rulebook.evaluation.groups import Groups, read_groups
from rulebook.evaluation.intervals import effective_rows, share_interval
from rulebook.evaluation.metrics import ratio
from rulebook.evaluation.options import JudgingOptions
from rulebook.ir.model import Model
from rulebook.ir.schema import Event, Input, Kind, Label
from rulebook.language.identity import recorded_weights
from rulebook.options import option_name
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.sample import amounts_of, read_weights
from rulebook.tables.schema.convert import as_labels, conform, typed_table
from rulebook.tables.spelling import name_key
from rulebook.tables.table import Column, Table

# A tally is an array over slots, groups, these states of the outcome, and these sums.
UNKNOWN, NON_EVENT, EVENT = range(3)
ROWS, WEIGHT, SQUARES, AMOUNT = range(4)
Tally = Floats


class Figures(NamedTuple):
    """Of some rows. Counts are of real rows; shares, rates and money follow any weights."""

    rows: int
    share: float | None  # of the rows that it is compared with
    known: int  # rows whose outcome is
    events: int
    event_rate: float | None
    event_rate_low: float | None
    event_rate_high: float | None
    amount: float
    event_amount: float
    loss_rate: float | None  # the part of the money with a known outcome that is on events
    weight: float
    event_weight: float


def figures_of(cell: Floats, whole: float) -> Figures:
    """From sums by state, and the weight of all rows."""
    (rows, weight, _, money), event = cell.sum(axis=0).tolist(), cell[EVENT].tolist()
    known = cell[NON_EVENT:].sum(axis=0).tolist()
    rate, low, high = ratio(event[WEIGHT], known[WEIGHT]), None, None
    if rate is not None:
        worth = effective_rows(event[WEIGHT], known[WEIGHT], event[SQUARES], known[SQUARES])
        low, high = share_interval(rate * worth, worth)
    counts = round(rows), ratio(weight, whole), round(known[ROWS]), round(event[ROWS])
    losses = money, event[AMOUNT], ratio(event[AMOUNT], known[AMOUNT])
    return Figures(*counts, rate, low, high, *losses, weight, event[WEIGHT])


def merged(tally: Tally, into: Sequence[int] | NDArray[Any], size: int) -> Tally:
    """With each slot added to the one that `into` names."""
    sums = np.zeros((size, *tally.shape[1:]))
    np.add.at(sums, np.asarray(into, np.intp), tally)
    return sums


class Slot(NamedTuple):
    """One way in which a model's last list can answer. No rule means an ensemble's members."""

    rule: str | None
    action: Label | None


def slots_of(model: Model) -> list[Slot]:
    final = model.final
    slots = [Slot(n, o.value) for n, o in zip(final.rule_names, final.outcomes, strict=True)]
    given: Sequence[Label | None] = final.target.classes or [None]
    return slots + [Slot(None, action) for action in given if final.ensemble]


def row_slots(model: Model, scores: Scores) -> NDArray[Any]:
    final, scores = model.final, scores.final
    if final.rule_list:
        return scores.rule
    among_members = scores.decision if final.target.classes else 0
    return np.where(scores.rule < 0, len(final.rule_names) + among_members, scores.rule)


@dataclass(frozen=True)
class Basis:
    """The columns by which rows are judged."""

    event: Event | None
    weights: str | None
    amount: str | None
    by: str | None


def weights_column(stated: str | None, columns: Sequence[str], *models: Model) -> str | None:
    """The one that is stated or else that of a fit, if the table has it."""
    if stated is not None:
        return stated or None
    recorded = next(filter(None, map(recorded_weights, models)), None)
    return recorded if recorded and name_key(recorded) in map(name_key, columns) else None


def basis_of(model: Model, judging: JudgingOptions, columns: Sequence[str]) -> Basis:
    judging.refuse_several_groupings()
    weights = weights_column(judging.sample_weight, columns, model)
    event = stated_event(judging, columns) or model.event
    return Basis(event, weights, judging.amount, next(iter(judging.by), None))


def stated_event(judging: JudgingOptions, columns: Sequence[str] = ()) -> Event | None:
    if (stated := judging.outcome) is None:
        return None
    if isinstance(stated, Mapping) and len(stated) == 1:
        return Event(*next(iter(stated.items())))
    text = stated if isinstance(stated, str) else ""
    named = (name for name in columns if text.startswith(f"{name}="))
    column = max(named, key=len, default=text.partition("=")[0])
    if not (value := text[len(column) + 1 :].strip()):
        raise RulebookError(f"Write the outcome as in {option_name('outcome', {'Status': 'bad'})}.")
    return Event(column.strip(), value)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What is known of each row besides its inputs. In a database a row here stands for many."""

    basis: Basis
    state: NDArray[Any]
    groups: Groups | None
    sums: tuple[Floats | None, ...]  # for each of the tally's sums; None is 1 for each row

    @property
    def periods(self) -> list[str]:
        return self.groups.names if self.groups else ["all"]

    @cached_property
    def _places(self) -> NDArray[Any]:
        return self.state if self.groups is None else self.groups.codes * 3 + self.state

    def tally(self, slots: NDArray[Any], n_slots: int) -> Tally:
        width = 3 * len(self.periods)
        cells = np.multiply(slots, width, dtype=np.intp)
        cells += self._places
        tally = np.zeros((n_slots * width, 4))
        for place, values in enumerate(self.sums):
            is_known = place == ROWS or values is not None
            tally[:, place] = np.bincount(cells, values, len(tally)) if is_known else tally[:, ROWS]
        return tally.reshape(n_slots, -1, 3, 4)


def read_outcomes(
    model: Model, source: RawTable, basis: Basis, optional: bool, answers: Column | None = None
) -> Outcomes:
    """`answers` is the target's column, if that has been read."""
    wanted = [Input(name, Kind.NUMBER) for name in (basis.weights, basis.amount) if name]
    numbers = conform(source, wanted)
    weight = read_weights(numbers, basis.weights) if basis.weights else None
    sums = [None, weight, None if weight is None else weight**2]
    if basis.amount:
        money = amounts_of(numbers.columns[basis.amount], "the amount", signed=True)
        if (blank := np.isnan(money)).any():
            rows = counted(int(blank.sum()), "row")
            source.origin.note("amount", f"`{basis.amount}` is missing in {rows}, and counts as 0.")
            money = np.where(blank, 0, money)
        sums.append(money if weight is None else money * weight)
    event, state = read_states(model, source, basis.event, optional, answers, weight)
    groups = read_groups(source, basis.by) if basis.by else None
    return Outcomes(replace(basis, event=event), state, groups, tuple(sums))


def read_states(
    model: Model,
    source: RawTable,
    event: Event | None,
    optional: bool,
    answers: Column | None = None,
    weight: Floats | None = None,
) -> tuple[Event | None, NDArray[Any]]:
    """The event as the column spells it, or None if there is no outcome; and each row's state."""
    nothing = None, np.zeros(source.n_rows, np.int8)
    target, is_there = model.target, False
    column = event.column if event else target.name if len(target.classes) == 2 else None
    if column is not None and not (target.is_action and event is None):
        is_there = name_key(column) in map(name_key, source.names)
    if not is_there and optional:
        return nothing
    if column is None or (event is None and target.is_action):
        raise RulebookError(
            "The file does not say what it is judged by. Add a line such as `outcome Status = "
            f'"bad"`, or pass {option_name("outcome", {"Status": "bad"})}.'
        )
    if not is_there:
        raise RulebookError(
            f"{source.origin.title} has no column `{column}`, which holds the outcome. "
            + suggestion(
                column,
                source.names,
                f"Name another with {option_name('outcome')}. For rows that have none yet, use "
                "`monitor`.",
            )
        )
    if column == target.name and target.classes and not target.is_action:
        found = answers or conform(source, [], target=target).columns[column]
    else:
        found = as_labels(typed_table(source, keep=[column], exclude=source.names).columns[column])
    labels = (*found.declared.labels, *found.unlisted)
    if (blank := found.is_missing()).all():
        if optional:
            return nothing
        raise RulebookError(f"No row has a value in `{column}`. For such rows, use `monitor`.")
    if event is None:
        counts = np.bincount(found.values[~blank], None if weight is None else weight[~blank], 2)
        event = Event(column, labels[int(counts[1] <= counts[0])])
    # In a short period the event may not occur; among several other values it is a slip.
    if (
        len(labels) > 1
        or str(event.value).casefold() == str(labels[0]).casefold()
        or event.value in labels
    ):
        event = Event(column, labels[class_code(event.value, labels, "outcome")])
    states = [*(EVENT if label == event.value else NON_EVENT for label in labels), UNKNOWN]
    return event, np.array(states, np.int8).take(found.values)


class Rows(Protocol):
    """A table in memory or in a database. Its basis and periods are settled by a tally."""

    @property
    def basis(self) -> Basis: ...
    @property
    def periods(self) -> list[str]: ...
    def tally(self, model: Model) -> Tally: ...


@dataclass(frozen=True, eq=False)
class TableRows:
    """A table in memory, on which any model that reads its inputs can be tallied."""

    table: Table
    outcomes: Outcomes

    @property
    def basis(self) -> Basis:
        return self.outcomes.basis

    @property
    def periods(self) -> list[str]:
        return self.outcomes.periods

    def tally(self, model: Model) -> Tally:
        table = conform(self.table, model.used_inputs, ReadOptions(allow_near_labels=True))
        scores = predictor_of(model).score(replace(table, n_rows=self.table.n_rows))
        return self.outcomes.tally(row_slots(model, scores), len(slots_of(model)))


def read_rows(
    model: Model, data: Any, reading: ReadOptions | None, judging: JudgingOptions, optional: bool
) -> TableRows:
    source = open_table(data, reading)
    if source.n_rows == 0:
        raise RulebookError(f"{source.origin.title} has no rows.")
    table = conform(source, model.used_inputs)
    basis = basis_of(with_event(model, judging.event), judging, source.names)
    outcomes = read_outcomes(model, source, basis, optional)
    return TableRows(replace(table, notes=source.origin.notes), outcomes)
