"""What the commands share: arguments, options declared elsewhere, and the two output streams."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import json
import sys
import types
import typing
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulebook.errors import RulebookError
from rulebook.files import write_text

if TYPE_CHECKING:
    from rulebook.ir.model import Model

FINDING, BAD_INPUT = 1, 2

BookPath = Annotated[Path, typer.Argument(metavar="BOOK", help="A .rules file.")]
OutputPath = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

Command = Callable[..., None]


def read_rule_text(path: Path) -> str:
    from rulebook.language import storage

    return storage.read_rule_text(path)


def load_model(path: Path) -> Model:
    """The model in a file. It may fail its own tests, but never silently."""
    from rulebook.language.diagnostics import render
    from rulebook.logic.check import failing_tests, load_rules

    model = load_rules(text := read_rule_text(path), path)
    if failures := render(failing_tests(model), text, path):
        note(f"{failures}\n")
    return model


def emit(text: str, output: Path | None = None) -> None:
    """Write a result, ending in a line break, to a file or to standard output."""
    text += "" if text.endswith("\n") else "\n"
    if output is None or str(output) == "-":
        sys.stdout.write(text)
    else:
        write_text(output, text)


def emit_model(model: Model, output: Path | None) -> None:
    from rulebook.language.printer import print_model
    from rulebook.language.storage import save_model

    if output is None or str(output) == "-":
        emit(print_model(model))
    else:
        save_model(model, output)


def emit_learned(model: Model, output: Path | None) -> None:
    """As `emit_model`, for rules that owe nothing to the file that they replace."""
    from rulebook.language.storage import set_aside_handwork

    if output is not None and (copy := set_aside_handwork(output)):
        note(f"{output} had been edited by hand; that version is now in {copy}.")
    emit_model(model, output)


def emit_json(result: Any, output: Path | None = None) -> None:
    emit(json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False, default=str), output)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def with_options(**groups: type) -> Callable[[Command], Command]:
    """Give a command a dashed option for each field of these dataclasses.

    The command receives each group, filled in, under its keyword. A field's metadata may hold
    `help`, `metavar`, `parse` (from the option's text to the value) and `cli=False`.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters
        parameters = [parameter for name, parameter in own.items() if name not in groups]
        options = {
            keyword: [
                _Option(field, typing.get_type_hints(group)[field.name])
                for field in dataclasses.fields(group)
                if field.metadata.get("cli", True) and field.name not in own
            ]
            for keyword, group in groups.items()
        }
        parameters += (option.parameter() for fields in options.values() for option in fields)

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            for keyword, fields in options.items():
                given = [(option, arguments.pop(option.field.name)) for option in fields]
                values = {o.field.name: o.read(value) for o, value in given if value is not None}
                arguments[keyword] = groups[keyword](**values)
            command(**arguments)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


class _Option:
    """A dataclass field as an option. Left out, it keeps the field's default."""

    def __init__(self, field: dataclasses.Field[Any], hint: Any) -> None:
        self.field = field
        is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
        self._forms = [
            f for f in (typing.get_args(hint) if is_union else [hint]) if f is not type(None)
        ]

    def _type(self) -> Any:
        if "parse" in self.field.metadata:
            return str
        lists = [f for f in self._forms if typing.get_origin(f) in (tuple, list, Sequence)]
        if lists and all(form in lists or form is str for form in self._forms):
            item = typing.get_args(lists[0])[0]
            return list[item if item in (int, float) else str]  # type: ignore[misc]
        return self._forms[0] if self._forms in ([bool], [int], [float]) else str

    def parameter(self) -> inspect.Parameter:
        name, default, about = self.field.name, self.field.default, self.field.metadata
        flag = "--" + name.replace("_", "-")
        has_default = isinstance(default, str | int | float) and default is not False
        option = typer.Option(
            f"{flag}/--no-{flag[2:]}" if self._type() is bool and default is not False else flag,
            help=about.get("help"),
            metavar=about.get("metavar"),
            show_default=str(default) if has_default else False,
        )
        annotation = Annotated[self._type() | None, option]  # type: ignore[valid-type]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def read(self, given: Any) -> Any:
        if isinstance(given, list):
            return tuple(given)
        if "parse" in self.field.metadata:
            try:
                return self.field.metadata["parse"](given)
            except RulebookError:
                raise
            except ValueError:
                flag, usage = self.field.name.replace("_", "-"), self.field.metadata["help"]
                raise RulebookError(f"--{flag} cannot be `{given}`. {usage}") from None
        for number in (int, float):  # an option such as `int | str` is a number if it reads as one
            if isinstance(given, str) and number in self._forms:
                try:
                    return number(given)
                except ValueError:
                    continue
        return given
