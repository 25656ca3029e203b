import re

import numpy as np
import pandas as pd
import pytest

import rulebook
from tests.datasets import load
from tests.exporters.books import CREDIT
from tests.reports.reading import LABELS, NAMES, Page, awkward_book, needs_dot, svg_texts


@needs_dot
def test_names_and_labels_are_literal_in_a_ladder():
    book, table = awkward_book()
    texts = svg_texts(book.to_svg(table))
    assert {f"if {name} > 0" for name in NAMES} | set(LABELS) <= set(texts)


@needs_dot
def test_names_and_labels_are_literal_in_a_tree():
    table = pd.DataFrame({NAMES[9]: LABELS, "y": LABELS[::-1]})
    book = rulebook.fit(pd.concat([table] * 3), target="y", algorithm="id3")
    texts = [text.strip() for text in svg_texts(book.to_svg())]
    assert {NAMES[9], *LABELS, *(f'= "{label}"' for label in sorted(LABELS)[1:])} <= set(texts)


@needs_dot
def test_counts_and_the_depth_limit():
    iris = load("iris")
    book = rulebook.fit(iris, target="class", max_depth=2, prune="none")
    rows = [text for text in svg_texts(book.to_svg(iris)) if text.endswith(" rows")]
    assert sorted(rows) == ["100 rows", "150 rows", "46 rows", "50 rows", "54 rows"]
    assert "2 more rules" in svg_texts(book.to_svg(iris, max_depth=1))


@needs_dot
def test_a_member_is_drawn_with_its_own_counts():
    book = rulebook.parse(
        "rulebook 1\npredict y: number\ninput a: number\ncombine sum\n"
        "member m1:\n if a > 0 then 8\n else 0\nmember m2:\n if a > 6 then 1\n else -1"
    )
    texts = svg_texts(book.to_svg({"a": range(10)}, member="m2"))
    assert {"Member m2", "3 rows", "7 rows"} <= set(texts)


def test_a_surface_shows_what_the_book_predicts():
    table = load("credit_data").rename(columns={"Seniority": "Job Years"})
    book = rulebook.parse(CREDIT)
    surface = book.surface(table, "Amount", "Home")
    assert surface.held == {"Income": 125, "Job Years": 5, "Records": "no"}
    amount, home = np.meshgrid(surface.x.centres, ["owner", "parents", "rent"])
    grid = pd.DataFrame({"Amount": amount.ravel(), "Home": home.ravel(), **surface.held})
    assert [book.classes[code] for code in surface.decisions.ravel()] == book.predict(grid).tolist()
    assert len(np.unique(surface.decisions)) == 2


def test_a_surface_keeps_text_literal_and_is_saved_by_suffix(tmp_path):
    book, table = awkward_book()
    surface = book.surface(table, "$a$ $b$", "kind")
    surface.save(tmp_path / "a.svg")
    assert {"$a$ $b$", *LABELS} <= set(svg_texts((tmp_path / "a.svg").read_text("utf-8")))
    with pytest.raises(rulebook.RulebookError, match=r"\.png"):
        surface.save(tmp_path / "a.doc")


def test_a_notebook_shows_a_table_of_literal_text():
    page = Page(awkward_book()[0]._repr_html_())
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td", "span"}
    assert [row[0] for row in page.rows] == ["Rule", *NAMES, "else"]
    assert page.rows[3][1:] == [
        '3rd visit > 0 and kind = "R&D <new>"',
        "■ R&D <new>",
        "100%",
        "R&D <new>",
    ]


@pytest.mark.parametrize(("n_rules", "more"), [(2, []), (52, ["2"])])
def test_a_notebook_does_not_count_a_decide_list_among_the_hidden_rules(n_rules, more):
    rules = "".join(f"if x <= {i} then {i}\n" for i in range(n_rules))
    book = rulebook.parse(
        f"rulebook 1\npredict y: number\ninput x: number\n{rules}else 99\n"
        'decide d: one of ("no", "yes")\nif x > 3 then "no"\nelse "yes"\n'
    )
    assert re.findall(r"and (\d+) more rule", book._repr_html_()) == more
