"""`rulebook crossval`: how well some fit options do on rows they did not see."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from rulebook.cli.common import JsonFlag, OutputPath, TargetName, emit_result
from rulebook.cli.options import with_options
from rulebook.learners.options import LearnerOptions
from rulebook.options import given_options
from rulebook.tables.options import ReadOptions


@with_options(options=LearnerOptions, reading=ReadOptions)
def command(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV, Parquet or Excel table.")],
    target: TargetName,
    folds: Annotated[
        str, typer.Option(help="A count, `loo` for one row each, or the column that labels them.")
    ] = "10",
    output: OutputPath = None,
    as_json: JsonFlag = False,
    *,
    options: Any,
    reading: ReadOptions,
) -> None:
    """Score any learner's options by k-fold or leave-one-out cross-validation.

    Each fold is predicted by rules that were learned, and pruned, without it.

    Example:
        rulebook crossval loans.csv --target Status --algorithm c45 --folds 5
    """
    from rulebook.learners.cross_validation import cross_validate
    from rulebook.learners.registry import options_for

    result = cross_validate(
        data,
        target,
        options_for(given_options(options)),
        int(folds) if folds.isdecimal() else folds,
        reading,
    )
    emit_result(result, as_json, output, result.notes)
