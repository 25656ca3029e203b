"""Proof that the answer keeps to one direction in an input, or two rows that do not."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import islice

from rulebook.compile.row import Decision, RowScorer
from rulebook.edit.naming import rule_title
from rulebook.errors import RulebookError
from rulebook.ir.conditions import Compare, Constant, Name
from rulebook.ir.model import Model
from rulebook.ir.rules import Combine, Else, Outcome, Rule, RuleList
from rulebook.ir.schema import Kind, Value
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.language.identity import is_card
from rulebook.language.literals import print_name, print_row, print_value
from rulebook.options import given, option_name
from rulebook.solver.monotone import rising_steps

_MOST_SHOWN = 3  # for each input


def level_of(model: Model, outcome: Outcome | Decision) -> float:
    """What must be monotone: the event's share, or the number. Without shares, the decision."""
    classes = model.target.classes
    if not classes:
        return float(outcome.value)
    event = given(model.event_class, len(classes) - 1)
    return outcome.shares[event] if outcome.shares else float(outcome.value == classes[event])


def monotone_findings(model: Model, directions: Mapping[str, int]) -> Iterator[Diagnostic]:
    if directions and model.target.classes and model.event_class is None:
        raise RulebookError(
            "The file does not say whose rate must be monotone. Add a line such as `outcome "
            f"{print_name(model.target.name)} = {print_value(model.target.classes[0])}`, or pass "
            f"{option_name('event')}."
        )
    for name, direction in directions.items():
        found = list(islice(_breaches(model, name, direction), 1000))
        shown = [one for one in found if one.severity is Severity.ERROR][:_MOST_SHOWN] or found[:1]
        proven = f"Proven for every row: {_claim(model, name, direction)}."
        yield from shown or [Diagnostic(Severity.NOTE, "monotone", proven)]


def _breaches(model: Model, name: str, direction: int) -> Iterator[Diagnostic]:
    """An ensemble is monotone if each member is. Only real rows can show that it is not."""
    scorer, seen, codes = model.view(RowScorer), set(), _special_codes(model, name)
    for listed, levels in _levels(model):
        rules: list[Rule | Else] = [*model.overrides, *listed.statements]

        def turns(lower: int, higher: int, levels: list[float] = levels) -> bool:
            return not direction * (levels[higher] - levels[lower]) >= 0

        for step in rising_steps(model, listed, name, turns):
            if (id(listed), step[:2]) in seen or (
                step.row and codes & {step.row.get(name), step.raised}
            ):
                continue
            seen.add((id(listed), step[:2]))
            span = rules[step.higher].span
            if step.row is not None:
                before, after = (
                    scorer.decide(step.row),
                    scorer.decide({**step.row, name: step.raised}),
                )
                if direction * (level_of(model, after) - level_of(model, before)) < 0:
                    message = (
                        f"It is not true that {_claim(model, name, direction)}: this row gets "
                        f"{_answer(model, before)}, and with {print_row([(name, step.raised)])} "
                        f"it gets {_answer(model, after)}."
                    )
                    fix = f"Change one of the two, or fit with {option_name('monotone')}."
                    yield Diagnostic(Severity.ERROR, "monotone", message, span, fix, step.row)
                    continue
            message = f"It could not be proven or disproven that {_claim(model, name, direction)}."
            yield Diagnostic(
                Severity.WARNING, "monotone", message, span, "Look at this rule yourself."
            )


def _special_codes(model: Model, name: str) -> set[Value]:
    """Numbers with a scorecard's band to themselves. Like a blank, they are not in the order."""
    codes: set[Value] = set()
    is_number = any(one.name == name and one.kind is Kind.NUMBER for one in model.inputs)
    for listed in model.lists if is_number and is_card(model) else ():
        for rule in listed.rules:
            match rule.condition:
                case Compare(Name(tested), "=", Constant(code)) if tested == name:
                    codes.add(code)
    return codes


def _levels(model: Model) -> Iterator[tuple[RuleList, list[float]]]:
    """Each list, with what its rules add to the level; NaN where that cannot be compared."""
    ensemble, classes = model.ensemble, model.target.classes
    if ensemble is None:
        yield model.lists[0], [level_of(model, outcome) for outcome in model.outcomes]
        return
    event = model.event_class or 0
    for member in ensemble.members:
        additions = ensemble.member_additions(member, classes)
        levels = [2 * added.get(event, 0.0) - sum(added.values()) for added in additions]
        is_comparable = len(classes) <= 2 or ensemble.combine is not Combine.SUM
        yield (
            member.body,
            [math.nan] * len(model.overrides)
            + (levels if is_comparable else [math.nan] * len(levels)),
        )


def _claim(model: Model, name: str, direction: int) -> str:
    subject = f"the rate of {print_value(model.event.value)}" if model.event else "the prediction"
    return f"{subject} never {'falls' if direction > 0 else 'rises'} as {print_name(name)} rises"


def _answer(model: Model, decision: Decision) -> str:
    level = level_of(model, decision)
    shown = f"{level:.4g}" if decision.shares else print_value(decision.value)
    return shown + ("" if decision.rule is None else f" by {rule_title(decision.rule)}")
