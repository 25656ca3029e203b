"""Loading a rule file, and checking all that can be checked without data.

Loading refuses only what leaves the author's intent in doubt: errors of syntax, name and kind, and
a broken `rules partition`. Failing tests and rules that never decide are errors of `check`, but
their meaning is clear, and the commands that mend them must be able to open the file.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from rulebook.compile.row import Decision, RowScorer
from rulebook.edit.event import with_event
from rulebook.edit.naming import rule_title
from rulebook.files import PathLike
from rulebook.ir.model import Example, Model
from rulebook.ir.schema import Label
from rulebook.language.diagnostics import Diagnostic, RuleFileError, Severity
from rulebook.language.identity import holds_handwork
from rulebook.language.literals import print_name, print_value
from rulebook.language.parser import read_rules
from rulebook.logic.check.actions import unreached_actions
from rulebook.logic.check.bands import band_findings
from rulebook.logic.check.findings import Findings
from rulebook.logic.check.missing import missing_findings
from rulebook.logic.check.monotone import monotone_findings
from rulebook.logic.check.partition import partition_findings
from rulebook.logic.check.unreachable import unreachable_findings
from rulebook.memory import bulk_allocation
from rulebook.tables.directions import monotone_directions, recorded_directions


def read_model(text: str, path: PathLike | None = None) -> Model:
    """The model of a text that has a meaning, even if it breaks its `rules partition` line."""
    model, diagnostics, draft = read_rules(text)
    if model is None:
        raise RuleFileError([*diagnostics, *(refusals(draft) if draft else ())], text, path)
    return model


def load_rules(text: str, path: PathLike | None = None) -> Model:
    model = read_model(text, path)
    if errors := refusals(model):
        raise RuleFileError(errors, text, path)
    return model


def refusals(model: Model) -> list[Diagnostic]:
    """The findings of logic that stop a file from loading."""
    with bulk_allocation():
        return Findings(model.view(partition_findings)).errors


def check_text(
    text: str, path: PathLike | None = None, monotone: Any = (), event: Label | None = None
) -> tuple[Findings, Model | None]:
    """Every finding in one run, and the model if the text has a meaning."""
    model, diagnostics, draft = read_rules(text, as_trees=not holds_handwork(text))
    findings = Findings(tuple(diagnostics), text, path)
    if checked := model or draft:
        findings = findings.including(
            check_model(with_event(model, event), monotone) if model else check_model(checked, None)
        )
    return findings, model


def check_model(model: Model, monotone: Any = ()) -> Findings:
    """The directions that the fit kept to are checked too, unless `monotone` is None."""
    directions = (
        {}
        if monotone is None
        else recorded_directions(model) | monotone_directions(monotone, model.inputs, "The file")
    )
    with bulk_allocation():
        checks = (unreachable_findings, missing_findings, band_findings)
        found = [one for stage in model.stages for check in checks for one in check(stage)]
        found += unreached_actions(model, {one.span for one in found})
        once = {(one.span, one.message): one for one in found}  # both stages have the same lets
        return Findings(model.view(partition_findings)).including(
            [
                *once.values(),
                *failing_tests(model),
                *monotone_findings(model.predicting, directions),
            ]
        )


def tested_answer(model: Model, test: Example) -> Decision:
    """The prediction or the action for a test's row, whichever it is about."""
    decision = model.view(RowScorer).decide(dict(test.row))
    return decision.final if model.tests_action(test) else decision


def failing_tests(model: Model) -> Iterator[Diagnostic]:
    for test in model.tests:
        decision, row = tested_answer(model, test), dict(test.row)
        if _gives(model, decision, test.gives) and test.by in (None, decision.rule):
            continue
        subject = "This test" if test.name is None else f"The test {print_name(test.name)}"
        message = (
            f"{subject} fails: it expects {_answer(test.gives, test.by)}, "
            f"but the row gets {_answer(decision.value, decision.rule)}."
        )
        fix = "Correct the rules or, if the change is meant, the test."
        yield Diagnostic(Severity.ERROR, "test", message, test.span, fix, row)


def _gives(model: Model, decision: Decision, expected: Label) -> bool:
    if model.ensemble and decision.rule is None and not model.target.classes:
        return math.isclose(float(decision.value), float(expected), abs_tol=1e-12)  # it is a sum
    return decision.value == expected


def _answer(value: Label, rule: str | None) -> str:
    return print_value(value) + ("" if rule is None else f" by {rule_title(rule)}")
