"""Rules as plain records, for reading."""

from __future__ import annotations

from dataclasses import dataclass

from rulebook.ir.model import Model
from rulebook.ir.rules import Else, Rule
from rulebook.ir.schema import Label
from rulebook.language.printer import print_expression


@dataclass(frozen=True)
class RuleView:
    """One rule, with its whole condition as text. An else has none."""

    name: str
    condition: str | None
    value: Label
    shares: dict[Label, float] | None
    reason: str | None
    code: str | None
    comment: str
    is_override: bool
    is_action: bool  # of a `decide` list


def views_of(model: Model) -> tuple[RuleView, ...]:
    """In the order in which they are tried. An ensemble's members decide nothing alone."""
    views = []
    for stage in model.stages:
        listed = stage.rule_list
        statements: list[Rule | Else] = [*stage.named_rules]
        statements += [listed.otherwise] if listed and not listed.has_named_else else []
        for number, (name, one) in enumerate(zip(stage.rule_names, statements, strict=False)):
            outcome = one.outcome
            views.append(
                RuleView(
                    name,
                    print_expression(one.condition)
                    if isinstance(one, Rule) and not one.is_named_else
                    else None,
                    outcome.value,
                    None
                    if outcome.shares is None
                    else dict(zip(stage.target.classes, outcome.shares, strict=True)),
                    outcome.reason,
                    outcome.code,
                    "\n".join(line.strip() for line in one.comments.lines).strip(),
                    number < len(stage.overrides),
                    stage.target.is_action,
                )
            )
    return tuple(views)
