"""The one exact algebra of sets of values, over encoded values (see `Input`)."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from rulebook.ir.schema import Input, Kind


class ValueSet(NamedTuple):
    """A set of encoded values, with or without the missing value.

    Reading upwards from -inf, membership starts as `low` and flips just above each cut, so every
    boundary is a `<=`; `x < 5` cuts at the encoded value before 5. Equal sets are therefore equal
    tuples, and no stretch between two cuts is empty.
    """

    low: bool
    cuts: tuple[float, ...] = ()
    missing: bool = False

    @staticmethod
    def of_codes(codes: Iterable[int], n_codes: int, missing: bool = False) -> ValueSet:
        """The given encoded values of an input whose encoded values are 0 to `n_codes` - 1."""
        chosen = set(codes)
        flips = {float(code - 1) for code in chosen if code > 0 and code - 1 not in chosen}
        flips |= {float(code) for code in chosen if code < n_codes - 1 and code + 1 not in chosen}
        return ValueSet(0 in chosen, tuple(sorted(flips)), missing)

    def codes(self, n_codes: int) -> list[int]:
        """The inverse of `of_codes`."""
        found: list[int] = []
        for above, up_to in self.intervals():
            first = 0 if above is None else int(above) + 1
            found += range(first, n_codes if up_to is None else int(up_to) + 1)
        return found

    def intervals(self) -> list[tuple[float | None, float | None]]:
        """The stretches (above, up to and including) in the set; None is an open end."""
        ends: list[float | None] = [None, *self.cuts, None]
        return [(ends[i], ends[i + 1]) for i in range(0 if self.low else 1, len(ends) - 1, 2)]

    def holds(self, encoded: float) -> bool:
        if encoded != encoded:
            return self.missing
        return self.low != bool(bisect_left(self.cuts, encoded) & 1)

    def with_missing(self, missing: bool) -> ValueSet:
        return ValueSet(self.low, self.cuts, missing)

    def as_compared(self, declared: Input) -> ValueSet:
        """With missing in the set just if a plain comparison matches it, through its stand-in."""
        return self.with_missing(self.with_missing(False).holds(declared.encoded_missing))

    @property
    def is_empty(self) -> bool:
        return self == NOTHING

    def within(self, other: ValueSet) -> bool:
        return self & other == self

    def __invert__(self) -> ValueSet:
        """The set complement, missing included; a rule's `not` leaves missing out."""
        return ValueSet(not self.low, self.cuts, not self.missing)

    def __and__(self, other: ValueSet) -> ValueSet:
        """Clips the set with more cuts to each stretch of the other, so a small set is quick."""
        few, (low, many, _) = (self, other) if len(self.cuts) < len(other.cuts) else (other, self)
        cuts: list[float] = []
        for above, up_to in few.intervals():
            first = 0 if above is None else bisect_right(many, above)
            end = len(many) if up_to is None else bisect_left(many, up_to)
            if above is not None and low != bool(first & 1):
                cuts.append(above)
            cuts += many[first:end]
            if up_to is not None and low != bool(end & 1):
                cuts.append(up_to)
        return ValueSet(self.low and other.low, tuple(cuts), self.missing and other.missing)

    def __or__(self, other: ValueSet) -> ValueSet:
        return ~(~self & ~other)

    def __sub__(self, other: ValueSet) -> ValueSet:
        return self & ~other


NOTHING = ValueSet(False)
EVERYTHING = ValueSet(True, (), True)
PRESENT = ValueSet(True)
MISSING = ValueSet(False, (), True)


def union(sets: Iterable[ValueSet]) -> ValueSet:
    """The union of many sets, joined in pairs so that time stays near linear."""
    level = list(sets) or [NOTHING]
    while len(level) > 1:
        odd_one = level[-1:] if len(level) % 2 else []
        level = [a | b for a, b in zip(level[::2], level[1::2], strict=False)] + odd_one
    return level[0]


def before(encoded: float, kind: Kind) -> float:
    """The greatest encoded value below this one."""
    neighbour = math.nextafter(encoded, -math.inf)
    return neighbour if kind is Kind.NUMBER else float(math.floor(neighbour))


def after(encoded: float, kind: Kind) -> float:
    """The least encoded value above this one."""
    neighbour = math.nextafter(encoded, math.inf) + 0.0  # adding zero turns -0.0 into 0.0
    return neighbour if kind is Kind.NUMBER else float(math.ceil(neighbour))


def compared(comparison: str, encoded: float, kind: Kind) -> ValueSet:
    """The encoded values x for which `x <comparison> encoded value` is true."""
    encoded += 0.0
    if comparison in ("<=", ">"):
        return ValueSet(comparison == "<=", (encoded,))
    if comparison in ("<", ">="):
        return ValueSet(comparison == "<", (before(encoded, kind),))
    return ValueSet(comparison == "!=", (before(encoded, kind), encoded))


def real_values(declared: Input) -> ValueSet:
    """Those that are neither missing nor unlisted."""
    if declared.labels:
        return ValueSet.of_codes(range(declared.other_code), declared.n_codes)
    return PRESENT
