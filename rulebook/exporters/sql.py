"""A model as SQL: a SELECT, a view or a bare expression."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rulebook.errors import RulebookError
from rulebook.exporters.dialects import Dialect, dialect_named
from rulebook.exporters.formulas import Storage
from rulebook.exporters.layout import render, safe_comment
from rulebook.exporters.outputs import PREDICTION, RULE, REASON, STAND_IN_FLAG, outputs_by_rule
from rulebook.exporters.sql_literals import literal
from rulebook.exporters.sql_names import (
    check_columns_differ,
    check_outputs_differ,
    quoted,
    renamed,
    table_reference,
    with_line_breaks,
)
from rulebook.exporters.sql_outputs import OutputWriter
from rulebook.exporters.sql_steps import SqlWriter
from rulebook.ir.model import Model
from rulebook.ir.rules import Ensemble
from rulebook.language.identity import fingerprint
from rulebook.memory import bulk_allocation

DEFAULT_TABLE = "input_table"
_SHORT_LIST = 32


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
        raise RulebookError("A bare expression has no name, so it takes no --view or --name.")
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
        outputs = [output.name for output in outputs_by_rule(self.model)]
        if any((one.missing_as, one.other_as) != (None, None) for one in self.model.used_inputs):
            outputs.append(STAND_IN_FLAG)
        return renamed(outputs, self.names, "output")

    @property
    def column_names(self) -> dict[str, str]:
        """The table's column for each input."""
        return renamed((declared.name for declared in self.model.inputs), self.columns, "input")

    @bulk_allocation()
    def select(self, source: str, view: str | None = None) -> str:
        """`source` is the SQL for a table or a subquery."""
        dialect, names = self.dialect, self.output_names
        check_outputs_differ(names, self.column_names.values(), dialect)
        writer = self._writer("t")
        deciding = OutputWriter(self.model, writer, self.flat)
        template, values = f"sql/{dialect.layout}.sql", {}
        if dialect.layout == "correlated" and not isinstance(self.model.body, Ensemble):
            template, values = "sql/joined.sql", self._outcome_table(deciding)
            outputs = {name: f"o.{quoted(names[name], dialect)}" for name in values["columns"]}
        else:
            outputs = self._outputs(deciding, packed=dialect.layout == "correlated")
        if STAND_IN_FLAG in names:
            # A correlated subquery's steps cannot be seen from outside it.
            reader = self._writer("t", inline=True) if dialect.layout == "correlated" else writer
            outputs[STAND_IN_FLAG] = str(reader.stand_in_flag())
        if len(stages := writer.stages) > dialect.most_stages:
            raise RulebookError(
                f"These rules need {len(stages)} stages in one query, and {dialect.title} takes"
                f" {dialect.most_stages}. Use fewer members, or shorter chains of `let`."
            )
        selected = [(quoted(names[name], dialect), text) for name, text in outputs.items()]
        return self._render(
            template, source=source, view=view, stages=stages, outputs=selected, merges_inputs=self._reads_few_inputs, **values
        )

    @bulk_allocation()
    def expression(self, output: str, table: str | None) -> str:
        renamed(self.output_names, {output: output}, "output")
        writer = self._writer(table, inline=True)
        if output == STAND_IN_FLAG:
            return self._render("sql/expression.sql", text=writer.stand_in_flag())
        deciding = OutputWriter(self.model, writer, self.flat)
        own = "NULL"
        if isinstance(self.model.body, Ensemble) and output not in (RULE, REASON):
            own, storage = deciding.combined().get(output, (own, Storage.NUMBER))
            own = deciding.class_at(f"({own})") if storage is Storage.WHOLE else own
        (chosen,) = (one for one in outputs_by_rule(self.model) if one.name == output)
        return self._render("sql/expression.sql", text=deciding.direct(chosen, own))

    @property
    def _reads_few_inputs(self) -> bool:
        """Whether a row meets so few comparisons that its inputs are best read as they come up."""
        body = self.model.body
        if isinstance(body, Ensemble) or any(v.derivation for v in self.model.used_variables):
            return False
        return self._is_tree or len(body.rules) <= _SHORT_LIST

    @property
    def _is_tree(self) -> bool:
        return not self.flat and getattr(self.model.body, "partition", None) is not None

    def _writer(self, table: str | None, inline: bool = False) -> SqlWriter:
        model, dialect, known = self.model, self.dialect, self.column_names
        used = {declared.name: known[declared.name] for declared in model.used_inputs}
        check_columns_differ(used.values(), [*known.values(), model.target.name], dialect)
        prefix, quotes = (f"{table}.", None) if table else ("", dialect.lone_quotes)
        columns = {name: prefix + quoted(column, dialect, quotes) for name, column in used.items()}
        taken = [*known.values(), model.target.name, *self.names.values()]
        return SqlWriter(model, dialect, columns, taken, inline)

    def _outcome_table(self, deciding: OutputWriter) -> dict[str, Any]:
        """A row of outputs per rule, for an engine that has no arrays to look them up in."""
        outputs, names = outputs_by_rule(self.model), self.output_names
        rows = zip(*(output.values for output in outputs), strict=True)
        return {
            "columns": {one.name: quoted(names[one.name], self.dialect) for one in outputs},
            "rows": [[literal(value, self.dialect) for value in row] for row in rows],
            "rule_number": deciding.rule_number(),
        }

    def _outputs(self, deciding: OutputWriter, packed: bool) -> dict[str, str]:
        """With `packed`, the last stage leaves its subquery as one JSON array."""
        model = self.model
        is_ensemble = isinstance(model.body, Ensemble)
        last = deciding.combined() if is_ensemble else {}
        if model.rule_names:
            last[RULE] = deciding.rule_number(), Storage.WHOLE
        steps = {name: deciding.last_step(name, *last[name]) for name in last}
        if packed:
            steps = {
                name: f"CAST(json_extract(d.value, '$[{i}]') AS {self.dialect.types[storage]})"
                for i, (name, (_, storage)) in enumerate(last.items())
            }
        number = steps.pop(RULE, "0")
        if is_ensemble and model.target.classes:
            steps[PREDICTION] = deciding.class_at(steps[PREDICTION])
        outputs, by_rule = {}, outputs_by_rule(model)
        for name, values in by_rule:
            own = steps.get(name, "NULL") if is_ensemble else None
            text = deciding.look_up(number, values, own)
            outputs[name] = self.dialect.null_text if text == "NULL" else text
        if self.dialect.layout == "grouped" and self._is_tree and model.n_rules > _SHORT_LIST:
            # A stage costs as much as the tree itself, so the prediction does without one.
            outputs[PREDICTION] = deciding.direct(by_rule[0], "NULL")
        return outputs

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
