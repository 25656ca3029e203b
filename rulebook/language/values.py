"""Saying why a constant does not suit the input or the target that it is given for."""

from __future__ import annotations

import math

from rulebook.errors import did_you_mean
from rulebook.ir.schema import Input, Kind, Value
from rulebook.ir.semantics import can_hold
from rulebook.ir.source import Span
from rulebook.language.diagnostics import Diagnostic, error
from rulebook.language.literals import print_name, print_value

_HOLDS = {
    Kind.NUMBER: ("numbers", "Write a number without quotes, such as 30."),
    Kind.LABELS: ("text", "Put it in double quotes."),
    Kind.BOOLEAN: ("true or false", "Write `true` or `false`, without quotes."),
    Kind.DATE: ("dates", "Write a date without quotes, such as 2024-01-31."),
    Kind.TIMESTAMP: ("timestamps", "Write one without quotes, such as 2024-01-31T09:30:00."),
}
_LABELS_SHOWN = 8
# Stands for the target where a plain number is due: a share, a weight, a member's score.
PLAIN_NUMBER = Input("", Kind.NUMBER)


def wrong_value(declared: Input, value: Value, span: Span | None) -> Diagnostic:
    name, shown = print_name(declared.name) if declared.name else "This", print_value(value)
    listed = ", ".join(map(print_value, declared.labels[:_LABELS_SHOWN]))
    listed += ", ..." * (len(declared.labels) > _LABELS_SHOWN)
    if not can_hold(declared, value):
        holds, fix = _HOLDS[declared.value_kind]
        fix = f"Write one of {listed}." if listed else fix
        return error("wrong-kind", f"{name} holds {holds}, not {shown}.", span, fix)
    near = did_you_mean(str(value), (label for label in declared.labels if isinstance(label, str)))
    choice = f"Did you mean {print_value(near)}?" if near else f"Use one of {listed}."
    fix = f"{choice} If it is new, add it to the declaration of {name}."
    return error("unknown-label", f"{shown} is not a label of {name}.", span, fix)


def value_error(
    declared: Input, value: Value, span: Span | None, listed: bool = True
) -> Diagnostic | None:
    """None if the value is of the input's kind and, where a label must be `listed`, it is."""
    if not can_hold(declared, value) or (
        listed and declared.labels and value not in declared.codes
    ):
        return wrong_value(declared, value, span)
    if isinstance(value, float) and not math.isfinite(value):
        return error(
            "constant", f"{value} cannot stand in a rule file.", span, "Use a finite number."
        )
    return None
