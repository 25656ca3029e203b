"""Constants that an engine reads back as exactly the value we hold."""

from __future__ import annotations

import math
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from itertools import groupby

from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialect import Dialect
from rulebook.ir.schema import Value
from rulebook.language.literals import print_value

_NON_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}
_EXACT_DIGITS = 15
_SAFE_MAGNITUDES = (1e-40, 1e40)  # where 17 digits are enough for every version of SQLite
_SAFE_ERROR = Fraction(127, 256)  # of a unit in the last place; nearer a half, rounding twice errs
_LARGEST_SHIFT = 62


def literal(value: Value | None, dialect: Dialect) -> str:
    """A value with the type it has in Python."""
    if value is None:
        return "NULL"
    if not dialect.holds(value):
        raise RulebookError(
            f"{dialect.title} cannot hold the value {print_value(value)}, so the SQL would not"
            " mean what the rules say. Change that value in the rule file."
        )
    if isinstance(value, str):
        return _text(value, dialect)
    if isinstance(value, bool):
        return dialect.booleans[value]
    if isinstance(value, datetime):
        return dialect.timestamp.format(value.isoformat(" ", "microseconds"))
    if isinstance(value, date):
        return dialect.date.format(value.isoformat())
    return _double(value, dialect) if isinstance(value, float) else str(value)


def comparand(value: Value, dialect: Dialect) -> str:
    """A value to compare with a column that has been read: as the rule file has it, if exact."""
    if isinstance(value, str):
        return dialect.label.format(literal(value, dialect))
    if isinstance(value, float):
        plain = print_value(value)
        is_exact = len(plain) <= _EXACT_DIGITS and "e" not in plain and Decimal(plain) == value
        if is_exact or dialect.plain_thresholds:
            return plain
    return literal(value, dialect)


def _double(number: float, dialect: Dialect) -> str:
    if not math.isfinite(number):
        assert dialect.non_finite
        return dialect.non_finite.format(_NON_FINITE[str(number)])
    plain = print_value(number)
    if dialect.rounds_twice:
        return _despite_double_rounding(number, plain)
    return dialect.double.format(
        plain=plain, decimal=repr(number), exponent=plain if "e" in plain else f"{plain}e0"
    )


def _despite_double_rounding(number: float, plain: str) -> str:
    if number and not _SAFE_MAGNITUDES[0] <= abs(number) <= _SAFE_MAGNITUDES[1]:
        return _powers_of_two(number)
    unit = abs(number) - math.nextafter(abs(number), 0)
    if abs(Fraction(plain) - Fraction(number)) > _SAFE_ERROR * Fraction(unit):
        return f"{number:.16e}"
    return plain if "." in plain or "e" in plain else f"{plain}.0"


def _powers_of_two(number: float) -> str:
    """A whole number times powers of two, in which no step rounds."""
    fraction, exponent = math.frexp(number)
    whole, exponent = int(fraction * 2**53), exponent - 53
    n_largest, rest = divmod(abs(exponent), _LARGEST_SHIFT)
    factors = [str(2**shift) for shift in (rest, *[_LARGEST_SHIFT] * n_largest)]
    operator = " * " if exponent > 0 else " / "
    return f"({operator.join([f'CAST({whole} AS REAL)', *factors])})"


def _text(text: str, dialect: Dialect) -> str:
    def is_plain(character: str) -> bool:
        # A brace could start a variable of Spark or of a template that the SQL is pasted into.
        is_readable = character.isascii() or not dialect.ascii_only
        return (
            is_readable
            and character.isprintable()
            and character not in dialect.unsafe
            and character != "{"
        )

    pieces = []
    for plain, run in groupby(text, is_plain):
        characters = "".join(run)
        pieces += [_quoted(characters, dialect)] if plain else _coded(characters, dialect)
    if len(pieces) <= 1:
        return pieces[0] if pieces else dialect.empty_text
    form, separator = dialect.concatenation
    return form.format(separator.join(pieces))


def _quoted(text: str, dialect: Dialect) -> str:
    return dialect.text.format(text.replace("'", "''"))


def _coded(characters: str, dialect: Dialect) -> list[str]:
    return [
        dialect.character.format(
            code=ord(one),
            utf8=one.encode().hex(),
            utf16=one.encode("utf-16-le").hex(),
            escaped="\\" + one.encode("utf-16-be").hex("\\", 2),
        )
        for one in characters
    ]
