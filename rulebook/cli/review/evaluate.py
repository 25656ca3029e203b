"""`rulebook evaluate`: how well the rules do on a table."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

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
from rulebook.errors import RulebookError
from rulebook.evaluation.options import JudgingOptions
from rulebook.tables.options import ReadOptions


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
    model = load_model(book)
    rows, url = rows_source(data, db, table)
    evaluation: Any
    if standalone:
        from rulebook.evaluation.standalone import measure_standalone

        if url is not None:
            raise RulebookError("--standalone compares rules row by row, so it needs DATA.")
        evaluation = measure_standalone(model, rows, reading, judging)
    elif url is None:
        from rulebook.evaluation.evaluate import judge_model

        evaluation = judge_model(model, rows, reading, judging)
    else:
        from rulebook.databases.totals import evaluate_in_engine

        evaluation = evaluate_in_engine(model, url, rows, judging)
    emit_result(evaluation, as_json, output, evaluation.notes)
