"""`rulebook import`: a LightGBM or XGBoost model file as rules."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulebook.cli.common import OutputPath, TableName, emit_learned, note
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.importers.options import ImportOptions
from rulebook.options import given_options
from rulebook.tables.options import ReadOptions

_MODEL = typer.Argument(
    metavar="MODEL", help="A policy (.sql or .xlsx), or a model file of LightGBM or XGBoost."
)
_DATA = typer.Option(
    "--data",
    metavar="DATA",
    help="Rows that show a policy's kinds, or that hold a model's own predictions.",
)


@with_options(options=ImportOptions, reading=ReadOptions)
def command(
    model: Annotated[Path, _MODEL],
    output: OutputPath = None,
    data: Annotated[Path | None, _DATA] = None,
    dialect: Annotated[str | None, typer.Option(help="The dialect of a policy in SQL.")] = None,
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="Take a policy's kinds from here.")
    ] = None,
    table: TableName = None,
    *,
    options: ImportOptions,
    reading: ReadOptions,
) -> None:
    """Turn a policy in SQL or Excel, or a boosted model's file, into rules.

    They give the same answer as the original on every row.
    Pickles are never opened; for scikit-learn, call rulebook.from_model in Python.

    Example:
        rulebook import model.txt --target Status --classes bad,good -o model.rules
    """
    from rulebook.display import counted
    from rulebook.importers.dispatch import import_model
    from rulebook.language.identity import recorded_setting
    from rulebook.policies import import_policy, is_policy

    if is_policy(model):
        rules = import_policy(
            model, data, reading, dialect=dialect, db=db, table=table, **given_options(options)
        )
        emit_learned(rules, output)
        note(
            f"Imported {counted(rules.n_rules, 'rule')} on "
            f"{counted(len(rules.used_inputs), 'input')}."
        )
        if model.suffix.lower() == ".sql":
            note("Rules compare text exactly. `verify --against` runs the original beside them.")
        return
    if dialect or db or table:
        raise RulebookError(
            f"--dialect, --db and --table are for a policy, and {model} is not named .sql or .xlsx."
        )
    rules = import_model(model, data, reading, **given_options(options))
    emit_learned(rules, output)
    trees, inputs = counted(len(rules.lists), "tree"), counted(len(rules.used_inputs), "input")
    note(f"Imported {trees} as {counted(rules.n_rules, 'rule')} on {inputs}.")
    if options.classes is None and rules.target.classes:
        note("The file does not name its classes, so they are 0, 1, ... Name them with --classes.")
    if data is not None:
        note(f"The rules agree with the model's predictions on every row of {data}.")
    elif recorded_setting(rules, "imported_from", "") == "XGBoost":
        note(
            "An XGBoost file does not record `missing=` or `base_margin`. If you used them, "
            "state them with --missing and --exposure. --data proves the rules on the model's "
            "own predictions."
        )
