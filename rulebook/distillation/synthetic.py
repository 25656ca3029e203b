"""Rows made up for a teacher to label: real ones, perturbed.

Every cell of a synthetic row is some real row's cell, so it is valid for whatever reads the column.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers
from rulebook.ir.schema import Kind
from rulebook.tables.table import Column, Table
from rulebook.training.inputs.columns import LARGEST

_SWAP_CHANCE = 0.2  # that a cell is taken from another row of the same stratum
_JITTER = 0.07  # how far a ranked value moves, as a share of the rows


@dataclass(frozen=True, eq=False)
class SyntheticRows:
    """For each synthetic row, the real row it is based on and, by column, the row of its cell."""

    base: Integers
    sources: Mapping[str, NDArray[np.integer]]

    def rows_for(self, name: str) -> NDArray[np.integer]:
        """A column that was not perturbed keeps the base row's value."""
        return self.sources.get(name, self.base)

    def renumbered(self, rows: Integers) -> SyntheticRows:
        """For a table in which these are the positions of our rows."""
        return SyntheticRows(rows[self.base], {name: rows[at] for name, at in self.sources.items()})

    def after_the_real(self, n_real: int) -> SyntheticRows:
        """The real rows as they are, then these."""
        real = np.arange(n_real, dtype=np.int32)
        sources = {name: np.append(real, at) for name, at in self.sources.items()}
        return SyntheticRows(np.append(real, self.base), sources)

    def of_table(self, table: Table) -> Table:
        columns = {
            name: Column(column.declared, column.values[self.rows_for(name)], column.unlisted)
            for name, column in table.columns.items()
        }
        return Table(columns, len(self.base))


def perturb(
    columns: Sequence[Column], strata: Integers, bases: Integers, random: Generator
) -> SyntheticRows:
    """One variant of each row in `bases`. Rows trade cells only within their stratum."""
    by_stratum, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    first, size = (sizes.cumsum() - sizes)[strata[bases]], sizes[strata[bases]]
    sources = {}
    for column in columns:
        # Below the chance of a swap, the draw is still uniform, and so it picks the donor too.
        draw = random.random(len(bases)) / _SWAP_CHANCE
        donors = by_stratum[first + (np.minimum(draw, 1 - 1e-9) * size).astype(int)]
        source = np.where(draw < 1, donors, bases)
        if column.declared.kind not in (Kind.LABELS, Kind.BOOLEAN):
            source = _jittered(encoded_values(column), source, random)
        sources[column.declared.name] = source.astype(np.int32)
    return SyntheticRows(bases, sources)


def encoded_values(column: Column) -> Floats:
    """A column's values as finite doubles, or NaN where missing."""
    values = column.values
    if column.declared.kind.has_labels:
        return np.where(values < 0, np.nan, values)
    return np.asarray(values.clip(-LARGEST, LARGEST))


def _jittered(values: Floats, source: Integers, random: Generator) -> Integers:
    """For each row in `source`, one near it in rank. Missing values stay missing."""
    order = np.argsort(values, kind="stable")
    n_present = np.count_nonzero(~np.isnan(values))
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.arange(len(values))
    rank = ranks[source]
    moved = np.abs(rank + 0.5 + _JITTER * n_present * random.standard_normal(len(source)))
    reflected = (n_present - np.abs(n_present - moved)).astype(int).clip(0, n_present - 1)
    return np.where(rank < n_present, order[reflected], source)
