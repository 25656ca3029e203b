"""A model as SQL: a SELECT, a view or a bare expression."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rulebook.errors import RulebookError
from rulebook.exporters.identifiers import purpose_of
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
from rulebook.ir.conditions import IsMissing, Name
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    STAND_IN_FLAG,
    all_outputs,
    outputs_by_rule,
    outputs_of,
    passed_outputs,
    ranked_outputs,
)
from rulebook.ir.reasons import ranking_of
from rulebook.ir.rewrite import numbered_list
from rulebook.ir.rules import Outcome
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
    output = outputs_of(model)[0].name if expression is True else str(expression)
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
        outputs = [output.name for output in all_outputs(self.model)]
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
        """`source` is the SQL for a table or a subquery. Each stage reads the one before it."""
        model, names = self.model, self.output_names
        check_outputs_differ(names, self._known_columns, self.dialect)
        stages = [*model.stages, *([ranking_of(model).model] if model.n_reasons else [])]
        for number, stage in enumerate(stages, 1):
            is_ranking, is_last = number > len(model.stages), number == len(stages)
            text = self._stage(stage, source, is_ranking, is_last, view)
            source = f"(\n{text})"
        return with_line_breaks(text)

    def _stage(
        self, stage: Model, source: str, is_ranking: bool, is_last: bool, view: str | None
    ) -> str:
        dialect, names = self.dialect, self.output_names
        aliases = {output: quoted(name, dialect) for output, name in names.items()}
        writer, is_correlated = self._writer(stage, "t"), dialect.layout == "correlated"
        deciding = OutputWriter(stage, writer, self.flat)
        template, values = f"sql/{dialect.layout}.sql", {}
        if is_ranking:
            outputs = deciding.ranked(ranking_of(self.model), ranked_outputs(self.model))
        elif is_correlated and stage.rule_list:
            template, values = "sql/joined.sql", self._outcome_table(stage, deciding, aliases)
            outputs = {output: f"o.{alias}" for output, alias in values["columns"].items()}
        else:
            outputs = deciding.selected()
        if STAND_IN_FLAG in names and is_last:
            # A correlated subquery's steps cannot be seen from outside it.
            is_apart = is_correlated or stage is not self.model or is_ranking
            outputs[STAND_IN_FLAG] = (
                self._flag_writer("t") if is_apart else writer
            ).stand_in_flag()
        return self._render(
            template,
            source=source,
            view=view,
            is_inner=not is_last,
            # ClickHouse does not keep a subquery's names apart.
            stem="rb_reasons_" if is_ranking else "rb_decide_" if stage.upstream else "rb_",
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
        text = self.bare(output, table)
        return with_line_breaks(self._render("sql/expression.sql", text=text, is_inner=False))

    def bare(self, output: str, table: str | None) -> str:
        if output == STAND_IN_FLAG:
            return self._flag_writer(table).stand_in_flag()
        for stage in self.model.stages:
            if output in outputs_by_rule(stage):
                return OutputWriter(stage, self._writer(stage, table, True), self.flat).direct(
                    output
                )
        raise RulebookError("Ranked reasons take several steps, so they need a SELECT.")

    @property
    def _known_columns(self) -> list[str]:
        model = self.model
        seen_later = [model.event.column] if model.event else []
        target = [] if model.target.is_action else [model.target.name]
        return [*self.column_names.values(), *seen_later, *target]

    def _writer(self, stage: Model, table: str | None, inline: bool = False) -> SqlWriter:
        dialect, names = self.dialect, self.column_names
        passed = passed_outputs(self.model)
        used = {one.name: names[one.name] for one in stage.used_inputs if one.name not in passed}
        check_columns_differ(used.values(), self._known_columns, dialect)
        prefix, quotes = (f"{table}.", None) if table else ("", dialect.lone_quotes)
        columns = {name: prefix + quoted(column, dialect, quotes) for name, column in used.items()}
        for name in (one.name for one in stage.used_inputs if one.name in passed):
            columns[name] = (
                f"({self.bare(passed[name], table)})"
                if inline
                else prefix + quoted(self.output_names[passed[name]], dialect)
            )
        taken = [*self._known_columns, *self.names.values()]
        return SqlWriter(stage, dialect, columns, taken, inline)

    def _flag_writer(self, table: str | None) -> SqlWriter:
        """One that reads every input of every stage."""
        inputs = tuple(self.model.used_inputs)
        listed = numbered_list((IsMissing(Name(one.name)) for one in inputs), Outcome(0))
        return self._writer(Model(self.model.target, inputs, listed), table, inline=True)

    def _outcome_table(
        self, stage: Model, deciding: OutputWriter, aliases: Mapping[str, str]
    ) -> dict[str, Any]:
        """A row of outputs per rule, for an engine that has no arrays to look them up in."""
        outputs = outputs_by_rule(stage)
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
            purpose=purpose_of(self.model),
            fingerprint=fingerprint(self.model),
            **values,
        )
        if dialect.most_bytes and len(text.encode()) > dialect.most_bytes:
            raise RulebookError(
                f"The query has {len(text.encode()):,} bytes, and {dialect.title} takes"
                f" {dialect.most_bytes:,}. Shorten the rules with `simplify` or `distill`."
            )
        return text
