"""`rulebook grow`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import BookPath, OutputPath, emit, emit_edited, load_model, note
from rulebook.cli.options import with_options
from rulebook.tables.options import ReadOptions
from rulebook.trees.segment_options import SegmentOptions


@with_options(options=SegmentOptions, reading=ReadOptions)
def command(
    book: BookPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Rows with their true answers.")],
    *,
    rule: Annotated[str, typer.Option(metavar="NAME", help="The rule, or `else`.")],
    on: Annotated[
        str | None, typer.Option(metavar="COL[=CUT]", help="Split on this column, or at this cut.")
    ] = None,
    output: OutputPath = None,
    options: SegmentOptions,
    reading: ReadOptions,
) -> None:
    """Rank the splits of one rule's rows and, with -o, apply the best or a chosen one.

    Example:
        rulebook grow credit.rules loans.csv --rule r3
        rulebook grow credit.rules loans.csv --rule r3 --on Income=100 -o credit.rules
    """
    from rulebook.trees.by_hand import Segment

    segment = Segment(load_model(book), data, rule, options, reading)
    if output is None:
        emit(str(segment.splits(on)))
        note("Nothing was changed. To apply the first, pass -o BOOK.")
        return
    model, splits = segment.grown(on)
    emit_edited(model, book, output)
    note(f"{splits}\n\n{segment.summary(model)}")
