"""A model as a dbt model and its schema file."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence

from rulebook.errors import RulebookError
from rulebook.exporters.identifiers import purpose_of
from rulebook.exporters.layout import render
from rulebook.exporters.sql.dialects import dialect_named
from rulebook.exporters.sql.query import Query
from rulebook.ir.model import Model
from rulebook.ir.outputs import all_outputs
from rulebook.language.identity import fingerprint

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def to_dbt(
    model: Model,
    name: str,
    table: str,
    dialect: str = "duckdb",
    *,
    columns: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
    flat: bool = False,
    plain: bool = False,
    outputs: Sequence[str] | str = (),
) -> dict[str, str]:
    """The texts of `name.sql` and `name.yml`, by file name.

    `table` is the dbt model or seed to score, or `source.table` for a source.
    """
    parts = table.split(".")
    if len(parts) > 2 or not all(map(_NAME.fullmatch, [name, *parts])):
        raise RulebookError(
            f"dbt names hold only letters, digits and underscores, unlike `{name}` or `{table}`."
        )
    if name == table:
        raise RulebookError(f"The dbt model `{name}` would read itself. Give it another name.")
    query = Query(model, dialect_named(dialect), columns or {}, names or {}, flat, plain, outputs)
    call = f"{'ref' if len(parts) == 1 else 'source'}({', '.join(map(repr, parts))})"
    schema = render(
        "dbt/schema.yml",
        name=name,
        purpose=purpose_of(model),
        roles={output.name: output.role for output in all_outputs(model)},
        fingerprint=fingerprint(model),
        outputs={
            output: json.dumps(
                _as_text(
                    column.upper()
                    if query.dialect.upper_names and _NAME.fullmatch(column)
                    else column
                ),
                ensure_ascii=not column.isprintable(),
            )
            for output, column in query.output_names.items()
        },
    )
    select = query.as_template(f"{{{{ {call} }}}}", _as_text)
    if len(select.encode()) > (query.dialect.most_view_bytes or math.inf):
        select = "{{ config(materialized='table') }}\n" + select
    return {f"{name}.sql": select, f"{name}.yml": schema}


def _as_text(text: str) -> str:
    """Keeps dbt's templating from reading a name as code, or changing its line breaks."""
    return text.replace("{", "{{ '{' }}").replace("\r", "{{ '\\r' }}")
