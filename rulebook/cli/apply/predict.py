"""`rulebook predict`"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulebook.cli.common import BookPath, OutputPath, ReasonsOption, load_model, note
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.progress import progress
from rulebook.tables.options import ReadOptions

if TYPE_CHECKING:
    from rulebook.ir.model import Model

_DATA = typer.Argument(metavar="DATA", help="The rows to score, or - for standard input.")
_TO = typer.Option("--to", metavar="FORMAT", help="csv or parquet. Default: by the output's name.")
_KEEP_FORMULAS = typer.Option(
    "--keep-formulas", help="Put no apostrophe before text that a spreadsheet would run."
)


@with_options(reading=ReadOptions)
def command(
    book: BookPath,
    data: Annotated[Path, _DATA],
    output: OutputPath = None,
    to: Annotated[str | None, _TO] = None,
    keep_formulas: Annotated[bool, _KEEP_FORMULAS] = False,
    reasons: ReasonsOption = 0,
    *,
    reading: ReadOptions,
) -> None:
    """Score each row of a table.

    Writes the table's own columns, then prediction, rule and, where the rules give them,
    points, probabilities, action and reason. CSV and Parquet files of any length are scored in
    bounded memory.

    Example:
        rulebook predict credit.rules examples/credit_data.csv -o scored.csv
    """
    from rulebook.tables.io.write import write_tables

    notes: list[str] = []
    write_tables(
        _scored(load_model(book, reasons), data, reading, notes), output, to, not keep_formulas
    )
    for line in notes:
        note(line)


def _scored(model: Model, data: Path, reading: ReadOptions, notes: list[str]) -> Iterator[Any]:
    """The output, a part at a time. At the end, `notes` is filled."""
    from rulebook.scoring.outputs import output_columns
    from rulebook.scoring.predict import predictor_of, stand_in_counts
    from rulebook.tables.io.open import table_parts
    from rulebook.tables.io.write import with_outputs
    from rulebook.tables.schema.convert import conform

    missing: Counter[str] = Counter()
    other: Counter[str] = Counter()
    with progress("Scoring") as advance:
        for source in table_parts(data, reading):
            if source.n_rows == 0:
                raise RulebookError(f"{source.origin.title} has no rows to score.")
            table = conform(source, model.used_inputs)
            for name, count in stand_in_counts(model, table).items():
                missing[name] += count.missing
                other[name] += count.other
            yield with_outputs(source, output_columns(model, predictor_of(model).score(table)))
            advance(source.n_rows)
    notes += [*source.origin.notes, *_stand_in_notes(model, missing, other)]


def _stand_in_notes(model: Model, missing: Counter[str], other: Counter[str]) -> Iterator[str]:
    from rulebook.display import counted
    from rulebook.language.literals import print_name, print_value

    for declared in model.used_inputs:
        name = declared.name
        for count, held, keyword, value in (
            (missing[name], "no value", "missing", declared.missing_as),
            (other[name], "an unlisted label", "other", declared.other_as),
        ):
            if count:
                used = "" if value is None else f" and used `{keyword} as {print_value(value)}`"
                yield f"{print_name(name)}: {counted(count, 'row')} had {held}{used}."
