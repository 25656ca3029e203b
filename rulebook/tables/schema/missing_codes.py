"""Special codes, such as -9999, that stand for a missing value."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime

import numpy as np

from rulebook.ir.schema import Input, Kind, Value
from rulebook.tables.arrow import Cells, Factorized, with_nulls
from rulebook.tables.encoding import encode_cells, kind_held


def typed_codes(texts: Iterable[str], kind: Kind | None) -> list[Value]:
    """Those of `na_values` that are values of this kind."""
    codes: list[Value] = []
    for text in texts:
        with suppress(ValueError):
            if kind is Kind.NUMBER and math.isfinite(number := float(text)):
                codes.append(int(text) if text.lstrip("-").isdecimal() else number)
            elif kind is Kind.DATE and "-" in text:
                codes.append(date.fromisoformat(text))
            elif kind is Kind.TIMESTAMP and "-" in text:
                codes.append(datetime.fromisoformat(text))
    return list(dict.fromkeys(codes))


def without_codes(cells: Cells, na_values: Sequence[str], own: Sequence[Value] = ()) -> Cells:
    """Numbers, dates or timestamps, missing where they hold a code. Others stay as they are."""
    if not (na_values or own):
        return cells
    values = cells.values if isinstance(cells, Factorized) else cells
    kind = kind_held(values)
    if kind not in (Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP):
        return cells
    codes = [*typed_codes(na_values, kind), *(code for code in own if not isinstance(code, str))]
    is_code = np.isin(encode_cells(values), [Input("", kind).encode(code) for code in codes])
    if isinstance(cells, Factorized):
        kept = np.where(is_code, -1, np.arange(len(is_code))).tolist()
        return Factorized(values, cells.recoded(kept), cells.ordered)
    return (
        np.where(is_code, np.nan, cells)
        if isinstance(cells, np.ndarray)
        else with_nulls(cells, is_code)
    )


def codes_to_declare(
    declared: Input, na_values: Sequence[str], has_gaps: bool
) -> tuple[Value, ...]:
    """What a learned file must say, so that it reads new rows as the training rows were read."""
    if declared.value_kind is Kind.LABELS:
        return tuple(text for text in dict.fromkeys(na_values) if text not in declared.codes)
    words = [
        text
        for text in na_values
        if not typed_codes([text], declared.value_kind) and not typed_codes([text], Kind.NUMBER)
    ]
    return (*typed_codes(na_values, declared.value_kind), *words * has_gaps)
