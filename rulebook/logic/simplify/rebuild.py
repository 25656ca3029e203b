"""Turning simplified entries back into rules, with their names, comments and tests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from rulebook.compile.row import RowScorer
from rulebook.edit.naming import title
from rulebook.ir.model import ELSE, Example, Model
from rulebook.ir.rules import Else, Rule, RuleList
from rulebook.ir.source import NO_COMMENTS, Comments
from rulebook.language.literals import print_value
from rulebook.logic.simplify.passes import Entry


def rebuilt_list(old: RuleList, entries: Sequence[Entry], taken_names: set[str]) -> RuleList:
    """The last entry becomes the else. Nothing that a person wrote on a removed rule is lost."""
    statements = old.statements
    comments = _comments(old, entries)
    numbers = count(1) if any(rule.name for rule in old.rules) else ()
    fresh_names = (f"r{n}" for n in numbers if f"r{n}" not in taken_names)
    rules = []
    for entry, remarks in zip(entries[:-1], comments, strict=False):
        origin = statements[entry.origin]
        name = origin.name if isinstance(origin, Rule) else next(fresh_names, None)
        rules.append(Rule(name, entry.condition, origin.outcome, remarks))
    return RuleList(tuple(rules), Else(statements[entries[-1].origin].outcome, comments[-1]))


def _comments(old: RuleList, entries: Sequence[Entry]) -> list[Comments]:
    """Each entry's own comments, below those of the removed rules that it takes over from."""
    statements = old.statements
    places = {entry.origin: place for place, entry in reversed(list(enumerate(entries)))}
    heirs = {statements[origin].outcome: place for origin, place in places.items()}
    reasons = {outcome.reason for outcome in heirs}
    inherited: dict[int, list[str]] = defaultdict(list)
    if old.partition:
        inherited[0] += old.partition.comments.lines
    for origin, statement in enumerate(statements):
        lines = list(statement.comments.lines)
        if (reason := statement.outcome.reason) is not None and reason not in reasons:
            lines.append(f" because {print_value(reason)}")
        if origin not in places and lines:
            # Without its line, which is about to change.
            name = (
                title(replace(statement, span=None))
                if isinstance(statement, Rule)
                else "the old else"
            )
            heading = f" From {name}, which simplify found it could do without:"
            inherited[heirs.get(statement.outcome, len(entries) - 1)] += [heading, *lines]
    found = []
    for place, entry in enumerate(entries):
        own = statements[entry.origin].comments if places[entry.origin] == place else NO_COMMENTS
        found.append(Comments((*inherited[place], *own.above), own.beside))
    return found


def with_tests_updated(old: Model, new: Model, origins: Sequence[int]) -> Model:
    """A test that cited the rule that decides its row still does; others follow their rule."""
    offset = len(old.overrides)
    renamed = dict(zip(old.rule_names[:offset], new.rule_names, strict=False))
    renamed |= {
        old.rule_names[offset + origin]: new.rule_names[offset + place]
        for place, origin in enumerate(origins)
    }

    def updated(test: Example) -> Example:
        if test.by is None:
            return test
        before, after = (model.view(RowScorer).decide(dict(test.row)).rule for model in (old, new))
        return replace(test, by=after if test.by == before else renamed.get(test.by, ELSE))

    return replace(new, tests=tuple(map(updated, old.tests)))
