"""`rulebook refit`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    BookPath,
    DatabaseUrl,
    OutputPath,
    TableName,
    emit_rules,
    load_model,
    note,
    rows_source,
)
from rulebook.cli.options import with_options
from rulebook.tables.options import ReadOptions

_DATA = typer.Argument(metavar="DATA", help="Rows with their true answers.")
_HOLD = typer.Option(metavar="NAME", help="A part of a scorecard whose points stay. May repeat.")
_WEIGHT = typer.Option(metavar="COL", help="The column of row weights. Default: that of the fit.")


@with_options(reading=ReadOptions)
def command(
    book: BookPath,
    data: Annotated[Path | None, _DATA] = None,
    db: DatabaseUrl = None,
    table: TableName = None,
    output: OutputPath = None,
    sample_weight: Annotated[str | None, _WEIGHT] = None,
    hold: Annotated[list[str] | None, _HOLD] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Measure the shares, values or points of edited rules again.

    Conditions, classes and reasons stay as written. To learn new conditions and keep the
    overrides, lets and tests, use `fit --keep`.

    Example:
        rulebook refit examples/policy.rules examples/credit_data.csv -o measured.rules
    """
    from rulebook.edit.formatting import verified_text
    from rulebook.warehouse.measuring import refit_from

    result = refit_from(
        load_model(book), *rows_source(data, db, table), reading, sample_weight, hold or ()
    )
    emit_rules(verified_text(result.model), output)
    note(str(result))
