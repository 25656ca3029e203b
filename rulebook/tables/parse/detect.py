"""What a column of text holds: numbers, dates, booleans or labels."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulebook.options import option_name
from rulebook.tables.arrow import (
    Arrow,
    Cells,
    Factorized,
    among,
    exact_pattern,
    factorize,
    from_numpy,
    holds_any,
    matching,
    to_mask,
    to_numpy,
    with_nulls,
)
from rulebook.tables.parse.dates import iso_dates, read_dates
from rulebook.tables.parse.datetimes import datetime_readings
from rulebook.tables.parse.labels import BOOLEAN_SPELLINGS, BOOLEANS
from rulebook.tables.parse.numbers import (
    CURRENCY_SIGNS,
    NOTATIONS,
    Numbers,
    Written,
    plain_numbers,
    without_markers,
)
from rulebook.tables.raw_table import CellError, Origin, on_distinct
from rulebook.tables.spelling import MISSING_MARKERS, quoted_names, shown

FEW = 20  # up to this many different numbers may well be codes
LONG_CODE = 1e14  # whole numbers of 15 digits are cards and accounts, not quantities
_SAMPLE = 50
_INT64_DIGITS = 19
_NUMBER = f"(?:{NOTATIONS['.']}|{NOTATIONS[',']})"
# Any three capitals would also take in identifiers such as `INV 1042`.
_CURRENCY_CODES = (
    "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW MXN NGN NOK NZD PLN RUB "
    "SAR SEK SGD THB TRY USD ZAR"
)
_CURRENCY = f"(?:{_CURRENCY_CODES.replace(' ', '|')}|[A-Z]{{0,2}}[{CURRENCY_SIGNS}])"
_MONEY = rf"^\s*[(+-]?(?:{_CURRENCY} ?{_NUMBER}|{_NUMBER} ?{_CURRENCY})\)?\s*$"
_STARTS_LIKE_A_NUMBER = re.compile(rf"\W{{0,4}}(?:{_CURRENCY} ?-?)?(\d|inf)")
_WITH_UNIT = re.compile(rf"{_NUMBER} ?([^\d\s.,+-]\D{{0,11}})")


def interpret(text: Arrow, name: str, origin: Origin, *, exact: bool, as_labels: bool) -> Cells:
    """The column in its own type, or still text if it holds labels.

    `exact` keeps whole numbers as integers. With `as_labels`, only plain numbers are converted.
    """
    if text.null_count == len(text):
        return np.full(len(text), np.nan)
    looks_numeric = holds_any(text[: _SAMPLE * 20], b"0123456789")
    numbers = plain_numbers(text, name, origin) if looks_numeric else None
    if numbers is not None:
        if _are_codes(numbers, text, name, origin, as_labels):
            return text
        return numbers.exact() if exact or as_labels or _starts_long(numbers) else numbers.values
    may_be_dates = looks_numeric and not (as_labels or origin.reading.na_values)
    if may_be_dates and (moments := iso_dates(text)) is not None:
        return moments
    factorized = factorize(text)
    step = max(1, len(factorized.values) // _SAMPLE)
    places = (i + i // step % step for i in range(0, len(factorized.values) - step + 1, step))
    sample = [str(factorized.values[i]).strip() for i in places]
    sample = [cell for cell in sample if cell.lower() not in MISSING_MARKERS]
    if as_labels or not sample:
        return factorized
    if origin.is_sheet and all(cell.lower() in BOOLEANS for cell in sample):
        words = pc.ascii_lower(without_markers(factorized.values, origin))
        if among(words, list(BOOLEANS)).sum() == len(words) - words.null_count:
            return read_booleans(text, origin)
    if 2 * sum(bool(datetime_readings(cell, None)) for cell in sample) > len(sample):
        return _dates(text, name, origin)
    units = origin.reading.units
    if any(_STARTS_LIKE_A_NUMBER.match(cell) or cell.startswith(units) for cell in sample):
        with on_distinct(factorized):
            numbers = _written_numbers(factorized, name, origin)
    if numbers is None:
        return factorized
    return factorized.spread(numbers.exact() if exact else numbers.values)


def _starts_long(numbers: Numbers) -> bool:
    return bool((pc.max(pc.abs(numbers.values[:_SAMPLE])).as_py() or 0) >= LONG_CODE)


def read_booleans(text: Arrow, origin: Origin) -> Arrow:
    """A column that must hold booleans."""
    factorized = factorize(text)
    words = without_markers(factorized.values, origin).to_pylist()
    for code, word in enumerate(words):
        if word is not None and word.lower() not in BOOLEAN_SPELLINGS:
            raise CellError(
                factorized.first_row(code),
                f"{shown(word)} is neither true nor false. Correct it, or pass "
                f"{option_name('na_values')} if it means missing.",
            )
    truths = np.array(
        [word is not None and BOOLEAN_SPELLINGS[word.lower()] for word in words], bool
    )
    return factorized.spread(from_numpy(truths, np.array([word is None for word in words], bool)))


def _dates(text: Arrow, name: str, origin: Origin) -> Arrow:
    try:
        return read_dates(text, name, origin)
    except CellError as error:
        advice = f"If the column holds labels, pass it to {option_name('categorical')}."
        raise CellError(error.index, f"{error.problem} {advice}") from None


def _are_codes(numbers: Numbers, text: Arrow, name: str, origin: Origin, as_labels: bool) -> bool:
    """Whether cells that all read as numbers are labels after all."""
    if numbers.plain.null_count == len(text):
        return True  # `NA` or `None` with no number beside it
    if not origin.is_sheet and numbers.plain.null_count == text.null_count:
        # Whoever made this frame chose text, and its database column will be text as well.
        if len(pc.unique(text)) <= FEW or as_labels:
            return True
        if not numbers.has_fractions:
            advice = "Convert it to numbers if it holds quantities."
            origin.note(
                "text", f"its numbers are stored as text, so they are labels. {advice}", name
            )
            return True
    return _written_like_codes(numbers.plain, as_labels)


def _written_like_codes(plain: Arrow, as_labels: bool = False) -> bool:
    """Whole numbers too long for any quantity, or padded with zeros that a number would lose."""
    if holds_any(plain, b".,"):
        return False
    lengths = to_numpy(pc.binary_length(plain).cast(pa.int32()), np.int32)
    if lengths.max() > _INT64_DIGITS and not holds_any(plain, b"eE"):
        return True
    if not (to_mask(pc.starts_with(plain, "0")) & (lengths > 1)).any():
        return False
    one_width = lengths[lengths > 0].min() == lengths.max()
    return bool(as_labels or one_width or len(pc.unique(plain)) <= FEW)


def _written_numbers(factorized: Factorized, name: str, origin: Origin) -> Numbers | None:
    written = Written(factorized.values, origin)
    numeric = with_nulls(written.bare, written.stray)
    if _written_like_codes(numeric):
        return None
    if not written.stray.any():
        return written.numbers(name)
    index = int(written.stray.argmax())
    cell = shown(factorized.values[index])
    units = _units(factorized.values, written)
    if len(units) > 1:
        raise CellError(
            index,
            f"the column mixes the currencies {quoted_names(units)}. Convert the amounts to one, "
            f"or name the column in {option_name('categorical')} or {option_name('exclude')}.",
        )
    if units:
        raise CellError(
            index,
            f"{cell} is a number with a unit. Pass {shown(units[0])} to {option_name('units')} to "
            f"read the number alone, or name the column in {option_name('categorical')} if it "
            "holds labels.",
            ("units", units),
        )
    if _mostly_numbers(written, factorized.counts(), holds_any(numeric, b".,")):
        raise CellError(
            index,
            f"{cell} is not a number, though most of the column is numeric. Correct it, pass it "
            f"to {option_name('na_values')} if it means missing, or name the column in "
            f"{option_name('categorical')} or {option_name('exclude')}.",
            written.as_missing(),
        )
    return None


def _mostly_numbers(written: Written, counts: NDArray[np.intp], has_fractions: bool) -> bool:
    """Children of 0, 1, 2 and `3+` are labels; many amounts and one `unknown` are not."""
    numbers, strays = written.numeric.sum(), written.stray.sum()
    is_code = matching(written.bare, r"^[A-Za-z./\d -]*[A-Z][A-Za-z./\d -]*\d$") & written.stray
    is_distinct = 2 * len(counts) > counts.sum()
    if strays > FEW // 4 and is_code.sum() >= 0.8 * strays and is_distinct and not has_fractions:
        return False  # ticket numbers, some with a prefix
    if numbers > FEW // 2 and numbers >= 4 * strays:
        return True
    numeric_rows, stray_rows = counts[written.numeric].sum(), counts[written.stray].sum()
    is_band = matching(written.bare, r"^[<>≤≥]=? ?\d+$|^\d+ ?(\+|(or )?more)$")
    if not has_fractions and (is_band == written.stray).all():
        return False
    if numeric_rows <= stray_rows:
        return False
    return bool(has_fractions or numbers > FEW or stray_rows == 1 or numeric_rows >= 4 * stray_rows)


def _units(text: Arrow, written: Written) -> list[str]:
    """The currencies or the one unit in all stray cells, if those are too varied to be labels."""
    strays = written.bare.filter(from_numpy(written.stray))
    if not (len(strays) > FEW // 2 or holds_any(strays, b".,")):
        return []
    if matching(text, _MONEY)[written.stray].all():
        (currencies,) = pc.extract_regex(text, f"(?P<currency>{_CURRENCY})").flatten()
        return sorted(filter(None, pc.unique(currencies).to_pylist()))
    first = _WITH_UNIT.fullmatch(strays[0].as_py())
    if first and matching(strays, rf"^{_NUMBER} ?{exact_pattern(first[1])}$").all():
        return [first[1]]
    return []
