"""The `rulebook` command: finds the subcommand, and turns failures into messages and exit codes."""

from __future__ import annotations

import functools
import gc
import importlib
import inspect
import io
import keyword
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from rulebook import __version__
from rulebook.cli.common import BAD_INPUT, SECTIONS, Command, is_file, note
from rulebook.errors import RulebookError
from rulebook.options import command_line

_GROUPS = {
    "learn": ("fit", "distill", "scorecard", "mine", "import", "crossval", "compile"),
    "apply": ("predict", "explain", "export", "verify"),
    "edit": ("check", "fmt", "simplify", "diff", "refit", "move-cut", "grow", "prune"),
    "review": ("evaluate", "cutoff", "monitor", "slices", "report"),
}
_JOBS = {
    "learn": "Learn rules, or take them over",
    "apply": "Score, explain and ship",
    "edit": "Edit and check",
    "review": "Measure and decide",
}
COMMANDS = {name: group for group, names in _GROUPS.items() for name in names}
# The one input that a command's output may replace: a rule file, by its next version.
_REWRITTEN = {
    "move-cut": "book",
    "grow": "book",
    "prune": "book",
    "fit": "keep",
    "distill": "keep",
    "scorecard": "keep",
    "mine": "existing",
    "simplify": "book",
    "refit": "book",
    "cutoff": "book",
}
_CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE ended

_ABOUT = """Turn data into rules that people can read, edit, audit and run anywhere.

Exit codes: 0 fine; 1 a finding of check, diff, verify or monitor; 2 bad input or usage.

Example:
    rulebook fit examples/credit_data.csv --target Status -o credit.rules
    rulebook export credit.rules --to sql --table loans -o credit.sql
"""


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for group, names in _GROUPS.items():
            with formatter.section(_JOBS[group]):
                formatter.write_dl([(name, self.commands[name].short_help) for name in names])


class _InSections(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {name: [] for name in ("Arguments", *SECTIONS)}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else SECTIONS[0]
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """The application, with only the command that the arguments name if they name one."""
    app = typer.Typer(
        cls=_ByJob,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=_keeping_examples(_ABOUT))(_root)
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        file = name.replace("-", "_") + "_" * keyword.iskeyword(name)
        module = importlib.import_module(f"rulebook.cli.{COMMANDS[name]}.{file}")
        about = _keeping_examples(inspect.getdoc(module.command) or "")
        app.command(name, cls=_InSections, help=about, short_help=about.partition("\n")[0])(
            _guarded(name, module.command)
        )
    return app


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"rulebook {__version__}")
        raise typer.Exit()


_VERSION = typer.Option("--version", callback=_show_version, help="Show the version and exit.")


def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Holds the options that come before a command."""


def _keeping_examples(about: str) -> str:
    """Marks paragraphs with indented lines so that the help does not rewrap them."""
    paragraphs = about.split("\n\n")
    return "\n\n".join(f"\b\n{p}" if "\n " in f"\n{p}" else p for p in paragraphs)


def _protect_inputs(name: str, arguments: dict[str, Any]) -> None:
    output = arguments.get("output")
    if output is None or not os.path.isfile(output):
        return
    for key, given in arguments.items():
        for path in given if isinstance(given, list | tuple) else [given]:
            is_input = isinstance(path, Path) and key not in (
                "output",
                "like",
                _REWRITTEN.get(name),
            )
            if is_input and _is_same_file(path, output):
                raise RulebookError(f"-o would overwrite the input {path}. Choose another file.")


def _is_same_file(given: Path, output: Path) -> bool:
    with suppress(OSError, ValueError):
        found = os.fstat(sys.stdin.fileno()) if str(given) == "-" else given.stat()
        return os.path.samestat(found, output.stat())
    return False


def _sparing_handwork(output: Path | None) -> AbstractContextManager[None]:
    if not is_file(output):
        return nullcontext()
    from rulebook.language.storage import keeping_handwork

    return keeping_handwork(output, note)


def _as_typed(given: Any) -> Any:
    """Text that the locale could not decode, as UTF-8. Paths keep their bytes."""
    if isinstance(given, list | tuple):
        return type(given)(map(_as_typed, given))
    return (
        given.encode(errors="surrogateescape").decode(errors="replace")
        if isinstance(given, str)
        else given
    )


def _guarded(name: str, command: Command) -> Command:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            try:
                _protect_inputs(name, arguments)
                with command_line(), _sparing_handwork(arguments.get("output")):
                    command(**{key: _as_typed(given) for key, given in arguments.items()})
            finally:
                sys.stdout.flush()
        except RulebookError as error:
            note(str(error) if hasattr(error, "diagnostics") else f"error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        except MemoryError:
            note("error: out of memory. Use fewer rows or columns, or a smaller model.")
            raise typer.Exit(BAD_INPUT) from None
        except OSError as error:
            sys.stdout = io.StringIO()  # what is still buffered would fail again at exit
            if isinstance(error, BrokenPipeError):
                raise typer.Exit(_CLOSED_PIPE) from None
            note(f"error: {error.filename or 'input or output failed'}: {error.strerror or error}.")
            raise typer.Exit(BAD_INPUT) from None

    return run


def main() -> None:
    if sys.stdout is None:  # closed; a command that writes only files can still run
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(io.FileIO(os.open(os.devnull, os.O_RDONLY), "w"))
        )
    sys.stderr = sys.stderr or io.StringIO()
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwind on termination, as on Ctrl-C, so that no half-written file stays behind.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Imports and parsing make many objects and few cycles; frequent collections only cost time.
    gc.set_threshold(200_000)
    try:
        build_app(sys.argv[1:])(prog_name="rulebook")
    except Exception as error:  # Python would exit with 1, which means a finding
        if sys.flags.dev_mode:
            raise
        note(
            f"error: rulebook failed with {type(error).__name__}: {error}. This is a fault of "
            "ours; PYTHONDEVMODE=1 shows where."
        )
        sys.exit(BAD_INPUT)
