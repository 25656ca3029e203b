"""Guards and arithmetic as code: what the SQL and the Python export have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import NamedTuple

from rulebook.exporters.layout import batched
from rulebook.ir import conditions as written
from rulebook.ir.functions import FUNCTIONS
from rulebook.ir.guards import AllOf, Atom, Calculation, Guard, Variable
from rulebook.ir.model import Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.schema import Input, Kind, Value
from rulebook.ir.valuesets import after

_MOST_JOINED = 100  # engines parse a run of ANDs into a tree of that depth
_STRENGTH = {"+": 1, "-": 1, "*": 2, "/": 2}
_INDIVISIBLE = 3
_STRICT = {"<=": "<", ">": ">="}  # the same bound, stated at the next value


def _written_moments(model: Model) -> set[date]:
    nodes = chain.from_iterable(map(written.walk, model.expressions()))
    return {n.value for n in nodes if isinstance(n, written.Constant) and isinstance(n.value, date)}


class Clause(NamedTuple):
    text: str
    joined_by: str = ""


class FormulaWriter(ABC):
    """Writes conditions without `not`, so that an unknown comparison is as good as a false one."""

    AND: str
    OR: str
    ALWAYS: str
    NEVER: str

    def __init__(self, model: Model) -> None:
        self._model = model
        self._atoms: dict[Atom, Clause] = {}
        self._calculations: dict[Variable, tuple[str, int]] = {}

    @abstractmethod
    def seen(self, variable: Variable) -> str:
        """The variable as comparisons see it, through its stand-ins."""

    @abstractmethod
    def comparison(self, variable: Variable, operator: str, value: Value) -> str: ...

    @abstractmethod
    def membership(self, variable: Variable, values: Sequence[Value], negated: bool) -> str: ...

    @abstractmethod
    def missing_test(self, variable: Variable, negated: bool) -> str: ...

    @abstractmethod
    def double(self, number: float) -> str: ...

    @abstractmethod
    def divisor(self, text: str) -> str:
        """A number that is missing where it would be 0."""

    @abstractmethod
    def function_call(self, source: Calculation) -> str:
        """One of `FUNCTIONS`, in a form that needs no parentheses."""

    def dividend(self, text: str) -> str | None:
        """The number in another form, if dividing needs one."""
        return None

    def whole_operand(self, operand: Variable | float) -> str:
        return self.seen(operand) if isinstance(operand, Variable) else self.double(operand)

    def condition(self, guard: Guard) -> str:
        return self._guard(guard).text

    def arithmetic(self, variable: Variable) -> str:
        """A calculation, with its unnamed parts spelled out. Ask for the parts first."""
        source = variable.derivation
        assert isinstance(source, Calculation)
        if source.operator in FUNCTIONS:
            self._calculations[variable] = self.function_call(source), _INDIVISIBLE
            return self._calculations[variable][0]
        strength = _STRENGTH[source.operator]
        left = self._operand(source.left, strength)
        if source.operator == "/":
            left = self.dividend(self._operand(source.left, 0)) or left
        if source.operator == "/" and isinstance(source.right, Variable):
            right = self.divisor(self._operand(source.right, 0))
        else:
            right = self._operand(source.right, strength + 1)  # doubles do not associate
        self._calculations[variable] = f"{left} {source.operator} {right}", strength
        return self._calculations[variable][0]

    def _operand(self, operand: Variable | float, least_strength: int) -> str:
        if not isinstance(operand, Variable):
            return self.double(operand)
        text, strength = (
            (self.seen(operand), _INDIVISIBLE) if operand.name else self._calculations[operand]
        )
        return text if strength >= least_strength else f"({text})"

    def _guard(self, guard: Guard) -> Clause:
        if not isinstance(guard, Atom):
            word = self.AND if isinstance(guard, AllOf) else self.OR
            return self._join(word, [self._guard(part) for part in guard.parts])
        if guard not in self._atoms:
            declared = guard.variable.declared
            if declared.kind is Kind.ORDERED:  # the target knows no order of labels
                declared = replace(declared, kind=Kind.LABELS)
            phrased = written.conjunction(phrase(declared, guard.values))
            self._atoms[guard] = self._phrased(guard.variable, phrased)
        return self._atoms[guard]

    def _phrased(self, variable: Variable, part: written.Expression) -> Clause:
        if isinstance(part, written.And | written.Or):
            word = self.AND if isinstance(part, written.And) else self.OR
            return self._join(word, [self._phrased(variable, inner) for inner in part.parts])
        if isinstance(part, written.IsMissing):
            return Clause(self.missing_test(variable, part.negated))
        values = [node.value for node in written.walk(part) if isinstance(node, written.Constant)]
        if isinstance(part, written.Compare):
            sign, value = self._as_written(variable.declared, part.operator, values[0])
            return Clause(self.comparison(variable, sign, value))
        if isinstance(part, written.In):
            return Clause(self.membership(variable, values, part.negated))
        return Clause(self.ALWAYS if values[0] else self.NEVER)

    def _as_written(self, declared: Input, sign: str, value: Value) -> tuple[str, Value]:
        """A guard cannot tell `< 1 March` from `<= 29 February`, but a reviewer can."""
        if isinstance(value, date) and sign in _STRICT:
            following = declared.decode(after(declared.encode(value), declared.kind))
            moments = self._model.view(_written_moments)
            if value not in moments and following in moments:
                return _STRICT[sign], following
        return sign, value

    def _join(self, word: str, clauses: list[Clause]) -> Clause:
        if not clauses:
            return Clause(self.ALWAYS if word == self.AND else self.NEVER)
        if len(clauses) == 1:
            return clauses[0]
        texts = [text if inner in ("", word) else f"({text})" for text, inner in clauses]
        while len(texts) > _MOST_JOINED:
            texts = [f"({f' {word} '.join(run)})" for run in batched(texts, _MOST_JOINED)]
        return Clause(f" {word} ".join(texts), word)
