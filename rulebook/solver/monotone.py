"""Which rule a row can pass to when one input rises and all others stay as they are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from rulebook.ir.evaluation import Row
from rulebook.ir.guards import (
    Atom,
    Comparison,
    Guard,
    NamedCondition,
    Variable,
    all_of,
    any_of,
    atom,
)
from rulebook.ir.model import Model
from rulebook.ir.rewrite import free_name
from rulebook.ir.rules import RuleList
from rulebook.ir.schema import Input, Kind, Value
from rulebook.ir.valuesets import PRESENT, ValueSet, real_values
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.equivalence import GuardList, ListPair
from rulebook.solver.search import Region, Search
from rulebook.solver.witness import UNKNOWN, Answer, find_row


class Step(NamedTuple):
    """A row of the `lower` rule that gets the `higher` one once the input is raised to `raised`.

    `row` is None where arithmetic leaves it unknown whether there is such a row.
    """

    lower: int
    higher: int
    row: Row | None = None
    raised: Value | None = None


def rising_steps(
    model: Model,
    listed: RuleList,
    name: str,
    matters: Callable[[int, int], bool] = lambda lower, higher: True,
) -> Iterator[Step]:
    """The steps that matter between rules, which are numbered as in `Regions`.

    The list is compared with a copy of itself that reads a second, greater value of the input.
    """
    guards = [model.symbols.guard(rule.condition) for rule in (*model.overrides, *listed.rules)]
    variable = model.symbols.terms[name]
    assert isinstance(variable, Variable)
    twins = _Twins(variable, model)
    raised = [twins.guard(guard) for guard in guards]
    if raised == guards:
        return
    numbers = range(len(guards) + 1)
    try:
        for clash in ListPair(
            GuardList(guards, numbers), GuardList(raised, numbers), Search()
        ).clashes():
            if isinstance(clash, int):
                yield from (Step(clash, other) for other in numbers if matters(clash, other))
            elif matters(clash.old_rule, clash.new_rule):
                possible, row = twins.row_in(clash.region)
                if possible is not False:
                    cells = dict(row or {})
                    value = cells.pop(twins.raised.name, None)
                    yield Step(clash.old_rule, clash.new_rule, row and cells, value)
    except OutOfBudgetError:
        yield from (Step(one, other) for one in numbers for other in numbers if matters(one, other))


class _Twins:
    """A second copy of the input, and of every variable that is computed from it."""

    def __init__(self, variable: Variable, model: Model) -> None:
        self._variable, self._next = variable, count(len(model.symbols.variables))
        name = free_name(variable.name, model.symbols.terms)
        self.raised = Variable(next(self._next), replace(variable.declared, name=name))
        self._twins = {variable: self.raised}
        self._cuts: set[float] = set()
        self._is_computed_with = False

    def guard(self, guard: Guard) -> Guard:
        if not isinstance(guard, Atom):
            return type(guard)(tuple(map(self.guard, guard.parts)))
        if guard.variable is self._variable:
            self._cuts.update(guard.values.cuts)
        return Atom(self._twin(guard.variable), guard.values)

    def _twin(self, variable: Any) -> Any:
        source = getattr(variable, "derivation", None)
        if source is not None and variable not in self._twins:
            if isinstance(source, NamedCondition):
                changed = NamedCondition(self.guard(source.holds), self.guard(source.fails))
            else:
                changed = replace(
                    source, left=self._twin(source.left), right=self._twin(source.right)
                )
                self._is_computed_with |= changed != source
            twin = Variable(next(self._next), variable.declared, changed)
            self._twins[variable] = variable if changed == source else twin
        return self._twins.get(variable, variable)

    def row_in(self, region: Region) -> Answer:
        """A row of the region whose second value is the greater."""
        try:
            return find_row(region.require(self._rises))
        except OutOfBudgetError:
            return UNKNOWN

    @cached_property
    def _rises(self) -> Guard:
        """A rise matters only if it crosses a cut, or if something is computed from the input."""
        low, high, declared = self._variable, self.raised, self._variable.declared
        ranked, cuts, ways = real_values(declared), sorted(self._cuts), []
        if declared.labels:
            cuts = list(map(float, range(declared.other_code)))
        elif self._is_computed_with:
            is_less = Variable(
                next(self._next), Input("", Kind.BOOLEAN), Comparison(low, "<", high)
            )
            ways.append(
                all_of(
                    [
                        Atom(low, PRESENT),
                        Atom(high, PRESENT),
                        Atom(is_less, ValueSet.of_codes([1], 2)),
                    ]
                )
            )
        below = (ValueSet(True, (cut,)) for cut in cuts)
        crossing = [
            all_of([atom(low, ranked & up_to), atom(high, ranked - up_to)]) for up_to in below
        ]
        return any_of([*crossing, *ways])
