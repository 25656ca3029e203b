"""A model as an indented tree, and the path to any of its nodes."""

from __future__ import annotations

from collections.abc import Iterator

from rulebook.compile.outline import Counts, Node, Outline, member_named, outline
from rulebook.display import counted
from rulebook.edit.naming import rule_title
from rulebook.ir.model import Model
from rulebook.ir.rules import Ensemble, Member
from rulebook.language.words import (
    in_signs,
    in_turn,
    literal,
    member_heading,
    quoted,
    stated_share,
)


def to_text(
    model: Model,
    max_depth: int | None = None,
    member: str | None = None,
    counts: Counts | None = None,
    node: str | int | None = None,
) -> str:
    """The whole tree, or with `node` (a number or a rule's name) only the path to that node.

    `counts` are the rows that each rule decides. An ensemble is shown member by member.
    """
    if model.ensemble and member is None and node is None and counts is None:
        blocks = [_ensemble_head(model, model.ensemble)]
        blocks += (_Text(model, one, None).tree(max_depth) for one in model.ensemble.members)
    else:
        text = _Text(model, member_named(model, member), counts)
        blocks = [text.tree(max_depth) if node is None else text.path(node)]
    if model.strategy and member is None and node is None:
        blocks.append(_Text(model.final, None, None).tree(max_depth))
    return "\n\n".join(filter(None, [*blocks, _definitions(model)])) + "\n"


class _Text:
    def __init__(self, model: Model, member: Member | None, counts: Counts | None) -> None:
        self._target, self._event = model.target, model.event_label
        self._title = member_heading(member) if member else literal(model.target.name)
        self._outline: Outline = outline(model, member)
        self._rows = None if counts is None else self._outline.support(counts)

    def tree(self, max_depth: int | None) -> str:
        return "\n".join(self._lines(max_depth))

    def path(self, wanted: str | int) -> str:
        lines: list[str] = []
        for node in self._outline.path_to(wanted):
            if node.parent is not None and node.parent.variable is None:
                passed = node.parent.children[: node.parent.children.index(node)]
                lines += (f"not {self._line(rung, ends=False)}" for rung in passed)
            lines.append(self._line(node))
        return "\n".join(lines)

    def _lines(self, max_depth: int | None) -> Iterator[str]:
        pending = [(self._outline.root, "", "")]
        while pending:
            node, lead, indent = pending.pop()
            shown, hidden = node.shown(max_depth), node.hidden_rules(max_depth)
            more = f" ... {counted(len(hidden), 'rule')} not shown" if hidden else ""
            yield lead + self._line(node) + more
            for child in reversed(shown):
                branch, trunk = ("`-- ", "    ") if child is shown[-1] else ("|-- ", "|   ")
                pending.append((child, indent + branch, indent + trunk))

    def _line(self, node: Node, ends: bool = True) -> str:
        text = f"[{node.number}] {self._test(node)}"
        if node.rule is not None and ends:
            outcome = self._outline.outcomes[node.rule]
            share = stated_share(outcome, self._target, self._event)
            text += f" -> {quoted(outcome.value)}"
            if share:
                text += f" {share}" if self._event is None else f" ({share})"
            text += f" by {rule_title(self._outline.names[node.rule])}"
        if not (self._rows and ends):
            return text
        return (
            f"{text} "
            f"({'; '.join(self._rows[node].lines(self._rows[self._outline.root], self._event))})"
        )

    def _test(self, node: Node) -> str:
        if node.parent is None:
            return self._title
        if node.condition is None:
            return "else"
        if node.parent.variable is not None:
            return in_signs(node.condition)
        return (
            f"{'if' if node is node.parent.children[0] else 'else if'} {in_signs(node.condition)}"
        )


def _ensemble_head(model: Model, ensemble: Ensemble) -> str:
    link = f", link {ensemble.link}" if ensemble.link else ""
    start = f", start {', '.join(map(quoted, ensemble.start))}" if ensemble.start else ""
    members = counted(len(ensemble.members), "member")
    if ensemble.scale and ensemble.start:
        start, link = (
            f", in points from a base of {quoted(ensemble.base_points)}",
            "",
        )
    lines = [f"{literal(model.target.name)}: {ensemble.combine} of {members}{start}{link}"]
    for name, rule in zip(model.rule_names, model.overrides, strict=True):
        then = quoted(rule.outcome.value)
        lines.append(f"but first, if {in_signs(rule.condition)} -> {then} by {literal(name)}")
    return "\n".join(lines)


def _definitions(model: Model) -> str:
    return "\n".join(
        f"{literal(let.name)} = {'; '.join(in_turn(let.expression, True))}" for let in model.lets
    )
