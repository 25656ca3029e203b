"""A finding about a rule file, as data and as text."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from rulebook.errors import RulebookError
from rulebook.files import PathLike
from rulebook.ir.evaluation import Row
from rulebook.ir.source import Span
from rulebook.language.literals import print_row

_CONTEXT = 70  # characters of a long line shown on each side of the caret

MAX_ERRORS = 200


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Diagnostic:
    """What is wrong, where, what to try and, for findings of logic, a row that shows it."""

    severity: Severity
    code: str
    message: str
    span: Span | None = None
    fix: str = ""
    example: Row | None = None

    def __str__(self) -> str:
        return render([self])


def error(code: str, message: str, span: Span | None, fix: str = "") -> Diagnostic:
    return Diagnostic(Severity.ERROR, code, message, span, fix)


class RuleFileError(RulebookError):
    """A rule file that cannot be loaded. `diagnostics` holds the findings as data."""

    def __init__(
        self, diagnostics: Sequence[Diagnostic], text: str = "", path: PathLike | None = None
    ) -> None:
        super().__init__(render(diagnostics, text, path))
        self.diagnostics = list(diagnostics)
        self._source = text, path

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleFileError, (self.diagnostics, *self._source)


def plain_lines(text: str) -> str:
    """The text as spans count it: one kind of line end, composed accents, no byte-order mark."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", lines)


def render(diagnostics: Iterable[Diagnostic], text: str = "", path: PathLike | None = None) -> str:
    """Each diagnostic with its line of the text, a caret and the fix."""
    lines = plain_lines(text).split("\n") if text else []
    return "\n\n".join(_render_one(diagnostic, lines, path) for diagnostic in diagnostics)


def _render_one(diagnostic: Diagnostic, lines: list[str], path: PathLike | None) -> str:
    span = diagnostic.span
    place = [str(path)] if path else []
    if span:
        place.append(f"line {span.line}, column {span.column}")
    prefix = f"{', '.join(place)}: " if place else ""
    shown = [f"{prefix}{diagnostic.severity}: {diagnostic.message}"]
    if span and span.line <= len(lines):
        shown += _point_at(lines[span.line - 1], span)
    if diagnostic.example is not None:
        shown.append(f"  example: {print_row(diagnostic.example.items()) or 'any row'}")
    if diagnostic.fix:
        shown.append(f"  fix: {diagnostic.fix}")
    return "\n".join(shown)


def _point_at(line: str, span: Span) -> list[str]:
    start = span.column - 1
    end = start + min(span.width, _CONTEXT)
    left = ("..." if start > _CONTEXT else "") + line[max(0, start - _CONTEXT) : start]
    right = line[end : end + _CONTEXT] + ("..." if len(line) > end + _CONTEXT else "")
    left, marked, right = (_visible(part) for part in (left, line[start:end], right))
    return [
        f"  {span.line} | {left}{marked}{right}".rstrip(),
        f"  {' ' * len(str(span.line))} | {' ' * _width(left)}{'^' * max(1, _width(marked))}",
    ]


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def _width(text: str) -> int:
    """Columns taken on a terminal."""
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
