"""Matching each `when` with its `end`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from rulebook.ir.conditions import Constant
from rulebook.ir.rules import MOST_GROUPS, Group
from rulebook.ir.source import NO_COMMENTS, Span
from rulebook.language.statements import Statement


def is_else(statement: Statement) -> bool:
    return statement.keyword == "ELSE" or getattr(statement.tree, "data", "") == "named_else"


def in_groups(
    statements: Sequence[Statement], report: Callable[[str, Span, str], None]
) -> Iterator[tuple[Statement, tuple[Group, ...]]]:
    """Each rule and else, with the groups around it.

    `report` takes a fault, its place and a fix.
    """
    ends, groups = _ends(statements, report), list[Group]()
    for place, statement in enumerate(statements):
        following = statements[place + 1].keyword if place + 1 < len(statements) else "END"
        if statement.keyword == "WHEN":
            if len(groups) == MOST_GROUPS:
                message = f"Groups nest deeper than the limit of {MOST_GROUPS} levels."
                report(message, statement.span, "Join some of their conditions with `and`.")
                return
            if following == "END" and place in ends:
                report("This group holds no rule.", statement.span, "Remove it, or add a rule.")
            condition = statement.tree.children[0] if statement.tree else Constant(True)
            closing = ends[place].comments if place in ends else NO_COMMENTS
            groups.append(Group(condition, statement.comments, closing))
        elif statement.keyword == "END":
            del groups[-1:]
        else:
            if groups and is_else(statement) and following != "END":
                fix = "A group's `else` comes last. Put `end` after it."
                report("This `else` is not last in its group.", statement.span, fix)
            yield statement, tuple(groups)


def _ends(
    statements: Sequence[Statement], report: Callable[[str, Span, str], None]
) -> dict[int, Statement]:
    ends, unclosed = {}, []
    for place, statement in enumerate(statements):
        if statement.keyword == "WHEN":
            unclosed.append(place)
        elif statement.keyword == "END" and unclosed:
            ends[unclosed.pop()] = statement
        elif statement.keyword == "END":
            report("This `end` closes no `when`.", statement.span, "Remove it.")
    for place in unclosed[-1:]:
        fix = "Close it, and each group inside it, with a line `end`."
        report("This `when` has no `end`.", statements[place].span, fix)
    return ends
