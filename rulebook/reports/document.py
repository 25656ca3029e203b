"""A document from a template: Markdown with its pictures, or one HTML file."""

from __future__ import annotations

import html
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rulebook.errors import RulebookError
from rulebook.files import PathLike, write_text
from rulebook.reports.markup import Markdown, Templates, escaped, page_body

HTML_SUFFIXES, MARKDOWN_SUFFIXES = (".html", ".htm"), (".md", ".markdown")


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    """`str()` is the Markdown. `notes` are for whoever asked for it."""

    template: str
    pictures: dict[str, str]  # SVG, by name
    notes: tuple[str, ...]
    _content: dict[str, Any]
    _templates: Templates

    def __repr__(self) -> str:
        return self._markdown("report.md")

    def to_html(self) -> str:
        """One page that holds its pictures and loads nothing."""
        linked = {f"report-{name}.svg": svg for name, svg in self.pictures.items()}
        body, sections = page_body(self._markdown("report.html"), linked)
        page = self._content | {"body": body, "sections": sections}
        return self._templates.html("page.html.jinja", page)

    def _repr_html_(self) -> str:
        size = "width:100%;height:80vh;border:0"
        return f'<iframe style="{size}" srcdoc="{html.escape(self.to_html())}"></iframe>'

    def save(self, path: PathLike) -> list[Path]:
        """Write `.html`, or `.md` with its pictures beside it. Returns the files written."""
        path = Path(path)
        if is_html(path):
            files = {path: self.to_html()}
        else:
            files = {
                path.with_name(f"{path.stem}-{n}.svg"): svg for n, svg in self.pictures.items()
            }
            files[path] = self._markdown(path.name)
        for file, text in files.items():
            write_text(file, text)
        return list(files)

    def _markdown(self, file_name: str) -> str:
        def picture(name: str, description: str) -> Markdown:
            link = quote(os.fsencode(f"{Path(file_name).stem}-{name}.svg"))
            return Markdown(f"![{escaped(description)}]({link})")

        command = shlex.join([*self._content["arguments"], "-o", file_name])
        return self._templates.markdown(
            self.template, self._content | {"picture": picture, "command": command}
        )


def is_html(path: Path) -> bool:
    if path.suffix.lower() not in (*HTML_SUFFIXES, *MARKDOWN_SUFFIXES):
        raise RulebookError(f"A report cannot be written as {path}. End the name in .md or .html.")
    return path.suffix.lower() in HTML_SUFFIXES
