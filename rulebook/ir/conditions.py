"""Conditions and arithmetic exactly as written. `symbols` says which rows they match."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rulebook.ir.schema import Value
from rulebook.ir.source import Span


@dataclass(frozen=True, slots=True)
class Name:
    """An input or a `let`."""

    name: str
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Constant:
    value: Value
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Arithmetic:
    left: Expression
    operator: str  # + - * /
    right: Expression


@dataclass(frozen=True, slots=True)
class Minus:
    operand: Expression


@dataclass(frozen=True, slots=True)
class Compare:
    left: Expression
    operator: str  # < <= > >= = !=
    right: Expression


@dataclass(frozen=True, slots=True)
class In:
    operand: Expression
    options: tuple[Expression, ...]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class IsMissing:
    operand: Expression
    negated: bool = False


@dataclass(frozen=True, slots=True)
class IsUnlisted:
    operand: Expression
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Between:
    """Both ends are included."""

    operand: Expression
    low: Expression
    high: Expression
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Matches:
    left: Expression
    operator: str  # one of `PATTERNS`
    right: Expression


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Not:
    operand: Expression


Operand = Name | Constant | Arithmetic | Minus | Call
Test = Compare | In | Between | Matches | IsMissing | IsUnlisted
# One type for both, because a bare name may be a number or a condition.
Expression = Operand | Test | And | Or | Not


def conjunction(parts: Sequence[Expression]) -> Expression:
    """`a and b and ...`; `true` when there are no parts."""
    if len(parts) == 1:
        return parts[0]
    return And(tuple(parts)) if parts else Constant(True)


def disjunction(parts: Sequence[Expression]) -> Expression:
    """`a or b or ...`; `false` when there are no parts."""
    if len(parts) == 1:
        return parts[0]
    return Or(tuple(parts)) if parts else Constant(False)


def conjuncts(condition: Expression) -> tuple[Expression, ...]:
    return condition.parts if isinstance(condition, And) else (condition,)


def children(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, Name | Constant):
        return ()
    if isinstance(expression, Compare | Arithmetic | Matches):
        return expression.left, expression.right
    if isinstance(expression, And | Or):
        return expression.parts
    if isinstance(expression, In):
        return expression.operand, *expression.options
    if isinstance(expression, Between):
        return expression.operand, expression.low, expression.high
    return expression.arguments if isinstance(expression, Call) else (expression.operand,)


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all that is inside it, in reading order."""
    pending = [expression]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(children(current)))


def names_in(expression: Expression) -> set[str]:
    return {node.name for node in walk(expression) if isinstance(node, Name)}


def span_of(expression: Expression) -> Span | None:
    """The place of the first name or constant."""
    return next(node.span for node in walk(expression) if isinstance(node, Name | Constant))


def count_conditions(condition: Expression) -> int:
    """Bounds, label sets, named conditions and lone missing tests.

    A missing test beside a comparison of the same input only says where blanks go, so
    `x <= 5 or x is missing` is one condition.
    """
    if isinstance(condition, Not):
        return count_conditions(condition.operand)
    if not isinstance(condition, And | Or):
        return 0 if isinstance(condition, Constant) else 1 + isinstance(condition, Between)
    others = [part for part in condition.parts if not isinstance(part, IsMissing | IsUnlisted)]
    count = sum(map(count_conditions, others))
    if len(others) == len(condition.parts):
        return count
    compared = set().union(*map(names_in, others))
    missing_tests = (part for part in condition.parts if isinstance(part, IsMissing | IsUnlisted))
    return count + sum(not names_in(test) <= compared for test in missing_tests)
