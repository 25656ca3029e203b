"""Building lists, and making a model that differs from another in one respect."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from rulebook.ir.conditions import Constant, Expression, Name
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, Outcome, Rule, RuleList, Strategy
from rulebook.ir.schema import Label


def numbered_list(conditions: Iterable[Expression], outcome: Outcome) -> RuleList:
    """Rules named r1, r2, ... that, like the else, give this outcome until they get their own."""
    rules = (Rule(f"r{i}", condition, outcome) for i, condition in enumerate(conditions, 1))
    return RuleList(tuple(rules), Else(outcome))


def with_model_outcomes(model: Model, outcomes: Sequence[Outcome]) -> Model:
    """A single list, with these in place of `model.outcomes`."""
    overrides = [replace(r, outcome=new) for r, new in zip(model.overrides, outcomes, strict=False)]
    body = with_outcomes(model.lists[0], outcomes[len(overrides) :])
    return replace(model, overrides=tuple(overrides), body=body)


def with_outcomes(listed: RuleList, outcomes: Sequence[Outcome]) -> RuleList:
    """The list with these in place of `listed.outcomes`."""
    rules = (replace(r, outcome=new) for r, new in zip(listed.rules, outcomes[:-1], strict=True))
    # Beneath a named else, `otherwise` is not printed and repeats it.
    last = outcomes[-2] if listed.has_named_else else outcomes[-1]
    otherwise = replace(listed.otherwise, outcome=last)
    return replace(listed, rules=tuple(rules), otherwise=otherwise)


def with_lists(model: Model, change: Callable[[RuleList], RuleList]) -> Model:
    """With `change` applied to the one list, or to each member's."""
    body = model.body
    if isinstance(body, RuleList):
        return replace(model, body=change(body))
    members = tuple(replace(member, body=change(member.body)) for member in body.members)
    return replace(model, body=replace(body, members=members))


def with_names(part: Any, names: Mapping[str, str | Expression]) -> Any:
    """An expression, or a field of one, with these names replaced."""

    def renamed(node: Expression) -> Expression | None:
        new = names.get(node.name, node.name) if isinstance(node, Name) else None
        return Name(new) if isinstance(new, str) else new

    return rewritten(part, renamed)


def rewritten(part: Any, change: Callable[[Expression], Expression | None]) -> Any:
    """With each outermost part for which `change` gives another in its place."""
    if isinstance(part, tuple):
        return tuple(rewritten(inner, change) for inner in part)
    if isinstance(part, str | bool):
        return part
    if (new := change(part)) is not None or isinstance(part, Name | Constant):
        return part if new is None else new
    return type(part)(*(rewritten(getattr(part, field.name), change) for field in fields(part)))


def with_conditions(model: Model, change: Callable[[Expression], Expression]) -> Model:
    """With `change` applied to the condition of each rule that predicts, overrides aside."""

    def changed(listed: RuleList) -> RuleList:
        rules = (replace(rule, condition=change(rule.condition)) for rule in listed.rules)
        return replace(listed, rules=tuple(rules))

    return with_lists(model, changed)


def with_class_order(
    outcome: Outcome, classes: tuple[Label, ...], new: tuple[Label, ...]
) -> Outcome:
    """With its shares, which are in the order of `classes`, in that of `new`."""
    if outcome.shares is None:
        return outcome
    shares = dict(zip(classes, outcome.shares, strict=True))
    return replace(outcome, shares=tuple(shares.get(label, 0.0) for label in new))


def free_name(name: str, taken: Container[str | None]) -> str:
    while name in taken:
        name += "_"
    return name


def with_final(model: Model, final: Model) -> Model:
    """With a changed `model.final` in its place."""
    if model.strategy is None:
        return final
    return replace(model, strategy=Strategy(final.target, final.lists[0], final.overrides))
