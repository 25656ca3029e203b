"""`rulebook prune`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import BookPath, OutputPath, emit_edited, load_model, note
from rulebook.cli.options import with_options
from rulebook.tables.options import ReadOptions
from rulebook.trees.segment_options import SegmentOptions


@with_options(options=SegmentOptions, reading=ReadOptions)
def command(
    book: BookPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Rows with their true answers.")],
    *,
    rule: Annotated[str, typer.Option(metavar="NAME", help="The rule, or `else`.")],
    output: OutputPath = None,
    options: SegmentOptions,
    reading: ReadOptions,
) -> None:
    """Join a rule with the others that came from the same split.

    Example:
        rulebook prune credit.rules loans.csv --rule r3_1 -o credit.rules
    """
    from rulebook.trees.by_hand import Segment

    segment = Segment(load_model(book), data, rule, options, reading)
    emit_edited(model := segment.pruned(), book, output)
    note(segment.summary(model))
