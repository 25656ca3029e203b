"""The result of `check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rulebook.display import counted, json_ready
from rulebook.files import PathLike
from rulebook.ir.source import Span
from rulebook.language.diagnostics import Diagnostic, Severity, render
from rulebook.sequences import SequenceOf


@dataclass(frozen=True, repr=False)
class Findings(SequenceOf[Diagnostic]):
    """Diagnostics in the order of the file. With its `text`, they are shown with their lines."""

    diagnostics: tuple[Diagnostic, ...] = ()
    text: str = ""
    path: PathLike | None = None

    def including(self, more: Iterable[Diagnostic]) -> Findings:
        ordered = sorted((*self, *more), key=lambda found: found.span or Span(0, 0))
        return replace(self, diagnostics=tuple(ordered))

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self if found.severity is Severity.ERROR]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [found for found in self if found.severity is Severity.WARNING]

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def _items(self) -> Sequence[Diagnostic]:
        return self.diagnostics

    def __repr__(self) -> str:
        if not self:
            return "No findings."
        counts = Counter(found.severity for found in self)
        tally = ", ".join(counted(counts[kind], kind) for kind in Severity if counts[kind])
        return f"{render(self, self.text, self.path)}\n\n{tally}."

    def as_json(self) -> dict[str, Any]:
        findings = [
            {
                "severity": found.severity,
                "code": found.code,
                "line": found.span and found.span.line,
                "column": found.span and found.span.column,
                "message": found.message,
                "fix": found.fix,
                "example": found.example and json_ready(found.example),
            }
            for found in self
        ]
        return {"path": self.path and str(self.path), "ok": self.ok, "findings": findings}
