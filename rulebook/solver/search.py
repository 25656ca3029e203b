"""The exact search behind every question of logic: rows that match some guards and avoid others.

It narrows one value set per variable, follows what that forces, and branches only when it must,
jumping back over choices that had no part in a dead end. A named condition is a variable like
any other; its definition is consulted last, so it is never multiplied out. Arithmetic is not
understood, so a box that is found may hold no real row (see `witness`), but none is ever missed.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from rulebook.ir.guards import (
    ALWAYS,
    NEVER,
    AllOf,
    AnyOf,
    Atom,
    Guard,
    NamedCondition,
    Variable,
    atoms_in,
    complement,
)
from rulebook.ir.valuesets import EVERYTHING, MISSING, NOTHING, PRESENT, ValueSet, union
from rulebook.solver.boxes import Box, Term
from rulebook.solver.budget import Budget, OutOfBudgetError
from rulebook.solver.definitions import cases_of, definition_of, values_of
from rulebook.solver.index import TermIndex, lowest, members

_LONG_RUN = 64  # of forced steps
_NO_TERMS = TermIndex([])

_meet = lru_cache(maxsize=1 << 15)(operator.and_)


class _Known(NamedTuple):
    values: ValueSet
    inside: int  # the terms whose test of the variable all these values pass
    causes: int  # one bit for each choice that had a part in this


_UNKNOWN = _Known(EVERYTHING, 0, 0)


class Search:
    """What the questions of one job share: a budget, and the values that variables can take.

    The definitions of `opaque` conditions are not consulted. That is quicker, and errs only
    towards finding boxes.
    """

    def __init__(self, budget: Budget | None = None, opaque: Container[Variable] = ()) -> None:
        self.budget, self._opaque = budget or Budget(), opaque
        self.definition = cache(definition_of)
        self._possible: dict[Variable, ValueSet] = {}

    def region(self, index: TermIndex = _NO_TERMS, size: int = 0) -> Region:
        """All rows, as the start of a new question. `size` is its work when it is easy."""
        self.budget.next_question(size)
        return Region(index, self)

    def looks_into(self, variable: Variable) -> bool:
        return variable.derivation is not None and variable not in self._opaque

    @cached_property
    def _aside(self) -> Search:
        return _ShallowSearch()

    def possible(self, variable: Variable) -> ValueSet:
        """All values, without the missing one for a named condition that is never unknown."""
        if not isinstance(variable.derivation, NamedCondition):
            return values_of(variable.derivation.operator) if variable.derivation else EVERYTHING
        if variable not in self._possible:
            try:
                unknown = cases_of(variable.derivation)[MISSING]
                is_known = self._aside.region().require(unknown).is_empty()
            except OutOfBudgetError:
                is_known = False
            self._possible[variable] = PRESENT if is_known else EVERYTHING
        return self._possible[variable]


class _ShallowSearch(Search):
    """Takes every derived variable for an input, so that a long chain of lets costs no more."""

    def looks_into(self, variable: Variable) -> bool:
        return False

    def possible(self, variable: Variable) -> ValueSet:
        return EVERYTHING


class Region:
    """The rows that match what was required and none of the indexed terms that were forbidden."""

    def __init__(self, index: TermIndex, search: Search) -> None:
        self._index, self._search = index, search
        self.touched = index.everything  # the terms that may still match some row here
        self.forbidden = 0
        self._known: dict[Variable, _Known] = {}
        self._open_tests = index.sizes  # per term, as bit planes: tests not yet sure to pass
        self._pending: list[tuple[AnyOf, int]] = []
        self._undefined: list[Variable] = []
        self._conflict: int | None = None  # the causes, once no row is left

    def copy(self) -> Region:
        twin = Region.__new__(Region)
        twin.__dict__ = self.__dict__ | {
            "_known": self._known.copy(),
            "_pending": self._pending.copy(),
            "_undefined": self._undefined.copy(),
        }
        return twin

    @property
    def box(self) -> Box:
        """A box around the region."""
        return {variable: known.values for variable, known in self._known.items()}

    @property
    def choices(self) -> list[Guard]:
        """What was required beyond the box."""
        return [guard for guard, _ in self._pending]

    @property
    def threats(self) -> int:
        """The forbidden terms that may match some row of the box."""
        return self.touched & self.forbidden

    def require(self, guard: Guard, causes: int = 0) -> Region:
        if isinstance(guard, Atom):
            self._narrow(guard.variable, guard.values, causes)
        elif isinstance(guard, AllOf):
            for part in guard.parts:
                self.require(part, causes)
        else:
            self._pending.append((guard, causes))
        return self

    def enter(self, term: Term) -> Region:
        for variable, values in term.box.items():
            self._narrow(variable, values, 0)
        return self if term.rest is None else self.require(term.rest)

    def forbid(self, terms: int) -> Region:
        self.forbidden |= terms
        return self

    def settle(self) -> bool:
        """Follow all that is forced. False means that no row is left."""
        steps = 0
        while self._conflict is None:
            forced = self.threats
            for plane in self._open_tests[1:]:
                forced &= ~plane
            if forced:
                # The latest goes first: in a ladder of cuts, it does the work of all before it.
                self._avoid((forced & ~self._open_tests[0] or forced).bit_length() - 1)
                if (steps := steps + 1) % _LONG_RUN == 0:
                    self._avoid_single_tests(forced & self.threats)
            elif not (self._pending and self._revise_pending()):
                return True
        return False

    def boxes(self) -> Iterator[Box]:
        """Boxes that do not overlap and that together make up the region."""
        region = self.copy()
        trail: list[tuple[Region, Atom]] = []
        while True:
            if region.settle():
                if choice := region._choose():
                    trail.append((region.copy(), choice))
                    region.require(choice, 1 << (len(trail) - 1))
                    continue
                if region._undefined:
                    region.require(region._search.definition(region._undefined.pop()))
                    continue
                yield region.box
            causes = (1 << len(trail)) - 1 if region._conflict is None else region._conflict
            if not causes:
                return
            latest = causes.bit_length() - 1
            region, choice = trail[latest]
            del trail[latest:]
            region.require(complement(choice), causes ^ (1 << latest))

    def is_empty(self) -> bool:
        return not self.settle() or not (self.guess_a_row() or any(True for _ in self.boxes()))

    def guess_a_row(self) -> bool:
        """A quick try without turning back. True proves a row, and False proves nothing."""
        region = self.copy()
        while region.settle() and region._pending:
            region.require(next(atoms_in(region._pending[-1][0])))
        if region._conflict is not None or region._undefined:
            return False
        threats, fixed = region.threats, set()
        while threats:
            number = lowest(threats)
            best, most = None, 0
            for variable in self._index.terms[number].box:
                if variable in fixed or variable.derivation:
                    continue
                values = region._known.get(variable, _UNKNOWN).values
                for escaped in self._index.escapes(variable, values):
                    if escaped >> number & 1 and (count := (escaped & threats).bit_count()) > most:
                        best, most = (variable, escaped), count
            if best is None:
                return False
            fixed.add(best[0])
            threats &= ~best[1]
        return True

    def first_matches(self, among: int, wanted: int) -> Iterator[tuple[int, Region]]:
        """Each wanted term that may be the first of `among` to match here, with those rows.

        The regions are settled, but may yet prove empty.
        """
        rest = self.copy()
        tried = 0
        while wanted := wanted & rest.touched:
            term = lowest(wanted)
            wanted &= wanted - 1
            rest.forbid(among & ((1 << term) - 1))
            tried += 1
            # The first try is usually the last. Later, now and then, see if any row gets this far.
            if tried > 1 and not rest.settle():
                return
            if tried > 2 and tried.bit_count() == 1 and rest.is_empty():
                return
            if rest.touched >> term & 1:
                part = rest.copy().enter(self._index.terms[term])
                if part.settle():
                    yield term, part

    def _narrow(self, variable: Variable, values: ValueSet, causes: int) -> None:
        old = self._known.get(variable, _UNKNOWN)
        if old is not _UNKNOWN:
            values = _meet(old.values, values)
        elif variable.derivation is not None:
            values = _meet(self._search.possible(variable), values)
        if values == old.values or self._conflict is not None:
            return
        self._search.budget.spend()
        if values == NOTHING:
            self._conflict = causes | old.causes
            return
        if old is _UNKNOWN and self._search.looks_into(variable):
            self._undefined.append(variable)
        apart, inside = self._index.compare(variable, values)
        self._known[variable] = _Known(values, inside, causes | old.causes)
        self.touched &= ~apart
        if borrow := inside ^ old.inside:
            planes = []
            for plane in self._open_tests:
                planes.append(plane := plane ^ borrow)
                borrow &= plane
            self._open_tests = planes

    def _avoid(self, number: int) -> None:
        """Fail the one open test of a forbidden term; with none open, that is a dead end."""
        box, rest = self._index.terms[number]
        way_out: Guard | None = None
        causes = 0
        for variable, values in box.items():
            known = self._known.get(variable, _UNKNOWN)
            if known.inside >> number & 1:
                causes |= known.causes
            else:
                way_out = Atom(variable, ~values)
        if rest is not None:
            way_out = complement(rest)
            self.touched &= ~(1 << number)
        if way_out is None:
            self._conflict = causes
        else:
            self.require(way_out, causes)

    def _avoid_single_tests(self, terms: int) -> None:
        """Terms of one test each, as in a look-up table, are avoided all at once."""
        taken: dict[Variable, list[ValueSet]] = defaultdict(list)
        for number in members(terms):
            box, rest = self._index.terms[number]
            if len(box) == 1 and rest is None:
                ((variable, values),) = box.items()
                taken[variable].append(values)
        for variable, sets in taken.items():
            self._search.budget.spend(len(sets) // 4)
            self._narrow(variable, ~union(sets), 0)

    def _revise_pending(self) -> bool:
        """Drop from each `or` what is decided by now. True if that forced anything."""
        pending, self._pending = self._pending, []
        forced = False
        for guard, causes in pending:
            consulted = [causes]
            left = self._undecided(guard, consulted)
            for more in consulted:
                causes |= more
            if left is NEVER:
                self._conflict = causes
            else:
                self.require(left, causes)
            if self._conflict is not None:
                return True
            forced |= left is not ALWAYS and not isinstance(left, AnyOf)
        return forced

    def _undecided(self, guard: Guard, consulted: list[int]) -> Guard:
        """The guard without the atoms that the box decides; their causes go to `consulted`."""
        if isinstance(guard, Atom):
            known = self._known.get(guard.variable, _UNKNOWN)
            shared = _meet(known.values, guard.values)
            if shared != NOTHING and shared != known.values:
                return guard
            consulted.append(known.causes)
            return NEVER if shared == NOTHING else ALWAYS
        self._search.budget.spend(1 + len(guard.parts) // 8)
        neutral, absorbing = (ALWAYS, NEVER) if isinstance(guard, AllOf) else (NEVER, ALWAYS)
        parts = []
        for part in guard.parts:
            left = self._undecided(part, consulted)
            if left is absorbing:
                return absorbing
            if left is not neutral:
                parts.append(left)
        if len(parts) < 2:
            return parts[0] if parts else neutral
        return type(guard)(tuple(parts))

    def _choose(self) -> Atom | None:
        """A test to try first: part of an `or`, or a way out of the nearest forbidden term."""
        if self._pending:
            return next(atoms_in(self._pending[-1][0]))
        nearest = threats = self.threats
        if not threats:
            return None
        for plane in reversed(self._open_tests):
            nearest = nearest & ~plane or nearest
        number = lowest(nearest)
        box = self._index.terms[number].box
        testing = {}
        for variable in box:
            inside = self._known.get(variable, _UNKNOWN).inside
            if not inside >> number & 1:
                testing[variable] = (self._index.axes[variable].testing ^ inside) & threats
        variable = max(testing, key=lambda variable: testing[variable].bit_count())
        return Atom(variable, ~box[variable])
