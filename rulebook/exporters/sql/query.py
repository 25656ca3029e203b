"""A model as SQL: a SELECT, a view or a bare expression."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rulebook.edit.flatten import flattened, reads_of
from rulebook.edit.reasons import refuse_contributions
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
    column_name,
    renamed,
    table_reference,
    with_line_breaks,
)
from rulebook.exporters.sql.outputs import OutputWriter
from rulebook.exporters.sql.plain import PlainWriter, assumptions, plain_dialect
from rulebook.exporters.sql.short import MOST_RULES, ShortWriter, is_short, short_query
from rulebook.exporters.sql.steps import SqlWriter
from rulebook.ir.conditions import IsMissing, Name
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    POINTS,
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
    plain: bool = False,
    outputs: Sequence[str] | str = (),
) -> str:
    """One SELECT that returns the table's columns, then the model's outputs.

    `view` makes it a CREATE VIEW. `expression` gives a bare expression instead: for the
    prediction, or for the output that it names. `columns` maps inputs to the table's columns, and
    `names` renames outputs. `flat` writes one WHEN per rule, and `plain` does so on the bare
    columns. `outputs` names those that are wanted.
    """
    engine = dialect_named(dialect)
    query = Query(model, engine, columns or {}, names or {}, flat, plain, outputs)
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
    plain: bool = False
    outputs: Sequence[str] | str = ()  # those that are wanted, if not all

    def __post_init__(self) -> None:
        refuse_contributions(self.model)

    @property
    def is_plain(self) -> bool:
        return self.plain or self.dialect.is_plain_only

    @property
    def output_names(self) -> dict[str, str]:
        """What each wanted output is called in the result, in order."""
        given = [self.outputs] if isinstance(self.outputs, str) else self.outputs
        names = self._all_names
        wanted = [
            one.strip() for text in given for one in ([text] if text in names else text.split(","))
        ]
        for output in wanted:
            check_known(output, names, "output")
        if self.is_plain and not wanted:
            wanted = [outputs_of(stage)[0].name for stage in self.model.stages]
            wanted += [POINTS] * bool(self.model.scale) + [
                one.name for one in ranked_outputs(self.model)
            ]
        return {output: name for output, name in names.items() if output in wanted or not wanted}

    @property
    def _all_names(self) -> dict[str, str]:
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
        if self.is_plain:
            outputs = [
                (column_name(name, self.dialect), self.bare(output, None))
                for output, name in names.items()
            ]
            return with_line_breaks(
                self._render("sql/plain.sql", source=source, view=view, outputs=outputs)
            )
        stages = [(one, outputs_of(one)) for one in model.stages]
        stages += [(ranking_of(model).model, ranked_outputs(model))] if model.n_reasons else []
        stages = [pair for pair in stages if any(output.name in names for output in pair[1])]
        if not stages:
            raise RulebookError(f"{option_name('outputs')} must name more than `{STAND_IN_FLAG}`.")
        for number, (stage, _) in enumerate(stages, 1):
            text = self._stage(stage, source, number == len(stages), view)
            source = f"(\n{text})"
        return with_line_breaks(text)

    def _stage(self, stage: Model, source: str, is_last: bool, view: str | None) -> str:
        dialect, is_ranking = self.dialect, all(stage is not one for one in self.model.stages)
        aliases = {output: column_name(name, dialect) for output, name in self.output_names.items()}
        # ClickHouse does not keep a subquery's names apart.
        stem = "rb_reasons_" if is_ranking else "rb_decide_" if stage.upstream else "rb_"
        has_flag = STAND_IN_FLAG in aliases and is_last
        shared: dict[str, Any] = {
            "source": source,
            "view": view,
            "is_inner": not is_last,
            "stem": stem,
        }
        if is_short(stage, dialect):
            short = ShortWriter(stage, dialect, self._columns(stage, "t"), stem)
            flag = has_flag and self._flag_writer("t").stand_in_flag()
            shared |= short_query(stage, short, aliases) | {
                "flag": flag,
                "flag_name": aliases.get(STAND_IN_FLAG),
            }
            return self._render(f"sql/short_{dialect.short_layout}.sql", **shared)
        writer, is_correlated = self._writer(stage, "t"), dialect.layout == "correlated"
        deciding, template = OutputWriter(stage, writer, self.flat), f"sql/{dialect.layout}.sql"
        if is_ranking:
            outputs = deciding.ranked(ranking_of(self.model), ranked_outputs(self.model))
        elif is_correlated and stage.rule_list:
            template = "sql/joined.sql"
            shared |= self._outcome_table(stage, deciding, aliases)
            outputs = {output: f"o.{alias}" for output, alias in shared["columns"].items()}
        else:
            outputs = deciding.selected()
        if has_flag:
            # A correlated subquery's steps cannot be seen from outside it.
            is_apart = is_correlated or stage is not self.model
            outputs[STAND_IN_FLAG] = (
                self._flag_writer("t") if is_apart else writer
            ).stand_in_flag()
        return self._render(
            template,
            stages=writer.stages(),
            outputs=[
                (aliases[output], text) for output, text in outputs.items() if output in aliases
            ],
            merges_inputs=deciding.tests_little,
            **shared,
        )

    def as_template(self, placeholder: str, escape: Callable[[str], str]) -> str:
        """The SELECT as text of another tool's template, which fills in its source."""
        marker = f"rb_{os.urandom(8).hex()}"
        return escape(self.select(marker)).replace(marker, placeholder)

    @bulk_allocation()
    def expression(self, output: str, table: str | None) -> str:
        check_known(output, self._all_names, "output")
        alone = replace(self, outputs=[output])  # so that the header claims no other
        return with_line_breaks(alone._render("sql/plain.sql", text=self.bare(output, table)))

    def bare(self, output: str, table: str | None) -> str:
        if output == STAND_IN_FLAG:
            return self._flag_writer(table).stand_in_flag()
        for stage in self.model.stages:
            if output not in (stated := outputs_by_rule(stage)):
                continue
            if (
                self.is_plain
                and stage.upstream
                and reads_of(self.model)
                and (flat := flattened(self.model))
            ):
                values = [stated[output][origin] for origin in flat.origins]
                return OutputWriter(flat.model, self._writer(flat.model, table, True), True).listed(
                    values
                )
            writer = self._writer(stage, table, inline=True)
            return OutputWriter(stage, writer, self.flat or self.is_plain).direct(output)
        raise RulebookError("Ranked reasons take several steps, so they need the exact SELECT.")

    @property
    def _known_columns(self) -> list[str]:
        model = self.model
        seen_later = [model.event.column] if model.event else []
        target = [] if model.target.is_action else [model.target.name]
        unread = [name for name in (*seen_later, *target) if not self._replaces_target(name)]
        return [*self.column_names.values(), *unread]

    def _replaces_target(self, name: str) -> bool:
        """Whether this is the target's name, and an output was given it on purpose."""
        fold = self.dialect.fold
        is_target = fold(name) == fold(self.model.target.name)
        return is_target and fold(name) in map(fold, self.names.values())

    def _writer(self, stage: Model, table: str | None, inline: bool = False) -> SqlWriter:
        columns = self._columns(stage, table, inline)
        if self.is_plain:
            return PlainWriter(stage, plain_dialect(self.dialect, self.model), columns)
        return SqlWriter(
            stage, self.dialect, columns, [*self._known_columns, *self.names.values()], inline
        )

    def _columns(self, stage: Model, table: str | None, inline: bool = False) -> dict[str, str]:
        """The SQL for each input of a stage. An answer that is no column is worked out in place."""
        dialect, names, passed = self.dialect, self.column_names, passed_outputs(self.model)
        used = {one.name: names[one.name] for one in stage.used_inputs if one.name not in passed}
        check_columns_differ(used.values(), self._known_columns, dialect)
        prefix, quotes = (f"{table}.", None) if table else ("", dialect.lone_quotes)
        columns = {
            name: prefix + column_name(column, dialect, quotes) for name, column in used.items()
        }
        for name in (one.name for one in stage.used_inputs if one.name in passed):
            alias = self.output_names.get(passed[name])
            # The table may have a column of the target's name too, which would be read instead.
            if inline or alias is None or self._replaces_target(alias):
                text = re.sub(
                    r"  -- [\w .-]*$", "", self.bare(passed[name], table), flags=re.MULTILINE
                )
                columns[name] = f"({text})"
            else:
                columns[name] = prefix + column_name(alias, dialect)
        return columns

    def _flag_writer(self, table: str | None) -> SqlWriter:
        """One that reads every input of every stage."""
        inputs = tuple(self.model.used_inputs)
        listed = numbered_list((IsMissing(Name(one.name)) for one in inputs), Outcome(0))
        return self._writer(Model(self.model.target, inputs, listed), table, inline=True)

    def _outcome_table(
        self, stage: Model, deciding: OutputWriter, aliases: Mapping[str, str]
    ) -> dict[str, Any]:
        """A row of outputs per rule, for an engine that has no arrays to look them up in."""
        outputs = {n: values for n, values in outputs_by_rule(stage).items() if n in aliases}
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
            purpose=purpose_of(self.model, self.output_names),
            fingerprint=fingerprint(self.model),
            assumptions=assumptions(self.model) if self.is_plain else [],
            is_advised=dialect.layout != "grouped" or self.model.n_rules > MOST_RULES,
            **values,
        )
        if values.get("view") and len(text.encode()) > (dialect.most_view_bytes or math.inf):
            raise RulebookError(
                f"The query has {len(text.encode()):,} bytes, and a view of {dialect.title} takes "
                f"{dialect.most_view_bytes:,}. Leave out {option_name('view')}, and store its "
                "result as a table."
            )
        if dialect.most_bytes and len(text.encode()) > dialect.most_bytes:
            raise RulebookError(
                f"The query has {len(text.encode()):,} bytes, and {dialect.title} takes"
                f" {dialect.most_bytes:,}. Shorten the rules with `simplify` or `distill`."
            )
        return text
