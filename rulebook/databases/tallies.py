"""Rows, events and money counted inside a database."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rulebook.arrays import Floats, Integers
from rulebook.databases.columns import (
    Family,
    TableColumn,
    match_columns,
    refuse_wrong_types,
)
from rulebook.databases.records import Fetched, fetched_array, plain
from rulebook.databases.sampling import EngineTable
from rulebook.edit.event import with_event
from rulebook.errors import RulebookError
from rulebook.evaluation.groups import Groups, beyond_the_calendar, column_and_period, read_groups
from rulebook.evaluation.options import JudgingOptions
from rulebook.evaluation.tally import (
    ROWS,
    Outcomes,
    Tally,
    basis_of,
    read_states,
    slots_of,
)
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage
from rulebook.ir.model import Model
from rulebook.ir.outputs import outputs_of
from rulebook.options import option_name
from rulebook.tables.io.memory import memory_source
from rulebook.tables.options import DEFAULTS
from rulebook.tables.raw_table import Origin, RawTable
from rulebook.tables.spelling import name_key

_MOST_GROUPS = 1_000_000
_STEPS, _SCALES = 20_000, (0.002, 1, 1e3, 1e6)  # so many steps lie about each of these sizes
Scored = tuple[str, dict[str, str]]


class Group(NamedTuple):
    keys: Fetched
    means: list[float]
    sums: list[float]  # those of a tally


class EngineRows:
    """A table on which any model that reads its columns can be tallied, by one query each."""

    def __init__(
        self, table: EngineTable, model: Model, judging: JudgingOptions, optional: bool
    ) -> None:
        self._engine, self._model, self._where = table.engine, model, f"Table {table.name}"
        self.table, self.types = table, table.types
        self._asked = self.basis = basis_of(
            with_event(model, judging.event), judging, list(self.types)
        )
        self._optional = optional
        self.periods: list[str] = []  # these and the event are known after the first tally

    def scored(self, model: Model, source: str = "") -> Scored:
        """A subquery with the model's outputs, and the SQL that refers to each in it as `s`.

        With the subquery of another model as `source`, it has the outputs of both.
        """
        query = Query(model, self._engine.dialect)
        refuse_wrong_types(query, match_columns(query, self.types, self._where))
        # The table may hold earlier predictions under the usual names.
        stem = "rb_second" if source else "rb_output"
        names = {output: f"{stem}_{i}" for i, output in enumerate(query.output_names)}
        outputs = {output: f"s.{self._engine.quoted(name)}" for output, name in names.items()}
        return f"(\n{replace(query, names=names).select(source or self.table.sql)})", outputs

    def column(self, name: str) -> TableColumn:
        return self.table.column(name)

    def number(self, name: str) -> str:
        return self.table.number(name, "s")

    @cached_property
    def weight(self) -> str:
        if not (name := self.basis.weights):
            return "1"
        self.table.check_amounts(name, "the weight")
        return self.number(name)

    def tally(self, model: Model) -> Tally:
        scored, outputs = self.scored(model)
        keys = self.answer_keys(model.final, outputs)
        answers, outcomes = self.outcomes_by(scored, keys)
        slots = slots_of(model)
        places = {slot[: len(keys)]: place for place, slot in enumerate(slots)}
        return outcomes.tally(np.array([places[one] for one in answers], np.intp), len(slots))

    def outcomes_by(
        self, scored: str, keys: list[str], means: Sequence[str] = ()
    ) -> tuple[list[tuple[Any, ...]], Outcomes]:
        """For each group of like rows, its keys and means; and what is known of the groups."""
        outcome, n_keys = self._outcome_keys(), len(keys)
        groups = self.grouped(
            scored,
            [*keys, *outcome.values(), *self._group_keys()],
            f"The outcome or {option_name('by')} has too many values to count by.",
            self.number(self.basis.amount) if self.basis.amount else "0",
            means,
        )
        if not groups:
            raise RulebookError(f"{self._where} has no rows.")
        sums = np.array([group.sums for group in groups]).T
        if not np.isfinite(sums).all():
            raise RulebookError(
                f"Column `{self.basis.amount}` is the amount, so it must be finite."
            )
        cells = {name: fetched_array([g.keys[n_keys] for g in groups]) for name in outcome}
        source = self._as_table(cells or {"": pa.nulls(len(groups))})
        event, state = read_states(self._model, source, self._asked.event, self._optional)
        periods = self._groups([g.keys[n_keys + len(outcome) :] for g in groups], sums[ROWS])
        outcomes = Outcomes(replace(self.basis, event=event), state, periods, tuple(sums))
        self.basis, self.periods = outcomes.basis, outcomes.periods
        return [(*map(plain, g.keys[:n_keys]), *g.means) for g in groups], outcomes

    def in_steps(self, score: str) -> str:
        """A key that rises with an ensemble's score, which itself is too varied to count by."""
        parts = " + ".join(f"{score} / (ABS({score}) + {scale:e})" for scale in _SCALES)
        return self._engine.dialect.as_whole(f"{_STEPS} * ({parts})")

    def answer_keys(self, stage: Model, outputs: dict[str, str]) -> list[str]:
        """The deciding rule, and the class if there is one: a number is too varied to count by."""
        exact = self._engine.dialect.reader(Storage.TEXT).format  # GROUP BY may ignore case
        answer, rule = (outputs[output.name] for output in outputs_of(stage)[:2])
        if not (classes := stage.target.classes):
            return [exact(rule)]
        return [exact(rule), exact(answer) if isinstance(classes[0], str) else answer]

    def grouped(
        self,
        scored: str,
        keys: list[str],
        too_many: str,
        money: str = "0",
        means: Sequence[str] = (),
    ) -> list[Group]:
        """`too_many` is the error for too many groups."""
        named = [f"{key} AS k{i}" for i, key in enumerate([*keys, *means])]
        listed = ", ".join(f"g.k{i}" for i in range(len(keys)))
        averaged = "".join(f"AVG(g.k{i}), " for i in range(len(keys), len(named)))
        groups = self._engine.fetch(
            f"SELECT {listed}, {averaged}COUNT(*), SUM(g.w), SUM(g.w * g.w), SUM(g.w * g.m) "
            f"FROM (SELECT {', '.join(named)}, {self.weight} AS w, {money} AS m "
            f"FROM {scored} AS s) AS g GROUP BY {listed} LIMIT {_MOST_GROUPS + 1}"
        )
        if len(groups) > _MOST_GROUPS:
            raise RulebookError(too_many)
        return [
            Group(
                found[: len(keys)],
                [math.nan if mean is None else float(mean) for mean in found[len(keys) : -4]],
                [float(total or 0) for total in found[-4:]],
            )
            for found in groups
        ]

    def _outcome_keys(self) -> dict[str, str]:
        event, target = self._asked.event, self._model.target
        if not (event or target.classes):
            return {}
        name = event.column if event else target.name
        if name_key(name) not in map(name_key, self.types):
            return {}
        return {name: self.column(name).exact(self._engine.dialect, "s")}

    def _group_keys(self) -> list[str]:
        if not self.basis.by:
            return []
        name, period = column_and_period(self.basis.by, list(self.types))
        dialect, column = self._engine.dialect, self.column(name)
        if period is None:
            return [column.exact(dialect, "s")]
        if column.family not in (Family.MOMENT, Family.TEXT):
            raise RulebookError(f"Column `{column.name}` is {column.type}, so it has no {period}.")
        moment = dialect.reader(Storage.TIMESTAMP).format(f"s.{self._engine.quoted(column.name)}")
        return [dialect.function(part, moment) for part in ("year", "month", "day")]

    def _groups(self, keys: list[Fetched], counts: Floats) -> Groups | None:
        if not self.basis.by:
            return None
        name, period = column_and_period(self.basis.by, list(self.types))
        try:
            cells = [
                key[0] if period is None or key[0] is None else date(*map(int, key)) for key in keys
            ]
        except (OverflowError, TypeError, ValueError):
            raise beyond_the_calendar(name) from None
        return read_groups(self._as_table({name: fetched_array(cells)}), self.basis.by, counts)

    def _as_table(self, columns: dict[str, pa.Array]) -> RawTable:
        return memory_source(pa.table(columns), Origin(DEFAULTS, self._where))


def pooled(steps: Sequence[Any] | Floats, means: Sequence[float] | Floats, sizes: Any) -> Floats:
    """For each group the mean score of its whole step, so that the groups of a step tie."""
    step = np.unique(np.array(steps, float), return_inverse=True)[1]
    return np.asarray((np.bincount(step, sizes * means) / np.bincount(step, sizes))[step])


def rule_numbers(stage: Model, names: Sequence[str | None]) -> Integers:
    """As in `Scores`: -1 where members decide."""
    places: dict[str | None, int] = {name: i for i, name in enumerate(stage.rule_names)}
    return np.array([places.get(name, -1) for name in names])
