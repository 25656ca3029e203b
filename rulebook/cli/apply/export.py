"""`rulebook export`: the rules as SQL, Python, a dbt model, JSON or a picture."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulebook.cli.common import BookPath, OutputPath, ReasonsOption, emit, is_file, load_model, note
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.tables.options import ReadOptions

if TYPE_CHECKING:
    from rulebook.ir.model import Model

_QUERY = ("dialect", "table", "column", "name", "flat", "reasons", "plain", "outputs")
_PICTURE = ("data", "max_depth", "member")
_OPTIONS = {
    "sql": (*_QUERY, "view", "expression", "expression_of"), "python": ("reasons",), "dbt": _QUERY,
    "json": (), "xlsx": (), "text": (*_PICTURE, "node"), "dot": _PICTURE, "svg": _PICTURE,
}  # fmt: skip
DIALECT_HELP = (
    "duckdb, sqlite, postgres, mysql, spark, clickhouse, bigquery, snowflake, tsql, ansi, trino, "
    "redshift or oracle."
)

ColumnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="INPUT=COLUMN", help="The table's name for an input. May repeat."),
]
NameOption = Annotated[
    list[str] | None,
    typer.Option(metavar="OUTPUT=NAME", help="Another name for an output column. May repeat."),
]
FlatFlag = Annotated[bool, typer.Option("--flat", help="One WHEN per rule, with no nesting.")]
PlainFlag = Annotated[
    bool,
    typer.Option("--plain", help="One WHEN per rule on the bare columns, with what it assumes."),
]


@with_options(reading=ReadOptions)
def command(
    book: BookPath,
    to: Annotated[str, typer.Option(metavar="FORMAT", help=f"{', '.join(_OPTIONS)}.")],
    output: OutputPath = None,
    dialect: Annotated[str | None, typer.Option(help=f"{DIALECT_HELP} Default: duckdb.")] = None,
    table: Annotated[
        str | None, typer.Option(help="The table to score, as table or schema.table.")
    ] = None,
    view: Annotated[str | None, typer.Option(help="Write a CREATE VIEW of this name.")] = None,
    expression: Annotated[
        bool, typer.Option("--expression", help="Write the prediction as a bare expression.")
    ] = False,
    expression_of: Annotated[
        str | None, typer.Option(metavar="OUTPUT", help="The same for another output, as rule.")
    ] = None,
    column: ColumnOption = None,
    name: NameOption = None,
    flat: FlatFlag = False,
    plain: PlainFlag = False,
    outputs: Annotated[
        list[str] | None,
        typer.Option(metavar="OUTPUT,...", help="Only these outputs, as in prediction,rule."),
    ] = None,
    reasons: ReasonsOption = 0,
    data: Annotated[Path | None, typer.Option(help="Show this table's counts in the tree.")] = None,
    max_depth: Annotated[int | None, typer.Option(help="Draw the tree only this deep.")] = None,
    member: Annotated[str | None, typer.Option(help="The ensemble member to draw.")] = None,
    node: Annotated[str | None, typer.Option(help="Show the path to this node or rule.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write the rules as SQL, Python, a dbt model, a workbook, JSON or a picture.

    For dbt, -o names a folder or a .sql file, and the schema file is written beside the model.

    Example:
        rulebook export credit.rules --to sql --dialect postgres --table risk.loans -o credit.sql
        rulebook export credit.rules --to python -o credit.py
    """
    given = {
        "dialect": dialect, "table": table, "view": view, "expression": expression,
        "expression_of": expression_of, "column": column, "name": name, "flat": flat,
        "data": data, "max_depth": max_depth, "member": member, "node": node,
        "reasons": reasons or None, "plain": plain, "outputs": outputs,
    }  # fmt: skip
    _check_options(
        to, [key for key, value in given.items() if value is not None and value is not False]
    )
    model = load_model(book, reasons)
    shape: dict[str, Any] = {"plain": plain, "outputs": outputs or ()}
    if to == "sql":
        from rulebook.exporters.sql.query import DEFAULT_TABLE, to_sql

        bare = expression_of or expression
        options = query_options(model, column, name, flat) | shape
        emit(
            to_sql(model, dialect or "duckdb", table, view=view, expression=bare, **options), output
        )
        if table is None and not bare:
            note(f"The query reads a table named {DEFAULT_TABLE}. Name yours with --table.")
        if expression and not expression_of and model.strategy:
            action = model.final.target.name
            note(f"This is the prediction. For what `decide` gives, use --expression-of {action}.")
    elif to == "dbt":
        options = (
            query_options(model, column, name, flat) | shape | {"dialect": dialect or "duckdb"}
        )
        _write_dbt(model, book, table, output, options)
    elif to == "python":
        from rulebook.exporters.python import to_python

        emit(to_python(model), output)
    elif to == "xlsx":
        from rulebook.exporters.workbook import save_workbook

        if not is_file(output):
            raise RulebookError("--to xlsx needs a file: pass -o policy.xlsx.")
        save_workbook(model, output)
    elif to == "json":
        from rulebook.exporters.json_ir import to_json

        emit(to_json(model), output)
    else:
        emit(_tree(model, to, data, reading, node, max_depth=max_depth, member=member), output)


