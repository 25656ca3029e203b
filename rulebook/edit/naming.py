"""How messages speak of rules and conditions."""

from __future__ import annotations

from rulebook.ir.guards import Guard
from rulebook.ir.rules import Rule
from rulebook.language.printer import print_expression
from rulebook.language.words import literal
from rulebook.solver.to_condition import condition_of


def title(rule: Rule) -> str:
    """A rule's name or, for one without, its place."""
    if rule.name is not None:
        return rule_title(rule.name)
    if rule.span is None:
        return f"the rule `{print_expression(rule.condition)}`"
    return f"the rule on line {rule.span.line}"


def located(rule: Rule, line: int | None = None) -> str:
    """A rule's name with its line, or with the given line of it."""
    line = line or (rule.span and rule.span.line)
    if line is None:
        return title(rule)
    return f"line {line}" if rule.name is None else f"{title(rule)} (line {line})"


def rule_title(name: str) -> str:
    """One of `Model.rule_names` in a sentence. A rule that goes by its place is `rule 3`."""
    return f"rule {name}" if name.isdecimal() else literal(name)


def print_guard(guard: Guard) -> str:
    return print_expression(condition_of(guard))
