"""What `check --data` adds: rules with no rows or few, and figures that the rows contradict."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rulebook.ir.model import Model
from rulebook.ir.rules import Else, Ensemble, Rule, RuleList
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.language.printer import print_name, print_value
from rulebook.logic.naming import listing, rule_title, title
from rulebook.scoring.display import counted
from rulebook.scoring.evaluation import measure_rules
from rulebook.scoring.metrics_rules import RuleFigures, show_observed
from rulebook.scoring.predict import predictor_of
from rulebook.scoring.refit import recorded_weights
from rulebook.tables.options import ReadOptions
from rulebook.tables.sources import source_of
from rulebook.tables.typed import conform


def data_findings(
    model: Model, data: Any, reading: ReadOptions | None = None
) -> Iterator[Diagnostic]:
    """Warnings and notes only: a table is a sample, and proves no rule wrong."""
    source = source_of(data, reading)
    measured, body = measure_rules(model, source), model.body
    statements: list[Rule | Else] = list(model.overrides)
    if isinstance(body, RuleList):
        statements += body.rules if body.partition else (*body.rules, body.otherwise)
    else:
        yield from _idle_in_members(model, body, source)
    weighted = recorded_weights(model) is not None
    for number, (statement, figures) in enumerate(zip(statements, measured, strict=False)):
        is_override = number < len(model.overrides)
        if figures.rows == 0 or (figures.thin and not is_override):
            yield _few_rows(statement, figures)
        # An override's number is policy, and weighted figures are not those of real rows.
        if figures.contradicted and not weighted and (model.target.classes or not is_override):
            yield _stale(model, statement, figures)
    if weighted:
        yield _note("The rules were fitted with weights, so their figures were not checked.")
    elif (
        measured
        and not any(figures.known for figures in measured)
        and any(f.rows for f in measured)
    ):
        name = print_name(model.target.name)
        yield _note(f"The table has no values of {name}, so the rules' figures were not checked.")
    yield from map(_note, source.origin.notes)


def _note(message: str) -> Diagnostic:
    return Diagnostic(Severity.NOTE, "data", message)


def _few_rows(statement: Rule | Else, figures: RuleFigures) -> Diagnostic:
    name = rule_title(figures.name)
    if figures.rows == 0:
        code, message = "never-fires", f"On this table, {name} never fires."
        fix = "Check its thresholds and units, unless it is there for rare cases."
    else:
        code, message = (
            "few-rows",
            f"On this table, {name} rests on only {counted(figures.rows, 'row')}.",
        )
        fix = "Treat its figures with care, or merge it with a neighbour."
    return Diagnostic(Severity.WARNING, code, message, statement.span, fix)


def _stale(model: Model, statement: Rule | Else, figures: RuleFigures) -> Diagnostic:
    kind, name = model.target.kind, rule_title(figures.name)
    stated, observed = (show_observed(kind, value) for value in (figures.stated, figures.observed))
    if model.target.classes:
        claim = f"The shares of {name} no longer fit: it states {stated} {print_value(figures.outcome.value)}"
    else:
        claim = f"The value of {name} no longer fits: it states {stated}"
    message = f"{claim}, and its {counted(figures.known, 'row')} show {observed}."
    fix = "Run `rulebook refit` to measure the rules again."
    return Diagnostic(Severity.WARNING, "stale", message, statement.span, fix)


def _idle_in_members(model: Model, ensemble: Ensemble, source: Any) -> Iterator[Diagnostic]:
    """One warning in all: members have small rules by design."""
    reached = predictor_of(model).member_rules(conform(source, model.used_inputs))
    idle = [
        (member, member.body.rules[number])
        for member, rules in zip(ensemble.members, reached.T, strict=True)
        for number in np.setdiff1d(np.arange(len(member.body.rules)), rules).tolist()
    ]
    if idle:
        names = [f"{title(rule)} of {print_name(member.name)}" for member, rule in idle]
        message = f"On this table, {counted(len(idle), 'rule')} of members never fired: {listing(names, 5)}."
        fix = "That is usual for a table smaller than the one they were fitted on."
        yield Diagnostic(Severity.WARNING, "never-fires", message, idle[0][1].span, fix)