def query_options(
    model: Model, column: Sequence[str] | None, name: Sequence[str] | None, flat: bool
) -> dict[str, Any]:
    """The options that shape the SELECT, as `to_sql` takes them."""
    from rulebook.ir.outputs import probability_name

    inputs = [declared.name for declared in model.inputs]
    return {
        "columns": dict(_pair(text, inputs, "--column INPUT=COLUMN") for text in column or ()),
        "names": dict(
            _pair(text, map(probability_name, model.target.classes), "--name OUTPUT=NAME")
            for text in name or ()
        ),
        "flat": flat,
    }


def _pair(text: str, known: Iterable[str], form: str) -> tuple[str, str]:
    """Either name may itself hold an equals sign."""
    starts = (name for name in known if text.startswith(f"{name}="))
    old = max(starts, key=len, default=text.partition("=")[0])
    if not (new := text[len(old) + 1 :]):
        raise RulebookError(f"Cannot read `{text}`. Write {form}.")
    return old, new


def _check_options(to: str, given: Iterable[str]) -> None:
    if to not in _OPTIONS:
        raise RulebookError(f"--to cannot be `{to}`. Choose one of {', '.join(_OPTIONS)}.")
    for option in given:
        if option not in _OPTIONS[to]:
            raise RulebookError(f"--{option.replace('_', '-')} does not apply to --to {to}.")


def _write_dbt(
    model: Model, book: Path, table: str | None, output: Path | None, options: dict[str, Any]
) -> None:
    from rulebook.exporters.sql.dbt import to_dbt

    if table is None:
        raise RulebookError("--to dbt needs --table, the dbt model or seed to score.")
    name = re.sub(r"\W|^(?=\d)", "_", f"{book.stem}_scored", flags=re.ASCII)
    if not is_file(output):
        emit(to_dbt(model, name, table, **options)[f"{name}.sql"])
        note("With -o, the schema file is written too.")
        return
    folder, name = (output.parent, output.stem) if output.suffix == ".sql" else (output, name)
    files = to_dbt(model, name, table, **options)
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        emit(text, folder / file)
    note(f"Wrote {' and '.join(str(folder / file) for file in files)}.")


def _tree(
    model: Model, to: str, data: Path | None, reading: ReadOptions, node: str | None, **part: Any
) -> str:
    if data is not None:
        from rulebook.evaluation.evaluate import rule_counts

        part["counts"] = rule_counts(model, data, reading, part["member"])
    if to == "text":
        from rulebook.exporters.text import to_text

        return to_text(model, node=node, **part)
    if to == "dot":
        from rulebook.exporters.dot import to_dot

        return to_dot(model, **part)
    from rulebook.reports.pictures.tree import tree_svg

    return tree_svg(model, **part)
