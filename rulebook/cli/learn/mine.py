"""`rulebook mine`: alert rules under a review budget."""

from __future__ import annotations

from functools import partial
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
from rulebook.mining.options import MineOptions
from rulebook.tables.options import ReadOptions
from rulebook.warehouse.learning import learn_from
from rulebook.warehouse.opening import SourceOptions


@with_options(options=MineOptions, source=SourceOptions, reading=ReadOptions)
def command(
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="A CSV, Parquet or Excel table.")
    ] = None,
    *,
    target: TargetName,
    output: OutputPath = None,
    existing: Annotated[
        Path | None,
        typer.Option(metavar="BOOK", help="Add to these live rules; they share the budget."),
    ] = None,
    curve: Annotated[bool, typer.Option("--curve", help="Print what other budgets catch.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw that curve: .png, .svg or .pdf.")] = None,
    as_json: JsonFlag = False,
    options: MineOptions,
    source: SourceOptions,
    reading: ReadOptions,
) -> None:
    """Mine alert rules that each stand alone, within a review budget.

    They catch the most events, or the most --amount. The figures shown are held out.

    Example:
        rulebook mine examples/credit_data.csv --target Status --budget 0.05 -o alerts.rules
    """
    from rulebook.mining.mine import mine_model

    check_json_has_room(as_json, output)
    if plot is not None:
        from rulebook.reports.pictures.canvas import picture_format, save_picture

        picture_format(plot)  # refuses an unknown suffix before the work is done
    live = None if existing is None else load_model(existing)
    learn = partial(mine_model, target=target, reading=reading, existing=live)
    model, mined = learn_from(data, target, options, source, reading, learn)
    emit_learned(model, output)
    if plot is not None:
        save_picture(mined.curve.draw, plot)
    if as_json:
        emit_json(mined.as_json() | ({"curve": mined.curve.lines} if curve else {}))
    else:
        note(f"{mined}\n\n{mined.curve}" if curve else str(mined))
