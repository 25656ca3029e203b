"""SQL's constants, arithmetic and patterns, as rules have them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import numpy as np

from rulebook.importers.policies.sql_text import Node, SqlError
from rulebook.importers.policies.sql_truth import TRUE, both, either, is_null
from rulebook.ir import conditions as c
from rulebook.ir.conditions import Constant, Expression
from rulebook.ir.functions import OPERATIONS
from rulebook.language import literals


def calculated(
    left: Expression | None, operator: str, right: Expression | None, is_infinite: bool
) -> Iterator[tuple[Expression, Expression | None]]:
    """With `is_infinite`, dividing by 0 gives what it does for doubles. Otherwise it gives NULL."""
    if (
        left is None
        or right is None
        or (operator == "/" and right == Constant(0) and not is_infinite)
    ):
        yield TRUE, None
    elif isinstance(left, Constant) and isinstance(right, Constant):
        with np.errstate(all="ignore"):
            number = float(OPERATIONS[operator](np.float64(left.value), np.float64(right.value)))  # type: ignore[arg-type]
        yield TRUE, Constant(int(number) if number.is_integer() and abs(number) < 1e15 else number)
    elif operator == "/" and is_infinite and not (isinstance(right, Constant) or _is_odd(left)):
        yield (
            either(c.Compare(right, "!=", Constant(0)), is_null(right)),
            c.Arithmetic(left, "/", right),
        )
        for case, value in calculated(left, "/", Constant(0), True):
            yield both(c.Compare(right, "=", Constant(0)), case), value
    elif _is_odd(left) or _is_odd(right) or (operator == "/" and right == Constant(0)):
        # Beside an infinity only the other side's sign counts.
        free = right if isinstance(left, Constant) else left
        for sign, sample in ((">", 1), ("<", -1), ("=", 0)):
            sides = (Constant(sample) if side is free else side for side in (left, right))
            yield (
                c.Compare(free, sign, Constant(0)),
                next(calculated(next(sides), operator, next(sides), True))[1],
            )
        yield is_null(free), None
    else:
        yield TRUE, c.Arithmetic(left, operator, right)


def _is_odd(value: Expression) -> bool:
    return isinstance(value, Constant) and not math.isfinite(value.value)  # type: ignore[arg-type]


def negated_value(value: Any) -> Expression | None:
    return Constant(0 - value.value) if isinstance(value, Constant) else value and c.Minus(value)  # type: ignore[operator]


def called(function: str, value: Any) -> Expression | None:
    if isinstance(value, Constant):
        return Constant(abs(value.value) if function == "abs" else math.modf(value.value)[1])  # type: ignore[arg-type]
    return value and c.Call(function, (value,))


def comparable(value: Any) -> Any:
    """NaN is above every number, as in the engines that have one."""
    if isinstance(value, date):
        return (
            value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        )
    return value if isinstance(value, str) else (1, 0) if value != value else (0, value)


def moment_in(text: str) -> date | None:
    try:
        return (
            literals.read_datetime(text) if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text) else None
        )
    except (literals.LiteralError, ValueError):
        return None


def read_pattern(
    node: Node, pattern: str, escape: str, is_glob: bool, has_sets: bool
) -> tuple[str, str]:
    """`=`, or one of `PATTERNS`; and the text."""
    wild, others = ("*", "?[") if is_glob else ("%", "_" + "[" * has_sets)
    piece = r"\[([*?[])\]|." if is_glob else f"{re.escape(escape)}(.)|." if escape else "()(?:.)"
    pieces = [
        found[1] or (None if found[0] == wild else found[0] if found[0] not in others else "")
        for found in re.finditer(piece, pattern, re.DOTALL)
    ]
    inner = "".join("\0" if one is None else one or "\0" for one in pieces)
    starts, ends = bool(pieces) and pieces[0] is None, bool(pieces) and pieces[-1] is None
    if "" in pieces or "\0" in (text := inner.strip("\0")):
        raise SqlError(
            node, "Only a pattern with a wildcard at its start, its end or both can be imported."
        )
    return {(False, False): "=", (False, True): "starts with", (True, False): "ends with"}.get(
        (starts, ends), "contains"
    ), text
