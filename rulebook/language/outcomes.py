"""What rules give and how members combine, checked against the target."""

from __future__ import annotations

import math
from typing import Any

from rulebook.ir.conditions import Constant
from rulebook.ir.rules import Combine, Ensemble, Link, Member, Outcome, RuleList
from rulebook.ir.schema import Input, Kind
from rulebook.ir.source import Span
from rulebook.language.declarations import StatementError, listed_value
from rulebook.language.literals import print_value

# Stands for the target where a plain number is due: a share, a weight, a member's score.
PLAIN_NUMBER = Input("", Kind.NUMBER)
_SHARE_TOLERANCE = 1e-9  # far above the rounding of doubles, far below a printed digit


def read_outcome(tree: Any, answers: Input) -> Outcome:
    """`answers` declares what may follow `then`."""
    value, per_class, reason = tree.children
    given = listed_value(answers, value)
    shares = None if per_class is None else _read_shares(per_class, answers)
    return Outcome(given, shares, None if reason is None else reason.value)


def _read_shares(per_class: Any, answers: Input) -> tuple[float, ...]:
    shares = _read_per_class(per_class, answers)
    span = per_class.children[0].children[1].span
    if not all(0 <= share <= 1 for share in shares):
        raise StatementError("shares", "A share lies between 0 and 1.", span, "Write 30% as 0.3.")
    if abs(sum(shares) - 1) > _SHARE_TOLERANCE:
        fix = "Make them sum to 1, or remove them; `rulebook refit` measures them on data."
        raise StatementError("shares", f"These shares sum to {sum(shares):.10g}, not 1.", span, fix)
    return shares


def _read_per_class(per_class: Any, answers: Input) -> tuple[float, ...]:
    numbers: dict[int, float] = {}
    for pair in per_class.children:
        label, number = pair.children
        if not answers.labels:
            message = "A number per class has no place where the result is a number."
            raise StatementError("wrong-kind", message, label.span, "Give the one number only.")
        code = answers.codes[listed_value(answers, label)]
        if code in numbers:
            message = f"{print_value(label.value)} is given twice."
            raise StatementError("duplicate", message, label.span, "Keep one.")
        numbers[code] = listed_value(PLAIN_NUMBER, number)
    return tuple(numbers.get(code, 0.0) for code in range(len(answers.labels)))


def read_combine(tree: Any, answers: Input, span: Span) -> Ensemble:
    """The ensemble, without its members."""
    how, start, link = tree.children
    combine, link = Combine(how.type.lower()), link and Link(link.type.lower())
    n_classes = len(answers.labels)
    if combine is not Combine.SUM and (start is not None or link):
        message = f"`{combine}` takes no `start` and no `link`."
        raise StatementError("ensemble", message, span, "Remove them, or use `combine sum`.")
    if combine is Combine.VOTE and not n_classes:
        raise StatementError("ensemble", "Only classes can be voted on.", span, "Use `mean`.")
    suited = [Link.SOFTMAX, *[Link.LOGISTIC] * (n_classes == 2)] if n_classes else [Link.EXP]
    if link and link not in suited:
        message = f"`link {link}` does not suit this target."
        raise StatementError("ensemble", message, span, f"Use `link {suited[-1]}`.")
    if not isinstance(start, Constant):
        return Ensemble(combine, (), start and _read_per_class(start, answers), link)
    if n_classes:
        fix = (
            f"Name it, as in: start ({print_value(answers.labels[-1])}: {print_value(start.value)})"
        )
        raise StatementError("ensemble", "Whose score starts here?", start.span, fix)
    return Ensemble(combine, (), (listed_value(PLAIN_NUMBER, start),), link)


def read_member(tree: Any, body: RuleList, combine: Combine, answers: Input) -> Member:
    name, weight, for_class = tree.children
    if for_class is not None and (combine is not Combine.SUM or not answers.labels):
        message = "`for` belongs to classes under `combine sum`."
        raise StatementError("ensemble", message, for_class.span, "Remove it.")
    amount = 1.0 if weight is None else listed_value(PLAIN_NUMBER, weight)
    if amount <= 0 and combine is not Combine.SUM:
        message = f"Under `combine {combine}` a weight is above 0."
        raise StatementError("ensemble", message, weight.span, "Raise it, or remove the member.")
    outcomes = body.outcomes
    if any(outcome.reason is not None for outcome in outcomes):
        message = "No single member decides, so its rules cannot give a reason."
        raise StatementError("ensemble", message, name.span, "Use `because` on an override.")
    is_numeric = for_class is not None or not answers.labels
    if is_numeric and any(math.isinf(amount * float(outcome.value)) for outcome in outcomes):
        raise StatementError("ensemble", "Weight times value is too large.", name.span, "Lower it.")
    return Member(name.name, body, amount, for_class and listed_value(answers, for_class))
