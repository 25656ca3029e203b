"""A short list as SQL that a reviewer can hold against the rule file.

The rules come first, under the inputs' own names, and each outcome stands once.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from rulebook.exporters.branches import Brancher
from rulebook.exporters.layout import one_line
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.names import quoted
from rulebook.exporters.sql.steps import SqlWriter, Step
from rulebook.exporters.storage import Storage, storage_of
from rulebook.ir.guards import Variable
from rulebook.ir.model import Model
from rulebook.ir.outputs import outputs_by_rule

MOST_RULES = 24  # past this, nesting and look-ups pay for what they cost to read
_MOST_LEVELS = 4  # SQLite's parser takes few subqueries inside each other


class ShortWriter(SqlWriter):
    """Steps have the names of their inputs and lets, in a scope of their own."""

    def __init__(
        self, model: Model, dialect: Dialect, columns: Mapping[str, str], scope: str
    ) -> None:
        self._scope, self._names, self._readers = scope, set[str](), dict[Variable, str]()
        super().__init__(model, dialect, columns)

    def define(self, name: str, text: str, storage: Storage, level: int, suffix: str = "") -> str:
        dialect = self.dialect
        name = (
            name
            if name and len(name.encode()) < 50 and not re.search(dialect.impossible_name, name)
            else "value"
        )
        name += suffix
        while dialect.fold(name) in self._names:
            name += "_"
        self._names.add(dialect.fold(name))
        self._steps.setdefault(level, []).append(
            Step(quoted(name, dialect), one_line(text), storage)
        )
        return f"{self.struct(level)}." * (dialect.short_layout == "struct") + quoted(name, dialect)

    def struct(self, level: int) -> str:
        return f"{self._scope}let_{level}" if level else f"{self._scope}input"

    @property
    def levels(self) -> list[tuple[str, list[Step]]]:
        """The last first, as subqueries are read."""
        return [
            (self.struct(level), self._steps[level]) for level in sorted(self._steps, reverse=True)
        ]

    def _read(self, variable: Variable, column: str) -> None:
        declared = variable.declared
        if declared.spellings or declared.other_as is not None:
            return super()._read(variable, column)
        reader = self._readers[variable] = self._reader(variable, column)
        seen = reader if declared.missing_as is None else self._through_stand_ins(declared, reader)
        self._seen[variable] = self.define(variable.name, seen, storage_of(declared), 0)
        self._levels[variable] = 0
        if declared.missing_as is None:
            self._raw[variable] = self._seen[variable]
        return None

    def missing_test(self, variable: Variable, negated: bool) -> str:
        if variable in self._readers and variable not in self._raw:
            storage = storage_of(variable.declared)
            self._raw[variable] = self.define(
                variable.name, self._readers[variable], storage, 0, " as read"
            )
        return super().missing_test(variable, negated)


def is_short(model: Model, dialect: Dialect) -> bool:
    is_simple = sum(v.derivation is not None for v in model.used_variables) < _MOST_LEVELS
    return bool(
        dialect.short_layout
        and model.rule_list
        and model.used_inputs
        and model.n_rules <= MOST_RULES
        and is_simple
    )


def short_query(model: Model, writer: ShortWriter, aliases: Mapping[str, str]) -> dict[str, Any]:
    """What the template needs. `aliases` has the outputs that are wanted."""
    dialect, names = writer.dialect, model.rule_names
    stated = {
        aliases[name]: values for name, values in outputs_by_rule(model).items() if name in aliases
    }
    rows = [
        [literal(value, dialect) for value in row] for row in zip(*stated.values(), strict=True)
    ]
    storages = [next((type(v) for v in values if v is not None), str) for values in stated.values()]
    types = [dialect.types[_STORAGES[kind]] for kind in storages]
    if dialect.short_layout == "struct":
        results = [f"row({', '.join(row)})" for row in rows]
    else:
        results = [literal(name, dialect) for name in names]
    return {
        "rules": writer.case(Brancher(model, dialect.most_depth, flat=True).deciding(results)),
        "columns": list(zip(stated, types, strict=True)),
        "outcomes": [[result, *row] for result, row in zip(results, rows, strict=True)],
        "levels": writer.levels,
    }


_STORAGES = {str: Storage.TEXT, int: Storage.WHOLE, float: Storage.NUMBER, bool: Storage.BOOLEAN}
