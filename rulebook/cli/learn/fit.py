"""`rulebook fit`: learn rules from a table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulebook.cli.common import (
    LEARNING,
    JsonFlag,
    OutputPath,
    check_json_has_room,
    emit,
    emit_json,
    emit_learned,
    is_file,
    load_model,
    note,
)
from rulebook.cli.options import with_options
from rulebook.errors import RulebookError
from rulebook.tables.options import ReadOptions
from rulebook.trees.options import FitOptions
from rulebook.warehouse.learning import fit_from
from rulebook.warehouse.opening import SourceOptions

if TYPE_CHECKING:
    from rulebook.trees.result import TreeTraining

_LISTED_RULES = 40


@with_options(options=FitOptions, source=SourceOptions, reading=ReadOptions)
def command(
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="A CSV, Parquet or Excel table.")
    ] = None,
    *,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to predict.")
    ] = None,
    output: OutputPath = None,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="BOOK", help="Carry over this file's overrides, lets and tests."),
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option(metavar="BOOK", help="Learn as this file was learned, and keep its handwork."),
    ] = None,
    cp_table: Annotated[
        bool, typer.Option("--cp-table", help="Print the cp table.", rich_help_panel=LEARNING)
    ] = False,
    importance: Annotated[
        bool,
        typer.Option(
            "--importance", help="Print each column's importance.", rich_help_panel=LEARNING
        ),
    ] = False,
    why: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NODE",
            help="Print the path to a node and its candidate splits.",
            rich_help_panel=LEARNING,
        ),
    ] = None,
    as_json: JsonFlag = False,
    options: dict[str, Any],
    source: SourceOptions,
    reading: ReadOptions,
) -> None:
    """Learn a tree or an ensemble from a table, and write it as rules.

    By default this is a CART tree, pruned by cross-validation. Nodes are numbered from 1, as
    `export --to text` shows them.

    Example:
        rulebook fit examples/credit_data.csv --target Status -o credit.rules
    """
    check_json_has_room(as_json, output)
    kept, old = (None if path is None else load_model(path) for path in (keep, like))
    model, training = fit_from(data, target, options, source, reading, kept, old)
    is_tree = hasattr(training, "cp_grid")
    if not is_tree and (cp_table or importance or why):
        raise RulebookError("--cp-table, --importance and --why are for trees and ensembles.")
    if as_json:
        summary = training.as_json(cp_table, why or ()) if is_tree else training.as_json()
        emit_learned(model, output)
        emit_json(summary)
        return
    asked = _asked_for(training, cp_table, importance, why or []) if is_tree else []
    emit_learned(model, output)
    note(str(training))
    if kept is not None:
        note(f"Kept the overrides, lets and tests of {keep}.")
    if model.rule_list:
        note("\n" + training.rules().text(_LISTED_RULES))
    for part in asked:
        (emit if is_file(output) else note)(f"\n{part}")


def _asked_for(
    training: TreeTraining, cp_table: bool, importance: bool, why: list[str]
) -> list[object]:
    """Worked out before the file is written, so that a wrong request leaves it untouched."""
    parts: list[object] = [training.cp_grid()] if cp_table else []
    if importance:
        parts.append(training.importance_grid())
    return [*parts, *map(training.why, why)]
