"""From conditions as written to guards: names, kinds, stand-ins and three-valued logic."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from rulebook.ir import conditions as written
from rulebook.ir.conditions import Expression
from rulebook.ir.functions import (
    DAY,
    FUNCTIONS,
    OF_NUMBERS,
    OPERATIONS,
    SCALAR_MATHS,
    applied,
    microseconds_in,
)
from rulebook.ir.guards import (
    ALWAYS,
    NEVER,
    Atom,
    Calculation,
    Comparison,
    Guard,
    NamedCondition,
    Variable,
    all_of,
    any_of,
    atom,
    atoms_in,
)
from rulebook.ir.schema import Input, Kind, Value, kind_of
from rulebook.ir.valuesets import MISSING, PRESENT, ValueSet, compared, union

OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_EXACT_WHOLE = 10**16  # from here on, neighbouring whole numbers share a double

# What a name or an expression stands for.
Term = Variable | NamedCondition | Value


@dataclass
class SemanticError(Exception):
    """An expression that means nothing. `language` turns it into a diagnostic."""

    where: Expression
    problem: str
    fix: str


@dataclass
class UnknownNameError(Exception):
    where: written.Name


@dataclass
class WrongValueError(Exception):
    """A constant that the input it is compared with cannot hold."""

    where: Expression
    value: Value
    declared: Input


def can_hold(declared: Input, value: Value) -> bool:
    """Whether a value is of the input's kind; a label need not be listed."""
    wanted = declared.value_kind
    return kind_of(value) is wanted or (kind_of(value), wanted) == (Kind.DATE, Kind.TIMESTAMP)


def through_stand_ins(declared: Input, values: ValueSet) -> ValueSet:
    """The raw values for which a comparison sees one of `values`."""
    if declared.other_as is not None:
        other = ValueSet(False, (declared.other_code - 1.0,))
        seen = values.holds(declared.encode(declared.other_as))
        values = values | other if seen else values - other
    return values.as_compared(declared)


