"""Damaged rule files, policies and workbooks give an error that names a place, or valid rules."""

import random
import re

import openpyxl
import pytest

import rulebook
from rulebook import RulebookError
from tests import datasets
from tests.exporters import books
from tests.importers.test_policies import POLICY
from tests.language.test_groups import NESTED

PIECES = [
    "",
    "(",
    ")",
    ",",
    "'",
    '"',
    "-",
    "*",
    "/",
    "0",
    "1e999",
    "NULL",
    "NOT",
    "END",
    "end",
    "else",
    "when",
    "CASE",
    "IN ()",
    "x",
    "TRUE",
    "2024-13-01",
    ":",
    "\n",
    "%",
    "missing",
    "or",
    "and",
    ">",
    "=",
    "support",
    "'a'",
    "é",
    "#",
]
PLACE = r"(?i)line \d|![A-Z]+\d|column [A-Z]|sheet|never closed|statements? with"


def mutated(text, source):
    words = re.findall(r"\w+|\s+|.", text)
    for _ in range(source.randint(1, 3)):
        words[source.randrange(len(words))] = source.choice(
            [*PIECES, *source.sample(words, min(9, len(words)))]
        )
    return "".join(words)


def assert_read_or_placed(read, given):
    try:
        book = read(given)
    except RulebookError as error:
        assert re.search(PLACE, str(error)), f"{given}\n{error}"
    else:
        assert str(rulebook.parse(str(book))) == str(book), given


def test_rule_files():
    boosted = rulebook.fit(
        datasets.load("credit_data"), "Status", algorithm="boosting", n_estimators=2, max_depth=3
    )
    source = random.Random(0)
    for text in (NESTED, books.CREDIT, str(boosted)):
        for _ in range(500):
            assert_read_or_placed(rulebook.parse, mutated(text, source))


@pytest.mark.parametrize("dialect", ["postgres", "snowflake", "duckdb"])
def test_policies(dialect):
    source = random.Random(dialect)
    sums = (
        "CASE WHEN COALESCE(a, 0) * 2.0 / NULLIF(b, 0) > -1 THEN 5 ELSE 0 END + CASE c WHEN 'x' "
        "THEN 1 ELSE 2 END"
    )
    for text in (POLICY, sums):
        for _ in range(500):
            assert_read_or_placed(
                lambda sql: rulebook.from_sql(sql, dialect), mutated(text, source)
            )


def test_workbooks(tmp_path):
    source = random.Random(0)
    rulebook.parse(books.CREDIT).to_xlsx(clean := tmp_path / "clean.xlsx")
    for _ in range(300):
        book = openpyxl.load_workbook(clean)
        cell = source.choice(
            [cell for sheet in book.worksheets[:2] for row in sheet for cell in row]
        )
        cell.value = source.choice([None, 3, True, *[mutated(str(cell.value or "1"), source)] * 5])
        book.save(path := tmp_path / "damaged.xlsx")
        assert_read_or_placed(rulebook.from_model, path)
