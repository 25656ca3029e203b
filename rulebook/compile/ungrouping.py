"""A nested list without its groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulebook.ir.conditions import Expression, conjunction, conjuncts
from rulebook.ir.guards import Atom, Variable
from rulebook.ir.rules import Group, Partition, Rule, RuleList
from rulebook.ir.semantics import SymbolTable
from rulebook.ir.source import Comments
from rulebook.ir.valuesets import EVERYTHING, ValueSet
from rulebook.solver.to_condition import condition_of

Region = dict[Variable, ValueSet]


def standing_alone(listed: RuleList, symbols: SymbolTable, is_member: bool = False) -> RuleList:
    """A tree's rules then exclude each other. In any other list the first match still wins."""
    if not listed.is_nested:
        return listed
    rules = list(_ungrouped(listed.rules))
    is_tree = (is_member or listed.has_named_else) and not listed.partition
    if is_tree and (paths := _paths(listed.rules, symbols)) and len(rules) > 1:
        rules = [
            replace(rule, condition=path, is_else=False)
            for rule, path in zip(rules, paths, strict=True)
        ]
        return RuleList(tuple(rules), listed.otherwise, None if is_member else Partition())
    return replace(listed, rules=tuple(rules))


def _ungrouped(rules: Sequence[Rule]) -> Iterator[Rule]:
    """A group's comments move to its first rule."""
    seen: set[Group] = set()
    for rule in rules:
        moved = [
            c for group in rule.groups if group not in seen for c in (group.comments, group.closing)
        ]
        lines = [line for comments in moved for line in comments.lines]
        seen.update(rule.groups)
        comments = Comments((*lines, *rule.comments.above), rule.comments.beside)
        yield replace(rule, comments=comments, groups=(), is_else=rule.is_else and not rule.groups)


def _paths(rules: Sequence[Rule], symbols: SymbolTable) -> list[Expression] | None:
    """The rows that each rule decides, if each test is of one value and each group has an else."""
    paths, opened = [], list[Group]()
    left: list[Region] = [{}]  # the rows that are still undecided, in the list and each open group

    def taken(test: Expression) -> Region | None:
        if not isinstance(guard := symbols.guard(test), Atom):
            return None
        region, reaching = left[-1], left[-1].get(guard.variable, EVERYTHING)
        left[-1] = region | {guard.variable: reaching - guard.values}
        return region | {guard.variable: reaching & guard.values}

    for rule in rules:
        groups, own = rule.as_written()
        if list(groups[: len(opened)]) != opened:
            return None
        for group in groups[len(opened) :]:
            if (inside := taken(group.condition)) is None:
                return None
            opened.append(group)
            left.append(inside)
        if (region := taken(conjunction(own)) if own else left.pop()) is None:
            return None
        del opened[max(len(left) - 1, 0) :]
        tests = (condition_of(Atom(variable, values)) for variable, values in region.items())
        paths.append(conjunction([part for test in tests for part in conjuncts(test)]))
    return None if opened else paths
