"""`rulebook report`: a report for a reviewer to sign."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import BookPath, emit, is_file, load_model, note
from rulebook.cli.options import with_options
from rulebook.reports.options import ReportOptions
from rulebook.tables.options import ReadOptions


@with_options(options=ReportOptions, reading=ReadOptions)
def command(
    book: BookPath,
    train: Annotated[Path, typer.Option(metavar="DATA", help="The rows the rules were made from.")],
    options: ReportOptions,
    reading: ReadOptions,
    test: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Rows that played no part in making them.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="BOOK", help="An earlier rule file to show changes from.")
    ] = None,
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="--train and --test name tables here.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .md or .html file.")
    ] = None,
) -> None:
    """Write a report for a reviewer to sign, as Markdown or HTML.

    Markdown gets its pictures beside it; HTML is one file that loads nothing. Without --test the
    figures are optimistic, and the report says so.

    Example:
      rulebook report credit.rules --train examples/credit_data.csv -o credit.html
    """
    from rulebook.reports.document import is_html
    from rulebook.reports.report import build_report
    from rulebook.warehouse.opening import located

    if is_file(output):
        is_html(output)  # refuses an unknown suffix before the work is done
    else:
        output = None
    model, earlier = load_model(book), None if baseline is None else load_model(baseline)
    with (
        located(train, db, reading, model) as training,
        located(test, db, reading, model) as testing,
    ):
        report = build_report(model, training, testing, options, earlier, reading, (book, baseline))
    for line in report.notes:
        note(line)
    if output is None:
        emit(str(report))
        note("The pictures are written only with -o.")
    else:
        note(f"Wrote {', '.join(map(str, reversed(report.save(output))))}.")
