"""Typed columns: what learners and scoring read."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.ir.evaluation import Row
from rulebook.ir.schema import Input, Label, Value


@dataclass(frozen=True, eq=False)
class Column:
    """One column as positions (see `Input`), before any `missing as` or `other as`.

    Labelled kinds hold int32 codes, -1 for missing; a code from `declared.other_code` upwards is
    a label in `unlisted`. Other kinds hold float64, NaN for missing. `values` may be a strided or
    read-only view of the caller's data.
    """

    declared: Input
    values: NDArray[Any]
    unlisted: tuple[Label, ...] = ()

    def is_missing(self) -> NDArray[np.bool_]:
        return self.values < 0 if self.declared.kind.has_labels else np.isnan(self.values)

    def is_unlisted(self) -> NDArray[np.bool_]:
        if not self.declared.kind.has_labels:
            return np.zeros(len(self.values), bool)
        return self.values >= self.declared.other_code

    def to_list(self) -> list[Value | None]:
        """The values that the positions stand for."""
        declared, positions = self.declared, self.values.tolist()
        if not declared.kind.has_labels:
            return [declared.decode(one) if one == one else None for one in positions]
        labels = (*declared.labels, *self.unlisted, None)
        return [labels[code] for code in positions]


@dataclass(frozen=True, eq=False)
class Table:
    """`left_out` says why a column is not here; `notes` say what reading did, for the user."""

    columns: dict[str, Column]
    n_rows: int
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    weights: str | None = None  # the column by which rows count, when rules are measured

    def rows(self) -> list[Row]:
        columns = {name: column.to_list() for name, column in self.columns.items()}
        return [{name: cells[i] for name, cells in columns.items()} for i in range(self.n_rows)]

    def take(self, rows: NDArray[Any]) -> Table:
        """The rows at these positions, or where this mask is true. Labels keep their codes."""
        columns = {
            name: Column(column.declared, column.values[rows], column.unlisted)
            for name, column in self.columns.items()
        }
        n_rows = int(rows.sum()) if rows.dtype == bool else len(rows)
        return replace(self, columns=columns, n_rows=n_rows)
