"""SQL's operands as expressions.

A value may depend on conditions, as COALESCE's does. So each is a list of branches whose
conditions exclude each other.
"""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import chain, product
from typing import Any, NamedTuple

from sqlglot import exp

from rulebook.display import suggestion
from rulebook.importers.policies.kinds import Known
from rulebook.importers.policies.sql_text import Node, SqlError
from rulebook.importers.policies.sql_truth import (
    FALSE,
    TRUE,
    both,
    either,
    is_null,
    not_true,
)
from rulebook.importers.policies.sql_values import (
    calculated,
    called,
    moment_in,
    negated_value,
)
from rulebook.ir import conditions as c
from rulebook.ir.conditions import Constant, Expression, Name
from rulebook.ir.schema import Input, Kind, Value, kind_of
from rulebook.language import literals
from rulebook.language.literals import print_value
from rulebook.options import option_name

_MOST_BRANCHES = 500
SIGNS = {exp.EQ: "=", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_OPERATORS = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.SafeDivide: "/",
    exp.IntDiv: "/",
}
PREDICATES = (
    *SIGNS,
    exp.And,
    exp.Or,
    exp.Not,
    exp.In,
    exp.Between,
    exp.Is,
    exp.Like,
    exp.Glob,
    exp.NullSafeEQ,
    exp.NullSafeNEQ,
)
_PARTS = {exp.Year: "year", exp.Month: "month", exp.Day: "day", exp.Hour: "hour"}
_EXTRACTED = {"YEAR": "year", "MONTH": "month", "DAY": "day", "HOUR": "hour", "ISODOW": "weekday"}
# Families of dialects, as `family_of` names them.
_FLOAT_IS_DOUBLE = ("sqlite", "tsql", "snowflake")
_TRUNCATING = ("postgres", "redshift", "sqlite", "tsql", "trino", "teradata")
_DIVIDING_BY_ZERO = ("duckdb",)


class Branch(NamedTuple):
    where: Expression
    value: Expression | None  # None is NULL
    is_integer: bool | None = False  # None if that depends on a column's unknown type


def cases_of(node: Node) -> Iterator[tuple[Node | None, Node | None]] | None:
    """Each condition of a CASE, IF or DECODE with its result, then None with the ELSE's."""
    if isinstance(node, exp.If):
        return iter([(node.this, node.args.get("true")), (None, node.args.get("false"))])
    if isinstance(node, exp.DecodeCase):
        subject, *rest = node.expressions
        pairs = [
            (_tied(exp.NullSafeEQ, subject, one), then)
            for one, then in zip(rest[::2], rest[1::2], strict=False)
        ]
        return iter([*pairs, (None, rest[-1] if len(rest) % 2 else None)])
    if not isinstance(node, exp.Case):
        return None
    whens = (
        (w.this if node.this is None else _tied(exp.EQ, node.this, w.this), w.args["true"])
        for w in node.args["ifs"]
    )
    return chain(whens, [(None, node.args.get("default"))])


def _tied(kind: Any, subject: Node, value: Node) -> Node:
    made = kind(this=subject.copy(), expression=value.copy())
    made.parent = value.parent
    return made


