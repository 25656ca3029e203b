"""`rulebook verify`: the exported SQL and Python against `predict`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.apply.export import (
    DIALECT_HELP,
    ColumnOption,
    FlatFlag,
    NameOption,
    PlainFlag,
    query_options,
)
from rulebook.cli.common import (
    FINDING,
    BookPath,
    JsonFlag,
    OutputPath,
    ReasonsOption,
    emit,
    emit_result,
    load_model,
    note,
)
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.tables.options import ReadOptions


@with_options(reading=ReadOptions)
def command(
    book: BookPath,
    data: Annotated[Path | None, typer.Option(help="Check this table's rows as well.")] = None,
    db: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A sqlite, duckdb, postgresql, mysql or spark URL to run on."
        ),
    ] = None,
    table: Annotated[
        str | None, typer.Option(help="Check this table in --db: types, labels and a sample.")
    ] = None,
    sample_rows: Annotated[int, typer.Option(help="The size of that sample.")] = 10_000,
    dialect: Annotated[
        str | None,
        typer.Option(help=f"Run nothing, and write a query that checks itself on {DIALECT_HELP}"),
    ] = None,
    column: ColumnOption = None,
    name: NameOption = None,
    flat: FlatFlag = False,
    plain: PlainFlag = False,
    against: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Run this SQL, of --dialect, beside the rules instead."),
    ] = None,
    reasons: ReasonsOption = 0,
    output: OutputPath = None,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Run the exported SQL and Python, and compare them with predict.

    The probes cover each rule, each threshold and its neighbours, blanks, NaN and odd labels.
    The default engine is SQLite, in memory. No table of yours is changed. Exits 1 if a row
    differs or the table does not fit the rules.

    Example:
        rulebook verify credit.rules --data examples/credit_data.csv
        rulebook verify credit.rules --db duckdb:///risk.duckdb --table loans
        rulebook verify credit.rules --dialect bigquery -o check.sql
    """
    if against is not None:
        if column or name or flat or plain or reasons:
            raise RulebookError(
                "--against runs your SQL and not ours, so it takes no --column, --name, --flat, "
                "--plain or --reasons."
            )
        from rulebook.policies import verify_against

        compared = verify_against(
            load_model(book), against, dialect, data, db, table, reading, sample_rows
        )
        emit_result(compared, as_json, output)
        raise typer.Exit(0 if compared.ok else FINDING)
    if dialect is not None and plain:
        raise RulebookError(
            "--plain is verified on an engine: give --db and --table, not --dialect."
        )
    if dialect is not None and (db is not None or table is not None or as_json):
        raise RulebookError(
            "--dialect writes a query for you to run, so it takes no --db, --table or --json."
            " With --db, the URL says which dialect runs."
        )
    model = load_model(book, reasons)
    options = query_options(model, column, name, flat)
    if dialect is not None:
        from rulebook.databases.verify.script import verification_query

        emit(verification_query(model, dialect, data, reading, **options), output)
        note("Nothing is verified yet: run this query on the engine. It should return no rows.")
        return
    from rulebook.databases.verify.run import verify_model

    result = verify_model(
        model, data, db, table, reading, sample_rows=sample_rows, plain=plain, **options
    )
    emit_result(result, as_json, output)
    if not result.ok:
        raise typer.Exit(FINDING)
