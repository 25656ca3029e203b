"""The problem that a large table poses: its kinds from a sample, and its labels from all rows."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from rulebook.databases.columns import Family, TableColumn, wrong_types
from rulebook.databases.records import fetched_array, plain
from rulebook.databases.sampling import EngineTable
from rulebook.exporters.sql.literals import comparand, literal
from rulebook.exporters.sql.query import Query
from rulebook.exporters.storage import Storage
from rulebook.ir.conditions import IsMissing, Name
from rulebook.ir.functions import DAY
from rulebook.ir.rewrite import numbered_list
from rulebook.ir.rules import Outcome
from rulebook.ir.schema import Input, Kind
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.training.dataset import Dataset
from rulebook.trees.fit import prepare_fit
from rulebook.trees.options import FitOptions

SCHEMA_ROWS, MOST_LABELS, MOST_INPUTS = 20_000, 1000, 400
_FEW_CLASSES = 20
_HELD_OUT = 0.2
_HASH_TURNS = 7_919_618.033989  # over a column's spread


class NotCountableError(Exception):
    """Its argument says why the engine cannot count this problem exactly."""


class Schema:
    """`dataset` is the sample, with a row more for each label, extreme and blank that it lacks.

    The SQL that it gives reads a table `t`.
    """

    def __init__(
        self, table: EngineTable, target: str, options: FitOptions, reading: ReadOptions
    ) -> None:
        self._table, self._dialect = table, table.engine.dialect
        self._lenient = replace(reading, allow_near_labels=True)
        self._distinct = cache(self._fetch_distinct)
        self._sample = sample = table.sample(SCHEMA_ROWS, options.random_state).data
        name = table.column(target).name
        if len(sample[name].unique()) <= _FEW_CLASSES:  # the sample may well lack the rarest
            sample = _with_values(sample, {name: self._distinct(table.column(target))})
        first = prepare_fit(sample, target, options, reading)
        self._identifiers = [
            name for name in first.table.left_out if len(sample[name].unique()) > 1
        ]
        unread = {*self._identifiers, *options.exclude}
        columns = [one for one in table.columns if one.name not in unread]
        read = {name: one.declared for name, one in first.whole_table.columns.items()}
        coded = [
            c for c in columns if (read[c.name].is_coded if c.name in read else not c.holds_numbers)
        ]
        self._labels = {column.name: self._distinct(column) for column in coded}
        extra = self._labels | self._extremes([one for one in columns if one not in coded])
        options = replace(options, exclude=(*options.exclude, *self._identifiers))
        self.dataset: Dataset = prepare_fit(_with_values(sample, extra), target, options, reading)
        self.notes = [
            f"Left out `{name}`: {first.table.left_out[name]}." for name in self._identifiers
        ]
        self._check()

    def _fetch_distinct(self, column: TableColumn) -> list[Any]:
        found = self._table.engine.fetch(
            f"SELECT DISTINCT {column.exact(self._dialect)} FROM {self._table.sql} AS t LIMIT "
            f"{MOST_LABELS + 1}"
        )
        if len(found) > MOST_LABELS:
            raise NotCountableError(f"`{column.name}` has more than {MOST_LABELS:,} labels")
        return sorted((plain(value) for (value,) in found), key=str)

    def _extremes(self, columns: list[TableColumn]) -> dict[str, list[Any]]:
        numbers = [one for one in columns if one.holds_numbers or one.family is Family.MOMENT]
        read = (
            self._table.number(one.name) if one.holds_numbers else one.exact(self._dialect)
            for one in numbers
        )
        wanted = ", ".join(
            f"MIN({x}) AS a{i}, MAX({x}) AS b{i}, COUNT({x}) AS c{i}" for i, x in enumerate(read)
        )
        (found,) = (
            self._table.engine.fetch(f"SELECT {wanted} FROM {self._table.sql} AS t")
            if wanted
            else [()]
        )
        return {
            one.name: [
                *map(plain, found[3 * i : 3 * i + 2]),
                *[None] * (found[3 * i + 2] < self._table.n_rows),
            ]
            for i, one in enumerate(numbers)
        }

    def _check(self) -> None:
        dataset = self.dataset
        if not 0 < len(dataset.inputs) <= MOST_INPUTS:
            raise NotCountableError(f"it has no input, or more than {MOST_INPUTS}")
        tests = (IsMissing(Name(one.name)) for one in dataset.inputs)
        query = Query(
            dataset.model(numbered_list(tests, Outcome((*dataset.target.classes, 0.0)[0]))),
            self._dialect,
        )
        mistyped = wrong_types(
            query, {name: self._table.column(name) for name in dataset.input_names}
        )
        uncoded = [
            c.declared.name
            for c in dataset.table.columns.values()
            if c.declared.is_coded and c.declared.name not in self._labels
        ]
        if (
            mistyped
            or uncoded
            or not (dataset.target.classes or self._table.column(dataset.target.name).holds_numbers)
        ):
            raise NotCountableError("a column's type is not that of its values")

    def encoded(self, declared: Input) -> str:
        """A label's code, or the value as a double; NULL if it is missing."""
        dialect, name = self._dialect, declared.name
        if declared.is_coded:
            raw = [value for value in self._labels[name] if value is not None and value == value]
            target = self.dataset.target if name == self.dataset.target.name else None
            found = pa.table({name: fetched_array(raw)})
            codes = conform(found, [declared], self._lenient, target=target).columns[name]
            pairs = zip(raw, codes.values.tolist(), codes.is_missing().tolist(), strict=True)
            whens = " ".join(
                f"WHEN {comparand(value, dialect)} THEN {int(code)}"
                for value, code, is_blank in pairs
                if not is_blank
            )
            return (
                f"CASE {self._table.column(name).exact(dialect)} {whens} END"
                if whens
                else "NULLIF(0, 0)"
            )
        if declared.kind is Kind.NUMBER:
            text = self._table.number(name)
        else:
            moment = dialect.reader(Storage.TIMESTAMP).format(
                f"t.{self._table.engine.quoted(name)}"
            )
            text = (
                f"CAST({dialect.function('microseconds', moment)} AS "
                f"{dialect.types[Storage.NUMBER]})"
            )
            text = (
                text if declared.kind is Kind.TIMESTAMP else f"({text} / {literal(DAY, dialect)})"
            )
        for code in (code for code in declared.missing_codes if not isinstance(code, str)):
            text = f"NULLIF({text}, {literal(float(declared.encode(code)), dialect)})"
        return text

    def is_held_out(self) -> str | None:
        """True of a fifth of the rows, by a hash of their numbers.

        None if rows are too alike for that.
        """
        target, total, terms = self.dataset.target.name, np.zeros(len(self._sample)), list[str]()
        numbers = [
            one.name for one in self._table.columns if one.holds_numbers and one.name != target
        ]
        for name in sorted(numbers, key=lambda name: -len(self._sample[name].unique())):
            values = self._sample[name].cast(pa.float64(), safe=False).to_numpy()
            values = np.where(np.abs(values) < 1e100, values, 0)
            factor = _HASH_TURNS * math.sqrt(len(terms) + 1) / max(float(values.std()), 1e-100)
            x, total = self._table.number(name), total + values * factor
            terms.append(
                f"CASE WHEN ABS({x}) < {literal(1e100, self._dialect)} THEN {x} ELSE 0 END * "
                f"{literal(factor, self._dialect)}"
            )
            share = np.mean(np.abs(total) % 1 < _HELD_OUT)
            if len(np.unique(total)) > len(total) / 2 and abs(share - _HELD_OUT) < 0.04:
                mixed = f"ABS({' + '.join(terms)})"
                return f"{mixed} - {self._dialect.function('trunc', mixed)} < {_HELD_OUT}"
        return None


def _with_values(sample: pa.Table, values: dict[str, list[Any]]) -> pa.Table:
    """With more rows, so that each column holds each of its `values`. Other cells are copies."""
    parts = [sample]
    for name, own in values.items():
        held = set(sample[name].unique().to_pylist())
        if new := [value for value in own if value not in held and value == value]:
            cells = fetched_array(new)
            with suppress(pa.ArrowException):
                cells = cells.cast(sample[name].type)
            copies = sample.take(np.arange(len(new)) % len(sample))
            parts.append(copies.set_column(sample.column_names.index(name), name, cells))
    return pa.concat_tables(parts, promote_options="permissive")
