"""Passes that shorten a first-match list without changing the result of any row.

Each pass indexes the list as it finds it. That stays sound while the pass edits, because no
result ever changes, and the rules down to any point never match fewer rows than they did.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rulebook.edit.phrasebook import Phrasebook
from rulebook.ir.conditions import (
    And,
    Constant,
    Expression,
    Not,
    Or,
    conjunction,
    conjuncts,
    count_conditions,
    disjunction,
)
from rulebook.ir.guards import ALWAYS, NEVER, Atom, Guard, Variable, all_of, atom, complement
from rulebook.ir.semantics import SymbolTable
from rulebook.solver.boxes import box_of
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.index import TermIndex, members
from rulebook.solver.search import Search

TRUE = Constant(True)
SHORT_LIST = 200  # in a longer one, a second try at simplifying gains too little for its time
_MOST_ROUNDS = 4
_MOST_PARTS = 300  # joined by `and` in one rule
_MOST_VARIANTS = 100  # of one such part
_MOST_PARTNERS = 6  # that a rule tries to merge with
_NO_ROW = object()  # the result that only an empty region has


class Entry(NamedTuple):
    """A rule being simplified, or the else. `origin` is its number in the list as it was given."""

    condition: Expression
    guard: Guard
    result: Hashable
    origin: int


def size_of(entries: Sequence[Entry]) -> tuple[int, int]:
    return sum(count_conditions(entry.condition) for entry in entries), len(entries)


class Trimmer:
    """`gave_up` counts the edits that were passed over because they were too hard to prove."""

    def __init__(self, symbols: SymbolTable, phrasebook: Phrasebook, search: Search) -> None:
        self._symbols, self._phrasebook, self._search = symbols, phrasebook, search
        self.gave_up = 0

    def trimmed(self, entries: list[Entry]) -> list[Entry]:
        """The last entry matches every row, before and after."""
        try:
            self._load(entries)
            self._drop_rules()
            for _ in range(_MOST_ROUNDS if len(self._entries) <= SHORT_LIST else 1):
                self._load([self._shortened(i) for i in range(len(self._entries))])
                count = len(self._entries)
                self._merge_rules()
                self._drop_rules()
                if len(self._entries) == count:
                    break
        except OutOfBudgetError:
            self.gave_up += 1
        return self._entries

    def _load(self, entries: list[Entry]) -> None:
        last = next(i for i, entry in enumerate(entries) if entry.guard == ALWAYS)
        self._entries = entries[: last + 1]
        self._index = TermIndex(entry.guard for entry in self._entries)
        self._present = self._index.everything
        self._giving: dict[Hashable, int] = defaultdict(int)
        for number, entry in enumerate(self._entries):
            self._giving[entry.result] |= self._index.of(number)

    def _all_give(self, number: int, guard: Guard, result: Hashable) -> bool:
        """Whether the guard's rows that get as far as this entry get the result below it."""
        index = self._index
        later = index.between(number + 1, len(self._entries)) & self._present
        try:
            region = self._search.region(index).require(guard)
            region.forbid(index.between(0, number) & self._present)
            if result is _NO_ROW:
                return region.is_empty()
            others = region.first_matches(later, later & ~self._giving[result])
            return all(part.is_empty() for _, part in others)
        except OutOfBudgetError:
            self.gave_up += 1
            return False

    def _drop_rules(self) -> None:
        """Those whose rows, if any, would fare the same below. Of two alike, the first stays."""
        entries, dropped = self._entries, set()
        for number in reversed(range(len(entries) - 1)):
            if self._all_give(number, entries[number].guard, entries[number].result):
                self._present &= ~self._index.of(number)
                dropped.add(number)
        if dropped:
            self._load([entry for number, entry in enumerate(entries) if number not in dropped])

    def _shortened(self, number: int) -> Entry:
        entry = self._entries[number]
        parts = list(_flat_parts(entry.condition))
        guards = [self._symbols.guard(part) for part in parts]
        for position in range(len(parts) if len(parts) <= _MOST_PARTS else 0):
            others = all_of(guards[:position] + guards[position + 1 :])
            parts[position], guards[position] = self._shortest(
                number, others, parts[position], guards[position]
            )
        condition = self._gathered(
            [pair for pair in zip(parts, guards, strict=True) if pair[0] != TRUE]
        )
        return entry._replace(condition=condition, guard=all_of(guards))

    def _shortest(
        self, number: int, others: Guard, part: Expression, guard: Guard
    ) -> tuple[Expression, Guard]:
        """A part may shrink if the rule loses no row, and gains only rows of its own result."""
        result, variants = self._entries[number].result, _variants(part)
        for _ in range(_MOST_VARIANTS):
            if (variant := next(variants, None)) is None:
                break
            new = self._symbols.guard(variant)
            lost, gained = all_of([guard, complement(new)]), all_of([new, complement(guard)])
            if (lost == NEVER or self._all_give(number, all_of([others, lost]), _NO_ROW)) and (
                gained == NEVER or self._all_give(number, all_of([others, gained]), result)
            ):
                part, guard, variants = variant, new, _variants(variant)
        return part, guard

    def _gathered(self, parts: list[tuple[Expression, Guard]]) -> Expression:
        """The parts joined, those on one variable restated as one set if that is shorter."""
        groups: dict[Variable | int, list[int]] = defaultdict(list)
        for position, (_, guard) in enumerate(parts):
            groups[guard.variable if isinstance(guard, Atom) else position].append(position)
        kept = {position: part for position, (part, _) in enumerate(parts)}
        for key, group in groups.items():
            written = conjunction([parts[position][0] for position in group])
            if isinstance(key, Variable) and count_conditions(written) > 1:
                restated = self._phrasebook.condition(all_of(parts[p][1] for p in group), written)
                if count_conditions(restated) < count_conditions(written):
                    kept = {p: part for p, part in kept.items() if p not in group[1:]}
                    kept[group[0]] = restated
        return conjunction([inner for part in kept.values() for inner in conjuncts(part)])

    def _merge_rules(self) -> None:
        """Widen a rule to take in a later one of the same result, which is then never reached."""
        entries, taken = list(self._entries), 0
        for number, entry in enumerate(entries[:-1]):
            box = box_of(entry.guard)
            if not box or taken & self._index.of(number):
                continue
            partners = self._index.between(number + 1, len(entries)) & ~taken
            partners &= self._giving[entry.result]
            for variable in box:
                partners &= self._index.axes[variable].testing
            for term in islice(members(partners), _MOST_PARTNERS):
                if wider := self._around(number, entries[number], self._index.owners[term]):
                    entries[number] = wider
                    taken |= 1 << term
        if taken:
            self._load(entries)

    def _around(self, number: int, entry: Entry, partner: int) -> Entry | None:
        other = self._entries[partner]
        box, other_box = box_of(entry.guard), box_of(other.guard)
        if box is None or other_box is None:
            return None
        guard = all_of(atom(variable, box[variable] | other_box[variable]) for variable in box)
        if not self._all_give(number, all_of([guard, complement(entry.guard)]), entry.result):
            return None
        both = And((entry.condition, other.condition))
        wider = entry._replace(condition=self._phrasebook.condition(guard, both), guard=guard)
        return wider if size_of([wider])[0] < size_of([entry, other])[0] else None


def _flat_parts(condition: Expression) -> Iterator[Expression]:
    for part in conjuncts(condition):
        yield from _flat_parts(part) if isinstance(part, And) else (part,)


def _variants(part: Expression) -> Iterator[Expression]:
    if part != TRUE:
        yield TRUE
        yield from _without_one(part)


def _without_one(condition: Expression) -> Iterator[Expression]:
    """The condition less one part of an `and` or an `or`, at any depth."""
    if isinstance(condition, Not):
        if isinstance(condition.operand, Not):
            yield condition.operand.operand
        yield from map(Not, _without_one(condition.operand))
    elif isinstance(condition, And | Or):
        join, parts = conjunction if isinstance(condition, And) else disjunction, condition.parts
        for i in reversed(range(len(parts))):
            yield join(parts[:i] + parts[i + 1 :])
        for i, part in enumerate(parts):
            yield from (join((*parts[:i], less, *parts[i + 1 :])) for less in _without_one(part))
