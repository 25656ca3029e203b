"""One set of variables for two models, whose declarations and lets may differ."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from rulebook.ir.guards import (
    AllOf,
    Atom,
    Calculation,
    Comparison,
    Guard,
    NamedCondition,
    Variable,
    all_of,
    any_of,
    atom,
)
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind
from rulebook.ir.source import NO_COMMENTS
from rulebook.ir.valuesets import PRESENT, ValueSet, compared, union


def bare(declared: Input) -> Input:
    """What a declaration means, without its comments."""
    return replace(declared, comments=NO_COMMENTS)


def common_input(first: Input, second: Input) -> Input | None:
    """A declaration that tells apart all raw values that either does; None if kinds clash."""
    if bare(first) == bare(second):
        return bare(first)
    if first.value_kind is not second.value_kind:
        return None
    if first.labels and second.labels:
        known: tuple[Any, ...] = (
            *first.codes,
            *second.codes,
            *first.own_missing_codes,
            *second.own_missing_codes,
        )
        labels = tuple(dict.fromkeys((*first.labels, *second.labels, *known)))
        return Input(first.name, Kind.LABELS, labels)
    return Input(first.name, first.value_kind)


class JointSpace:
    """`guard` restates a guard of either model. It is usable only if `clashes` is empty."""

    def __init__(self, old: Model, new: Model) -> None:
        self.inputs: dict[str, Input] = {}
        self.clashes: list[str] = []  # inputs whose kinds have no value in common
        for declared in (*old.used_inputs, *new.used_inputs):
            common = common_input(self.inputs.get(declared.name, declared), declared)
            self.inputs[declared.name] = common or declared
            if common is None:
                self.clashes.append(declared.name)
        self._variables: dict[object, Variable] = {}  # by declaration or by derivation
        self._joint: dict[Variable, Variable] = {}
        self._atoms: dict[Atom, Guard] = {}
        self._names = set(self.inputs)
        if not self.clashes:
            for variable in (*old.used_variables, *new.used_variables):
                self._joint[variable] = self._restate(variable)

    def guard(self, guard: Guard) -> Guard:
        if not isinstance(guard, Atom):
            join = all_of if isinstance(guard, AllOf) else any_of
            return join([self.guard(part) for part in guard.parts])
        if (known := self._atoms.get(guard)) is None:
            joint = self._joint[guard.variable]
            values = restated(guard.values, guard.variable.declared, joint.declared)
            known = self._atoms[guard] = atom(joint, values)
        return known

    def _restate(self, variable: Variable) -> Variable:
        source = variable.derivation
        if source is None:
            return self._input(self.inputs[variable.name])
        if isinstance(source, NamedCondition):
            source = NamedCondition(self.guard(source.holds), self.guard(source.fails))
        elif isinstance(source, Comparison):
            right = source.right if isinstance(source.right, str) else self._operand(source.right)
            source = Comparison(self._operand(source.left), source.operator, right)
        else:
            first, second = (
                self._operand(side) if isinstance(side, Variable) else side
                for side in (source.left, source.right)
            )
            source = Calculation(first, source.operator, second)
        if source not in self._variables:
            name = variable.name
            if name and name in self._names:
                name = f"{name} (new)"
            self._names.add(name)
            declared = Input(name, variable.kind)
            self._variables[source] = Variable(len(self._variables), declared, source)
        return self._variables[source]

    def _operand(self, variable: Variable) -> Variable:
        """Arithmetic sees an input through its own model's stand-ins."""
        return self._joint[variable] if variable.derivation else self._input(variable.declared)

    def _input(self, declared: Input) -> Variable:
        return self._variables.setdefault(bare(declared), Variable(len(self._variables), declared))


def restated(values: ValueSet, own: Input, joint: Input) -> ValueSet:
    """The same raw values, as encoded by another declaration of the input."""
    values = _relabelled(values, own, joint)
    codes = [c for c in own.own_missing_codes if not joint.labels or c in joint.codes]
    if not codes or own.own_missing_codes == joint.own_missing_codes:
        return values
    if joint.is_coded:
        special = ValueSet.of_codes((int(joint.encode(code)) for code in codes), joint.n_codes)
    else:
        special = union(compared("=", joint.encode(code), joint.kind) for code in codes)
    return values | special if values.missing else values - special


def _relabelled(values: ValueSet, own: Input, joint: Input) -> ValueSet:
    if not own.labels or (own.labels, own.spellings) == (joint.labels, joint.spellings):
        return values
    if joint.labels or joint.kind is Kind.BOOLEAN:
        codes = range(joint.n_codes)
        held = (code for code in codes if values.holds(own.encode(joint.decode(code))))
        return ValueSet.of_codes(held, joint.n_codes, values.missing)
    unlisted = values.holds(own.other_code)
    exceptions = union(
        compared("=", joint.encode(label), joint.kind)
        for label, code in own.codes.items()
        if values.holds(code) != unlisted
    )
    return (PRESENT - exceptions if unlisted else exceptions).with_missing(values.missing)
