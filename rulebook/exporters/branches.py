"""A plan as branches of code, nested no deeper than the target language allows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from rulebook.compile.plan import Plan, flat_plan, nodes_of, plan_rules
from rulebook.ir.guards import Guard, all_of, complement
from rulebook.ir.model import Model
from rulebook.ir.rules import Rule
from rulebook.progress import progress


@dataclass(frozen=True, slots=True)
class Choice:
    """The first guard that matches leads on. A string is the code of a result."""

    cases: list[tuple[Guard, Choice | str]]
    otherwise: str


@dataclass(frozen=True, eq=False, slots=True)
class _Fork:
    guard: Guard
    then: _Fork | str
    rest: _Fork | str
    depth: int  # of the nesting as it stands
    least_depth: int  # if each fork may swap its sides


class Brancher:
    """Lays out the lists of one model. With `flat`, each rule is one case, as written."""

    def __init__(self, model: Model, most_depth: int, flat: bool = False) -> None:
        self._model, self._most_depth, self._flat = model, most_depth, flat
        self._plans = model.view(_flat_plans if flat else _nested_plans)

    def member(self, index: int, results: Sequence[str]) -> Choice | str:
        """`results` has the code for each rule of an ensemble's member, then for its else."""
        return _nested(self._forks(self._plans[1 + index], results), self._most_depth)

    def deciding(self, results: Sequence[str]) -> Choice | str:
        """The overrides, then a single list; `results` follows `Model.rule_names`.

        For an ensemble, one more result stands for the rows that no override takes.
        """
        n_overrides, is_list = len(self._model.overrides), not self._model.ensemble
        rest = self._forks(self._plans[1] if is_list else 0, results[n_overrides:])
        whole = self._forks(self._plans[0], [*results[:n_overrides], rest])
        return _nested(whole, self._most_depth)

    def _forks(self, plan: Plan, results: Sequence[_Fork | str]) -> _Fork | str:
        if isinstance(plan, int):
            return results[plan]
        built: dict[Plan, _Fork | str] = dict(enumerate(results))
        for node in reversed(nodes_of(plan)):
            rest = built[node.otherwise]
            for guard, child in reversed(node.cases):
                if self._flat or built[child] != rest:
                    rest = _fork(guard, built[child], rest)
            built[node] = rest
        return built[plan]


def _all_rules(model: Model) -> list[Sequence[Rule]]:
    return [model.overrides, *(listed.rules for listed in model.lists)]


def _flat_plans(model: Model) -> list[Plan]:
    return [flat_plan(rules, model.symbols) for rules in _all_rules(model)]


def _nested_plans(model: Model) -> list[Plan]:
    plans = []
    with progress("Laying out the rules", model.n_rules) as advance:
        for rules in _all_rules(model):
            plans.append(plan_rules(rules, model.symbols))
            advance(len(rules))
    return plans


def mean_tests(branches: Choice | str) -> float:
    """How many guards are tried on the way to a result, on average over the results."""
    counts, pending = [], [(branches, 0)]
    while pending:
        node, tried = pending.pop()
        if isinstance(node, str):
            counts.append(tried)
        else:
            pending += ((then, tried + i) for i, (_, then) in enumerate(node.cases, 1))
            pending.append((node.otherwise, tried + len(node.cases)))
    return fmean(counts)


def _depths(node: _Fork | str) -> tuple[int, int]:
    return (0, 0) if isinstance(node, str) else (node.depth, node.least_depth)


def _fork(guard: Guard, then: _Fork | str, rest: _Fork | str) -> _Fork:
    (then_depth, then_least), (rest_depth, rest_least) = _depths(then), _depths(rest)
    least = max(then_least, rest_least) + (then_least == rest_least)
    return _Fork(guard, then, rest, max(then_depth + 1, rest_depth), least)


def _nested(node: _Fork | str, room: int) -> Choice | str:
    """One side of each fork continues the list of cases, and only the other nests.

    Short of room, the lighter side nests, so recursion stops at `room` plus the logarithm of the
    number of leaves. What still does not fit is spliced in, with its path joined by `and`.
    """
    cases: list[tuple[Guard, Choice | str]] = []
    while isinstance(node, _Fork):
        guard, then, rest = node.guard, node.then, node.rest
        depth, least_depth = _depths(then)
        if depth >= room and least_depth > _depths(rest)[1]:
            guard, then, rest = complement(guard), rest, then
        inner = _nested(then, max(room - 1, 1))
        if room == 1 and isinstance(inner, Choice):
            cases += ((all_of([guard, below]), result) for below, result in inner.cases)
            inner = inner.otherwise
        cases.append((guard, inner))
        node = rest
    return Choice(cases, node) if cases else node
