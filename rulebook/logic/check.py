"""Loading a rule file, and checking all that can be checked without data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

from rulebook.files import PathLike
from rulebook.ir.model import Model
from rulebook.ir.source import Span
from rulebook.language.diagnostics import Diagnostic, RuleFileError, Severity, render
from rulebook.language.parser import read_rules
from rulebook.logic.blanks import blank_findings
from rulebook.logic.idle import idle_findings
from rulebook.logic.partition import partition_findings
from rulebook.memory import bulk_allocation


def read_model(text: str, path: PathLike | None = None) -> Model:
    """The model of a text that has a meaning, even if it breaks its `rules partition` line."""
    reading = read_rules(text)
    if reading.model is None:
        raise RuleFileError(reading.diagnostics, text, path)
    return reading.model


def load_rules(text: str, path: PathLike | None = None) -> Model:
    """The model of a text, unless there is doubt about what its author meant."""
    model = read_model(text, path)
    with bulk_allocation():
        errors = [found for found in partition_findings(model) if found.severity is Severity.ERROR]
    if errors:
        raise RuleFileError(errors, text, path)
    return model
