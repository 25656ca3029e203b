"""Exact questions about which rows a first-match list sends where."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from rulebook.ir.guards import ALWAYS, NEVER, Guard
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, Outcome, RuleList
from rulebook.ir.schema import Label
from rulebook.solver.boxes import Block, merge_neighbours
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.index import TermIndex, members
from rulebook.solver.search import Region, Search
from rulebook.solver.witness import NO, UNKNOWN, Answer, find_row, has_row

# In place of a list, to ask about the overrides alone.
NO_RULES = RuleList((), Else(Outcome(0)))


def row_matching(guard: Guard, search: Search | None = None) -> Answer:
    """Whether any row matches the guard."""
    try:
        return find_row((search or Search()).region().require(guard))
    except OutOfBudgetError:
        return UNKNOWN


def blocks_of(guards: Iterable[tuple[int, Guard]], search: Search) -> list[Block]:
    """Numbered rules, with those next to each other joined where they make up one box."""
    return merge_neighbours(((i, guard) for i, guard in guards if guard != NEVER), search.possible)


def with_else(guards: Sequence[Guard], search: Search) -> list[Guard]:
    """A list's guards, then summaries of them, then the else's.

    No row gets to a summary, but they spare the search from proving leaf by leaf that a tree
    leaves nothing for its else.
    """
    blocks = blocks_of(enumerate(guards), search)
    return [*guards, *(block.guard for block in blocks if len(block.rules) > 1), ALWAYS]


def first_row(regions: Iterable[Region]) -> Answer:
    """A row from any of the regions."""
    answer = NO
    try:
        for region in regions:
            found = find_row(region)
            if found.possible:
                return found
            if found.possible is None:
                answer = UNKNOWN
    except OutOfBudgetError:
        return UNKNOWN
    return answer


class Regions:
    """The overrides of a model followed by one list: its own, or a given member's.

    Rules are numbered as in `Model.rule_names`: the overrides, the list's rules, its else. Build
    one and ask it many questions; they share a budget, past which the answer is unknown.
    """

    def __init__(
        self, model: Model, listed: RuleList | None = None, search: Search | None = None
    ) -> None:
        listed = listed or model.lists[0]
        self.rules = (*model.overrides, *listed.rules)
        self.guards = [model.symbols.guard(rule.condition) for rule in self.rules]
        self._outcomes = [*(rule.outcome for rule in self.rules), listed.otherwise.outcome]
        self._search = search or Search()
        self._giving: dict[Label, int] = {}

    def reaching(self, rule: int, within: Guard = ALWAYS) -> Answer:
        """A row that the rule decides, among those that match `within`."""
        try:
            return find_row(self._passing(range(rule), rule).require(within))
        except OutOfBudgetError:
            return UNKNOWN

    def gets_past(self, rule: int, earlier: range) -> bool | None:
        """Whether some row matches the rule and none of the `earlier` ones."""
        try:
            return has_row(self._passing(earlier, rule))
        except OutOfBudgetError:
            return None

    def overlapping(self, rule: int) -> Iterator[int]:
        """The earlier rules that may match some of the rule's rows, in order."""
        index, region = self._index, self._passing(range(0), rule)
        return (index.owners[term] for term in members(region.touched & index.between(0, rule)))

    def other_decision(self, region: Guard, decision: Label) -> Answer:
        """A row that matches `region` and is given something other than `decision`."""
        return first_row(self.other_parts(region, decision))

    def other_parts(self, region: Guard, decision: Label) -> Iterator[Region]:
        """All such rows, by the rule that decides them. May raise `OutOfBudgetError`."""
        start = self._search.region(self._index, len(self.guards)).require(region)
        others = self._deciding & ~self._terms_giving(decision)
        yield from (part for _, part in start.first_matches(self._index.everything, others))

    def _passing(self, earlier: range, rule: int) -> Region:
        region = self._search.region(self._index).require(self._ranked[self._place(rule)])
        return region.forbid(self._index.between(earlier.start, self._place(earlier.stop)))

    @cached_property
    def _ranked(self) -> list[Guard]:
        return with_else(self.guards, self._search)

    @cached_property
    def _built_index(self) -> TermIndex | None:
        try:
            return TermIndex(self._ranked)
        except OutOfBudgetError:
            return None

    @property
    def _index(self) -> TermIndex:
        if self._built_index is None:
            raise OutOfBudgetError
        return self._built_index

    @cached_property
    def _deciding(self) -> int:
        rules = len(self.guards)
        return self._index.between(0, rules) | self._index.of(self._place(rules))

    def _place(self, rule: int) -> int:
        return rule if rule < len(self.guards) else len(self._ranked) - 1

    def _terms_giving(self, decision: Label) -> int:
        if not self._giving:
            for rule, outcome in enumerate(self._outcomes):
                terms = self._index.of(self._place(rule))
                self._giving[outcome.value] = self._giving.get(outcome.value, 0) | terms
        return self._giving.get(decision, 0)
