"""`rulebook scorecard`: learn a points scorecard from a table."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    JsonFlag,
    OutputPath,
    TargetName,
    check_json_has_room,
    emit_json,
    emit_learned,
    load_model,
    note,
)
from rulebook.cli.options import with_options
from rulebook.scorecards.options import ScorecardOptions
from rulebook.tables.options import ReadOptions
from rulebook.warehouse.learning import learn_from
from rulebook.warehouse.opening import SourceOptions


@with_options(options=ScorecardOptions, source=SourceOptions, reading=ReadOptions)
def command(
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="A CSV, Parquet or Excel table.")
    ] = None,
    *,
    target: TargetName,
    output: OutputPath = None,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="BOOK", help="Keep this file's overrides and decide list."),
    ] = None,
    as_json: JsonFlag = False,
    options: ScorecardOptions,
    source: SourceOptions,
    reading: ReadOptions,
) -> None:
    """Learn a scorecard: whole points for bands of the inputs, where higher is safer.

    It picks its own inputs, bands and size. For a numeric target it gives a sum in the target's
    units.

    Example:
        rulebook scorecard examples/credit_data.csv --target Status -o card.rules
    """
    from rulebook.learners.registry import fit_model

    check_json_has_room(as_json, output)
    kept = None if keep is None else load_model(keep)
    model, learned = learn_from(
        data,
        target,
        options,
        source,
        reading,
        lambda rows, options: fit_model(rows, target, options, reading, kept),
    )
    emit_learned(model, output)
    if as_json:
        emit_json(learned.as_json())
    else:
        note(f"{learned}\n\n{learned.bands()}")