class OperandReader(ABC):
    """`kinds` collects what the literals show of each column."""

    def __init__(self, dialect: str, known: Known) -> None:
        self._dialect, self._known = dialect, known
        self.kinds: dict[str, Kind | None] = {}
        self._names: dict[str, str] = {}
        self._alike: list[tuple[str, str]] = []

    def inputs(self) -> tuple[Input, ...]:
        for pair in self._alike * 3:  # a kind may pass along a chain of comparisons
            for name, other in (pair, pair[::-1]):
                self.kinds[name] = self.kinds[name] or self.kinds[other]
        return tuple(
            Input(name, kind or Kind.NUMBER, is_text=kind is Kind.LABELS)
            for name, kind in self.kinds.items()
        )

    @abstractmethod
    def holds(self, node: Node, truth: bool = True) -> Expression:
        """Where the predicate is true or, with `truth=False`, false."""

    def _crossed(self, node: Node, operands: list[Node]) -> Iterator[tuple[Branch, ...]]:
        options = [self.branches(one) for one in operands]
        _limit_branches(node, math.prod(map(len, options)))
        return product(*options)

    def _fitting(
        self, node: Node, subject: Expression, constant: Constant, is_ordered: bool
    ) -> Constant:
        """The constant as SQL converts it for this operand, whose kind it may show."""
        value, name = constant.value, subject.name if isinstance(subject, Name) else None
        kind = self.kinds[name] if name else Kind.NUMBER
        if isinstance(value, str) and (
            kind in (Kind.DATE, Kind.TIMESTAMP) or (kind is None and is_ordered)
        ):
            value = moment_in(value) or value
        if (
            isinstance(value, str)
            and kind is Kind.NUMBER
            and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value)
        ):
            value = float(value)
        if kind is Kind.BOOLEAN and value in (0, 1):
            value = bool(value)
        if kind is Kind.NUMBER and isinstance(value, bool):
            value = int(value)
        if isinstance(value, str) and is_ordered:
            raise SqlError(
                node,
                "The order of text depends on a collation, so it cannot be imported. List the "
                "values with IN.",
            )
        if name and (
            kind is None
            or (kind is Kind.DATE and isinstance(value, datetime) and name not in self._known.kinds)
        ):
            self.kinds[name] = kind = kind_of(value)
        if kind is Kind.TIMESTAMP and type(value) is date:
            value = datetime(value.year, value.month, value.day)
        if kind is not kind_of(value):
            raise SqlError(
                node,
                f"{name or 'This'} holds {'text' if kind is Kind.LABELS else f'a {kind}'}, which "
                f"cannot be compared with {print_value(value)}.",
            )
        return Constant(value)

    def branches(self, node: Node | None) -> list[Branch]:
        node = node if node is None else node.unnest()
        if node is None or isinstance(node, exp.Null):
            return [Branch(TRUE, None, True)]
        if (value := self._constant(node)) is not None:
            return [Branch(TRUE, Constant(value), type(value) is int)]
        if isinstance(node, exp.Column) and not node.is_star:
            return [self._column(node)]
        if (cases := cases_of(node)) is not None:
            whens = (
                (TRUE if when is None else self.holds(when), self.branches(then))
                for when, then in cases
            )
            return self._first_of(node, whens)
        if isinstance(node, exp.Coalesce):
            *earlier, last = [self.branches(one) for one in (node.this, *node.expressions)]
            self._share_kind(node, [*earlier, last])
            tried = [(_has_value(one), one) for one in earlier]
            return self._first_of(node, [*tried, (TRUE, last)])
        if isinstance(node, exp.Nullif):
            same = self.holds(_tied(exp.EQ, node.this, node.expression))
            return self._first_of(
                node, [(same, self.branches(None)), (TRUE, self.branches(node.this))]
            )
        if type(node) in _OPERATORS:
            return self._arithmetic(node)
        doubles = ("DOUBLE", "FLOAT") if self._dialect in _FLOAT_IS_DOUBLE else ("DOUBLE",)
        if isinstance(node, exp.Cast) and node.to.this.name in doubles:
            return [one._replace(is_integer=False) for one in self._numbers(node, node.this)]
        if isinstance(node, exp.Neg):
            return [
                b._replace(value=negated_value(b.value)) for b in self._numbers(node, node.this)
            ]
        if isinstance(node, PREDICATES):
            return self._first_of(
                node,
                [
                    (self.holds(node), [Branch(TRUE, TRUE)]),
                    (self.holds(node, False), [Branch(TRUE, FALSE)]),
                    (TRUE, self.branches(None)),
                ],
            )
        return self._call(node)

    def _call(self, node: Node) -> list[Branch]:
        if isinstance(node, exp.Abs | exp.Trunc) and not node.args.get("decimals"):
            name = "abs" if isinstance(node, exp.Abs) else "trunc"
            return [b._replace(value=called(name, b.value)) for b in self._numbers(node, node.this)]
        is_extract = isinstance(node, exp.Extract)
        part = _EXTRACTED.get(node.this.name.upper()) if is_extract else _PARTS.get(type(node))
        column = (node.expression if is_extract else node.this) if part else None
        column = column.this if isinstance(column, exp.TsOrDsToDate) else column
        if part is None or not isinstance(column, exp.Column):
            raise refused(node)
        moment = self._column(column).value
        assert isinstance(moment, Name)
        if self.kinds[moment.name] is None or (
            part == "hour" and moment.name not in self._known.kinds
        ):
            self.kinds[moment.name] = Kind.TIMESTAMP if part == "hour" else Kind.DATE
        return [Branch(TRUE, c.Call(part, (moment,)), self._dialect != "postgres")]

    def _constant(self, node: Node) -> Value | None:
        if isinstance(node, exp.Boolean):
            return bool(node.this)
        if isinstance(node, exp.National) or node.is_string:
            return str(node.name) if node.name or self._dialect != "oracle" else None
        if isinstance(node, exp.Chr) and [one.is_int for one in node.expressions] == [True]:
            return chr(code) if 0 < (code := int(node.expressions[0].name)) < 128 else None
        if isinstance(node, exp.DPipe | exp.Concat):
            parts = [self._constant(part.unnest()) for part in node.iter_expressions()]
            return "".join(map(str, parts)) if all(isinstance(p, str) for p in parts) else None
        if isinstance(node, exp.Literal):
            try:
                return literals.read_number(node.name)
            except (literals.LiteralError, ValueError):
                raise SqlError(node, f"{node.name} cannot be held as a number.") from None
        if isinstance(node, exp.Cast | exp.DateStrToDate) and node.this.is_string:
            is_date = isinstance(node, exp.DateStrToDate) or node.to.is_type(
                *exp.DataType.TEMPORAL_TYPES
            )
            return moment_in(node.this.name) if is_date else None
        return None

    def _column(self, node: Node) -> Branch:
        written = self._known.name_of(node.name)
        name = (
            written
            if node.this.args.get("quoted")
            else self._names.setdefault(written.casefold(), written)
        )
        if self._known.columns and name not in self._known.columns:
            raise SqlError(
                node,
                f"The table has no column `{name}`. {suggestion(name, self._known.columns, '')}",
            )
        self.kinds.setdefault(name, self._known.kinds.get(name))
        return Branch(
            TRUE, Name(name), name in self._known.integers if self._known.columns else None
        )

    def _share_kind(self, node: Node, options: list[list[Branch]]) -> None:
        values = [branch.value for one in options for branch in one]
        for name, value in product(values, values):
            if (
                isinstance(name, Name)
                and isinstance(value, Constant)
                and self.kinds[name.name] is None
            ):
                self._fitting(node, name, value, False)

    def _first_of(
        self, node: Node, options: Iterable[tuple[Expression, list[Branch]]]
    ) -> list[Branch]:
        found: list[Branch] = []
        passed: Expression = TRUE
        types: list[bool | None] = []
        for condition, branches in options:
            reached = (one._replace(where=both(passed, condition, one.where)) for one in branches)
            found += (one for one in reached if one.where is not FALSE)
            _limit_branches(node, len(found))
            types += (one.is_integer for one in branches)
            if (passed := both(passed, not_true(condition))) is FALSE:
                break
        if self._dialect == "sqlite":  # which alone gives each row's value a type of its own
            return found
        is_integer = _all_integers(types)
        return [one._replace(is_integer=is_integer) for one in found]

    def _numbers(self, node: Node, operand: Node) -> list[Branch]:
        found = self.branches(operand)
        for value in (one.value for one in found):
            if isinstance(value, Name) and self.kinds[value.name] is None:
                self.kinds[value.name] = Kind.NUMBER
            kind: Kind | None = Kind.NUMBER
            if isinstance(value, Name):
                kind = self.kinds[value.name]
            elif isinstance(value, Constant):
                kind = kind_of(value.value)
            if kind is not Kind.NUMBER:
                raise SqlError(node, "Only arithmetic on numbers can be imported.")
        return found

    def _arithmetic(self, node: Node) -> list[Branch]:
        operator, divisor = _OPERATORS[type(node)], node.expression.unnest()
        is_guarded = (
            operator == "/"
            and isinstance(divisor, exp.Nullif)
            and self._constant(divisor.expression) == 0
        )
        sides = (
            self._numbers(node, node.this),
            self._numbers(node, divisor.this if is_guarded else divisor),
        )
        _limit_branches(node, len(sides[0]) * len(sides[1]))
        found = []
        for left, right in product(*sides):
            where = both(left.where, right.where)
            is_integer = _all_integers([left.is_integer, right.is_integer])
            truncates = isinstance(node, exp.IntDiv) or (
                operator == "/" and self._dialect in _TRUNCATING and is_integer
            )
            if self._dialect == "ansi" and type(node) is exp.Div and is_integer is not False:
                raise SqlError(
                    node,
                    "Some engines drop the remainder when they divide integers, and some keep it. "
                    f"Name yours, as in {option_name('dialect', 'postgres')}.",
                )
            if truncates is None:
                raise SqlError(
                    node,
                    "If both sides are integers this division drops its remainder. Show their "
                    f"types with {option_name('data')} or {option_name('db')}.",
                )
            is_infinite = (
                self._dialect in _DIVIDING_BY_ZERO and type(node) is exp.Div and not is_guarded
            )
            for case, value in calculated(left.value, operator, right.value, is_infinite):
                found.append(
                    Branch(
                        both(where, case),
                        called("trunc", value) if truncates else value,
                        truncates or (operator != "/" and is_integer),
                    )
                )
        return [one for one in found if one.where is not FALSE]


def _all_integers(are_integers: list[bool | None]) -> bool | None:
    """None if that depends on a column's unknown type."""
    if False in are_integers:
        return False
    return None if None in are_integers else True


def _has_value(branches: list[Branch]) -> Expression:
    return either(*(both(one.where, is_null(one.value, negated=True)) for one in branches))


def _limit_branches(node: Node, n_branches: int) -> None:
    if n_branches > _MOST_BRANCHES:
        raise SqlError(
            node,
            f"This has more than {_MOST_BRANCHES} ways to go. Split it into several WHENs of the "
            "outermost CASE.",
        )


def refused(node: Node) -> SqlError:
    return SqlError(
        node,
        f"`{node.sql()[:60]}` cannot be said in rules. Work it out in a column of its own, and "
        "name that.",
    )
