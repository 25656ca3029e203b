"""Inputs that give the target away, as one does that was recorded after the outcome."""

from __future__ import annotations

import numpy as np

from rulebook.arrays import Floats, Integers, Mask
from rulebook.tables.sample import Sample
from rulebook.tables.table import Column

_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 30, 5
_PROBED = 100
_ROWS_PER_LABEL = 4


def leaking(columns: list[Column], sample: Sample, n_classes: int) -> list[str]:
    """Most columns are cleared on a few rows, so that this costs next to nothing."""
    y = sample.y
    unusual = np.flatnonzero(y != y[0])
    if (
        min(len(unusual), len(y) - len(unusual)) < _FEWEST_OF_A_CLASS * bool(n_classes)
        or len(y) < _FEWEST_ROWS
        or not len(unusual)
    ):
        return []
    spread = np.append(
        np.arange(0, len(y), len(y) // _PROBED + 1), unusual[:: len(unusual) // _PROBED + 1]
    )
    if not columns:
        return []
    probed = np.array([_ranked(column, spread) for column in columns])
    is_suspect = _gives_away(probed, y[spread], columns, n_classes)
    everyone = np.arange(len(y))
    return [
        column.declared.name
        for column, suspect in zip(columns, is_suspect.tolist(), strict=True)
        if suspect
        and len(column.declared.labels) * _ROWS_PER_LABEL <= len(y)
        and _gives_away(_ranked(column, everyone)[None], y, [column], n_classes)[0]
    ]


def _ranked(column: Column, rows: Integers) -> Floats:
    """With missing values as one more value, below the others."""
    return np.asarray(np.fmax(column.values[rows], -1e308), float)


def _gives_away(values: Floats, y: Floats, columns: list[Column], n_classes: int) -> Mask:
    """For each line: equal values share an answer, and a number keeps the answers' order."""
    order = values.argsort(axis=1)
    steps, ordered = np.diff(y[order]), np.take_along_axis(values, order, 1)
    rises = ordered[:, 1:] > ordered[:, :-1]
    if n_classes:
        is_labelled = np.array([bool(column.declared.labels) for column in columns])
        is_orderly = is_labelled | (np.count_nonzero(steps, axis=1) < n_classes)
    else:
        is_orderly = (steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)
    return np.asarray(is_orderly & (rises | (steps == 0)).all(axis=1))
