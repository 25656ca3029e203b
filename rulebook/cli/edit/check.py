"""`rulebook check`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import (
    FINDING,
    BookPath,
    JsonFlag,
    emit_result,
    read_rule_text,
)
from rulebook.cli.options import with_options
from rulebook.tables.options import ReadOptions

_DATA = typer.Option("--data", metavar="DATA", help="Also check the rules against these rows.")
_MONOTONE = typer.Option(
    metavar="COL=+|-", help="Prove that the answer keeps to this direction in an input. May repeat."
)
_EVENT = typer.Option(metavar="CLASS", help="Whose rate that is, if the file has no `outcome`.")
_STRICT = typer.Option("--strict", help="Exit 1 on warnings too.")


@with_options(reading=ReadOptions)
def command(
    book: BookPath,
    data: Annotated[Path | None, _DATA] = None,
    monotone: Annotated[list[str] | None, _MONOTONE] = None,
    event: Annotated[str | None, _EVENT] = None,
    strict: Annotated[bool, _STRICT] = False,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Find every mistake in a rule file, and run its tests.

    Errors, which exit 1, are those of syntax, names and kinds, contradictions, shadowed rules,
    gaps and overlaps in a partition, and failing tests. Notes say what each override does with a
    blank. With --data, warnings name rules with few rows or none, and shares that no longer fit.

    Example:
        rulebook check examples/policy.rules --data examples/credit_data.csv
    """
    from rulebook.logic.check.run import check_text

    findings, model = check_text(read_rule_text(book), book, monotone or (), event)
    if data is not None and model is not None:
        from rulebook.evaluation.data_checks import data_findings

        findings = findings.including(data_findings(model, data, reading))
    emit_result(findings, as_json, None)
    if findings.errors or (strict and findings.warnings):
        raise typer.Exit(FINDING)
