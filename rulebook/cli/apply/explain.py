"""`rulebook explain`: why a row got its answer."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    BookPath,
    JsonFlag,
    OutputPath,
    emit,
    emit_each,
    emit_json,
    json_text,
    load_model,
    note,
)
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.tables.options import ReadOptions


@with_options(reading=ReadOptions)
def command(
    book: BookPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The table that holds the rows.")],
    reading: ReadOptions,
    row: Annotated[
        int | None, typer.Option(help="The row, from 1, not counting the header. Default: all.")
    ] = None,
    fixed: Annotated[
        list[str] | None, typer.Option(help="An input that a change must not touch. May repeat.")
    ] = None,
    background: Annotated[
        Path | None,
        typer.Option(metavar="DATA", help="The usual rows, for an ensemble's Shapley values."),
    ] = None,
    output: OutputPath = None,
    as_json: JsonFlag = False,
) -> None:
    """Say why a row got its answer, and what would change it.

    Shows the rule that fired, why earlier rules did not, the values that force the decision and
    the smallest change that alters it. For an ensemble: what each input adds to the score.

    Example:
      rulebook explain credit.rules examples/credit_data.csv --row 3 --fixed Age
    """
    from rulebook.explain.explain import explain_rows

    explanations = explain_rows(load_model(book), data, fixed or (), reading, background)
    for line in explanations.notes:
        note(line)
    if row is not None and not 1 <= row <= len(explanations):
        raise RulebookError(
            f"There is no row {row} in {data}. Rows count from 1 to {len(explanations):,}."
        )
    if row is not None and as_json:
        emit_json(explanations[row - 1].as_json(), output)
    elif row is not None:
        emit(str(explanations[row - 1]), output)
    elif as_json:
        emit_each((json_text(one.as_json()) for one in explanations), output, ",\n", "[]")
    else:
        emit_each(map(str, explanations), output, "\n\n")
