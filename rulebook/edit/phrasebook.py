"""Writing new conditions in the words of the file, so that people's `let` names survive."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rulebook.ir.conditions import And, Expression, Not, Or, names_in
from rulebook.ir.guards import Guard, Variable
from rulebook.ir.semantics import SymbolTable
from rulebook.solver.to_condition import condition_of, negated


class Phrasebook:
    """A guard knows nothing of a let that names a constant or a condition on one input."""

    def __init__(self, symbols: SymbolTable, conditions: Iterable[Expression]) -> None:
        self._symbols = symbols
        self._folded = {n for n, term in symbols.terms.items() if not isinstance(term, Variable)}
        self._shared = self._spellings(conditions) if self._folded else {}

    def condition(self, guard: Guard, like: Expression | None) -> Expression:
        """The guard in words: first those of `like`, then those of the other conditions."""
        plain = condition_of(guard)
        if not self._folded:
            return plain
        own = self._spellings([like] if like else [])
        return self._respelled(plain, own)

    def _spellings(self, conditions: Iterable[Expression]) -> dict[Guard, Expression]:
        found: dict[Guard, Expression] = {}
        tests = [test for condition in conditions for test in _tests(condition)]
        tests.sort(key=lambda test: self._folded.isdisjoint(names_in(test)))
        for test in (*tests, *map(negated, tests)):
            found.setdefault(self._symbols.guard(test), test)
        return found

    def _respelled(self, plain: Expression, own: dict[Guard, Expression]) -> Expression:
        guard = self._symbols.guard(plain)
        if (known := own.get(guard) or self._shared.get(guard)) is not None:
            return known
        if not isinstance(plain, And | Or):
            return plain
        return type(plain)(tuple(self._respelled(part, own) for part in plain.parts))


def _tests(condition: Expression) -> Iterator[Expression]:
    if isinstance(condition, Not):
        yield from _tests(condition.operand)
    elif isinstance(condition, And | Or):
        for part in condition.parts:
            yield from _tests(part)
    else:
        yield condition
