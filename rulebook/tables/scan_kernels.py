"""One pass over the bytes of a regular CSV: numbers are parsed, and text is located.

Whatever is not plainly right is reported and left to the general reader.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulebook.kernels import helper, kernel

Bytes = NDArray[np.uint8]  # indexed by unsigned numbers where it counts: they skip a sign check
HAS_GAPS, HAS_FRACTIONS, NOT_PLAIN = 1, 2, 4  # what a numeric column turned out to hold

_FEED, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE, _A, _N, _E = b'\n\r "+-09ANe'
_MOST_DIGITS = 19  # fit 64 bits
_EXACT_DIGITS, _EXACT_POWER = 15, 22  # fit a double
_MOST_POWER = 250  # keeps every partial product clear of overflow and underflow


def _powers_of_ten() -> NDArray[np.float64]:
    """Each power from -_MOST_POWER up, as a double and the remainder."""
    exact = [Fraction(10) ** power for power in range(-_MOST_POWER, _MOST_POWER + 1)]
    return np.array([(float(one), float(one - Fraction(float(one)))) for one in exact])


_POWERS = _powers_of_ten()


@kernel
def count_lines(data: Bytes) -> int:
    count = 0
    for at in range(len(data)):
        count += data[at] == _FEED
    return count


@helper
def _nearest_double(digits: Any, power: int) -> float:
    """digits * 10**power, correctly rounded; NaN if twice a double's precision cannot tell."""
    high = np.float64(digits)
    low = np.float64(np.int64(digits - np.uint64(high)))
    scale, scale_low = _POWERS[power + _MOST_POWER, 0], _POWERS[power + _MOST_POWER, 1]
    # Dekker's exact product: halves of 26 bits multiply without rounding.
    a, b = high * 134217729.0, scale * 134217729.0
    a, b = a - (a - high), b - (b - scale)
    product = high * scale
    error = ((a * b - product) + a * (scale - b) + (high - a) * b) + (high - a) * (scale - b)
    error += high * scale_low + low * scale
    slack = product * 2.0**-96
    above, below = product + (error + slack), product + (error - slack)
    return above if above == below else np.nan


@helper
def _digits_at(data: Bytes, at: int, digits: Any) -> tuple[int, Any]:
    """Past a run of digits, which are appended to `digits`."""
    while _ZERO <= data[np.uint64(at)] <= _NINE:
        digits = digits * np.uint64(10) + np.uint64(data[np.uint64(at)] - _ZERO)
        at += 1
    return at, digits


@helper
def _number_at(data: Bytes, start: int, mark: int) -> tuple[int, float, int]:
    """Where a number, a blank or `NA` ends, its value, and what it shows of its column."""
    is_negative = data[np.uint64(start)] == _MINUS
    first = start + is_negative
    at, digits = _digits_at(data, first, np.uint64(0))
    count, power = at - first, 0
    may_be_code = (count > _EXACT_DIGITS) | ((count > 1) & (data[np.uint64(first)] == _ZERO))
    found = NOT_PLAIN * may_be_code
    if data[np.uint64(at)] == mark:
        point = at + 1
        at, digits = _digits_at(data, point, digits)
        count, power, found = count + at - point, point - at, found | HAS_FRACTIONS
        while count > _MOST_DIGITS and (data[first] == _ZERO or data[first] == mark):
            count, first = count - (data[first] == _ZERO), first + 1
    if count == 0:
        if at == start and data[at] == _N and data[at + 1] == _A:
            return at + 2, np.nan, HAS_GAPS
        return at, np.nan, HAS_GAPS if at == start else NOT_PLAIN
    if data[np.uint64(at)] | 32 == _E:
        sign = data[at + 1]
        first = at + 1 + ((sign == _MINUS) | (sign == _PLUS))
        at, exponent = _digits_at(data, first, np.uint64(0))
        power += int(np.int64(exponent)) * (-1 if sign == _MINUS else 1)
        found |= HAS_FRACTIONS if 0 < at - first <= 3 else NOT_PLAIN
    if count <= _EXACT_DIGITS and -_EXACT_POWER <= power <= 0:
        value = np.int64(digits) / _POWERS[np.uint64(_MOST_POWER - power), 0]
    elif count <= _MOST_DIGITS and -_MOST_POWER <= power <= _MOST_POWER:
        value = _nearest_double(digits, power)
    else:
        value = np.nan
    return at, value * (1 - 2 * is_negative), found | NOT_PLAIN * (value != value)


@helper
def _text_end(data: Bytes, at: int, stop: int) -> int:
    """The next `stop`, quote or line end. Where `stop` is the quote, doubled ones are passed."""
    while True:
        byte = data[np.uint64(at)]
        if (byte == stop) | (byte == _QUOTE) | (byte == _FEED) | (byte == _RETURN):
            if not (stop == _QUOTE and byte == _QUOTE and data[at + 1] == _QUOTE):
                return at
            at += 1
        at += 1


@kernel
def scan_rows(
    data: Bytes,
    separator: int,
    mark: int,
    slots: NDArray[np.int64],
    numbers: NDArray[np.float64],
    first_row: int,
    bounds: NDArray[np.int32],
    findings: NDArray[np.int64],
) -> bool:
    """Read lines that all end in a line feed. False if one is not a regular, filled row.

    A column with a slot from 0 up fills that row of `numbers`, from `first_row` on. One with the
    slot -1 - i fills row i of `bounds` with the start and end of each cell.
    """
    at, row, last = 0, 0, len(slots) - 1
    while at < len(data):
        is_filled = False
        for column in range(last + 1):
            slot, start, is_text = slots[column], at, True
            if slot >= 0:
                at, value, found = _number_at(data, start, mark)
                byte = data[np.uint64(at)]
                is_text = not ((byte == separator) | (byte == _FEED) | (byte == _RETURN))
                findings[column] |= NOT_PLAIN if is_text else found
                numbers[np.uint64(slot), np.uint64(first_row + row)] = value
                is_filled |= at > start
            if is_text:
                is_quoted = data[np.uint64(start)] == _QUOTE
                start += is_quoted
                end = _text_end(data, start, _QUOTE if is_quoted else separator)
                if is_quoted and data[end] != _QUOTE:
                    return False
                if slot < 0:
                    bounds[-1 - slot, 2 * row], bounds[-1 - slot, 2 * row + 1] = start, end
                is_filled |= (end > start) & (_SPACE < data[np.uint64(start)] < 128)
                at = end + is_quoted
            if column == last and data[at] == _RETURN:
                at += 1
            if data[np.uint64(at)] != (_FEED if column == last else separator):
                return False
            at += 1
        if not is_filled:
            return False
        row += 1
    return True
