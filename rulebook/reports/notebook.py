"""A model as a notebook shows it: a table of its rules."""

from __future__ import annotations

import html
from itertools import islice
from typing import Any

from rulebook.compile.outline import Counts
from rulebook.display import counted, decimals, percent
from rulebook.evaluation.per_rule import RuleFigures, RuleTable
from rulebook.exporters.colours import class_colour
from rulebook.exporters.text import to_text
from rulebook.ir.model import Model
from rulebook.ir.rules import Ensemble, Outcome
from rulebook.language.printer import print_model
from rulebook.language.words import in_signs, literal, stated_share
from rulebook.reports.markup import Templates

_MOST_ROWS, _MOST_LEAVES = 50, 200


def html_table(model: Model, measured: RuleTable | None = None) -> str:
    """`measured` are the rules on their training rows, if those are still at hand."""
    if model.scale:
        return f"<pre>{html.escape(print_model(model))}</pre>"
    figures = {rule.name: rule for rule in measured or () if rule.event and rule.known}
    body, classes = model.body, model.target.classes
    rules = [
        *model.overrides,
        *([] if isinstance(body, Ensemble) else islice(body.rules, _MOST_ROWS)),
    ]

    def row(name: str, condition: str, outcome: Outcome) -> dict[str, Any]:
        return {
            "name": literal(name),
            "condition": condition,
            "value": literal(outcome.value),
            "colour": class_colour(classes.index(outcome.value)) if classes else None,
            "share": stated_share(outcome, model.target, model.event_label),
            "reason": None if outcome.reason is None else literal(outcome.reason),
            "figures": _figures(figures[name]) if name in figures else [""] * 4 * bool(figures),
        }

    named = zip(model.rule_names, rules, strict=False)
    rows = [row(name, in_signs(rule.condition), rule.outcome) for name, rule in named]
    if isinstance(body, Ensemble):
        rest, last = f"The {body.combine} of {counted(len(body.members), 'member')}", []
    else:
        hidden = model.predicting.n_rules - len(rules)
        rest = f"... and {counted(hidden, 'more rule')}" if hidden else ""
        last = [row(model.rule_names[-1], "no rule matches", body.otherwise.outcome)]
    content = {"model": model, "rows": rows, "rest": rest, "last": last, "measured": bool(figures)}
    return _tree(model, measured) + Templates().html("notebook.html.jinja", content)


def _tree(model: Model, measured: RuleTable | None) -> str:
    listed = model.rule_list
    if not (listed and (listed.partition or listed.is_nested)) or model.n_rules > _MOST_LEAVES:
        return ""
    counts = Counts([rule.rows for rule in measured]) if measured else None
    return f"<pre>{html.escape(to_text(model, counts=counts))}</pre>"


def _figures(rule: RuleFigures) -> list[str]:
    return [
        f"{rule.rows:,}",
        percent(rule.shown.observed),
        decimals(rule.shown.lift, 2),
        percent(rule.share_of_events),
    ]
