"""`rulebook cutoff`"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    BookPath,
    DatabaseUrl,
    JsonFlag,
    OutputPath,
    TableName,
    check_json_has_room,
    emit_learned,
    emit_result,
    is_file,
    load_model,
    note,
    rows_source,
)
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.strategy.options import CutoffOptions
from rulebook.tables.options import ReadOptions
from rulebook.warehouse.measuring import cutoffs_from, gains_from


@with_options(options=CutoffOptions, reading=ReadOptions)
def command(
    book: BookPath,
    options: CutoffOptions,
    reading: ReadOptions,
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="Rows with their outcomes.")
    ] = None,
    db: DatabaseUrl = None,
    table: TableName = None,
    output: OutputPath = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the curve: .png, .svg or .pdf.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what each cut-off would give, or write the one that meets an aim.

    With no aim it prints approval rate against event rate and loss. With one, it writes the rules
    with a `decide` list, and says what that achieves.

    Example:
      rulebook cutoff credit.rules examples/credit_data.csv --amount Amount
      rulebook cutoff credit.rules examples/credit_data.csv --max-rate 0.15 -o policy.rules
    """
    if plot is not None:
        from rulebook.reports.pictures.canvas import picture_format

        picture_format(plot)
    rows, url = rows_source(data, db, table) if data or db or table else (None, None)
    if rows is None and (plot or not options.aims):
        raise RulebookError("The cut-offs are measured on rows. Give DATA.")
    model, ledger = load_model(book), None
    if options.aims:
        check_json_has_room(as_json, output)
        result = cutoffs_from(model, rows, url, options, reading)
        emit_learned(result.model, output)
        gains, ledger = result.gains, result.ledger
        if is_file(output):
            emit_result(result, as_json, None, result.notes)
        else:
            note("\n".join([*result.notes, str(result)]))
    elif output is not None and output.suffix == ".rules":
        raise RulebookError(
            "To write rules, give an aim: --share, --max-rate, --gain or --threshold."
        )
    else:
        gains = gains_from(model, rows, url, options, reading)
        emit_result(gains, as_json, output, gains.notes)
    if plot is not None and gains is not None:
        from rulebook.reports.pictures.canvas import save_picture
        from rulebook.reports.pictures.strategy_charts import draw_curve

        save_picture(partial(draw_curve, gains, ledger), plot)
