"""A scorecard's sum line by line, and the smallest change that gets past its cut-off."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, product
from math import comb, prod
from typing import NamedTuple

from rulebook.compile.row import RowScorer
from rulebook.evaluation.bands import band_names
from rulebook.explain.counterfactual import Change, distance, nearest_value
from rulebook.ir.evaluation import Row, encode_row, matches
from rulebook.ir.guards import Variable, atoms_in
from rulebook.ir.model import Model
from rulebook.ir.schema import Value
from rulebook.ir.valuesets import ValueSet

_MOST_TRIED = 3000  # rows, after which changes are piled up greedily
_MOST_LABELS = 30


class Band(NamedTuple):
    """One line of the sum."""

    name: str
    condition: str
    points: int
    best: int


class Move(NamedTuple):
    gain: int
    name: str
    value: Value


def bands_of(model: Model, row: Row) -> list[Band]:
    assert model.ensemble
    encoded, bands = encode_row(model.used_variables, row), []
    for member, names in zip(model.ensemble.members, model.view(_band_names), strict=True):
        rules, outcomes = member.body.rules, member.body.outcomes
        hits = (
            i for i, r in enumerate(rules) if matches(model.symbols.guard(r.condition), encoded)
        )
        number, points = next(hits, len(rules)), [int(outcome.value) for outcome in outcomes]
        bands.append(Band(member.name, names[number], points[number], max(points)))
    return bands


def _band_names(model: Model) -> list[list[str]]:
    assert model.ensemble
    return [band_names(model, member) for member in model.ensemble.members]


class Improver:
    """Looks for the fewest inputs, then the least distance, that earn another decision."""

    def __init__(self, model: Model, spreads: Mapping[str, float], fixed: Collection[str]) -> None:
        self._model, self._spreads, self._scorer = model, spreads, model.view(RowScorer)
        self._tests: dict[Variable, set[ValueSet]] = {}
        for rule in (rule for listed in model.lists for rule in listed.rules):
            for part in atoms_in(model.symbols.guard(rule.condition)):
                if part.variable.derivation is None and part.variable.name not in fixed:
                    self._tests.setdefault(part.variable, set()).add(part.values)

    def smallest_change(self, row: Row) -> tuple[Change | None, bool]:
        """The change, and whether every smaller set of moves that gain points was tried."""
        moves = [own for variable in self._tests if (own := self._moves(row, variable))]
        best = sorted((own[-1] for own in moves), key=lambda move: -move.gain)
        piled = (self._tried(row, best[:size]) for size in range(1, len(best) + 1))
        if (fallback := next(filter(None, piled), None)) is None:
            return None, False
        room = _MOST_TRIED
        for size in range(1, len(fallback.values) + 1):
            sets = [
                some
                for some in combinations(moves, size)
                if self._tried(row, [own[-1] for own in some])
            ]
            if (
                room := room - comb(len(moves), size + 1) - sum(prod(map(len, s)) for s in sets)
            ) < 0:
                break
            found = [c for some in sets for one in product(*some) if (c := self._tried(row, one))]
            if found:
                inputs = {variable.name: variable.declared for variable in self._tests}
                return min(found, key=lambda c: distance(c, row, inputs, self._spreads)), True
        return fallback, False

    def _moves(self, row: Row, variable: Variable) -> list[Move]:
        now, name = self._points(row), variable.name
        moves = (
            Move(self._points({**row, name: v}) - now, name, v)
            for v in dict.fromkeys(self._values(row, variable))
        )
        return sorted((move for move in moves if move.gain > 0), key=lambda move: move.gain)

    def _values(self, row: Row, variable: Variable) -> Iterator[Value]:
        declared = variable.declared
        if declared.is_coded:
            yield from declared.labels[:_MOST_LABELS] or (False, True)
            return
        own = encode_row([variable], row)[variable]
        for cut in sorted({cut for values in self._tests[variable] for cut in values.cuts}):
            for is_low in (False, True):
                if (value := nearest_value(declared, ValueSet(is_low, (cut,)), own)) is not None:
                    yield value

    def _points(self, row: Row) -> int:
        return self._scorer.decide(row).points or 0

    def _tried(self, row: Row, moves: Sequence[Move]) -> Change | None:
        values: dict[str, Value | None] = {move.name: move.value for move in moves}
        before, after = (self._scorer.decide(one).final for one in (row, {**row, **values}))
        return None if before.value == after.value else Change(values, after.value, after.rule)
