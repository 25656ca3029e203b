"""Conditions reduced to what they mean: two-valued formulas over value sets.

A guard has no `not`, no stand-in and no unknown: those are folded into its sets, which speak of
the raw value. Prediction, exports and logic all read guards, so they share one meaning.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rulebook.ir.schema import Input, Kind
from rulebook.ir.valuesets import EVERYTHING, NOTHING, ValueSet, union


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """Something with one encoded value per row. Each distinct one exists once in a `SymbolTable`.

    `declared` gives its name, kind and labels; a derived variable has the name of its `let`, or
    an empty one. `index` rises from the variables that are read to those that read them.
    """

    index: int
    declared: Input
    derivation: Calculation | Comparison | NamedCondition | None = None

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def kind(self) -> Kind:
        return self.declared.kind


@dataclass(frozen=True, slots=True)
class Calculation:
    """A number. Inputs are read through `missing as`; NaN and division by 0 give missing.

    The operator may be one of `FUNCTIONS`. If that takes one value, `right` is 0.
    """

    left: Variable | float
    operator: str
    right: Variable | float


@dataclass(frozen=True, slots=True)
class Comparison:
    """A boolean: `left <operator> right` through their stand-ins, missing if either is.

    The operator is `<`, `<=` or `=`. Labels take only `=`, and compare by value, listed or not;
    or one of `PATTERNS`, with its text on the right.
    """

    left: Variable
    operator: str
    right: Variable | str


@dataclass(frozen=True, slots=True)
class NamedCondition:
    """A boolean: true where `holds` matches, false where `fails` does, otherwise missing."""

    holds: Guard
    fails: Guard


@dataclass(frozen=True, slots=True)
class Atom:
    variable: Variable
    values: ValueSet


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple[Guard, ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple[Guard, ...]


Guard = Atom | AllOf | AnyOf
ALWAYS = AllOf(())
NEVER = AnyOf(())


def atom(variable: Variable, values: ValueSet) -> Guard:
    if values == NOTHING:
        return NEVER
    return ALWAYS if values == EVERYTHING else Atom(variable, values)


def all_of(guards: Iterable[Guard]) -> Guard:
    """A flat conjunction with at most one atom per variable."""
    return _join(guards, AllOf, NEVER)


def any_of(guards: Iterable[Guard]) -> Guard:
    """A flat disjunction with at most one atom per variable."""
    return _join(guards, AnyOf, ALWAYS)


def _join(guards: Iterable[Guard], form: type[AllOf | AnyOf], absorbing: Guard) -> Guard:
    atoms: dict[Variable, list[Atom]] = {}
    nested: list[Guard] = []
    for guard in guards:
        for part in guard.parts if isinstance(guard, form) else (guard,):
            if isinstance(part, Atom):
                atoms.setdefault(part.variable, []).append(part)
            else:
                nested.append(part)
    parts = [same[0] if len(same) == 1 else _merge(same, form) for same in atoms.values()] + nested
    if any(not isinstance(part, Atom) and part == absorbing for part in parts):
        return absorbing
    return parts[0] if len(parts) == 1 else form(tuple(parts))


def _merge(atoms: list[Atom], form: type[AllOf | AnyOf]) -> Guard:
    if form is AnyOf:
        return atom(atoms[0].variable, union(part.values for part in atoms))
    return atom(atoms[0].variable, ~union(~part.values for part in atoms))


def complement(guard: Guard) -> Guard:
    """The rows that the guard does not match, which is what falling through means."""
    if isinstance(guard, Atom):
        return Atom(guard.variable, ~guard.values)
    form = AnyOf if isinstance(guard, AllOf) else AllOf
    return form(tuple(map(complement, guard.parts)))


def atoms_in(guard: Guard) -> Iterator[Atom]:
    if isinstance(guard, Atom):
        yield guard
    else:
        for part in guard.parts:
            yield from atoms_in(part)


def with_sources(variables: Iterable[Variable]) -> list[Variable]:
    """The variables and all they derive from, each after its sources."""
    found: set[Variable] = set()
    pending = list(variables)
    while pending:
        if (variable := pending.pop()) in found:
            continue
        found.add(variable)
        source = variable.derivation
        if isinstance(source, NamedCondition):
            pending += (part.variable for part in atoms_in(AllOf((source.holds, source.fails))))
        elif source is not None:
            pending += (side for side in (source.left, source.right) if isinstance(side, Variable))
    return sorted(found, key=lambda variable: variable.index)
