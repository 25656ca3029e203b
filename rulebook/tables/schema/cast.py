"""Reading a column as the kind that a rule file declares, never by guessing."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rulebook.ir.schema import Input, Kind
from rulebook.tables.arrow import Cells, Factorized, factorize, is_text, to_arrow
from rulebook.tables.encoding import MICROSECONDS_A_DAY, encode_cells, kind_held
from rulebook.tables.parse.dates import read_dates
from rulebook.tables.parse.detect import read_booleans
from rulebook.tables.parse.labels import Spellings
from rulebook.tables.parse.numbers import read_numbers
from rulebook.tables.raw_table import CellError, Origin, on_distinct
from rulebook.tables.schema.missing_codes import without_codes
from rulebook.tables.spelling import shown, tidy
from rulebook.tables.table import Column

_NUMERIC = (Kind.NUMBER, Kind.BOOLEAN)


def conform_column(
    cells: Cells, declared: Input, origin: Origin, is_target: bool = False
) -> Column:
    if declared.value_kind is not Kind.LABELS and (
        words := [code for code in declared.missing_codes if isinstance(code, str)]
    ):
        origin = replace(
            origin, reading=replace(origin.reading, na_values=(*origin.reading.na_values, *words))
        )
    if declared.kind.has_labels:
        return _labelled(cells, declared, origin, is_target)
    if not (declared.kind is Kind.NUMBER and isinstance(cells, np.ndarray)):
        cells = _typed(cells, declared.kind, declared.name, origin)
    if declared.missing_codes or origin.reading.na_values:
        cells = without_codes(cells, origin.reading.na_values, declared.own_missing_codes)
    if declared.kind is Kind.NUMBER:
        return Column(declared, encode_cells(cells))
    held, encoded_values = kind_held(cells), encode_cells(cells)
    if (held, declared.kind) == (Kind.DATE, Kind.TIMESTAMP):
        encoded_values = encoded_values * MICROSECONDS_A_DAY
    elif (held, declared.kind) == (Kind.TIMESTAMP, Kind.DATE):
        problem = "has a time of day, but the input is a date. Declare it as a timestamp."
        _refuse(encoded_values % MICROSECONDS_A_DAY > 0, cells, problem)
        encoded_values = encoded_values / MICROSECONDS_A_DAY
    return Column(declared, encoded_values)


def _typed(cells: Cells, kind: Kind, name: str, origin: Origin, exact: bool = False) -> Cells:
    """Cells of this kind, or of one that converts to it."""
    if isinstance(cells, Factorized):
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
        present = ~np.isnan(encode_cells(cells)) if held else np.ones(len(cells), bool)
        _refuse(present, cells, f"is not a {kind}, as the input is declared. Convert the column.")
        return np.full(len(cells), np.nan)
    if (held, kind) == (Kind.NUMBER, Kind.BOOLEAN):
        encoded_values = encode_cells(cells)
        _refuse(
            np.abs(encoded_values * (encoded_values - 1)) > 0,
            cells,
            "is neither true (1) nor false (0).",
        )
    return cells


def _refuse(wrong: NDArray[np.bool_], cells: Cells, problem: str) -> None:
    if wrong.any():
        index = int(wrong.argmax())
        raise CellError(index, f"{shown(to_arrow(cells)[index])} {problem}")


def _labelled(cells: Cells, declared: Input, origin: Origin, is_target: bool) -> Column:
    wanted = declared.value_kind if declared.labels else Kind.LABELS
    if wanted is not Kind.LABELS:
        cells = _typed(cells, wanted, declared.name, origin, exact=True)
        cells = without_codes(cells, origin.reading.na_values, declared.own_missing_codes)
    elif kind_held(cells) is None:
        _refuse(np.ones(len(to_arrow(cells)), bool), cells, "is not a label.")
    factorized = factorize(cells)
    found, listed = factorized.values.to_pylist(), declared.codes
    if not origin.reading.na_values and None not in (known := [*map(listed.get, found)]):
        return Column(declared, factorized.recoded(cast(list[int], known)))
    labels = found
    if isinstance(cells, Factorized | np.ndarray) or not is_text(
        cells
    ):  # else each value is in use, and none is NaN
        used = zip(found, factorized.counts().tolist(), strict=True)
        labels = [value if count and value == value else None for value, count in used]
    if wanted is Kind.LABELS:
        with on_distinct(factorized):
            labels = _text_labels(labels, Spellings(declared), origin, is_target)
    unlisted = dict.fromkeys(one for one in labels if one is not None and one not in listed)
    codes = listed | {label: code for code, label in enumerate(unlisted, declared.other_code)}
    return Column(
        declared, factorized.recoded([codes.get(one, -1) for one in labels]), (*unlisted,)
    )


def _text_labels(
    values: list[Any], spellings: Spellings, origin: Origin, is_target: bool
) -> list[Any]:
    is_as_held = not (origin.is_sheet or is_target or origin.reading.na_values)
    if is_as_held and set(map(type, values)) == {str}:  # spares a call for each of many labels
        missing = set(spellings.declared.missing_codes)
        texts = [None if value in missing else value for value in values]
    else:
        texts = [
            None if v is None else _text_label(v, spellings, origin, is_target) for v in values
        ]
    has_booleans = bool in map(type, values[:2]) and spellings.declared.labels and not is_target
    if has_booleans and not any(
        spellings.text_of(one) in spellings.declared.codes for one in (True, False)
    ):
        raise CellError(
            0, "it holds true or false, and the input is text. Declare it as a boolean."
        )
    if not (spellings.declared.is_text or origin.reading.allow_near_labels):
        for index, text in enumerate(texts):
            if text is None or text in spellings.declared.codes:
                continue
            if problem := spellings.near_miss(text):
                raise CellError(index, problem)
    return texts


def _text_label(value: Any, spellings: Spellings, origin: Origin, is_target: bool) -> str | None:
    """The listed spelling that a value stands for, else its own text; None if it is missing."""
    text, declared = spellings.text_of(value), spellings.declared
    if text.strip() in origin.reading.na_values or text in declared.missing_codes:
        return None
    if text in declared.codes:
        return text
    if not (origin.is_sheet or is_target):  # no export reads the target, so it can always be tidied
        return text
    tidied = spellings.like(text, tidy) or tidy(text)
    if tidied != text and not is_target:
        origin.tidied.setdefault(declared.name, text)
    return None if not tidied or tidied in declared.missing_codes else tidied
