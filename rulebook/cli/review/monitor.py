"""`rulebook monitor`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    FINDING,
    BookPath,
    DatabaseUrl,
    JsonFlag,
    TableName,
    emit_result,
    load_model,
    note,
    rows_source,
)
from rulebook.cli.options import with_options
from rulebook.evaluation.options import JudgingOptions
from rulebook.tables.options import ReadOptions


@with_options(judging=JudgingOptions, reading=ReadOptions)
def command(
    book: BookPath,
    reference: Annotated[Path, typer.Option(metavar="DATA", help="The rows to compare with.")],
    judging: JudgingOptions,
    reading: ReadOptions,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="New rows, with or without outcomes.")
    ] = None,
    db: DatabaseUrl = None,
    table: TableName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write a report: .md or .html.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare new rows with a reference, period by period.

    Watches the mix of rules and actions, the score, each input and any outcomes. Exits 1 on a
    breach: a change that is both large and beyond chance.

    Example:
      rulebook monitor credit.rules examples/credit_data.csv --reference examples/credit_data.csv
    """
    from rulebook.reports.document import is_html
    from rulebook.reports.monitoring import monitor_model
    from rulebook.warehouse.opening import fetched, located

    if output is not None:
        is_html(output)  # refuses an unknown suffix before the work is done
    model = load_model(book)
    with located(*rows_source(data, db, table), reading, model) as new:
        result = monitor_model(model, new, fetched(reference, None, reading)[0], reading, judging)
    if output is not None:
        note(f"Wrote {', '.join(map(str, reversed(result.save(output))))}.")
    emit_result(result, as_json, None, result.notes)
    if not result.ok:
        raise typer.Exit(FINDING)
