"""Which of many terms a value set touches or lies inside, answered for all of them at once.

A set of terms is an integer with one bit per term.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from rulebook.ir.guards import Guard, Variable
from rulebook.ir.valuesets import ValueSet
from rulebook.solver.boxes import Term, terms_of
from rulebook.solver.budget import OutOfBudgetError

# The index takes a few bits per term and cut: some hundreds of megabytes at these limits.
MOST_TERMS = 60_000
_MOST_TERMS_BY_CUTS = 1 << 30
_MOST_REMEMBERED_BITS = 1 << 27
_MOST_STRETCHES, _VALUES_PER_STRETCH = 3, 3


def lowest(terms: int) -> int:
    return (terms & -terms).bit_length() - 1


def members(terms: int) -> Iterator[int]:
    while terms:
        yield lowest(terms)
        terms &= terms - 1


class Axis:
    """The terms that test one variable."""

    def __init__(self, tests: list[tuple[int, ValueSet]]) -> None:
        self.testing = self._missing = low = 0
        flips: dict[float, int] = defaultdict(int)
        for term, values in tests:
            bit = 1 << term
            self.testing |= bit
            if values.low:
                low |= bit
            if values.missing:
                self._missing |= bit
            for cut in values.cuts:
                flips[cut] |= bit
        self._cuts = sorted(flips)
        self._holding = [low]  # per stretch between two cuts
        for cut in self._cuts:
            self._holding.append(self._holding[-1] ^ flips[cut])
        # A segment tree of the terms that have a cut in a range.
        self._flips = [0] * len(flips) + [flips[cut] for cut in self._cuts]
        for node in range(len(flips) - 1, 0, -1):
            self._flips[node] = self._flips[2 * node] | self._flips[2 * node + 1]

    def compare(self, values: ValueSet) -> tuple[int, int]:
        """The terms that share none of these values, and the terms that hold them all."""
        some, every = (self._missing, self._missing) if values.missing else (0, self.testing)
        for first, last in self._stretches(values):
            divided = self._cut_between(first, last)
            some |= self._holding[first] | divided
            every &= self._holding[first] & ~divided
        return self.testing ^ some, every

    def escapes(self, values: ValueSet) -> list[int]:
        """For a few single values of the set, the terms that do not hold that value."""
        held = [self._missing] if values.missing else []
        for first, last in islice(self._stretches(values), _MOST_STRETCHES):
            step = (last - first) // _VALUES_PER_STRETCH + 1
            held += (*self._holding[first:last:step], self._holding[last])
        return [self.testing ^ terms for terms in dict.fromkeys(held)]

    def _stretches(self, values: ValueSet) -> Iterator[tuple[int, int]]:
        """The first and last stretch that each interval of the set reaches into."""
        for above, up_to in values.intervals():
            first = 0 if above is None else bisect_right(self._cuts, above)
            yield first, len(self._cuts) if up_to is None else bisect_left(self._cuts, up_to)

    def _cut_between(self, start: int, stop: int) -> int:
        found = 0
        start, stop = start + len(self._cuts), stop + len(self._cuts)
        while start < stop:
            if start & 1:
                found |= self._flips[start]
            if stop & 1:
                found |= self._flips[stop - 1]
            start, stop = (start + 1) >> 1, stop >> 1
        return found


class TermIndex:
    """The terms of some guards, numbered in order."""

    def __init__(self, guards: Iterable[Guard]) -> None:
        self.terms: list[Term] = []
        self.owners: list[int] = []  # the guard of each term
        self._starts = [0]
        for owner, guard in enumerate(guards):
            self.terms += terms_of(guard)
            self.owners += [owner] * (len(self.terms) - len(self.owners))
            self._starts.append(len(self.terms))
            if len(self.terms) > MOST_TERMS:
                raise OutOfBudgetError
        self.everything = (1 << len(self.terms)) - 1
        tests: dict[Variable, list[tuple[int, ValueSet]]] = defaultdict(list)
        for number, term in enumerate(self.terms):
            for variable, values in term.box.items():
                tests[variable].append((number, values))
        cuts = sum(len({c for _, values in one for c in values.cuts}) for one in tests.values())
        if cuts * len(self.terms) > _MOST_TERMS_BY_CUTS:
            raise OutOfBudgetError
        self.axes = {variable: Axis(found) for variable, found in tests.items()}
        self.sizes = _bit_planes([len(box) + (rest is not None) for box, rest in self.terms])
        self._compared: dict[tuple[Variable, ValueSet], tuple[int, int]] = {}
        self._escapes: dict[tuple[Variable, ValueSet], list[int]] = {}

    def between(self, start: int, stop: int) -> int:
        """The terms of the guards from `start` up to `stop`."""
        return (1 << self._starts[stop]) - (1 << self._starts[start])

    def of(self, guard: int) -> int:
        return self.between(guard, guard + 1)

    def compare(self, variable: Variable, values: ValueSet) -> tuple[int, int]:
        """Of the terms that test the variable: those sharing none of the values, those with all."""
        found = self._compared.get((variable, values))
        if found is None:
            if len(self._compared) * len(self.terms) > _MOST_REMEMBERED_BITS:
                self._compared.clear()
                self._escapes.clear()
            found = self.axes[variable].compare(values) if variable in self.axes else (0, 0)
            self._compared[variable, values] = found
        return found

    def escapes(self, variable: Variable, values: ValueSet) -> list[int]:
        found = self._escapes.get((variable, values))
        if found is None:
            found = self._escapes[variable, values] = self.axes[variable].escapes(values)
        return found


def _bit_planes(numbers: list[int]) -> list[int]:
    """For each binary digit, lowest first, the positions of the numbers that have it."""
    return [
        int("0" + "".join("01"[number >> digit & 1] for number in reversed(numbers)), 2)
        for digit in range(max([1, *numbers]).bit_length())
    ]
