"""A model as SQL: a SELECT, a view or a bare expression."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rulebook.errors import RulebookError
from rulebook.exporters.identifiers import safe_comment
from rulebook.exporters.layout import render
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.dialects import dialect_named
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.names import (
    check_columns_differ,
    check_known,
    check_outputs_differ,
    quoted,
    renamed,
    table_reference,
    with_line_breaks,
)
from rulebook.exporters.sql.outputs import OutputWriter
from rulebook.exporters.sql.steps import SqlWriter
from rulebook.ir.model import Model
from rulebook.ir.outputs import PREDICTION, STAND_IN_FLAG, outputs_by_rule, outputs_of
from rulebook.language.identity import fingerprint
from rulebook.memory import bulk_allocation
from rulebook.options import option_name

DEFAULT_TABLE = "input_table"


def to_sql(
    model: Model,
    dialect: str = "duckdb",
    table: str | None = None,
    *,
    view: str | None = None,
    expression: bool | str = False,
    columns: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
    flat: bool = False,
) -> str:
    """One SELECT that returns the table's columns, then the model's outputs.

    `view` makes it a CREATE VIEW. `expression` gives a bare expression instead: for the
    prediction, or for the output that it names. `columns` maps inputs to the table's columns, and
    `names` renames outputs. `flat` writes one WHEN per rule.
    """
    engine = dialect_named(dialect)
    query = Query(model, engine, columns or {}, names or {}, flat)
    source = table_reference(DEFAULT_TABLE if table is None else table, engine)
    if not expression:
        return query.select(source, None if view is None else table_reference(view, engine))
    if view is not None or names:
        raise RulebookError(
            f"A bare expression has no name, so it takes no {option_name('view')} or "
            f"{option_name('output_names')}."
        )
    output = PREDICTION if expression is True else str(expression)
    return query.expression(output, None if table is None else source)


@dataclass(frozen=True)
class Query:
    """A model's SQL in one dialect, over any source of rows."""

    model: Model
    dialect: Dialect
    columns: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    flat: bool = False

    @property
    def output_names(self) -> dict[str, str]:
        """What each output is called in the result, in order."""
        outputs = [output.name for output in outputs_of(self.model)]
        if any((one.missing_as, one.other_as) != (None, None) for one in self.model.used_inputs):
            outputs.append(STAND_IN_FLAG)
        return renamed(outputs, self.names, "output")

    @property
    def column_names(self) -> dict[str, str]:
        """The table's column for each input."""
        columns = renamed((declared.name for declared in self.model.inputs), self.columns, "input")
        used = [columns[declared.name] for declared in self.model.used_inputs]
        if len(set(used)) < len(used):
            raise RulebookError(
                f"{option_name('columns')} gives two inputs the same column. Give each its own."
            )
        return columns

    @bulk_allocation()
    def select(self, source: str, view: str | None = None) -> str:
        """`source` is the SQL for a table or a subquery."""
        dialect, names = self.dialect, self.output_names
        check_outputs_differ(names, self._known_columns, dialect)
        aliases = {output: quoted(name, dialect) for output, name in names.items()}
        writer, is_correlated = self._writer("t"), dialect.layout == "correlated"
        deciding = OutputWriter(self.model, writer, self.flat)
        if is_correlated and self.model.rule_list:
            template, values = "sql/joined.sql", self._outcome_table(deciding, aliases)
            outputs = {output: f"o.{alias}" for output, alias in values["columns"].items()}
        else:
            template, values, outputs = f"sql/{dialect.layout}.sql", {}, deciding.selected()
        if STAND_IN_FLAG in names:
            # A correlated subquery's steps cannot be seen from outside it.
            reader = self._writer("t", inline=True) if is_correlated else writer
            outputs[STAND_IN_FLAG] = reader.stand_in_flag()
        return self._render(
            template,
            source=source,
            view=view,
            stages=writer.stages(),
            outputs=[(aliases[output], text) for output, text in outputs.items()],
            merges_inputs=deciding.tests_little,
            **values,
        )

    def as_template(self, placeholder: str, escape: Callable[[str], str]) -> str:
        """The SELECT as text of another tool's template, which fills in its source."""
        marker = f"rb_{os.urandom(8).hex()}"
        return escape(self.select(marker)).replace(marker, placeholder)

    @bulk_allocation()
    def expression(self, output: str, table: str | None) -> str:
        check_known(output, self.output_names, "output")
        writer = self._writer(table, inline=True)
        deciding = OutputWriter(self.model, writer, self.flat)
        text = writer.stand_in_flag() if output == STAND_IN_FLAG else deciding.direct(output)
        return self._render("sql/expression.sql", text=text)

    @property
    def _known_columns(self) -> list[str]:
        return [*self.column_names.values(), self.model.target.name]

    def _writer(self, table: str | None, inline: bool = False) -> SqlWriter:
        dialect, names = self.dialect, self.column_names
        used = {declared.name: names[declared.name] for declared in self.model.used_inputs}
        check_columns_differ(used.values(), self._known_columns, dialect)
        prefix, quotes = (f"{table}.", None) if table else ("", dialect.lone_quotes)
        columns = {name: prefix + quoted(column, dialect, quotes) for name, column in used.items()}
        taken = [*self._known_columns, *self.names.values()]
        return SqlWriter(self.model, dialect, columns, taken, inline)

    def _outcome_table(self, deciding: OutputWriter, aliases: Mapping[str, str]) -> dict[str, Any]:
        """A row of outputs per rule, for an engine that has no arrays to look them up in."""
        outputs = outputs_by_rule(self.model)
        rows = zip(*outputs.values(), strict=True)
        return {
            "columns": {name: aliases[name] for name in outputs},
            "rows": [[literal(value, self.dialect) for value in row] for row in rows],
            "rule_number": deciding.rule_number(),
        }

    def _render(self, template: str, **values: Any) -> str:
        dialect = self.dialect
        text = render(
            template,
            dialect=dialect,
            target=safe_comment(self.model.target.name),
            fingerprint=fingerprint(self.model),
            **values,
        )
        if dialect.most_bytes and len(text.encode()) > dialect.most_bytes:
            raise RulebookError(
                f"The query has {len(text.encode()):,} bytes, and {dialect.title} takes"
                f" {dialect.most_bytes:,}. Shorten the rules with `simplify` or `distill`."
            )
        return with_line_breaks(text)
