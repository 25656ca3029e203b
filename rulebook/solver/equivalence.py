"""The equivalence test: where two first-match lists over the same variables disagree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from rulebook.ir.guards import Guard
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.index import TermIndex, lowest, members
from rulebook.solver.regions import with_else
from rulebook.solver.search import Region, Search


class GuardList(NamedTuple):
    """A list's guards, and what counts of each outcome, the else's last."""

    guards: Sequence[Guard]
    results: Sequence[Hashable]


class Clash(NamedTuple):
    """Rows that the two lists send to these rules, which disagree. There may prove to be none."""

    old_rule: int
    new_rule: int
    region: Region


class ListPair:
    """Raises `OutOfBudgetError` if the lists are too long to index."""

    def __init__(self, old: GuardList, new: GuardList, search: Search) -> None:
        self._old, self._search = old, search
        ranked = [with_else(side.guards, search) for side in (old, new)]
        self._index = index = TermIndex([*ranked[0], *ranked[1]])
        self._border = border = len(ranked[0])
        self._new_terms = index.between(border, border + len(ranked[1]))
        # Each rule's place among the indexed guards, and back.
        self._old_places = [*range(len(old.guards)), border - 1]
        new_places = [*range(border, border + len(new.guards)), border + len(ranked[1]) - 1]
        self._rules = {p: i for side in (self._old_places, new_places) for i, p in enumerate(side)}
        self._giving: dict[Hashable, int] = defaultdict(int)
        self._twins: dict[Guard, int] = defaultdict(int)
        self._deciding = 0
        for place, result in zip(new_places, new.results, strict=True):
            self._deciding |= (terms := index.of(place))
            self._giving[result] |= terms
            self._twins[ranked[1][place - border]] |= terms
        self._old_guards = ranked[0]

    def clashes(self) -> Iterator[Clash | int]:
        """Every clash, in the order of the old rules; a number is an old rule left unsettled.

        Look at each region before asking for the next.
        """
        passed = 0  # new rules with the same guard as an old rule above: no row here matches them
        for rule, place in enumerate(self._old_places):
            twins = self._twins.get(self._old_guards[place], 0)
            wanted = self._deciding & ~passed & ~self._giving.get(self._old.results[rule], 0)
            if twins:  # no row gets past a rule that is the same as its own
                first_twin = self._index.of(self._index.owners[lowest(twins)])
                wanted &= (1 << first_twin.bit_length()) - 1
            try:
                if wanted:
                    yield from self._clashes_of(place, wanted)
            except OutOfBudgetError:
                yield rule
            passed |= twins

    def _clashes_of(self, place: int, wanted: int) -> Iterator[Clash]:
        index = self._index
        for term in members(index.of(place)):
            start = self._search.region(index).enter(index.terms[term]).forbid((1 << term) - 1)
            for other, region in start.first_matches(self._new_terms, wanted):
                yield Clash(self._rules[place], self._rules[index.owners[other]], region)

    def exceptions(self, region: Region) -> tuple[list[int], list[int]]:
        """The old and the new rules that may take some rows out of a clash's box."""
        owners = (self._index.owners[term] for term in members(region.threats))
        places = [place for place in dict.fromkeys(owners) if place in self._rules]
        return (
            [self._rules[place] for place in places if place < self._border],
            [self._rules[place] for place in places if place >= self._border],
        )


def proven_alike(old: GuardList, new: GuardList, search: Search) -> bool:
    """True only if every row gets the same result from both lists."""
    try:
        return old == new or all(
            isinstance(clash, Clash) and clash.region.is_empty()
            for clash in ListPair(old, new, search).clashes()
        )
    except OutOfBudgetError:
        return False
