"""What `check --data` adds: rules with no rows or few, and figures that the rows contradict."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from rulebook.display import counted, listing
from rulebook.edit.cutoffs import INCOMPLETE
from rulebook.edit.naming import rule_title, title
from rulebook.errors import RulebookError
from rulebook.evaluation.evaluate import measure_rules
from rulebook.evaluation.per_rule import (
    Estimate,
    RuleFigures,
    RuleTable,
    counted_rules,
    show_observed,
)
from rulebook.evaluation.tally import weights_column
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, Ensemble, Rule, RuleList
from rulebook.ir.schema import TargetKind
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.language.identity import recorded_weights
from rulebook.language.literals import print_name, print_value
from rulebook.options import given
from rulebook.scoring.predict import predictor_of
from rulebook.tables.directions import recorded_directions
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform

_ROUNDING, _NOTICEABLE = 5e-4, 1e-2  # differences, as parts of a figure


def data_findings(
    model: Model, data: Any, reading: ReadOptions | None = None
) -> Iterator[Diagnostic]:
    """Warnings and notes only: a table is a sample, and proves no rule wrong."""
    source = open_table(data, reading)
    if source.n_rows == 0:
        raise RulebookError(f"{source.origin.title} has no rows to check the rules against.")
    if model.final.target.is_action:
        yield from _idle_actions(model, source)
    if model.target.is_action:
        return
    measured, body = measure_rules(model, source), model.body
    statements: list[Rule | Else] = list(model.overrides)
    if isinstance(body, RuleList):
        statements += body.rules if body.partition else (*body.rules, body.otherwise)
    else:
        yield from _idle_in_members(model, body, source)
    for number, (statement, figures) in enumerate(zip(statements, measured, strict=False)):
        if figures.rows == 0 or (figures.thin and number >= len(model.overrides)):
            yield _few_rows(statement, figures)
    if recorded_weights(model) and not weights_column(None, source.names, model):
        yield _note(
            "The table lacks the weights of the fit, so the rules' figures were not checked."
        )
    elif any(figures.known for figures in measured):
        yield from _stale_figures(model, statements, measured)
    elif any(figures.rows for figures in measured):
        name = print_name(model.target.name)
        yield _note(f"The table has no values of {name}, so the rules' figures were not checked.")
    yield from map(_note, source.origin.notes)


def _idle_actions(model: Model, source: RawTable) -> Iterator[Diagnostic]:
    final, scores = model.final, predictor_of(model).score(conform(source, model.used_inputs))
    rows = np.bincount(scores.final.rule, minlength=len(final.rule_names)).tolist()
    for rule, figures in zip(final.named_rules, counted_rules(final, rows), strict=False):
        if not figures.rows and rule.name != INCOMPLETE:  # `cutoff` writes it for rows to come
            yield _few_rows(rule, figures)


def _note(message: str) -> Diagnostic:
    return Diagnostic(Severity.NOTE, "data", message)


def _few_rows(statement: Rule | Else, figures: RuleFigures) -> Diagnostic:
    subject = f"On this table, {rule_title(figures.name)}"
    if figures.rows == 0:
        fix = "Check its thresholds and units, unless it is there for rare cases."
        message = f"{subject} never fires."
        return Diagnostic(Severity.WARNING, "never-fires", message, statement.span, fix)
    fix = "Treat its figures with care, or merge it with a neighbour."
    message = f"{subject} rests on only {counted(figures.rows, 'row')}."
    return Diagnostic(Severity.WARNING, "few-rows", message, statement.span, fix)


def _stale_figures(
    model: Model, statements: list[Rule | Else], measured: RuleTable
) -> Iterator[Diagnostic]:
    """On new rows a figure may be off by chance; on the rows that it came from, it may not."""
    kind, is_exact = model.target.kind, _is_their_table(model, measured)
    # Rules that a monotone fit pooled state the figure of all their rows together.
    given_to = Counter(model.outcomes if recorded_directions(model) else ())
    first = 0 if model.target.classes else len(model.overrides)  # an override's number is policy
    for statement, figures in list(zip(statements, measured, strict=False))[first:]:
        shown, is_pooled = figures.shown, given_to[figures.outcome] > 1
        if not is_pooled and (
            shown.contradicted or (is_exact and _agrees(shown, _NOTICEABLE) is False)
        ):
            name = rule_title(figures.name)
            stated, observed = (show_observed(kind, v) for v in (shown.stated, shown.observed))
            if model.target.classes:
                label = print_value(given(measured.event, figures.outcome.value))
                claim = f"The shares of {name} no longer fit: it states {stated} {label}"
            else:
                claim = f"The value of {name} no longer fits: it states {stated}"
            message = f"{claim}, and its {counted(figures.known, 'row')} show {observed}."
            fix = "Run `rulebook refit` to measure the rules again."
            yield Diagnostic(Severity.WARNING, "stale", message, statement.span, fix)


def _is_their_table(model: Model, measured: RuleTable) -> bool:
    """Whether too many figures agree to the last digit for that to be chance."""
    if model.target.kind not in (TargetKind.CLASS, TargetKind.NUMBER):
        return False  # rates are shrunk towards the overall rate, and never quite agree
    telling = [figures for figures in measured if not figures.thin and figures.stated not in (0, 1)]
    agreeing = sum(bool(_agrees(figures.shown, _ROUNDING)) for figures in telling)
    return agreeing > 0 and 4 * agreeing >= len(telling)


def _agrees(figures: Estimate, tolerance: float) -> bool | None:
    if figures.stated is None or figures.as_fitted is None:
        return None
    return math.isclose(figures.stated, figures.as_fitted, rel_tol=tolerance)


def _idle_in_members(model: Model, ensemble: Ensemble, source: RawTable) -> Iterator[Diagnostic]:
    """One warning in all: members have small rules by design."""
    reached = predictor_of(model).member_rules(conform(source, model.used_inputs))
    idle = [
        (member, member.body.rules[number])
        for member, rules in zip(ensemble.members, reached.T, strict=True)
        for number in np.setdiff1d(np.arange(len(member.body.rules)), rules).tolist()
    ]
    if idle:
        names = listing([f"{title(rule)} in {print_name(member.name)}" for member, rule in idle], 5)
        message = f"On this table, {counted(len(idle), 'rule')} of members never fired: {names}."
        fix = "That is usual for a table smaller than the one they were fitted on."
        yield Diagnostic(Severity.WARNING, "never-fires", message, idle[0][1].span, fix)
