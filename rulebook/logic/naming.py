"""How findings speak of rules, conditions and rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import date

from rulebook.ir.evaluation import Row
from rulebook.ir.guards import Guard
from rulebook.ir.model import ELSE
from rulebook.ir.rules import Rule
from rulebook.ir.schema import Value
from rulebook.language.printer import print_expression, print_name
from rulebook.logic.wording import condition_of


def title(rule: Rule) -> str:
    """A rule's name or, for one without, its place."""
    if rule.name is not None:
        return print_name(rule.name)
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
    """One of `Model.rule_names` in a sentence."""
    if name.isdecimal():
        return f"rule {name}"
    return name if name == ELSE or name.startswith("override ") else print_name(name)


def shown(guard: Guard) -> str:
    return print_expression(condition_of(guard))


def listing(items: Sequence[str], most: int = 10) -> str:
    """`a, b and c`, with a count in place of those past `most`."""
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def row_as_json(row: Row) -> dict[str, Value | None]:
    """Dates and infinities, which JSON lacks, become text."""

    def cell(value: Value | None) -> Value | None:
        is_lacking = isinstance(value, date) or (isinstance(value, float) and math.isinf(value))
        return str(value) if is_lacking else value

    return {name: cell(value) for name, value in row.items()}
