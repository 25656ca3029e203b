"""`rulebook diff`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rulebook.cli.common import FINDING, JsonFlag, emit, emit_json, note, read_rule_text
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.evaluation.options import JudgingOptions
from rulebook.tables.options import ReadOptions

if TYPE_CHECKING:
    from rulebook.ir.model import Model

_OLD = typer.Argument(metavar="OLD", help="The .rules file as it was.")
_NEW = typer.Argument(metavar="NEW", help="The .rules file as it is now.")
_DATA = typer.Option("--data", metavar="DATA", help="Also count who flips among these rows.")
_OUTPUT = typer.Option(
    "--output", "-o", help="With --data: write the flipped rows here, as CSV or Parquet."
)
_DECISIONS = typer.Option("--decisions", help="Ignore probabilities and reasons.")
_MAX_REGIONS = typer.Option(min=0, help="The most regions to list.")


@with_options(judging=JudgingOptions, reading=ReadOptions)
def command(
    old: Annotated[Path, _OLD],
    new: Annotated[Path, _NEW],
    data: Annotated[Path | None, _DATA] = None,
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="--data names a table here.")
    ] = None,
    output: Annotated[Path | None, _OUTPUT] = None,
    decisions: Annotated[bool, _DECISIONS] = False,
    max_regions: Annotated[int, _MAX_REGIONS] = 20,
    as_json: JsonFlag = False,
    *,
    judging: JudgingOptions,
    reading: ReadOptions,
) -> None:
    """Prove two rule files equivalent, or show where they differ.

    With --data it opens with the swap set. It covers every possible row, and each region comes with
    the rules that decide it and an example. Exits 0 only if the files are proven equivalent.

    Example:
        rulebook diff old.rules new.rules --data examples/credit_data.csv -o flipped.csv
    """
    from rulebook.logic.diff.compare import diff_models

    if output is not None and data is None:
        raise RulebookError("--output writes the rows that flip, so it needs --data.")
    if as_json and str(output) == "-":
        raise RulebookError("--json takes standard output, so give --output a file.")
    books = _opened(old), _opened(new)
    if data is None:
        difference = diff_models(*books, decisions, max_regions)
    else:
        from rulebook.databases.swaps import flipped_rows, swaps_on
        from rulebook.strategy.flips import Flips
        from rulebook.strategy.swaps import diff_with_flips
        from rulebook.tables.io.write import write_tables
        from rulebook.warehouse.opening import located

        with located(data, db, reading, *books) as table:
            swaps = swaps_on(*books, table, reading, judging)
            if output is not None:
                write_tables([flipped_rows(swaps, table)], output)
        difference = diff_with_flips(swaps, decisions, max_regions)
        for line in swaps.source.origin.notes if isinstance(swaps, Flips) else ():
            note(line)
    show = note if str(output) == "-" else emit
    if as_json:
        emit_json(difference.as_json())
    else:
        show(str(difference))
    if not difference.equivalent:
        raise typer.Exit(FINDING)


def _opened(path: Path) -> Model:
    """Half an edit can be looked at, though it cannot be used."""
    from rulebook.language.diagnostics import render
    from rulebook.logic.check.run import read_model, refusals

    model = read_model(text := read_rule_text(path), path)
    if errors := refusals(model):
        note(f"{render(errors, text, path)}\n\n{path} will not load; here its first match wins.\n")
    return model
