"""What the commands share: arguments, rule files and the two output streams."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeGuard

import typer

from rulebook.errors import RulebookError
from rulebook.files import atomic_writer, write_text

if TYPE_CHECKING:
    from rulebook.ir.model import Model

FINDING, BAD_INPUT = 1, 2

BookPath = Annotated[Path, typer.Argument(metavar="BOOK", help="A .rules file.")]
OutputPath = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
]
TargetName = Annotated[str, typer.Option(metavar="COL", help="The column to predict.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
DatabaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Count inside this database instead.")
]
TableName = Annotated[str | None, typer.Option(help="The table in that database.")]
ReasonsOption = Annotated[
    int, typer.Option(metavar="N", help="Add this many ranked reasons, as reason_1 and so on.")
]

Command = Callable[..., None]

# A command's help lists its options in these sections.
SECTIONS = EVERYDAY, LEARNING, ENSEMBLES, SOURCE, READING = (
    "Options",
    "More about learning",
    "Ensembles",
    "Databases and large tables",
    "Reading the table",
)


def read_rule_text(path: Path) -> str:
    from rulebook.language import storage

    return storage.read_rule_text(path)


def load_model(path: Path, reasons: int = 0) -> Model:
    """The model in a file. It may fail its own tests, but never silently."""
    from rulebook.edit.reasons import with_reasons
    from rulebook.language.diagnostics import render
    from rulebook.logic.check.run import failing_tests, load_rules

    model = load_rules(text := read_rule_text(path), path)
    if failures := render(failing_tests(model), text, path):
        note(f"{failures}\n")
    return with_reasons(model, reasons)


def rows_source(data: Path | None, db: str | None, table: str | None) -> tuple[Any, str | None]:
    """The file, or the table and its database."""
    if (data is None) == (db is None) or (db is None) != (table is None):
        raise RulebookError("Give either DATA, or both --db URL and --table T.")
    return data or table, db


def is_file(output: Path | None) -> TypeGuard[Path]:
    """Whether `-o` names a file, and not standard output."""
    return output is not None and str(output) != "-"


def check_json_has_room(as_json: bool, output: Path | None) -> None:
    if as_json and not is_file(output):
        raise RulebookError("With --json, give the rule file a place of its own: pass -o BOOK.")


def emit(text: str, output: Path | None = None) -> None:
    """Write a result, ending in a line break, to a file or to standard output."""
    text += "" if text.endswith("\n") else "\n"
    if is_file(output):
        write_text(output, text)
    else:
        sys.stdout.write(text)


def emit_rules(text: str, output: Path | None) -> None:
    from rulebook.language.storage import save_rule_text

    if is_file(output):
        save_rule_text(text, output)
    else:
        emit(text)


def emit_learned(model: Model, output: Path | None) -> None:
    """As `emit_rules`, for rules that were not read from text."""
    from rulebook.language.printer import print_model
    from rulebook.language.validation import validated

    emit_rules(print_model(validated(model)), output)


def emit_each(texts: Iterable[str], output: Path | None, between: str, brackets: str = "") -> None:
    """As `emit` of them all joined, without holding them all."""
    joined = (between * bool(number) + text for number, text in enumerate(texts))
    pieces = chain([brackets[:1]], joined, [brackets[1:], "\n"])
    if not is_file(output):
        sys.stdout.writelines(pieces)
        return
    with atomic_writer(output) as file:
        file.writelines(piece.encode(errors="backslashreplace") for piece in pieces)


def json_text(result: Any) -> str:
    return json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False, default=str)


def emit_json(result: Any, output: Path | None = None) -> None:
    emit(json_text(result), output)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def emit_result(result: Any, as_json: bool, output: Path | None, notes: Iterable[str] = ()) -> None:
    """The notes on standard error, then the result as text or as JSON."""
    for line in notes:
        note(line)
    if as_json:
        emit_json(result.as_json(), output)
    else:
        emit(str(result), output)


def emit_edited(model: Model, book: Path, output: Path | None) -> None:
    """As `emit_rules`. What the edit did not touch stands as it was typed in `book`."""
    from rulebook.edit.formatting import in_layout_of
    from rulebook.language.diagnostics import plain_lines
    from rulebook.language.printer import print_model

    text = print_model(model)
    emit_rules(
        text if model.ensemble else in_layout_of(plain_lines(read_rule_text(book)), text), output
    )
