"""Reading reports and pictures back as a person would see them."""

import base64
import os
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

import rulebook
from rulebook.language.literals import print_name, print_value

EXPECTS_DOT = bool(shutil.which("dot") or os.environ.get("CI"))
needs_dot = pytest.mark.skipif(not EXPECTS_DOT, reason="Graphviz is not installed")

NAMES = [
    "plan=gold", "and", "3rd visit", "order", 'pipe 2"', "年龄", "fee %", "fee $", "$a$ $b$",
    "<img src=x>", "**bold**", "a|b", "[x](y)", "_under_", "`tick`", "# one", "{{ x }}", "1. a",
]  # fmt: skip
LABELS = [
    "baker's", "nuts, salted", "R&D <new>", "end\\", "a|b", "<script>alert(1)</script>", "&amp;",
    "\\N \\G", "![a](b)", "a\\|b", "~~gone~~", "好", "<!-- x", "_a", "$x^2$",
]  # fmt: skip


def awkward_book():
    """A book that uses each name as an input and each label as a value, class and reason."""
    labels = list(map(print_value, LABELS))
    listed = ", ".join(labels)
    lines = [f"predict `<b>y</b>`: one of ({listed})", f"input kind: one of ({listed})"]
    lines += (f"input {print_name(name)}: number" for name in NAMES)
    for name, label in zip(NAMES, labels * 2, strict=False):
        test = f"{print_name(name)} > 0 and kind = {label}"
        lines.append(
            f"rule {print_name(name)}: if {test} then {label} ({label}: 1) because {label}"
        )
    book = rulebook.parse("\n".join(["rulebook 1", *lines, f"else {labels[0]} ({labels[0]}: 1)"]))
    return book, pd.DataFrame({"kind": LABELS, "<b>y</b>": LABELS} | dict.fromkeys(NAMES, 1.0))


def svg_texts(svg):
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg).findall(".//{*}text")]


class Page(HTMLParser):
    """`rows` holds the cells of every table row, and `text` all that is shown."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.rows, self.text = set(), [], [], ""
        self._cell_start = 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += (value for name, value in attributes if name in ("src", "href"))
        if tag == "br":
            self.text += "\n"
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._cell_start = len(self.text)

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append(self.text[self._cell_start :])

    def handle_data(self, data):
        self.text += data

    def row(self, first_cell):
        return next(row for row in self.rows if row[0] == first_cell)

    @property
    def pictures(self):
        inside = (link for link in self.links if link.startswith("data:"))
        return [base64.b64decode(link.partition(",")[2]).decode() for link in inside]
