"""The SQL that an analyst would write: one WHEN a rule, on the bare columns.

Stand-ins are folded into the conditions. What the exact form guards against is assumed away.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulebook.exporters.formulas import Clause
from rulebook.exporters.layout import one_line
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.steps import OPPOSITE_SIGNS, SqlWriter
from rulebook.exporters.storage import Storage, storage_of
from rulebook.ir.functions import FUNCTIONS
from rulebook.ir.guards import (
    Atom,
    Calculation,
    Comparison,
    Guard,
    NamedCondition,
    Variable,
    any_of,
    atom,
    complement,
)
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind
from rulebook.ir.valuesets import ValueSet
from rulebook.solver.align import restated

_WILD = {"starts with": "{0}{1}", "ends with": "{1}{0}", "contains": "{1}{0}{1}"}


def plain_dialect(dialect: Dialect, model: Model) -> Dialect:
    """An ensemble keeps its doubles, since engines round the quotient of two decimals."""
    readers = dict.fromkeys(Storage, "{0}")
    if dialect.times_are_text:
        readers |= {kind: dialect.reader(kind) for kind in (Storage.DATE, Storage.TIMESTAMP)}
    return replace(
        dialect,
        readers=readers,
        flag="{0}",
        unless_boolean="{0}",
        without_nan="{0}",
        label="{0}",
        double=dialect.double if model.ensemble else "{decimal}",
        plain_thresholds=not dialect.rounds_twice,
    )


def assumptions(model: Model) -> list[str]:
    kinds = {storage_of(declared) for declared in model.used_inputs}
    computes = model.ensemble or any(
        isinstance(v.derivation, Calculation) for s in model.stages for v in s.used_variables
    )
    assumed = {
        "numbers are never NaN, and not of single precision": Storage.NUMBER in kinds,
        "text compares exactly: case, accents and trailing spaces count": Storage.TEXT in kinds,
        "times are in UTC, and dates hold no time": bool(kinds & {Storage.DATE, Storage.TIMESTAMP}),
        "arithmetic on decimals comes out as on doubles": computes,
    }
    lines = [f"  {line};" for line, applies in assumed.items() if applies]
    if not lines:
        return []
    return [
        "It assumes that each column has its input's type, and that",
        *lines,
        "  `rulebook verify --plain --db URL --table T` can show this of a table.",
    ]


class PlainWriter(SqlWriter):
    names_rules = True

    def __init__(self, model: Model, dialect: Dialect, columns: Mapping[str, str]) -> None:
        self._bare: dict[Variable, Variable] = {}
        self._columns = columns
        self._operations: set[str] = set()  # which need their parentheses
        super().__init__(model, dialect, columns, inline=True)

    def define(self, name: str, text: str, storage: Storage, level: int, suffix: str = "") -> str:
        is_sum = "\n" in text and "+ " in text  # of an ensemble's members, with their comments
        text = text if is_sum or "  -- " in text else one_line(text)
        is_open = is_sum or " + " in text or text in self._operations
        return super().define(name, text, storage, level, suffix) if is_open else text

    def arithmetic(self, variable: Variable) -> str:
        text = super().arithmetic(variable)
        if variable.derivation and variable.derivation.operator not in FUNCTIONS:  # type: ignore[union-attr]
            self._operations.add(one_line(text))
        return text

    def dividend(self, text: str) -> str:
        """Many engines divide whole numbers without a remainder."""
        return f"CAST({text} AS {self.dialect.types[Storage.NUMBER]})"

    def _guard(self, guard: Guard) -> Clause:
        if not isinstance(guard, Atom):
            return super()._guard(guard)
        variable, source = guard.variable, guard.variable.derivation
        if source is None and variable not in self._bare.values():
            bare = self._bare_column(variable)
            values = restated(guard.values, variable.declared, bare.declared)
            return super()._guard(atom(bare, values))
        if isinstance(source, NamedCondition):
            unknown = complement(any_of([source.holds, source.fails]))
            parts = zip((source.holds, source.fails, unknown), (1.0, 0.0, math.nan), strict=True)
            return self._guard(any_of(part for part, truth in parts if guard.values.holds(truth)))
        if isinstance(source, Comparison):
            return self._compared(source, guard.values)
        return super()._guard(guard)

    def _bare_column(self, variable: Variable) -> Variable:
        if variable not in self._bare:
            own = variable.declared
            labels: Any = tuple(dict.fromkeys((*own.codes, *own.own_missing_codes)))
            declared = (
                Input(own.name, Kind.LABELS, labels) if own.labels else Input(own.name, own.kind)
            )
            bare = self._bare[variable] = Variable(variable.index, declared)
            self._raw[bare] = self._seen[bare] = one_line(
                self.dialect.reader(storage_of(own)).format(self._columns[own.name])
            )
        return self._bare[variable]

    def _compared(self, source: Comparison, values: ValueSet) -> Clause:
        left = self.seen(source.left)
        if isinstance(source.right, str):
            holds, sides = self._like(left, source.operator, source.right), [left]
            fails = f"NOT ({holds})"
        else:
            sides = [left, self.seen(source.right)]
            holds, fails = (
                f" {sign} ".join(sides)
                for sign in (source.operator, OPPOSITE_SIGNS[source.operator])
            )
        tests = [holds] * values.holds(1.0) + [fails] * values.holds(0.0)
        tests += [f"{side} IS NULL" for side in sides] * values.missing
        return self._join(self.OR, [*map(Clause, tests)])

    def _like(self, text: str, how: str, part: str) -> str:
        dialect = self.dialect
        escaped, clause = part, ""
        if dialect.like_escape == "brackets":
            escaped = re.sub(r"[*?[]", r"[\g<0>]", part)
        elif dialect.like_escape == "backslash":
            escaped = re.sub(r"[%_\\]", r"\\\g<0>", part)
        elif re.search(r"[%_\\[]", part):
            escaped = re.sub(f"[!{re.escape(dialect.wildcards)}]", r"!\g<0>", part)
            clause = " ESCAPE '!'"
        pattern = _WILD[how].format(escaped, dialect.wildcards[0])
        return dialect.like.format(text, literal(pattern, dialect)) + clause
