"""From a value set back to the plainest condition that means it."""

from __future__ import annotations

import math

from rulebook.ir.conditions import (
    Compare,
    Constant,
    Expression,
    In,
    IsMissing,
    IsUnlisted,
    Name,
    Or,
    conjunction,
    disjunction,
)
from rulebook.ir.schema import Input, Kind, Value
from rulebook.ir.valuesets import ValueSet, after, before


def phrase(
    declared: Input, values: ValueSet, subject: Expression | None = None
) -> list[Expression]:
    """Conditions that, joined by `and`, match exactly these raw values of the input.

    Under `other as` no condition can tell an unlisted label from its stand-in, so the set's word
    on the stand-in counts for both. `subject` replaces the input's name.
    """
    subject = subject or Name(declared.name)
    present: bool | list[Expression]
    if declared.is_coded:
        present = _phrase_codes(declared, values, subject)
    else:
        present = _phrase_intervals(declared, values, subject) if values.cuts else values.low
    if present is True:
        return [] if values.missing else [IsMissing(subject, negated=True)]
    if present is False:
        return [IsMissing(subject) if values.missing else Constant(False)]
    if values == values.as_compared(declared):
        return present
    if not values.missing:
        return [*present, IsMissing(subject, negated=True)]
    whole = conjunction(present)
    return [Or((*(whole.parts if isinstance(whole, Or) else (whole,)), IsMissing(subject)))]


def bound(declared: Input, cut: float, upper: bool) -> tuple[str, Value]:
    """The comparison that keeps the encoded values up to a cut, or those above it.

    Of `<= cut` and `< the next encoded value`, it takes the one with the shorter constant.
    """
    at, above = declared.decode(cut), declared.decode(after(cut, declared.kind))
    if math.isinf(cut) or (above != math.inf and len(str(above)) < len(str(at))):
        return "<" if upper else ">=", above
    return "<=" if upper else ">", at


def _phrase_intervals(declared: Input, values: ValueSet, subject: Expression) -> list[Expression]:
    if not values.low and (points := _points(declared, values)):
        return [_membership(subject, points, negated=False)]
    if values.low and (points := _points(declared, ~values)):
        return [_membership(subject, points, negated=True)]
    stretches: list[list[Expression]] = []
    for ends in values.intervals():
        limits = [bound(declared, cut, bool(i)) for i, cut in enumerate(ends) if cut is not None]
        stretches.append([Compare(subject, sign, Constant(value)) for sign, value in limits])
    if len(stretches) == 1:
        return stretches[0]
    return [disjunction([conjunction(stretch) for stretch in stretches])]


def _points(declared: Input, values: ValueSet) -> list[Value]:
    """The set's values, if it is nothing but single values."""
    points = []
    for above, up_to in values.intervals():
        if up_to is None or above != before(up_to, declared.kind):
            return []
        points.append(declared.decode(up_to))
    return points


def _phrase_codes(
    declared: Input, values: ValueSet, subject: Expression
) -> bool | list[Expression]:
    labels = declared.labels or (False, True)
    chosen = values.codes(declared.n_codes)
    inside = [code for code in chosen if code < len(labels)]
    outside = sorted(set(range(len(labels))).difference(inside))
    unlisted_matter = bool(declared.labels) and declared.other_as is None
    has_unlisted = len(chosen) > len(inside)
    if not outside and (has_unlisted or not unlisted_matter):
        return True
    if not inside and not (has_unlisted and unlisted_matter):
        return False
    negated = has_unlisted if unlisted_matter else 2 * len(outside) < len(inside) > 3
    is_range = outside and inside and len(inside) == inside[-1] - inside[0] + 1
    with_unlisted = has_unlisted and unlisted_matter
    if declared.kind is Kind.ORDERED and is_range and len(outside if with_unlisted else inside) > 1:
        ends = ((">=", inside[0], 0), ("<=", inside[-1], len(labels) - 1))
        bounds: list[Expression] = [
            Compare(subject, sign, Constant(labels[at])) for sign, at, end in ends if at != end
        ]
        if len(inside) == 1:
            bounds = [_membership(subject, [labels[inside[0]]], negated=False)]
        return [Or((conjunction(bounds), IsUnlisted(subject)))] if with_unlisted else bounds
    return [_membership(subject, [labels[i] for i in (outside if negated else inside)], negated)]


def _membership(subject: Expression, options: list[Value], negated: bool) -> Expression:
    if len(options) == 1:
        return Compare(subject, "!=" if negated else "=", Constant(options[0]))
    return In(subject, tuple(map(Constant, options)), negated)
