"""A model as JSON, with conditions as they are written. docs/exporting.md describes the fields."""

from __future__ import annotations

import json
from dataclasses import asdict
from datetime import date, datetime
from typing import Any

from rulebook.ir import conditions as c
from rulebook.ir.model import FORMAT_VERSION, Example, Model
from rulebook.ir.rules import Ensemble, Outcome, Rule, RuleList
from rulebook.ir.schema import Input, Value
from rulebook.language.identity import fingerprint
from rulebook.memory import bulk_allocation

Json = dict[str, Any]


@bulk_allocation()
def to_json(model: Model) -> str:
    target, body, n_overrides = model.target, model.body, len(model.overrides)
    document = {
        "rulebook": FORMAT_VERSION,
        "fingerprint": fingerprint(model),
        "target": {
            "name": target.name,
            "kind": target.kind,
            "classes": target.classes,
            "exposure": target.exposure,
            "is_action": target.is_action,
            **_other_values(target.as_input()),
        },
        "outcome": model.event and {"column": model.event.column, "value": model.event.value},
        "inputs": [_input(declared) for declared in model.inputs],
        "lets": [{"name": let.name, "value": _expression(let.expression)} for let in model.lets],
        "overrides": list(map(_rule, model.rule_names, model.overrides)),
        **(
            _rule_list(body, model.rule_names[n_overrides:])
            if isinstance(body, RuleList)
            else {"ensemble": _ensemble(body)}
        ),
        "decide": model.strategy and _strategy(model.final),
        "tests": [_example(example) for example in model.tests],
        "fitted": model.fitted
        and {
            "options": dict(model.fitted.options),
            "data_hash": model.fitted.data_hash,
            "fingerprint": model.fitted.fingerprint,
        },
    }
    return json.dumps(document, indent=2, ensure_ascii=False, default=_moment) + "\n"


def _moment(value: date) -> Json:
    return {"timestamp" if isinstance(value, datetime) else "date": value.isoformat()}


def _input(declared: Input) -> Json:
    return {
        "name": declared.name,
        "kind": declared.spelled_kind,
        "labels": () if declared.is_text else declared.labels,
        **_other_values(declared),
        "missing_as": declared.missing_as,
        "other_as": declared.other_as,
    }


def _other_values(declared: Input) -> Json:
    spellings = [{"found": found, "as": label} for found, label in declared.spellings]
    return {"spellings": spellings, "as_missing": declared.missing_codes}


def _outcome(outcome: Outcome) -> Json:
    return {
        "then": outcome.value,
        "shares": outcome.shares,
        "reason": outcome.reason,
        "code": outcome.code,
    }


def _rule(name: str | None, rule: Rule) -> Json:
    return {"name": name, "if": _expression(rule.condition), **_outcome(rule.outcome)}


def _rule_list(listed: RuleList, names: list[str] | list[str | None]) -> Json:
    return {
        "partition": listed.partition is not None,
        "rules": list(map(_rule, names, listed.rules)),
        "else": _outcome(listed.otherwise.outcome),
    }


def _ensemble(ensemble: Ensemble) -> Json:
    members = [
        {"name": member.name, "weight": member.weight, "for": member.for_class}
        | ({"reason": member.reason, "code": member.code} if ensemble.scale else {})
        | _rule_list(member.body, [rule.name for rule in member.body.rules])
        for member in ensemble.members
    ]
    return {
        "combine": ensemble.combine,
        "start": ensemble.start,
        "link": ensemble.link,
        "scale": ensemble.scale and asdict(ensemble.scale),
        "members": members,
    }


def _strategy(final: Model) -> Json:
    return {
        "name": final.target.name,
        "actions": final.target.classes,
        "overrides": list(map(_rule, final.rule_names, final.overrides)),
        **_rule_list(final.lists[0], final.rule_names[len(final.overrides) :]),
    }


def _example(example: Example) -> Json:
    row: dict[str, Value | None] = dict(example.row)
    return {"name": example.name, "row": row, "gives": example.gives, "by": example.by}


def _expression(node: c.Expression) -> Json:
    if isinstance(node, c.Name):
        return {"name": node.name}
    if isinstance(node, c.Constant):
        return {"value": node.value}
    if isinstance(node, c.Compare | c.Arithmetic | c.Matches):
        operator = node.operator
    elif isinstance(node, c.Call):
        operator = node.function
    elif isinstance(node, c.In | c.Between):
        operator = "not " * node.negated + ("in" if isinstance(node, c.In) else "between")
    elif isinstance(node, c.IsMissing | c.IsUnlisted):
        what = "missing" if isinstance(node, c.IsMissing) else "unlisted"
        operator = f"is {'not ' * node.negated}{what}"
    else:
        operator = {c.And: "and", c.Or: "or", c.Not: "not", c.Minus: "negate"}[type(node)]
    return {"op": operator, "args": [_expression(child) for child in c.children(node)]}
