"""What a model reads and what it predicts."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from functools import cached_property

from rulebook.ir.source import NO_COMMENTS, Comments, Span

Label = str | int | float | bool
Value = Label | date | datetime

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


class Kind(StrEnum):
    """The kind of an input, spelled as in a rule file."""

    NUMBER = "number"
    LABELS = "one of"
    ORDERED = "ordered"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"

    @property
    def has_labels(self) -> bool:
        return self is Kind.LABELS or self is Kind.ORDERED


def kind_of(value: Value) -> Kind:
    if isinstance(value, str):
        return Kind.LABELS
    if isinstance(value, date):
        return Kind.TIMESTAMP if isinstance(value, datetime) else Kind.DATE
    return Kind.BOOLEAN if isinstance(value, bool) else Kind.NUMBER


@dataclass(frozen=True)
class Input:
    """A declared column and its stand-ins.

    Every value is *encoded* as a double, so that one algebra serves all kinds: a number is
    itself, a date counts days and a timestamp microseconds from 1970 (UTC), false and true are
    0 and 1, a label is its index, any unlisted label is `other_code`, and missing is NaN.
    """

    name: str
    kind: Kind
    labels: tuple[Label, ...] = ()
    spellings: tuple[tuple[Label, Label], ...] = ()  # (as found in data, the listed label)
    missing_as: Value | None = None
    other_as: Label | None = None
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)
    missing_codes: tuple[Value, ...] = ()  # read as missing before anything else looks at them
    # Declared as `text`. The file lists no labels; these are at least the ones that it names.
    is_text: bool = False

    @property
    def is_coded(self) -> bool:
        """Whether the encoded values are a few codes, not a line."""
        return self.kind.has_labels or self.kind is Kind.BOOLEAN

    @property
    def value_kind(self) -> Kind:
        """The kind of the values themselves: labels may be text, numbers or booleans."""
        return kind_of(self.labels[0]) if self.labels else self.kind

    @cached_property
    def encoded_missing(self) -> float:
        """What comparisons see of a missing value: its stand-in's encoded value, or NaN."""
        return math.nan if self.missing_as is None else self.encode(self.missing_as)

    @cached_property
    def own_missing_codes(self) -> tuple[Value, ...]:
        """Those of the input's kind. The others are words that stand in a file in place of one."""
        if self.value_kind is Kind.LABELS:
            return self.missing_codes
        own = (code for code in self.missing_codes if not isinstance(code, str))
        return tuple(code if self.labels else self.decode(self.encode(code)) for code in own)

    def is_missing_code(self, value: Value) -> bool:
        if value in self.missing_codes:
            return True
        codes = () if self.labels or isinstance(value, str) else self.own_missing_codes
        return any(self.encode(value) == self.encode(code) for code in codes)

    @property
    def spelled_kind(self) -> str:
        return "text" if self.is_text else self.kind.value

    @property
    def other_code(self) -> int:
        return len(self.labels)

    @property
    def n_codes(self) -> int:
        """How many encoded values a boolean or labelled input has, the unlisted one included."""
        return 2 if self.kind is Kind.BOOLEAN else len(self.labels) + 1

    @cached_property
    def codes(self) -> dict[Value, int]:
        """The encoded value of each listed label and of each other spelling."""
        listed: dict[Value, int] = {label: code for code, label in enumerate(self.labels)}
        return {found: listed[label] for found, label in self.spellings} | listed

    def encode(self, value: Value) -> float:
        """A value of this input's kind as a double."""
        if self.kind.has_labels:
            return float(self.codes.get(value, self.other_code))
        if not isinstance(value, date):
            return float(value)
        if not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day)
        elapsed = value - (_EPOCH if value.tzinfo is None else _EPOCH.replace(tzinfo=UTC))
        return float(elapsed.days if self.kind is Kind.DATE else elapsed // _MICROSECOND)

    def decode(self, encoded: float) -> Value:
        """The inverse of `encode`. The code of unlisted labels gives a label that is not listed."""
        if self.kind is Kind.NUMBER:
            return encoded
        if self.kind is Kind.BOOLEAN:
            return encoded > 0
        if self.kind.has_labels:
            code = int(encoded)
            return self.labels[code] if code < self.other_code else self._unlisted_label()
        microseconds = int(encoded) * (86_400_000_000 if self.kind is Kind.DATE else 1)
        earliest, latest = ((end - _EPOCH) // _MICROSECOND for end in (datetime.min, datetime.max))
        moment = _EPOCH + min(max(microseconds, earliest), latest) * _MICROSECOND
        return moment.date() if self.kind is Kind.DATE else moment

    def _unlisted_label(self) -> Label:
        numbers = [
            one for one in (*self.codes, *self.missing_codes) if isinstance(one, int | float)
        ]
        if numbers:
            return max(numbers) + 1
        label = "(other)"
        while label in self.codes or label in self.missing_codes:
            label = f"({label})"
        return label


class TargetKind(StrEnum):
    """The kind of a prediction, spelled as in a rule file."""

    CLASS = "one of"
    NUMBER = "number"
    RATE = "rate"
    HAZARD = "relative hazard"


@dataclass(frozen=True)
class Target:
    """The predicted column. `exposure` names the exposure of a rate or the time of a hazard."""

    name: str
    kind: TargetKind
    classes: tuple[Label, ...] = ()
    exposure: str | None = None
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)
    spellings: tuple[tuple[Label, Label], ...] = ()
    missing_codes: tuple[Value, ...] = ()
    is_action: bool = False  # written with `decide`: no column holds its true value

    def as_input(self) -> Input:
        """The declaration by which the true answers are read from a table."""
        kind = Kind.LABELS if self.kind is TargetKind.CLASS else Kind.NUMBER
        return Input(
            self.name, kind, self.classes, self.spellings, missing_codes=self.missing_codes
        )


@dataclass(frozen=True)
class Event:
    """The line `outcome COL = VALUE`: what is seen later, and whose rate every figure shows."""

    column: str
    value: Label
    comments: Comments = NO_COMMENTS
    span: Span | None = field(default=None, compare=False, repr=False)
