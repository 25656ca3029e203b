"""Checking conditions against the declared inputs and lets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rulebook.errors import did_you_mean
from rulebook.ir import conditions as written
from rulebook.ir.conditions import Expression
from rulebook.ir.model import PREDICTED, Let
from rulebook.ir.schema import Input, Kind, Value, kind_of
from rulebook.ir.semantics import SemanticError, SymbolTable, UnknownNameError, WrongValueError
from rulebook.language.diagnostics import Diagnostic, error
from rulebook.language.literals import print_name, print_value
from rulebook.language.values import wrong_value

_WORDS_FOR_MISSING = ("missing", "null", "none", "nan", "na")
_PROBLEMS = (SemanticError, UnknownNameError, WrongValueError)


class Scope:
    """The names in force. `broken` ones have been reported, so their uses are not."""

    def __init__(
        self, inputs: Iterable[Input], let_names: set[str], broken: set[str], target: str | None
    ) -> None:
        self.inputs = {declared.name: declared for declared in inputs}
        self.broken = broken
        self._let_names, self._target = let_names, target
        self._symbols = SymbolTable(self.inputs.values())

    def reading_too(self, inputs: Iterable[Input], lets: Iterable[Let]) -> Scope:
        wider = Scope([*self.inputs.values(), *inputs], self._let_names, self.broken, self._target)
        for let in lets:
            if let.name not in self.broken and let.name not in self.inputs:
                wider.define(let.name, let.expression)
        return wider

    def define(self, name: str, expression: Expression) -> list[Diagnostic]:
        try:
            self._symbols.define(name, expression)
        except _PROBLEMS as problem:
            is_joined = isinstance(expression, written.And | written.Or | written.Not)
            errors = self.check(expression) if is_joined else self._describe(problem, expression)
            self.broken.add(name)
            return errors
        return []

    def check(self, condition: Expression) -> list[Diagnostic]:
        """The errors of a condition: one for each comparison that has any."""
        if isinstance(condition, written.And | written.Or | written.Not):
            return [found for part in written.children(condition) for found in self.check(part)]
        try:
            self._symbols.guard(condition)
        except _PROBLEMS as problem:
            return self._describe(problem, condition)
        return []

    def is_sound(self, condition: Expression) -> bool:
        return not written.names_in(condition) & self.broken and not self.check(condition)

    def _describe(
        self, problem: SemanticError | UnknownNameError | WrongValueError, within: Expression
    ) -> list[Diagnostic]:
        span = written.span_of(problem.where)
        if isinstance(problem, UnknownNameError):
            values = [n.value for n in written.walk(within) if isinstance(n, written.Constant)]
            return self.unknown_name(problem.where, self._symbols.terms, values)
        if isinstance(problem, WrongValueError):
            return [wrong_value(problem.declared, problem.value, span)]
        return [error("wrong-kind", problem.problem, span, problem.fix)]

    def unknown_name(
        self, unknown: written.Name, known: Iterable[str], values: Sequence[Value] = ()
    ) -> list[Diagnostic]:
        """`values` are the constants beside the name, which tell what kind it was meant to be."""
        name = unknown.name
        if name in self.broken:
            return []
        if name in self._let_names and name not in self._symbols.terms:
            fix = (
                "A let can use only the inputs and the lets above it. Declare it, or move this "
                "down."
            )
        elif name in PREDICTED:
            fix = (
                "Only the rules beneath `decide` read the prediction. Its probability needs shares "
                "and an `outcome` line, and its points a scorecard."
            )
        elif name == self._target:
            fix = "It is what the rules predict, so they cannot test it."
        elif any(name in declared.codes for declared in self.inputs.values()):
            fix = f"If it is a label, put it in double quotes: {print_value(name)}."
        elif name.lower() in _WORDS_FOR_MISSING:
            fix = "Test for a blank with `is missing` or `is not missing`."
        elif near := did_you_mean(name, known):
            fix = f"Did you mean {print_name(near)}?"
        else:
            kind = kind_of(values[0]) if values else Kind.NUMBER
            labels = f" ({', '.join(map(print_value, values))})" * kind.has_labels
            fix = f"Declare it, as in: input {print_name(name)}: {kind}{labels}"
        return [error("unknown-name", f"{print_name(name)} is not declared.", unknown.span, fix)]
