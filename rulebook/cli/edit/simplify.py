"""`rulebook simplify`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import BookPath, OutputPath, emit_rules, load_model, note
from rulebook.cli.options import with_options
from rulebook.tables.options import ReadOptions

_DECISIONS = typer.Option(
    "--decisions", help="Keep decisions and reasons only, so that rules of one class may merge."
)
_DATA = typer.Option(
    "--data", metavar="DATA", help="With --decisions: measure the new rules' shares on these rows."
)


@with_options(reading=ReadOptions)
def command(
    book: BookPath,
    decisions: Annotated[bool, _DECISIONS] = False,
    data: Annotated[Path | None, _DATA] = None,
    output: OutputPath = None,
    *,
    reading: ReadOptions,
) -> None:
    """Shorten the rules, with proof that no answer changes.

    Every decision, probability and reason stays the same for every possible row, blanks and
    unseen labels included. Overrides, comments, tests and the names of lets are kept. An
    ensemble is simplified member by member.

    Example:
        rulebook simplify credit.rules --decisions --data examples/credit_data.csv -o short.rules
    """
    from rulebook.edit.formatting import verified_text
    from rulebook.logic.simplify.run import simplification

    result = simplification(load_model(book), decisions)
    if data is not None:
        from rulebook.training.refit import with_measured_shares

        result = with_measured_shares(result, data, reading)
    emit_rules(verified_text(result.after), output)
    note(str(result))
