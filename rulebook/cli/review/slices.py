"""`rulebook slices`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import JsonFlag, OutputPath, emit_result, load_model
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.mining.options import SliceOptions
from rulebook.tables.options import ReadOptions


@with_options(options=SliceOptions, reading=ReadOptions)
def command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="[BOOK] DATA", help="The rules, and rows with their outcomes."),
    ],
    options: SliceOptions,
    reading: ReadOptions,
    loss: Annotated[
        str | None,
        typer.Option(metavar="COL", help="In place of BOOK: any model's loss on each row."),
    ] = None,
    output: OutputPath = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the few short segments in which a model does worst.

    Half of the rows choose the segments, and the other half must confirm them.

    Example:
      rulebook slices credit.rules examples/credit_data.csv --top 5
    """
    from rulebook.mining.slices import find_slices, model_slices

    if len(files) != (1 if loss else 2):
        raise RulebookError("Give BOOK and DATA, or DATA with --loss COL.")
    if loss:
        found = find_slices(files[0], loss, options, reading)
    else:
        found = model_slices(load_model(files[0]), files[1], options, reading)
    emit_result(found, as_json, output, found.notes)
