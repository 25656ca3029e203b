"""`rulebook fmt`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import FINDING, emit, emit_rules, note, read_rule_text
from rulebook.errors import RulebookError

_BOOKS = typer.Argument(metavar="BOOK...", help="One or more .rules files.")
_CHECK = typer.Option("--check", help="Change nothing; exit 1 if a file is not in canonical form.")
_OUTPUT = typer.Option("--output", "-o", help="Write here, not in place; - is standard output.")


def command(
    books: Annotated[list[Path], _BOOKS],
    check: Annotated[bool, _CHECK] = False,
    output: Annotated[Path | None, _OUTPUT] = None,
    nested: Annotated[
        bool | None,
        typer.Option("--nested/--flat", help="State each threshold once, or each rule whole."),
    ] = None,
) -> None:
    """Rewrite rule files in the canonical form, comments kept.

    Files are changed in place, and only after the new text has been read back to the same rules.

    Example:
        rulebook fmt examples/policy.rules --check
    """
    from rulebook.language.diagnostics import plain_lines

    if output is not None and (check or len(books) > 1):
        raise RulebookError("--output takes one file, and does not go with --check.")
    texts = {book: plain_lines(read_rule_text(book)) for book in books}
    tidy = {book: _tidied(text, book, nested) for book, text in texts.items()}
    if output is not None:
        emit_rules(tidy[books[0]], output)
        return
    untidy = [book for book in texts if tidy[book] != texts[book]]
    for book in untidy:
        if check:
            emit(f"{book} is not in canonical form. Run `rulebook fmt` on it.")
        else:
            emit_rules(tidy[book], book)
            note(f"Formatted {book}.")
    if check and untidy:
        raise typer.Exit(FINDING)


def _tidied(text: str, path: Path, nested: bool | None) -> str:
    from rulebook.edit.formatting import verified_text
    from rulebook.logic.check.run import load_rules, read_model
    from rulebook.logic.layout import laid_out

    if nested is None:
        return verified_text(read_model(text, path), text)
    return verified_text(laid_out(load_rules(text, path), nested), text)
