"""Typed columns: what learners and scoring read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from rulebook.ir.schema import Input, Label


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


@dataclass(frozen=True, eq=False)
class Table:
    columns: dict[str, Column]
    n_rows: int
