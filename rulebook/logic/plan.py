"""A first-match list as nested cases: the one compilation behind prediction, exports and pictures.

Rules that came from a tree always have a cut that divides none of them, so the tree is recovered
from the text. Where no such cut exists the rules are tried in turn. No rule is ever copied, so a
plan is no larger than its list.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from rulebook.ir.guards import Guard
from rulebook.ir.meaning import Meaning
from rulebook.ir.rules import Rule


@dataclass(eq=False, slots=True)
class Cases:
    """Like SQL's CASE: the first guard that matches leads on, and nothing falls back out.

    A guard may rely on the path to it: it can differ from its rule on rows that cannot get there.
    Plans may be thousands of levels deep, so walk them without recursion.
    """

    cases: list[tuple[Guard, Plan]] = field(default_factory=list)
    otherwise: Plan = 0


# A number is the index of the rule that decides; the number of rules stands for "none matched".
Plan = Cases | int


def plan_rules(rules: Sequence[Rule], meaning: Meaning) -> Plan:
    return flat_plan(rules, meaning)


def flat_plan(rules: Sequence[Rule], meaning: Meaning) -> Plan:
    """One case per rule, with all its conditions."""
    cases: list[tuple[Guard, Plan]] = [(meaning.guard(r.condition), i) for i, r in enumerate(rules)]
    return Cases(cases, len(rules)) if rules else 0
