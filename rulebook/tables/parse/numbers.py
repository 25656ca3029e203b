"""Columns of text as numbers, in any of the usual notations."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulebook.arrays import Mask
from rulebook.options import option_name
from rulebook.tables.arrow import (
    Arrow,
    among,
    exact_pattern,
    from_numpy,
    holds_any,
    matching,
    to_mask,
    try_cast,
    with_nulls,
)
from rulebook.tables.raw_table import CellError, Origin
from rulebook.tables.spelling import FULL_WIDTH, MISSING_MARKERS, quoted_names, shown

CURRENCY_SIGNS = "$€£¥₹₩"
_MOST_MARKERS = 5
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}
_LOOK_ALIKES = {"−": "-", "–": "-", "’": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "}
_WIDE = {chr(wide): chr(code) for wide, code in FULL_WIDTH.items() if chr(code) in "0123456789.,+-"}


def _notation(mark: str) -> str:
    """A number with this decimal mark. Digits may be grouped in threes, or the Indian way."""
    other = _OTHER_MARK[mark]
    groups = [rf"[1-9]\d{{0,2}}(?:[{gap}]\d{{3}})+" for gap in (other, " ", "'")]
    groups += [r"[1-9]\d?(?:,\d\d)+,\d{3}"] if other == "," else []
    digits = rf"(?:{'|'.join(groups)})(?:[{mark}]\d*)?"
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    return rf"[+-]?(?:{plain}|{digits}|(?i:inf|infinity))"


NOTATIONS = {mark: _notation(mark) for mark in ".,"}


@dataclass(frozen=True)
class Numbers:
    """`plain` is each cell as Python would write it; cells that are no numbers are null there."""

    plain: Arrow
    values: Arrow

    @property
    def has_fractions(self) -> bool:
        return holds_any(self.plain, b".eEnN")

    def exact(self) -> Arrow:
        """Integers if all are written as such, so that long ones keep their last digits."""
        if self.has_fractions:
            return self.values
        if (pc.max(pc.abs(self.values)).as_py() or 0) < 2**53:
            return self.values.cast(pa.int64(), safe=False)
        whole = try_cast(pc.ascii_ltrim(self.plain, "+"), pa.int64())
        return self.values if whole is None else whole


def without_markers(text: Arrow, origin: Origin) -> Arrow:
    """Trimmed cells, null where they spell a missing value."""
    text = pc.utf8_trim_whitespace(text)
    missing = among(pc.ascii_lower(text), list(MISSING_MARKERS))
    if origin.reading.na_values:
        missing |= among(text, origin.reading.na_values)
    return with_nulls(text, missing)


def plain_numbers(text: Arrow, name: str, origin: Origin) -> Numbers | None:
    """The quick way, if all cells are written as programs write them."""
    mark = origin.reading.decimal or origin.decimal_marks.get(name)
    has_points = holds_any(text, b".")
    if has_points and (mark == "," or (mark is None and origin.has_decimal_commas)):
        return None
    values = None if origin.reading.na_values else try_cast(text, pa.float64())
    if values is None and try_cast(without_markers(text[:64], origin), pa.float64()) is not None:
        text = without_markers(text, origin)
        values = try_cast(text, pa.float64())
    if values is None:
        return None
    if has_points:
        origin.decimal_marks[name] = "."
    return Numbers(text, values)


class Written:
    """Cells in any notation, before the decimal mark is settled. `stray` are those in none."""

    def __init__(self, text: Arrow, origin: Origin) -> None:
        self._text, self._origin = text, origin
        self.bare = _bare(without_markers(text, origin), origin)
        self._fits = {mark: matching(self.bare, f"^{form}$") for mark, form in NOTATIONS.items()}
        self.numeric: Mask = self._fits["."] | self._fits[","]
        self.stray: Mask = to_mask(pc.is_valid(self.bare)) & ~self.numeric

    def as_missing(self) -> tuple[str, list[str]] | None:
        """The option that takes the stray cells for missing, if they are a few words."""
        strays = pc.unique(pc.utf8_trim_whitespace(self._text.filter(from_numpy(self.stray))))
        is_few = len(strays) <= _MOST_MARKERS and not holds_any(strays, b"0123456789")
        return ("na_values", strays.to_pylist()) if is_few else None

    def numbers(self, name: str) -> Numbers:
        self._check_currency(name)
        plain = with_nulls(self.bare, self.stray)
        mark = self._decimal_mark(plain, name)
        for old, new in ((_OTHER_MARK[mark], ""), (" ", ""), ("'", ""), (",", ".")):
            plain = _replaced(plain, old, new)
        return Numbers(plain, plain.cast(pa.float64()))

    def _check_currency(self, name: str) -> None:
        """A long file is read in parts, each of which may hold just one."""
        seen = self._origin.currencies.setdefault(name, set())
        for sign in (sign for sign in CURRENCY_SIGNS if _occurs(self._text, sign)):
            seen.add(sign)
            if len(seen.difference(self._origin.reading.units)) > 1:
                raise CellError(
                    int(to_mask(pc.match_substring(self._text, sign)).argmax()),
                    f"the column mixes the currencies {quoted_names(sorted(seen))}. Convert the "
                    "amounts to one.",
                )

    def _decimal_mark(self, plain: Arrow, name: str) -> str:
        origin = self._origin
        mark = origin.reading.decimal or origin.decimal_marks.get(name)
        if mark is None:
            if not holds_any(plain, b".,"):
                return "."
            mark = origin.decimal_marks[name] = self._shown_mark(plain)
        if (misfits := self.numeric & ~self._fits[mark]).any():
            index = int(misfits.argmax())
            raise CellError(
                index,
                f"{shown(self._text[index])} does not fit the decimal {_MARK_NAMES[mark]} that "
                "this column is read with. Write its numbers one way, and name the mark with "
                f"{option_name('decimal')}.",
            )
        return mark

    def _shown_mark(self, plain: Arrow) -> str:
        """The mark that most cells prove. `1,234` is thousands only where its column proves it."""
        proofs = {
            mark: (fits & ~self._fits[_OTHER_MARK[mark]]).sum() for mark, fits in self._fits.items()
        }
        if any(proofs.values()):
            return max(proofs, key=lambda mark: proofs[mark])
        usual = "," if self._origin.has_decimal_commas else "."
        doubtful = to_mask(pc.match_substring(plain, _OTHER_MARK[usual]))
        if not doubtful.any():
            return usual
        index = int(doubtful.argmax())
        raise CellError(
            index,
            f"{shown(self._text[index])} is ambiguous: the {_MARK_NAMES[_OTHER_MARK[usual]]} may "
            "separate thousands or decimals. Name the decimal mark: "
            f"{option_name('decimal', '.')} or {option_name('decimal', ',')}",
        )


def read_numbers(text: Arrow, name: str, origin: Origin) -> Numbers:
    """A column that must hold numbers."""
    if numbers := plain_numbers(text, name, origin):
        return numbers
    written = Written(text, origin)
    if written.stray.any():
        words = pc.ascii_lower(without_markers(text, origin))
        if among(words, ["true", "false"]).sum() == len(words) - words.null_count:
            digits = _replaced(_replaced(words, "true", "1"), "false", "0")
            return Numbers(digits, digits.cast(pa.float64()))
        index = int(np.argmax(written.stray))
        raise CellError(
            index,
            f"{shown(text[index])} is not a number. Correct it, or pass "
            f"{option_name('na_values')} if it means missing, or {option_name('units')} if it has "
            "a unit.",
            written.as_missing(),
        )
    return written.numbers(name)


def _bare(text: Arrow, origin: Origin) -> Arrow:
    """In ASCII, without units, and with the sign in front."""
    for look_alikes, first_bytes in ((_LOOK_ALIKES, b"\xc2\xe2"), (_WIDE, b"\xef")):
        if holds_any(text, first_bytes):
            for old, new in look_alikes.items():
                text = _replaced(text, old, new)
    # One currency is only a notation; two would be different quantities.
    currencies = [sign for sign in CURRENCY_SIGNS if _occurs(text, sign)]
    units = [*origin.reading.units, *(currencies if len(currencies) == 1 else ())]
    for unit in sorted(units, key=len, reverse=True):
        around = rf"^([(+-]?) ?{exact_pattern(unit)} ?| ?{exact_pattern(unit)}(\)?)$"
        text = pc.replace_substring_regex(text, around, r"\1\2")
    if holds_any(text, b"("):
        text = pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")
    if to_mask(pc.ends_with(text, "-")).any():
        text = pc.replace_substring_regex(text, r"^(.*\d)-$", r"-\1")
    return text


def _occurs(text: Arrow, part: str) -> bool:
    return holds_any(text, part.encode()[-1:]) and bool(
        to_mask(pc.match_substring(text, part)).any()
    )


def _replaced(text: Arrow, old: str, new: str) -> Arrow:
    return pc.replace_substring(text, old, new) if holds_any(text, old.encode()[-1:]) else text
