"""The same rules with groups, so that each threshold stands once, or without."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from rulebook.compile.outline import Node, outline
from rulebook.compile.ungrouping import standing_alone
from rulebook.ir.conditions import conjuncts
from rulebook.ir.flat import member_tree
from rulebook.ir.model import Model
from rulebook.ir.rewrite import with_lists
from rulebook.ir.rules import MOST_GROUPS, Else, Group, Member, Rule, RuleList, grouped_rule
from rulebook.ir.source import NO_COMMENTS, Comments
from rulebook.language.identity import edited_since_fit, fingerprint


def in_flat_form(model: Model) -> Model:
    def flat(stage: Model, listed: RuleList) -> RuleList:
        alone = standing_alone(listed, stage.symbols, is_member=bool(stage.ensemble))
        # A `decide` list cannot claim to be a partition.
        return replace(
            alone, rules=tuple(alone.rules), partition=None if stage.upstream else alone.partition
        )

    return _laid_out(model, flat)


def in_nested_form(model: Model) -> Model:
    return _laid_out(model, _nested)


def _laid_out(model: Model, change: Callable[[Model, RuleList], RuleList]) -> Model:
    """Layout is no edit, so the record of a fit follows it."""
    after = with_lists(model, lambda listed: change(model, listed))
    if model.strategy:
        after = replace(
            after, strategy=replace(model.strategy, body=change(model.final, model.strategy.body))
        )
    if model.fitted and not edited_since_fit(model):
        return replace(
            after, fitted=replace(model.fitted, fingerprint_source=fingerprint(after.predicting))
        )
    return after


def _nested(model: Model, listed: RuleList) -> RuleList:
    if listed.is_nested or member_tree(listed) or model.scale:
        return listed
    if listed.partition or model.ensemble:
        bare = replace(model.predicting, overrides=())
        root = outline(bare, Member("", listed) if model.ensemble else None).root
        if root.variable and (tree := _as_tree(root, listed)):
            return tree
    return replace(listed, rules=tuple(_factored(listed.rules, (), 0)))


def _as_tree(root: Node, listed: RuleList) -> RuleList | None:
    """None if that would lose a rule or its name, or nest too deep."""
    statements = listed.statements
    rules, order = [], []
    pending: list[tuple[Node, tuple[Group, ...], bool]] = [(root, (), True)]
    while pending:
        node, groups, is_last = pending.pop()
        if node.rule is not None:
            old = statements[node.rule]
            rule = grouped_rule(
                getattr(old, "name", None), None if is_last else node.condition, old.outcome, groups
            )
            rules.append(replace(rule, comments=old.comments))
            order.append(node.rule)
            continue
        if not is_last and node.condition:
            groups = (*groups, Group(node.condition))
        if len(groups) > MOST_GROUPS:
            return None
        pending += (
            (child, groups, child is node.children[-1]) for child in reversed(node.children)
        )
    every = list(range(len(statements) - bool(listed.partition)))
    is_free = not listed.partition or all(rule.name for rule in rules)  # else a place is a name
    if (sorted(order) if is_free else order) != every:
        return None
    *earlier, last = rules
    if listed.partition is None and last.name is None:
        return RuleList(tuple(earlier), Else(last.outcome, last.comments))
    spare = (listed.partition.comments, listed.otherwise.comments) if listed.partition else ()
    lines = [line for comments in spare for line in comments.lines]
    comments = Comments((*last.comments.above, *lines), last.comments.beside)
    last = replace(last, name=last.name or f"r{len(rules)}", comments=comments)
    return RuleList((*earlier, last), Else(last.outcome, NO_COMMENTS)) if is_free else None


def _factored(rules: Sequence[Rule], groups: tuple[Group, ...], depth: int) -> Iterator[Rule]:
    """Neighbours that start with the same condition share it."""
    for first, run in groupby(rules, lambda rule: conjuncts(rule.condition)[depth : depth + 1]):
        alike = list(run)
        if first and len(alike) > 1 and depth < MOST_GROUPS:
            yield from _factored(alike, (*groups, Group(first[0])), depth + 1)
        else:
            yield from (replace(rule, groups=groups) for rule in alike)
