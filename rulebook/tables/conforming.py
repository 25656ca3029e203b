"""Reading a column as the kind that a rule file declares, never by guessing."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.ir.meaning import kind_of
from rulebook.ir.schema import Input, Kind, Label
from rulebook.tables.arrays import Cells, Encoded, encode, is_text, to_arrow
from rulebook.tables.columns import Column
from rulebook.tables.dates import read_dates
from rulebook.tables.inference import note_tidied, read_booleans
from rulebook.tables.labels import as_text_label, near_miss, same_label, tidy_label
from rulebook.tables.numbers import read_numbers
from rulebook.tables.positions import MICROSECONDS_A_DAY, kind_held, positions_of
from rulebook.tables.source import CellError, Origin
from rulebook.tables.spelling import shown, tidy

_NUMERIC = (Kind.NUMBER, Kind.BOOLEAN)


def conform_column(
    cells: Cells, declared: Input, origin: Origin, is_target: bool = False
) -> Column:
    if declared.kind.has_labels:
        return _labelled(cells, declared, origin, is_target)
    if declared.kind is Kind.NUMBER and isinstance(cells, np.ndarray):
        return Column(declared, positions_of(cells))
    cells = _typed(cells, declared.kind, declared.name, origin)
    held, positions = kind_held(cells), positions_of(cells)
    if (held, declared.kind) == (Kind.DATE, Kind.TIMESTAMP):
        positions = positions * MICROSECONDS_A_DAY
    elif (held, declared.kind) == (Kind.TIMESTAMP, Kind.DATE):
        problem = "has a time of day, but the input is a date. Declare it as a timestamp."
        _refuse(positions % MICROSECONDS_A_DAY > 0, cells, problem)
        positions = positions / MICROSECONDS_A_DAY
    return Column(declared, positions)


def _typed(cells: Cells, kind: Kind, name: str, origin: Origin, exact: bool = False) -> Cells:
    """Cells of this kind, or of one that converts to it."""
    if isinstance(cells, Encoded):
        cells = to_arrow(cells)
    held = kind_held(cells)
    if held is Kind.LABELS:
        if kind is Kind.NUMBER:
            numbers = read_numbers(cells, name, origin)
            return numbers.exact() if exact else numbers.values
        return (
            read_booleans(cells, origin)
            if kind is Kind.BOOLEAN
            else read_dates(cells, name, origin)
        )
    if held is None or (held in _NUMERIC) != (kind in _NUMERIC):
        present = ~np.isnan(positions_of(cells)) if held else np.ones(len(cells), bool)
        _refuse(present, cells, f"is not a {kind}, as the input is declared. Convert the column.")
        return np.full(len(cells), np.nan)
    if (held, kind) == (Kind.NUMBER, Kind.BOOLEAN):
        positions = positions_of(cells)
        _refuse(
            np.abs(positions * (positions - 1)) > 0, cells, "is neither true (1) nor false (0)."
        )
    return cells


def _refuse(wrong: NDArray[np.bool_], cells: Cells, problem: str) -> None:
    if wrong.any():
        index = int(wrong.argmax())
        raise CellError(index, f"{shown(cells[index])} {problem}")


def _labelled(cells: Cells, declared: Input, origin: Origin, is_target: bool) -> Column:
    wanted = kind_of(declared.labels[0]) if declared.labels else Kind.LABELS
    if wanted is not Kind.LABELS:
        cells = _typed(cells, wanted, declared.name, origin, exact=True)
    elif kind_held(cells) is None:
        _refuse(np.ones(len(to_arrow(cells)), bool), to_arrow(cells), "is not a label.")
    encoded = encode(cells)
    found = encoded.values.to_pylist()
    plain = (wanted is not Kind.LABELS or is_text(encoded.values)) and not origin.reading.na_values
    codes = [declared.codes.get(value) if plain else None for value in found]
    unlisted: dict[Label, int] = {}
    if None in codes:
        is_used = encoded.counts() > 0
        for index in (i for i, code in enumerate(codes) if code is None):
            label = found[index] if is_used[index] and found[index] == found[index] else None
            if label is not None and wanted is Kind.LABELS:
                label = _text_label(label, declared, origin, is_target)
            if label is None or label in declared.codes:
                codes[index] = -1 if label is None else declared.codes[label]
                continue
            checked = isinstance(label, str) and not (is_target or origin.reading.allow_near_labels)
            if checked and (problem := near_miss(label, declared)):
                raise CellError(encoded.first_row(index), problem)
            codes[index] = unlisted.setdefault(label, declared.other_code + len(unlisted))
    return Column(declared, encoded.recoded(codes), tuple(unlisted))  # type: ignore[arg-type]


def _text_label(value: Any, declared: Input, origin: Origin, is_target: bool) -> str | None:
    """The listed spelling that a value stands for, else its own text; None if it is missing."""
    text = as_text_label(value, declared)
    if text.strip() in origin.reading.na_values:
        return None
    if text in declared.codes:
        return text
    if origin.is_sheet and not text.strip():
        return None
    if is_target and not origin.reading.keep_spellings:  # a target has no stand-ins
        return same_label(text, declared) or text
    if not origin.is_sheet:
        return text
    listed = tidy_label(text, declared)
    if listed is not None:
        note_tidied(text, declared.labels[declared.codes[listed]], declared.name, origin)
    return listed or tidy(text)
