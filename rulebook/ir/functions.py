"""What each operator and function gives. Each works on one encoded value or on an array of them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from rulebook.ir.guards import Calculation, Comparison, Variable
from rulebook.ir.schema import Kind

DAY = 86_400_000_000.0  # in microseconds
HOUR = DAY / 24
SCALAR_MATHS = SimpleNamespace(
    trunc=lambda x: math.modf(x)[1], exp=math.exp, minimum=min, maximum=max
)

OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "!=": operator.ne,
}  # fmt: skip
PATTERNS: dict[str, Callable[[Any, Any], bool]] = {
    "starts with": str.startswith, "ends with": str.endswith, "contains": operator.contains,
}  # fmt: skip
# With the whole numbers that each can give. Monday is 1.
DATE_PARTS = {
    "year": range(1, 10_000), "month": range(1, 13), "day": range(1, 32), "weekday": range(1, 8),
    "hour": range(24),
}  # fmt: skip
OF_NUMBERS = ("abs", "trunc", "min", "max")
UNARY = ("abs", "trunc", *DATE_PARTS)
FUNCTIONS = (*UNARY, "min", "max", "days")


def applied(source: Calculation | Comparison, left: Any, right: Any, maths: Any) -> Any:
    """`maths` has `minimum` and `maximum` to suit the values. Missing ones are the caller's job."""
    name = source.operator
    if name in OPERATIONS:
        return OPERATIONS[name](left, right)
    if name in PATTERNS:
        return PATTERNS[name](left, right)
    if name in ("min", "max"):
        return (maths.minimum if name == "min" else maths.maximum)(left, right)
    if name == "trunc":
        return maths.trunc(left)
    if name == "days":
        return (left * microseconds_in(source.left) - right * microseconds_in(source.right)) / DAY
    return abs(left) if name == "abs" else date_part(name, left * microseconds_in(source.left))


def microseconds_in(operand: object) -> float:
    """The unit in which a date or timestamp is encoded. A constant is in microseconds."""
    return DAY if isinstance(operand, Variable) and operand.kind is Kind.DATE else 1.0


def date_part(name: str, microseconds: Any) -> Any:
    if name == "hour":
        return microseconds % DAY // HOUR
    days = microseconds // DAY
    if name == "weekday":
        return (days + 3) % 7 + 1
    # Counted from 1 March of the year 0, a leap day is the last of its year and of its century.
    quarter_days = 4 * (days + 719_468) + 3
    century, in_century = quarter_days // 146_097, quarter_days % 146_097 // 4 * 4 + 3
    fifths = in_century % 1461 // 4 * 5 + 2
    months_from_march = fifths // 153
    if name == "year":
        return 100 * century + in_century // 1461 + months_from_march // 10
    return (months_from_march + 2) % 12 + 1 if name == "month" else fifths % 153 // 5 + 1
