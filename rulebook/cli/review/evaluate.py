"""`rulebook evaluate`: how well the rules do on a table."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    BookPath,
    DatabaseUrl,
    JsonFlag,
    OutputPath,
    TableName,
    emit_result,
    load_model,
    rows_source,
)
from rulebook.cli.options import with_options
from rulebook.evaluation.options import JudgingOptions
from rulebook.tables.options import ReadOptions
from rulebook.warehouse.measuring import evaluate_from


@with_options(judging=JudgingOptions, reading=ReadOptions)
def command(
    book: BookPath,
    judging: JudgingOptions,
    reading: ReadOptions,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A table with the true answers.")
    ] = None,
    db: DatabaseUrl = None,
    table: TableName = None,
    standalone: Annotated[
        bool, typer.Option("--standalone", help="Show each alert rule on its own, and its overlap.")
    ] = False,
    output: OutputPath = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the rules against a table's true answers.

    Shows the scores beside a trivial baseline, the confusion matrix, and each rule's rows and
    event rate. A strategy is shown by action too, with money if --amount names it. With --db only
    totals leave the database.

    Example:
      rulebook evaluate credit.rules examples/credit_data.csv
    """
    model, (rows, url) = load_model(book), rows_source(data, db, table)
    evaluation = evaluate_from(model, rows, url, standalone, judging, reading)
    emit_result(evaluation, as_json, output, evaluation.notes)
