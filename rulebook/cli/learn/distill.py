"""`rulebook distill`: learn one short list from a table."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    JsonFlag,
    OutputPath,
    TargetName,
    check_json_has_room,
    emit,
    emit_json,
    emit_learned,
    is_file,
    load_model,
    note,
)
from rulebook.cli.options import with_options
from rulebook.distillation.options import DistillOptions
from rulebook.tables.options import ReadOptions
from rulebook.warehouse.learning import learn_from
from rulebook.warehouse.opening import SourceOptions


@with_options(options=DistillOptions, source=SourceOptions, reading=ReadOptions)
def command(
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="A CSV, Parquet or Excel table.")
    ] = None,
    *,
    target: TargetName,
    output: OutputPath = None,
    teacher: Annotated[
        Path | None, typer.Option("--from", metavar="BOOK", help="Imitate these rules.")
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="BOOK", help="Learn beneath this file's overrides.")
    ] = None,
    tradeoff: Annotated[
        bool, typer.Option("--tradeoff", help="Print the held-out score of each size.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the trade-off as SVG, PNG or PDF.")
    ] = None,
    as_json: JsonFlag = False,
    options: DistillOptions,
    source: SourceOptions,
    reading: ReadOptions,
) -> None:
    """Learn one short list of rules, from a table or from a larger model.

    The list picks its own size. To pick another, look at --tradeoff and pass --size.

    Example:
        rulebook distill loans.csv --target Status -o short.rules
    """
    from rulebook.distillation.distill import distill_model

    check_json_has_room(as_json, output)
    if plot is not None:
        from rulebook.reports.pictures.canvas import picture_format

        picture_format(plot)  # refuses an unknown suffix before the work is done
    imitated, kept = (None if path is None else load_model(path) for path in (teacher, keep))
    model, distilled = learn_from(
        data,
        target,
        options,
        source,
        reading,
        lambda rows, options: distill_model(rows, target, options, imitated, kept, reading),
    )
    sizes = distilled.tradeoff if tradeoff or plot else None
    emit_learned(model, output)
    if sizes is not None and plot is not None:
        from rulebook.reports.pictures.canvas import save_picture

        save_picture(sizes.draw, plot)
    if as_json:
        emit_json(distilled.as_json() | ({} if sizes is None else {"tradeoff": sizes.as_json()}))
        return
    note(f"{distilled}\n\n{distilled.rules()}")
    if tradeoff:
        (emit if is_file(output) else note)(f"\n{sizes}")
