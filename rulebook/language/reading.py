"""Single statements as parts of the IR. What the IR can hold is left for `validation` to judge."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from lark import Token

from rulebook.ir.conditions import Constant, Name
from rulebook.ir.model import Example, Fitted, Setting
from rulebook.ir.rules import (
    Combine,
    Ensemble,
    Link,
    Member,
    Outcome,
    RuleList,
    Scale,
    scorecard_of,
)
from rulebook.ir.schema import Event, Input, Kind, Label, Target, TargetKind
from rulebook.ir.semantics import can_hold
from rulebook.language.diagnostics import Diagnostic, error
from rulebook.language.literals import print_value
from rulebook.language.statements import Statement
from rulebook.language.validation import repeats
from rulebook.language.values import PLAIN_NUMBER, value_error

_KINDS = {kind.name.lower(): kind for kind in Kind}
_TARGET_KINDS = {kind.name.lower(): kind for kind in TargetKind} | {"classes": TargetKind.CLASS}


class StatementError(Exception):
    """Ends the reading of one statement. Its argument is the diagnostic."""


def read_target(tree: Any, errors: list[Diagnostic]) -> Target:
    name, form, *stand_ins = tree.children
    kind = _TARGET_KINDS[form.data]
    if kind is TargetKind.CLASS:
        target = Target(name.name, kind, _read_labels(form.children[0]))
    else:
        exposure = form.children[0] if form.children else None
        target = Target(name.name, kind, exposure=exposure and exposure.name)
    read = _with_stand_ins(target.as_input(), stand_ins, errors)
    if (read.missing_as, read.other_as) != (None, None):
        message = "What is predicted takes no `missing as` or `other as`."
        errors.append(error("stand-in", message, name.span, "Remove it."))
    return replace(target, spellings=read.spellings, missing_codes=read.missing_codes)


def read_event(tree: Any, answers: Input | None) -> Event:
    name, value = tree.children
    return Event(
        name.name, as_declared(answers if answers and answers.name == name.name else None, value)
    )


def read_input(tree: Any, errors: list[Diagnostic]) -> Input:
    name, form, *stand_ins = tree.children
    if form.data == "text":  # its labels follow from the whole file
        return _with_stand_ins(Input(name.name, Kind.LABELS, is_text=True), stand_ins, errors)
    kind = _KINDS[form.data]
    plain = Input(name.name, kind, _read_labels(form.children[0]) if kind.has_labels else ())
    return _with_stand_ins(plain, stand_ins, errors)


def _with_stand_ins(plain: Input, stand_ins: list[Any], errors: list[Diagnostic]) -> Input:
    special: dict[Any, Any] = {}
    found: dict[Any, Any] = {}  # what each value is read as; None for missing
    for stand_in in stand_ins:
        first, last = stand_in.children[0], stand_in.children[-1]
        is_special = stand_in.data in ("missing_as", "other_as")
        group, key = (special, str(stand_in.data)) if is_special else (found, first.value)
        if key in group:
            errors.append(
                error("stand-in", "This stand-in is given twice.", first.span, "Keep one.")
            )
        group[key] = None if stand_in.data == "as_missing" else as_declared(plain, last)
    spellings = tuple(pair for pair in found.items() if pair[1] is not None)
    codes = tuple(value for value, label in found.items() if label is None)
    return replace(plain, spellings=spellings, missing_codes=codes, **special)


def _read_labels(values: Any) -> tuple[Label, ...]:
    """Beside a fraction, a whole number is a double too."""
    labels = [constant.value for constant in values.children]
    has_fractions = {type(label) for label in labels} == {int, float}
    return tuple(map(float, labels) if has_fractions else labels)


def as_declared(declared: Input | None, constant: Constant) -> Any:
    """A label as its list has it, and a number as a double. What does not fit stays as it is."""
    value = constant.value
    if declared is None or not can_hold(declared, value):
        return value
    if value in declared.codes:
        return declared.labels[declared.codes[value]]
    return float(value) if declared.kind is Kind.NUMBER else value  # type: ignore[arg-type]


def read_outcome(tree: Any, answers: Input) -> Outcome:
    """`answers` declares what may follow `then`."""
    value, per_class, support, reason, code = tree.children
    if support is not None and _checked(PLAIN_NUMBER, support) < 0:
        raise StatementError(error("shares", "A support is 0 or more.", support.span, "Raise it."))
    shares = None if per_class is None else _read_per_class(per_class, answers)
    return Outcome(
        as_declared(answers, value),
        shares,
        _text(reason),
        _text(code),
        support and float(support.value),
    )


def _read_per_class(per_class: Any, answers: Input) -> tuple[float, ...]:
    numbers: dict[int, float] = {}
    for pair in per_class.children:
        label, number = pair.children
        if not answers.labels:
            message = "A number per class has no place where the result is a number."
            raise StatementError(
                error("wrong-kind", message, label.span, "Give the one number only.")
            )
        code = answers.codes[_checked(answers, label)]
        if code in numbers:
            message = f"{print_value(label.value)} is given twice."
            raise StatementError(error("duplicate", message, label.span, "Keep one."))
        numbers[code] = _checked(PLAIN_NUMBER, number)
    return tuple(numbers.get(code, 0.0) for code in range(len(answers.labels)))


def _checked(declared: Input, constant: Constant) -> Any:
    if found := value_error(declared, constant.value, constant.span):
        raise StatementError(found)
    return as_declared(declared, constant)


def read_combine(tree: Any, answers: Input) -> Ensemble:
    """The ensemble, without its members."""
    how, start, link = tree.children
    if start is not None:
        start = (
            (_checked(PLAIN_NUMBER, start),)
            if isinstance(start, Constant)
            else _read_per_class(start, answers)
        )
    return Ensemble(Combine(how.type.lower()), (), start, link and Link(link.type.lower()))


def read_member(tree: Any, body: RuleList, answers: Input) -> Member:
    name, weight, for_class = tree.children
    amount = 1.0 if weight is None else as_declared(PLAIN_NUMBER, weight)
    return Member(name.name, body, amount, for_class and as_declared(answers, for_class))


def read_test(tree: Any, answers: Input | None, errors: list[Diagnostic]) -> Example:
    name, cells, gives, by = tree.children
    pairs = [cell.children for cell in cells.children]
    errors += repeats((column.name, column.span) for column, _ in pairs)
    row = {
        column.name: value.value if isinstance(value, Constant) else None for column, value in pairs
    }
    rule = by.lower() if isinstance(by, Token) else by.name if isinstance(by, Name) else None
    return Example(name and name.name, tuple(row.items()), as_declared(answers, gives), rule)


def read_fitted(statement: Statement) -> Fitted:
    settings, data_hash, fingerprint = statement.tree.children
    pairs = (setting.children for setting in settings.children) if settings else ()
    options = tuple((name.name, _read_setting(value)) for name, value in pairs)
    return Fitted(options, data_hash and data_hash.value, fingerprint.value, statement.comments)


def _read_setting(setting: Any) -> Setting:
    if isinstance(setting, Constant):
        return setting.value
    return tuple(map(_read_setting, setting.children))


def read_decide(tree: Any) -> Target:
    name, actions = tree.children
    return Target(name.name, TargetKind.CLASS, _read_labels(actions), is_action=True)


def read_scorecard(tree: Any, answers: Input, event: Event | None) -> Ensemble:
    """The scorecard, without its members."""
    base, odds, points, doubling = (_checked(PLAIN_NUMBER, part) for part in tree.children)
    span = tree.children[0].span
    if len(answers.labels) != 2 or event is None or event.value not in answers.labels:
        message = "A scorecard predicts two classes, and needs to know which is the event."
        raise StatementError(error("ensemble", message, span, "Name it in an `outcome` line."))
    if min(odds, doubling) <= 0:
        message = "The odds, and the points that double them, are above 0."
        raise StatementError(error("ensemble", message, span, "Raise them."))
    return scorecard_of(Scale(points, odds, doubling, 1 - answers.codes[event.value]), base, ())


def read_points(tree: Any, body: RuleList, safe: Label) -> Member:
    name, reason, code = tree.children
    return Member(name.name, body, for_class=safe, reason=_text(reason), code=_text(code))


def _text(token: Token | None) -> str | None:
    return None if token is None else str(token.value)
