"""From templates to Markdown, and from that Markdown to one HTML page.

Whatever a template prints is escaped unless it is `Markdown`, so users' text stays text.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2

from rulebook.display import Grid, amount, counted, decimals, listing, percent
from rulebook.errors import RulebookError
from rulebook.files import PathLike
from rulebook.language.words import in_turn, literal, quoted, row_in_words
from rulebook.options import option_name

# Only what could act as markup is escaped, so that the Markdown also reads well as it is.
_ESCAPES = (
    (re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|\$(?=\S)|(?<!\S)#"), r"\\\g<0>"),
    (re.compile(r"^(>|[-+=](?![\w.]))"), r"\\\1"),  # would open a quotation or a list
    (re.compile(r"^(\d+)([.)])(?!\S)"), r"\1\\\2"),
    (re.compile(r"&(?=#?\w+;)"), "&amp;"),
    (re.compile(r"<(?![\s=\d])"), "&lt;"),
)


class Markdown(str):
    """Text that is already marked up."""

    __slots__ = ()


def escaped(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    lines = str(value).split("\n")
    for pattern, replacement in _ESCAPES:
        lines = [pattern.sub(replacement, line) for line in lines]
    return Markdown("<br>".join(lines))


def table(grid: Grid, strong: int | None = None) -> Markdown:
    """`strong` is a column whose cells stand out."""
    rows = [list(map(escaped, row)) for row in grid.rows]
    if strong is not None:
        for row in rows:
            row[strong] = Markdown(row[strong] and f"**{row[strong]}**")
    rulers = [Markdown(":--" if side == "l" else "--:") for side in grid.align]
    lines = [list(map(escaped, grid.header)), rulers, *rows]
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))


def fenced(text: object) -> Markdown:
    """A block that is shown exactly as it is."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", str(text)))])
    return Markdown(f"{fence}text\n{text}\n{fence}")


_FILTERS: tuple[Callable[..., object], ...] = (
    amount, counted, decimals, fenced, in_turn, listing, literal, percent, quoted, row_in_words,
    table,
)  # fmt: skip


class Templates:
    """The report's templates. A file of the same name in `folder` takes the place of ours."""

    def __init__(self, folder: PathLike | None = None) -> None:
        if folder is not None and not Path(folder).is_dir():
            raise RulebookError(
                f"There is no folder {folder}. {option_name('templates')} names a folder."
            )
        self._folder = folder
        ours = jinja2.PackageLoader("rulebook.templates", "report")
        theirs = [] if folder is None else [jinja2.FileSystemLoader(folder)]
        self._html = jinja2.Environment(
            loader=jinja2.ChoiceLoader([*theirs, ours]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            autoescape=True,
        )
        self._html.filters.update({function.__name__: function for function in _FILTERS})
        self._markdown = self._html.overlay(autoescape=False, finalize=escaped)

    def markdown(self, name: str, content: Mapping[str, Any]) -> str:
        text = self._render(self._markdown, name, content)
        return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"

    def html(self, name: str, content: Mapping[str, Any]) -> str:
        return self._render(self._html, name, content)

    def _render(
        self, environment: jinja2.Environment, name: str, content: Mapping[str, Any]
    ) -> str:
        try:
            return environment.get_template(name).render(content)
        except jinja2.TemplateSyntaxError as error:
            raise RulebookError(f"{error.filename}, line {error.lineno}: {error.message}") from None
        except Exception as error:  # a user's template can fail in any way that code can
            if self._folder is None:
                raise
            raise RulebookError(f"A template in {self._folder} does not work: {error}") from None


def page_body(markdown: str, pictures: Mapping[str, str]) -> tuple[str, list[tuple[str, str]]]:
    """The HTML of the Markdown with its pictures inside, and each section's anchor and title."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    tokens, sections = parser.parse(markdown), []
    for token, following in pairwise(tokens):
        if token.type == "heading_open" and token.tag == "h2":
            title = "".join(part.content for part in following.children or ())
            token.attrs["id"] = anchor = re.sub(r"\W+", "-", title.lower())
            sections.append((anchor, title))
        for image in (part for part in following.children or () if part.type == "image"):
            if (svg := pictures.get(str(image.attrs["src"]))) is not None:
                encoded = base64.b64encode(svg.encode()).decode()
                image.attrs["src"] = f"data:image/svg+xml;base64,{encoded}"
    return parser.renderer.render(tokens, parser.options, {}), sections
