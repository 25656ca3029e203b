"""The columns that alert rules are made of, and their bins."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from rulebook.distillation.search.annealing import BinTest
from rulebook.distillation.search.bins import Bins, RankedBins, label_bins, round_cuts
from rulebook.distillation.synthetic import encoded_values
from rulebook.distillation.to_rules import condition_for
from rulebook.ir.conditions import Call, Compare, Expression, Name
from rulebook.ir.model import Let
from rulebook.ir.schema import Input, Kind
from rulebook.tables.table import Column, Table
from rulebook.training.dataset import Dataset
from rulebook.training.inputs.derived import name_for

_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 100)[1:-1])) / 2
_MOST_PAIRS, _FEWEST_LIKE_LABELS = 30, 3
_LABEL_ROWS = 20


def with_usual_derivations(dataset: Dataset, asked: Collection[str]) -> Dataset:
    """Hours, weekdays and mismatches. A cut on the calendar would not hold tomorrow."""
    inputs = [dataset.table.columns[name].declared for name in dataset.input_names]
    moments = [one for one in inputs if one.kind in (Kind.DATE, Kind.TIMESTAMP)]
    wanted: list[Expression] = [
        Call(part, (Name(one.name),))
        for one in moments
        for part in ("weekday", "hour")[: 1 + (one.kind is Kind.TIMESTAMP)]
    ]
    labelled = [
        one for one in inputs if one.kind is Kind.LABELS and len(one.labels) >= _FEWEST_LIKE_LABELS
    ]
    alike = (pair for pair in combinations(labelled, 2) if _are_alike(*pair))
    wanted += (Compare(Name(a.name), "!=", Name(b.name)) for a, b in islice(alike, _MOST_PAIRS))
    taken, lets = {*dataset.table.columns, *dataset.table.left_out}, []
    for expression in wanted:
        if all(expression != let.expression for let in dataset.lets):
            lets.append(Let(name_for(expression, taken), expression))
            taken.add(lets[-1].name)
    derived, dropped = dataset.deriving(lets), {one.name for one in moments} - set(asked)
    return replace(derived, input_names=tuple(n for n in derived.input_names if n not in dropped))


def _are_alike(first: Input, second: Input) -> bool:
    shared = len(first.codes.keys() & second.codes.keys())
    return isinstance(first.labels[0], str) and 2 * shared > min(
        len(first.labels), len(second.labels)
    )


def bins_of(table: Table, names: Sequence[str]) -> list[Bins]:
    def bins(column: Column) -> Bins:
        values = encoded_values(column)
        if column.declared.kind is Kind.LABELS:
            return label_bins(column.declared, values, max(min(_LABEL_ROWS, len(values) // 100), 1))
        return RankedBins(round_cuts(np.sort(values[values == values]), column.declared, _LEVELS))

    return [bins(table.columns[name]) for name in names]


def binned(table: Table, names: Sequence[str], bins: Sequence[Bins]) -> NDArray[np.uint8]:
    return np.array(
        [one.of(encoded_values(table.columns[n])) for n, one in zip(names, bins, strict=True)]
    )


def conditions_of(
    dataset: Dataset, bins: Sequence[Bins], rules: Sequence[Sequence[BinTest]]
) -> list[Expression]:
    return [
        condition_for(dataset, [(c, bins[c].values(holds)) for c, holds in rule], shortest=True)
        for rule in rules
    ]
