"""SQL's predicates as conditions, with SQL's own treatment of NULL."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import product
from typing import Any

from sqlglot import exp

from rulebook.importers.policies.sql_operands import PREDICATES, SIGNS, OperandReader, refused
from rulebook.importers.policies.sql_text import Node, SqlError
from rulebook.importers.policies.sql_truth import (
    FALSE,
    both,
    either,
    is_null,
    not_true,
    truth_of,
)
from rulebook.importers.policies.sql_values import (
    comparable,
    read_pattern,
)
from rulebook.ir import conditions as c
from rulebook.ir.conditions import Constant, Expression, Name
from rulebook.ir.functions import OPERATIONS, PATTERNS
from rulebook.ir.schema import Kind
from rulebook.ir.semantics import MIRRORED, OPPOSITE
from rulebook.solver.to_condition import negated

_MOST_CASED_LETTERS = 6
_BACKSLASH_ESCAPES = ("postgres", "redshift", "mysql", "spark", "bigquery", "clickhouse")


class Translator(OperandReader):
    """A comparison is made once in each branch of its operands."""

    def holds(self, node: Node, truth: bool = True) -> Expression:
        node = node.unnest()
        truth = truth != bool(node.args.get("negate"))
        if isinstance(node, exp.Not):
            return self.holds(node.this, not truth)
        if isinstance(node, exp.And | exp.Or):
            join = both if isinstance(node, exp.And) == truth else either
            return join(*(self.holds(part, truth) for part in node.flatten()))
        if type(node) in SIGNS:
            sign = SIGNS[type(node)] if truth else OPPOSITE[SIGNS[type(node)]]
            return self._tested(
                node, [node.this, node.expression], lambda a, b: self._compared(node, a, sign, b)
            )
        if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
            same = self._tested(
                node,
                [node.this, node.expression],
                lambda a, b: either(self._compared(node, a, "=", b), both(is_null(a), is_null(b))),
            )
            return same if truth == isinstance(node, exp.NullSafeEQ) else not_true(same)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return self._tested(node, [node.this], lambda value: is_null(value, not truth))
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            it_is = self.holds(node.this, node.expression.this)
            return it_is if truth else not_true(it_is)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            return self._tested(
                node,
                [node.this, node.args["low"], node.args["high"]],
                lambda *three: self._between(node, truth, *three),
            )
        if isinstance(node, exp.In) and node.expressions:
            return self._tested(
                node,
                [node.this, *node.expressions],
                lambda *values: self._among(node, truth, *values),
            )
        if isinstance(node, exp.Escape | exp.Like | exp.Glob):
            like = node.this if isinstance(node, exp.Escape) else node
            truth = truth != bool(like is not node and like.args.get("negate"))
            return self._tested(node, [like.this], lambda text: self._like(node, like, truth, text))
        if isinstance(node, PREDICATES):
            raise refused(node)
        return self._tested(node, [node], lambda flag: self._flag(node, flag, truth))

    def _tested(
        self, node: Node, operands: list[Node], test: Callable[..., Expression]
    ) -> Expression:
        found = []
        for branches in self._crossed(node, operands):
            where, holds = (
                both(*(one.where for one in branches)),
                test(*(one.value for one in branches)),
            )
            # A comparison that is true has seen a value already.
            seen = c.children(holds) if isinstance(holds, c.Compare | c.In | c.Between) else ()
            needed = (
                w
                for w in c.conjuncts(where)
                if not (isinstance(w, c.IsMissing) and w.negated and w.operand in seen)
            )
            found.append(both(*needed, holds))
        return either(*found)

    def _flag(self, node: Node, flag: Expression | None, truth: bool) -> Expression:
        if isinstance(flag, Name) and self.kinds[flag.name] in (None, Kind.BOOLEAN):
            self.kinds[flag.name] = Kind.BOOLEAN
            return flag if truth else c.Not(flag)
        return self._compared(node, flag, "!=" if truth else "=", Constant(0))

    def _compared(
        self, node: Node, left: Expression | None, sign: str, right: Expression | None
    ) -> Expression:
        if left is None or right is None:
            return FALSE
        if isinstance(left, Constant) and isinstance(right, Constant):
            a, b = (comparable(side.value) for side in (left, right))
            if type(a) is not type(b):
                raise SqlError(node, "The two sides are of different kinds.")
            return truth_of(OPERATIONS[sign](a, b))
        if isinstance(left, Constant):
            return self._compared(node, right, MIRRORED[sign], left)
        if not isinstance(right, Constant):
            if isinstance(left, Name) and isinstance(right, Name):
                self._alike.append((left.name, right.name))
            return c.Compare(left, sign, right)
        if isinstance(right.value, float) and not math.isfinite(right.value):
            return both(
                is_null(left, True),
                truth_of(OPERATIONS[sign](comparable(0), comparable(right.value))),
            )
        return c.Compare(left, sign, self._fitting(node, left, right, sign not in ("=", "!=")))

    def _between(self, node: Node, truth: bool, value: Any, low: Any, high: Any) -> Expression:
        ends = (
            self._compared(node, value, ">=" if truth else "<", low),
            self._compared(node, value, "<=" if truth else ">", high),
        )
        if all(isinstance(end, c.Compare) and end.left is value for end in ends):
            return c.Between(value, ends[0].right, ends[1].right, not truth)  # type: ignore[union-attr]
        return (both if truth else either)(*ends)

    def _among(self, node: Node, truth: bool, value: Any, *options: Any) -> Expression:
        tests = [self._compared(node, value, "=" if truth else "!=", option) for option in options]
        listed = [
            t.right
            for t in tests
            if isinstance(t, c.Compare) and t.left is value and isinstance(t.right, Constant)
        ]
        if len(listed) == len(tests) > 1:
            return c.In(value, tuple(listed), not truth)
        return (either if truth else both)(*tests)

    def _like(self, node: Node, like: Node, truth: bool, text: Any) -> Expression:
        pattern = like.expression.unnest() if isinstance(like, exp.Like | exp.Glob) else None
        if pattern is None or not pattern.is_string:
            raise refused(node)
        escape = (
            node.expression.name
            if like is not node
            else "\\" * (self._dialect in _BACKSLASH_ESCAPES)
        )
        how, part = read_pattern(
            node, pattern.name, escape, isinstance(like, exp.Glob), self._dialect == "tsql"
        )
        if text is None:
            return FALSE
        parts = [part]
        if self._dialect == "sqlite" and isinstance(like, exp.Like):  # it ignores ASCII's case
            spellings = [dict.fromkeys((ch, ch.swapcase()) if ch.isascii() else ch) for ch in part]
            if sum(len(one) > 1 for one in spellings) > _MOST_CASED_LETTERS:
                raise SqlError(node, "SQLite's LIKE ignores case, and rules do not. Use GLOB.")
            parts = ["".join(letters) for letters in product(*spellings)]
        if isinstance(text, Constant):
            test = PATTERNS.get(how, str.__eq__)
            return truth_of(any(test(str(text.value), one) for one in parts) == truth)
        self._fitting(node, text, Constant(part), False)
        if how != "=" and not part:
            return is_null(text, True) if truth else FALSE
        tests = [
            (c.Compare if how == "=" else c.Matches)(text, how, Constant(one)) for one in parts
        ]
        return either(*tests) if truth else both(*map(negated, tests))
