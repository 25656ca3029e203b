"""A model in Graphviz's DOT language: a tree with labelled edges, or a list as a ladder."""

from __future__ import annotations

import html
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

import graphviz

from rulebook.compile.outline import Counts, Node, Support, member_named, outline
from rulebook.display import counted
from rulebook.edit.naming import rule_title
from rulebook.exporters.colours import BLUE, GREY, INK, ORANGE, PALE, class_colour, tint
from rulebook.ir.conditions import Expression, Name
from rulebook.ir.guards import Variable
from rulebook.ir.model import Model
from rulebook.ir.rules import Member, Outcome
from rulebook.language.words import (
    in_lines,
    in_signs,
    in_turn,
    literal,
    member_heading,
    stated_share,
)
from rulebook.solver.to_condition import subject_of

_FONT = "Helvetica,Arial,sans-serif"
_MOST_ACROSS = 6  # a tree that is wider, and wide for its depth, grows to the right
_EDGE_WIDTH, _RUNG_WIDTH, _MOST_LINES = 26, 56, 12


def to_dot(
    model: Model,
    max_depth: int | None = None,
    member: str | None = None,
    counts: Counts | None = None,
) -> str:
    """`counts` say what each rule decides. Of an ensemble, one member is drawn."""
    source: str = _Drawing(model, member_named(model, member), max_depth, counts).draw().source
    return source


