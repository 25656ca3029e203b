"""`rulebook evaluate`: how well the rules do on a table."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    BookPath,
    JsonFlag,
    OutputPath,
    emit_result,
    load_model,
)
from rulebook.cli.options import with_options
from rulebook.edit.event import with_event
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
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="Count inside this database instead.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="The table in that database.")] = None,
    output: OutputPath = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the rules against a table's true answers.

    Shows the scores beside a trivial baseline, the confusion matrix, and each rule's rows and
    event rate. With --db only totals leave the database.

    Example:
      rulebook evaluate credit.rules examples/credit_data.csv
    """
    from rulebook.evaluation.evaluate import evaluate_model, evaluate_totals

    model = load_model(book)
    if data is not None and db is None and table is None:
        evaluation = evaluate_model(model, data, reading, judging)
    elif data is None and db is not None and table is not None:
        from rulebook.databases.totals import engine_totals

        model = with_event(model, judging.event)
        evaluation = evaluate_totals(
            model, engine_totals(model, db, table, None, judging.sample_weight)
        )
    else:
        raise RulebookError("Give either DATA, or both --db URL and --table T.")
    emit_result(evaluation, as_json, output, evaluation.notes)
