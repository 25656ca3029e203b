"""The `predict` and `input` statements, and constants checked against what they declare."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

from lark import Tree

from rulebook.errors import did_you_mean
from rulebook.ir.conditions import Constant
from rulebook.ir.meaning import can_hold
from rulebook.ir.schema import Input, Kind, Label, Target, TargetKind, Value, kind_of
from rulebook.ir.source import Span
from rulebook.language.diagnostics import Diagnostic, error
from rulebook.language.literals import print_name, print_value

_KINDS = {kind.name.lower(): kind for kind in Kind}
_TARGET_KINDS = {kind.name.lower(): kind for kind in TargetKind} | {"classes": TargetKind.CLASS}
_HOLDS = {
    Kind.NUMBER: ("numbers", "Write a number without quotes, such as 30."),
    Kind.LABELS: ("text", "Put it in double quotes."),
    Kind.BOOLEAN: ("true or false", "Write `true` or `false`, without quotes."),
    Kind.DATE: ("dates", "Write a date without quotes, such as 2024-01-31."),
    Kind.TIMESTAMP: ("timestamps", "Write one without quotes, such as 2024-01-31T09:30:00."),
}
_LABELS_SHOWN = 8


class StatementError(Exception):
    """Ends the reading of one statement."""

    def __init__(self, code: str, message: str, span: Span | None, fix: str) -> None:
        self.diagnostic = error(code, message, span, fix)


def read_target(tree: Tree[Any]) -> Target:
    name, form = cast(list[Any], tree.children)
    kind = _TARGET_KINDS[form.data]
    if kind is TargetKind.CLASS:
        return Target(name.name, kind, _read_labels(form.children[0]))
    exposure = form.children[0] if form.children else None
    return Target(name.name, kind, exposure=exposure and exposure.name)


def read_input(tree: Tree[Any], errors: list[Diagnostic]) -> Input:
    name, form, *stand_ins = cast(list[Any], tree.children)
    kind = _KINDS[form.data]
    plain = Input(name.name, kind, _read_labels(form.children[0]) if kind.has_labels else ())
    special: dict[str, Any] = {}
    spellings: dict[Label, Label] = {}
    for stand_in in stand_ins:
        try:
            _add_stand_in(plain, stand_in, special, spellings)
        except StatementError as problem:
            errors.append(problem.diagnostic)
    return replace(plain, spellings=tuple(spellings.items()), **special)


def _add_stand_in(
    plain: Input, stand_in: Any, special: dict[str, Any], spellings: dict[Label, Label]
) -> None:
    first, last = stand_in.children[0], stand_in.children[-1]
    if stand_in.data != "missing_as" and not plain.kind.has_labels:
        message = f"Only labels have this stand-in, and {print_name(plain.name)} has none."
        raise StatementError("stand-in", message, first.span, "Remove it; `missing as` is allowed.")
    value = listed_value(plain, last)
    if stand_in.data in special or first.value in (spellings if first is not last else ()):
        raise StatementError("stand-in", "This stand-in is given twice.", first.span, "Keep one.")
    if first is last:
        special[str(stand_in.data)] = value
    elif held_value(plain, first) in plain.codes:
        message = f"{print_value(first.value)} is a listed label, so it cannot stand for another."
        raise StatementError("stand-in", message, first.span, "Take it out of the list of labels.")
    else:
        spellings[first.value] = value


def _read_labels(values: Any) -> tuple[Label, ...]:
    labels: dict[Any, None] = {}
    kind = kind_of(values.children[0].value)
    for constant in values.children:
        if kind_of(constant.value) is not kind or kind in (Kind.DATE, Kind.TIMESTAMP):
            message = "The labels of a list are all text, all numbers, or true and false."
            raise StatementError("wrong-kind", message, constant.span, "Put each in double quotes.")
        if constant.value in labels:
            message = f"{print_value(constant.value)} is listed twice."
            raise StatementError("duplicate", message, constant.span, "Keep one.")
        labels[constant.value] = None
    has_fractions = any(isinstance(label, float) for label in labels)
    return tuple(dict.fromkeys(map(float, labels))) if has_fractions else tuple(labels)


def held_value(declared: Input, constant: Constant) -> Any:
    """The constant's value, which must be of the input's kind."""
    if not can_hold(declared, constant.value):
        raise wrong_value(declared, constant.value, constant.span)
    return constant.value


def listed_value(declared: Input, constant: Constant) -> Any:
    """As `held_value`, but a label must also be listed; it comes back as the list has it."""
    value = held_value(declared, constant)
    if not declared.labels:
        return float(value) if declared.kind is Kind.NUMBER else value
    if value not in declared.codes:
        raise wrong_value(declared, value, constant.span)
    return declared.labels[declared.codes[value]]


def wrong_value(declared: Input, value: Value, span: Span | None) -> StatementError:
    name, shown = print_name(declared.name) if declared.name else "This", print_value(value)
    listed = ", ".join(map(print_value, declared.labels[:_LABELS_SHOWN]))
    listed += ", ..." * (len(declared.labels) > _LABELS_SHOWN)
    if not can_hold(declared, value):
        holds, fix = _HOLDS[declared.value_kind]
        fix = f"Write one of {listed}." if listed else fix
        return StatementError("wrong-kind", f"{name} holds {holds}, not {shown}.", span, fix)
    near = did_you_mean(str(value), (label for label in declared.labels if isinstance(label, str)))
    choice = f"Did you mean {print_value(near)}?" if near else f"Use one of {listed}."
    fix = f"{choice} If it is new, add it to the declaration of {name}."
    return StatementError("unknown-label", f"{shown} is not a label of {name}.", span, fix)