class SymbolTable:
    """The variables of one model, and the guard of any condition over them."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self.variables = [Variable(index, declared) for index, declared in enumerate(inputs)]
        self.terms: dict[str, Term] = {variable.name: variable for variable in self.variables}
        self._derived: dict[Calculation | Comparison | NamedCondition, Variable] = {}
        self._comparisons: dict[tuple[Variable, str, Value, type], Guard] = {}

    def define(self, name: str, expression: Expression) -> None:
        """Add a `let`. It may use the inputs and earlier lets."""
        term = self._term(expression, name)
        if isinstance(term, NamedCondition):
            if len({part.variable for part in atoms_in(term.holds)}) > 1:
                term = self._derive(term, Kind.BOOLEAN, name)
        elif isinstance(term, Variable) and term.declared.missing_as is not None:
            # A let sees the stand-in, so unlike the input itself it is never missing.
            if term.kind is not Kind.NUMBER:
                raise SemanticError(
                    expression, "A let cannot rename this input.", "Use the input's own name."
                )
            term = self._derive(Calculation(term, "+", 0.0), Kind.NUMBER, name)
        self.terms[name] = term

    def is_condition(self, name: str) -> bool:
        term = self.terms[name]
        source = term.derivation if isinstance(term, Variable) else term
        return isinstance(source, NamedCondition)

    def guard(self, condition: Expression, truth: bool = True) -> Guard:
        """The rows on which the condition is true or, with `truth=False`, false (not unknown)."""
        if isinstance(condition, written.Compare):
            return self._compare(condition, truth)
        if isinstance(condition, written.And | written.Or):
            join = all_of if isinstance(condition, written.And) == truth else any_of
            return join([self.guard(part, truth) for part in condition.parts])
        if isinstance(condition, written.Not):
            return self.guard(condition.operand, not truth)
        if isinstance(condition, written.IsMissing):
            variable = self._variable(condition.operand)
            return Atom(variable, MISSING if truth != condition.negated else PRESENT)
        if isinstance(condition, written.In):
            return self._in(condition, truth != condition.negated)
        if isinstance(condition, written.Between):
            ends = ((">=", condition.low), ("<=", condition.high))
            both = written.And(tuple(written.Compare(condition.operand, *end) for end in ends))
            return self.guard(both, truth != condition.negated)
        if isinstance(condition, written.IsUnlisted):
            return self._unlisted(condition, truth != condition.negated)
        if isinstance(condition, written.Matches):
            return self._matches(condition, truth)
        term = self._term(condition)
        if isinstance(term, NamedCondition):
            return term.holds if truth else term.fails
        if isinstance(term, bool):
            return ALWAYS if term == truth else NEVER
        if isinstance(term, Variable) and term.kind is Kind.BOOLEAN:
            return self._against(term, "=", truth, condition)
        raise SemanticError(
            condition, "This is a value, not a condition.", "Compare it, as in `Age > 30`."
        )

    def _term(self, expression: Expression, name: str = "") -> Term:
        if isinstance(expression, written.Name):
            if expression.name not in self.terms:
                raise UnknownNameError(expression)
            return self.terms[expression.name]
        if isinstance(expression, written.Constant):
            if isinstance(value := expression.value, float) and not math.isfinite(value):
                raise SemanticError(
                    expression, f"{value} cannot stand in a rule file.", "Use a finite number."
                )
            return value
        if isinstance(expression, written.Call):
            return self._call(expression, name)
        if isinstance(expression, written.Minus):
            expression = written.Arithmetic(written.Constant(0), "-", expression.operand)
        if not isinstance(expression, written.Arithmetic):
            return NamedCondition(self.guard(expression), self.guard(expression, False))
        left, right = self._number(expression.left), self._number(expression.right)
        if expression.operator == "/" and right == 0:
            raise SemanticError(expression.right, "This divides by 0.", "Change the divisor.")
        if isinstance(left, Variable) or isinstance(right, Variable):
            return self._derive(Calculation(left, expression.operator, right), Kind.NUMBER, name)
        result: float = OPERATIONS[expression.operator](left, right)
        if not math.isfinite(result):
            raise SemanticError(expression.left, "The result is too large.", "Use smaller numbers.")
        return result

    def _call(self, call: written.Call, name: str) -> Term:
        function, arguments = call.function, call.arguments
        if function not in FUNCTIONS:
            fix = f"The functions are {', '.join(FUNCTIONS)}."
            raise SemanticError(call, f"There is no function `{function}`.", fix)
        if (len(arguments) > 1) != (function in ("min", "max")):
            wanted = "one value" if len(arguments) > 1 else "two values or more"
            raise SemanticError(call, f"`{function}` takes {wanted}.", "Add or remove one.")
        first = arguments[0]
        if function == "days":
            if not (isinstance(first, written.Arithmetic) and first.operator == "-"):
                fix = "Write it as in `days(Applied - Opened)`."
                raise SemanticError(call, "`days` takes one date or time minus another.", fix)
            arguments = first.left, first.right
        read = self._number if function in OF_NUMBERS else self._moment
        result, *others = map(read, arguments)
        if function == "hour" and microseconds_in(result) == DAY:
            raise SemanticError(call, "A date has no hour.", "Declare the input as a timestamp.")
        others = others or [0.0]  # a function of one argument ignores its second
        for place, other in enumerate(others, 1):
            source = Calculation(result, function, other)
            if isinstance(result, Variable) or isinstance(other, Variable):
                is_last = place == len(others)  # only the whole call has the name
                result = self._derive(source, Kind.NUMBER, name if is_last else "")
            else:
                result = applied(source, result, other, SCALAR_MATHS)
        return result

    def _moment(self, expression: Expression) -> Variable | float:
        term = self._term(expression)
        if isinstance(term, Variable) and term.kind in (Kind.DATE, Kind.TIMESTAMP):
            return term
        if isinstance(term, date):
            return Input("", Kind.TIMESTAMP).encode(term)
        raise SemanticError(
            expression, "A date or a timestamp belongs here.", "Name such an input."
        )

    def _unlisted(self, condition: written.IsUnlisted, truth: bool) -> Guard:
        variable = self._variable(condition.operand)
        declared = variable.declared
        if not declared.labels or declared.is_text or declared.other_as is not None:
            problem = "`is unlisted` needs an input that lists its labels and has no `other as`."
            raise SemanticError(condition, problem, "Use `not in (...)`.")
        unlisted = ValueSet.of_codes([declared.other_code], declared.n_codes)
        return Atom(variable, unlisted if truth else ~unlisted)

    def _matches(self, condition: written.Matches, truth: bool) -> Guard:
        variable, pattern = self._variable(condition.left), self._operand(condition.right)
        if variable.declared.value_kind is not Kind.LABELS or not isinstance(pattern, str):
            fix = f'Write it as in `Grade {condition.operator} "G"`.'
            raise SemanticError(condition, "This needs an input of text, then quoted text.", fix)
        if not pattern:
            raise SemanticError(condition.right, "Every text has this.", "Put a character in it.")
        matched = self._derive(Comparison(variable, condition.operator, pattern), Kind.BOOLEAN)
        return self._against(matched, "=", truth, condition)

    def _number(self, expression: Expression) -> Variable | float:
        term = self._term(expression)
        if isinstance(term, Variable) and term.kind is Kind.NUMBER:
            return term
        if isinstance(term, int | float) and not isinstance(term, bool):
            return float(term)
        raise SemanticError(
            expression,
            "Arithmetic needs numbers, and this is not one.",
            "Use a number or a numeric input. Between two dates, use `days(a - b)`.",
        )

    def _variable(self, expression: Expression) -> Variable:
        term = self._operand(expression)
        if not isinstance(term, Variable):
            raise SemanticError(
                expression, "An input belongs here, not a constant.", "Name an input."
            )
        return term

    def _operand(self, expression: Expression) -> Variable | Value:
        if not isinstance(expression, written.Operand):
            raise SemanticError(
                expression, "A condition cannot be compared.", "Join conditions with `and` or `or`."
            )
        term = self._term(expression)
        return self._derive(term, Kind.BOOLEAN) if isinstance(term, NamedCondition) else term

    def _derive(
        self, source: Calculation | Comparison | NamedCondition, kind: Kind, name: str = ""
    ) -> Variable:
        if source not in self._derived:
            self._derived[source] = Variable(len(self.variables), Input(name, kind), source)
            self.variables.append(self._derived[source])
        return self._derived[source]

    def _compare(self, condition: written.Compare, truth: bool) -> Guard:
        left, right = self._operand(condition.left), self._operand(condition.right)
        comparison = condition.operator if truth else OPPOSITE[condition.operator]
        if isinstance(left, Variable):
            if isinstance(right, Variable):
                return self._of_two(left, comparison, right, condition)
            return self._against(left, comparison, right, condition.right)
        if isinstance(right, Variable):
            return self._against(right, MIRRORED[comparison], left, condition.left)
        if kind_of(left) is not kind_of(right) or _is_text(condition.left, condition.right):
            fix = "To name an input, use backticks and not double quotes."
            raise SemanticError(condition, "Neither side of this is an input.", fix)
        return ALWAYS if OPERATIONS[comparison](left, right) else NEVER

    def _against(self, variable: Variable, comparison: str, value: Value, at: Expression) -> Guard:
        key = (variable, comparison, value, type(value))  # the type tells 1 from true
        if key not in self._comparisons:
            values = _matching(variable.declared, comparison, value, at)
            self._comparisons[key] = atom(variable, through_stand_ins(variable.declared, values))
        return self._comparisons[key]

    def _in(self, condition: written.In, truth: bool) -> Guard:
        variable = self._variable(condition.operand)
        encoded_values = []
        for option in condition.options:
            value = self._operand(option)
            if isinstance(value, Variable):
                raise SemanticError(option, "A list holds only constants.", "Use `=` and `or`.")
            encoded_values.append(_encoded(variable.declared, "=", value, option))
        listed = _one_of(variable.declared, encoded_values)
        return atom(variable, through_stand_ins(variable.declared, listed if truth else ~listed))

    def _of_two(self, left: Variable, comparison: str, right: Variable, at: Expression) -> Guard:
        labels = left.declared.labels
        if labels and right.declared.labels:
            alike = can_hold(right.declared, labels[0])
        else:
            alike = left.kind is right.kind
        if not alike:
            raise SemanticError(
                at, "The two sides are of different kinds.", "Compare like with like."
            )
        if comparison not in ("=", "!=") and (labels or left.kind is Kind.BOOLEAN):
            if {left.kind, right.kind} != {Kind.ORDERED} or labels != right.declared.labels:
                raise SemanticError(at, "The two sides share no order.", "Use `=` or `!=`.")
            return any_of(
                all_of(
                    [self._against(right, "=", rank, at), self._against(left, comparison, rank, at)]
                )
                for rank in labels
            )
        truth = comparison in ("<", "<=", "=")
        source = Comparison(left, comparison if truth else OPPOSITE[comparison], right)
        return self._against(self._derive(source, Kind.BOOLEAN), "=", truth, at)


def _is_text(*sides: Expression) -> bool:
    return all(isinstance(side, written.Constant) and isinstance(side.value, str) for side in sides)


def _encoded(declared: Input, comparison: str, value: Value, at: Expression) -> float:
    if declared.labels and type(value) is str and value in declared.codes:
        return declared.codes[value]
    is_equality = comparison in ("=", "!=")
    if is_equality and can_hold(declared, value) and declared.is_missing_code(value):
        problem = f"{declared.name} declares this value `as missing`, so no comparison sees it."
        raise SemanticError(at, problem, "Use `is missing`, or remove that declaration.")
    if not can_hold(declared, value) or (declared.labels and value not in declared.codes):
        raise WrongValueError(at, value, declared)
    whole = value if declared.kind is Kind.NUMBER and type(value) is int else 0
    if float(whole) != whole or (is_equality and abs(whole) >= _EXACT_WHOLE):
        problem = "A number keeps about 16 digits, so this cannot be told from its neighbours."
        fix = f"If it is a code, make it a label: input {declared.name}: one of ({value})"
        raise SemanticError(at, problem, fix)
    if declared.kind is Kind.TIMESTAMP and type(value) is date and comparison not in ("<", ">="):
        fix = f"Use `<` or `>=` with a date, or give the time, as in {value}T00:00:00."
        raise SemanticError(at, "This could mean the whole day or only its first moment.", fix)
    return declared.encode(value)


def _one_of(declared: Input, encoded_values: list[float]) -> ValueSet:
    if declared.is_coded:
        return ValueSet.of_codes(map(int, encoded_values), declared.n_codes)
    return union(compared("=", encoded, declared.kind) for encoded in encoded_values)


def _matching(declared: Input, comparison: str, value: Value, at: Expression) -> ValueSet:
    """The values, as a comparison sees them, that satisfy it."""
    encoded = _encoded(declared, comparison, value, at)
    if not declared.is_coded:
        return compared(comparison, encoded, declared.kind)
    if comparison in ("=", "!="):
        equal = _one_of(declared, [encoded])
        return equal if comparison == "=" else ~equal
    if declared.kind is not Kind.ORDERED:
        fix = "Use `=` or `in (...)`, or declare the input as `ordered (...)`."
        raise SemanticError(at, f"The values of {declared.name} have no order.", fix)
    # An unlisted label has no rank: it is neither above nor below any label.
    ranks = (r for r in range(declared.other_code) if OPERATIONS[comparison](r, encoded))
    return ValueSet.of_codes(ranks, declared.n_codes)
