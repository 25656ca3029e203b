"""The tree or ladder of a model as an SVG picture, drawn by Graphviz."""

from __future__ import annotations

import math
from typing import Any

import graphviz

from rulebook.compile.outline import Counts, Node, member_named, outline
from rulebook.errors import RulebookError
from rulebook.exporters.dot import to_dot
from rulebook.ir.model import Model
from rulebook.options import option_name
from rulebook.tables.options import ReadOptions

_PAGE_LEAVES = 24
_PAGE_POINTS = 1000  # a wider picture is shrunk until its text is hard to read


class NoGraphvizError(RulebookError):
    """The `dot` program is missing or does not work."""


def tree_svg(
    model: Model,
    data: Any = None,
    max_depth: int | None = None,
    member: str | None = None,
    reading: ReadOptions | None = None,
    counts: Counts | None = None,
) -> str:
    """With `data`, or the `counts` of its rows per rule, each node shows the rows that reach it."""
    if data is not None:
        from rulebook.evaluation.evaluate import rule_counts

        counts = rule_counts(model, data, reading, member)
    source = graphviz.Source(to_dot(model, max_depth, member, counts))
    try:
        picture: str = source.pipe(format="svg", encoding="utf-8", quiet=True)
    except graphviz.ExecutableNotFound:
        raise NoGraphvizError(
            "Drawing the tree needs Graphviz's `dot` program. Install Graphviz "
            "(`apt install graphviz`, `brew install graphviz` or `winget install graphviz`) "
            "and run this again. `rulebook export BOOK --to text` needs nothing."
        ) from None
    except (graphviz.CalledProcessError, OSError) as error:
        raise NoGraphvizError(
            f"Graphviz's `dot` could not draw the tree ({error}). Try a smaller "
            f"{option_name('max_depth')}."
        ) from None
    return picture[picture.index("<svg") :]  # the prologue names a DTD on the web


def page_svg(model: Model, counts: Counts, max_depth: int | None) -> tuple[str, int | None]:
    """The picture and its depth, None if it is whole. By default, as deep as fits a page."""
    drawn = outline(model, member_named(model, None))
    whole = max(node.depth for node in drawn.nodes)
    depth = 1 if max_depth is None else max_depth
    while max_depth is None and depth < whole and _n_ends(drawn.root, depth + 1) <= _PAGE_LEAVES:
        depth += 1
    while True:
        svg = tree_svg(model, max_depth=depth, counts=counts)
        width = float(svg.split('width="', 1)[1].split("pt", 1)[0])
        if max_depth is not None or depth == 1 or width <= _PAGE_POINTS:
            return svg, depth if depth < whole else None
        depth = min(depth - 1, math.ceil(depth * _PAGE_POINTS / width))


def _n_ends(root: Node, depth: int) -> int:
    return sum(not node.shown(depth) for node in root.walk(depth))
