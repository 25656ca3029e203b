"""`rulebook move-cut`"""

from __future__ import annotations

from typing import Annotated

import typer

from rulebook.cli.common import BookPath, OutputPath, emit_edited, load_model, note


def command(
    book: BookPath,
    name: Annotated[str, typer.Argument(metavar="INPUT", help="An input or a let.")],
    old: Annotated[str, typer.Argument(metavar="OLD", help="The threshold as it stands.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Where it is to be.")],
    output: OutputPath = None,
) -> None:
    """Move a threshold in every rule that holds it.

    Put -- before a negative number. Shares stay as they are, until `refit` measures them.

    Example:
        rulebook move-cut credit.rules Income 100 105 -o credit.rules
    """
    from rulebook.edit.move_cut import with_moved_cut
    from rulebook.logic.edited import checked_edit

    emit_edited(
        checked_edit(with_moved_cut(load_model(book), name, old, new), may_overlap=False),
        book,
        output,
    )
    note(f"Moved the cut of {name} from {old} to {new}.")