class _Drawing:
    def __init__(
        self, model: Model, member: Member | None, depth: int | None, counts: Counts | None
    ) -> None:
        self._model, self._member, self._max_depth = model, member, depth
        self._outline = outline(model, member)
        self._counts = counts
        self._lets = {let.name: let.expression for let in model.lets}
        self._rows = {} if counts is None else self._outline.support(counts)
        self._graph = graphviz.Digraph("rules")
        numbers = [o.value for o in self._outline.outcomes if not isinstance(o.value, str)]
        self._range = min(numbers, default=0), max(numbers, default=0)

    def draw(self) -> graphviz.Digraph:
        nodes = list(self._outline.root.walk(self._max_depth))
        branches = Counter(n.depth for n in nodes if n.parent and n.parent.variable is not None)
        across, levels = max(branches.values(), default=0), len(branches)
        self._style(sideways=across > max(_MOST_ACROSS, 1.5 * levels))
        for node in nodes:
            if node.rule is not None:
                self._leaf(node, node.rule)
            elif not node.shown(self._max_depth):
                self._folded(str(node.number), node)
            elif node.variable is not None:
                self._split(node, node.variable)
            else:
                self._ladder(node)
        return self._graph

    def _style(self, sideways: bool) -> None:
        text = {"fontname": _FONT, "fontcolor": INK}
        self._graph.attr(rankdir="LR" if sideways else "TB", bgcolor="white", pad="0.15", **text)
        self._graph.attr(
            nodesep="0.2" if sideways else "0.3",
            ranksep="0.3" if sideways else "0.4",
            ordering="out",
        )
        if self._member is not None:
            self._graph.attr(label=_label([member_heading(self._member)]), labelloc="t")
        self._graph.attr("node", shape="box", style="rounded,filled", fontsize="12", **text)
        self._graph.attr("node", color=GREY, fillcolor=PALE, margin="0.14,0.07")
        self._graph.attr("edge", color=GREY, arrowsize="0.6", fontsize="11", **text)

    def _split(self, node: Node, variable: Variable) -> None:
        subject = subject_of(variable)
        title = literal(subject.name) if isinstance(subject, Name) else in_signs(subject)
        details = [*self._definition(variable), *self._support(self._rows.get(node))]
        self._graph.node(str(node.number), _label(_wrapped(title, _EDGE_WIDTH), details, bold=True))
        for child in node.children:
            assert child.condition is not None
            text = in_signs(child.condition, subject=False)
            blanks = ["or missing"] * text.endswith(" or missing")
            lines = [*_wrapped(text.removesuffix(" or missing"), _EDGE_WIDTH), *blanks]
            label = _label(f"\N{NO-BREAK SPACE}{line}\N{NO-BREAK SPACE}" for line in lines)
            self._graph.edge(str(node.number), str(child.number), label)

    def _definition(self, variable: Variable) -> list[str]:
        """What a let stands for; of a split with surrogates, only the first test."""
        if variable.name not in self._lets:
            return []
        first, *surrogates = in_turn(self._lets[variable.name], signs=True)
        return _wrapped(first, _EDGE_WIDTH) + ["or by a surrogate"] * bool(surrogates)

    def _ladder(self, node: Node) -> None:
        rungs = [child for child in node.shown(self._max_depth) if child.condition is not None]
        names = [str(node.number), *(f"if{rung.number}" for rung in rungs[1:])]
        last = str(node.children[-1].number)
        if node.hidden_rules(self._max_depth):
            self._folded(last, node)
        for rung, name, below in zip(rungs, names, [*names[1:], last], strict=True):
            assert rung.condition is not None
            self._graph.node(name, _question(rung.condition), group="rail", width="3.4")
            with self._graph.subgraph() as level:
                level.attr(rank="same")
                level.edge(name, str(rung.number), "yes", minlen="2")
            self._graph.edge(name, below, "\N{NO-BREAK SPACE}no", weight="10")

    def _leaf(self, node: Node, rule: int) -> None:
        outcome = self._outline.outcomes[rule]
        share = stated_share(outcome, self._model.target, self._model.event_label)
        title = _wrapped(literal(outcome.value), _EDGE_WIDTH)
        details = [" · ".join(filter(None, [rule_title(self._outline.names[rule]), share]))]
        label = _label(title, [*details, *self._support(self._rows.get(node))], bold=True)
        colour, strength = self._colour(outcome)
        self._graph.node(str(node.number), label, color=colour, fillcolor=tint(colour, strength))

    def _folded(self, name: str, node: Node) -> None:
        hidden = node.hidden_rules(self._max_depth)
        rows = (
            None
            if self._counts is None
            else Support.of_all([self._counts.of(rule) for rule in hidden])
        )
        label = _label([counted(len(hidden), "more rule")], self._support(rows))
        self._graph.node(name, label, style="rounded,dashed")

    def _support(self, support: Support | None) -> list[str]:
        return (
            support.lines(self._rows[self._outline.root], self._model.event_label)
            if support
            else []
        )

    def _colour(self, outcome: Outcome) -> tuple[str, float]:
        """A colour that deepens with the event's rate or with the number, or a class's own."""
        classes = self._model.target.classes
        if (event := self._model.event_class) is not None and outcome.shares:
            most = max(one.shares[event] for one in self._outline.outcomes if one.shares)
            return ORANGE, 0.04 + 0.56 * outcome.shares[event] / (most or 1)
        if classes and (self._member is None or self._member.for_class is None):
            return class_colour(classes.index(outcome.value)), 0.3
        low, high = (end / 2 for end in self._range)  # halves keep the difference finite
        return BLUE, 0.06 + 0.44 * ((float(outcome.value) / 2 - low) / (high - low or 1))


def _question(condition: Expression) -> str:
    parts = (f"{'and' if i else 'if'} {text}" for i, text in enumerate(in_lines(condition, True)))
    return _label(line for text in parts for line in _wrapped(text, _RUNG_WIDTH))


def _wrapped(text: str, width: int) -> list[str]:
    """Lines that break between the labels of a list, and inside one only if it is very long."""
    lines: list[str] = []
    for piece in text.replace('", "', '",\n"').split("\n"):
        if lines and len(lines[-1]) + len(piece) < width:
            lines[-1] += " " + piece
        else:
            lines += textwrap.wrap(piece, 2 * width, break_on_hyphens=False)
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "..."]


def _label(lines: Iterable[str], details: Sequence[str] = (), bold: bool = False) -> str:
    """An HTML-like label, in which users' text stays text."""
    marked = [f"<b>{line}</b>" if bold else line for line in map(_escaped, lines)]
    marked += (f'<font point-size="10">{_escaped(line)}</font>' for line in details)
    cells = "".join(f"<tr><td>{line}</td></tr>" for line in marked)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _escaped(text: str) -> str:
    # Graphviz reads `\N` and the like even here, and `\\` as one backslash.
    return html.escape(text, quote=False).replace("\\", "\\\\")
