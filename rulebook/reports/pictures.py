"""The tree or ladder of a model as an SVG picture, drawn by Graphviz."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import graphviz

from rulebook.errors import RulebookError
from rulebook.exporters.dot import to_dot
from rulebook.ir.model import Model
from rulebook.tables.options import ReadOptions


class NoGraphvizError(RulebookError):
    """The `dot` program is missing or does not work."""


def tree_svg(
    model: Model,
    data: Any = None,
    max_depth: int | None = None,
    member: str | None = None,
    reading: ReadOptions | None = None,
    counts: Sequence[int] | None = None,
) -> str:
    """With `data`, or the `counts` of its rows per rule, each node shows the rows that reach it."""
    if data is not None:
        from rulebook.scoring.evaluation import rule_rows

        counts = rule_rows(model, data, reading, member)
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
            f"Graphviz's `dot` could not draw the tree ({error}). Try a smaller --max-depth."
        ) from None
    return picture[picture.index("<svg") :]  # the prologue names a DTD on the web
