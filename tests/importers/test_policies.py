"""A policy in SQL or a workbook becomes a rule file."""

from datetime import date

import openpyxl
import pandas as pd
import pytest

import rulebook
from rulebook import Rulebook, RulebookError
from rulebook.ir.outputs import outputs_of
from rulebook.ir.schema import Kind
from tests import datasets
from tests.commands import run
from tests.exporters import books
from tests.strategies import Maker, boundary_rows, frame_of, strategy_of

POLICY = """-- The policy of 2024.
SELECT id, CASE
  -- Too young to sign.
  WHEN age < 18 THEN 'decline'
  WHEN country IN ('GB', 'IE') AND postcode LIKE 'BT%' THEN IIF(vip, 'approve', 'refer')
  WHEN opened BETWEEN DATE '2024-01-01' AND DATE '2024-06-30' THEN 'refer'
  ELSE DECODE(grade, 'A', 'approve', NULL, 'refer', 'decline')
END AS verdict FROM loans"""


def test_a_select_with_comments_and_kinds_from_its_literals():
    book = rulebook.from_sql(POLICY, "snowflake")
    assert "# The policy of 2024." in str(book) and "# Too young to sign." in str(book)
    kinds = {one.name: one.kind for one in book.model.inputs}
    assert (kinds["age"], kinds["vip"], kinds["opened"]) == (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE)
    blank = dict.fromkeys(kinds)
    rows = [
        {"age": 17},
        {"country": "IE", "postcode": "BT1", "vip": True},
        {"country": "IE", "postcode": "BT1"},
        {"opened": date(2024, 6, 30), "grade": "A"},
        {"grade": "A"},
        {},
        {"grade": "Z"},
    ]
    expected = ["decline", "approve", "refer", "refer", "approve", "refer", "decline"]
    assert list(book.predict([blank | row for row in rows])) == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CASE WHEN a > 1 THEN 1\nWHEN SOUNDEX(b) = 'x' THEN 2 ELSE 3 END", "line 2: `SOUNDEX"),
        ("CASE\n\nWHEN b LIKE 'a%b' THEN 2 ELSE 3 END", "line 3: Only a pattern"),
        ("CASE WHEN a > 1 THEN b ELSE 3 END", "depends on the row"),
        ("CASE WHEN a > 1 THEN 1 END", "Give the CASE an ELSE"),
        ("CASE WHEN a / b > 1 THEN 1 ELSE 0 END", "drops its remainder"),
        ("CASE WHEN a > 1 AND a = 'x' THEN 1 ELSE 0 END", "cannot be compared"),
        ("CASE WHEN a IN (SELECT b FROM c) THEN 1 ELSE 0 END", "cannot be said in rules"),
        ("CASE WHEN a >\nTHEN 1", "line 2: this is not SQL"),
        ("CASE WHEN a = 'x THEN 1", "never closed"),
        (f"CASE WHEN {'(' * 5000}a{')' * 5000} THEN 1 ELSE 0 END", "limit of 100"),
        (f"CASE WHEN {'NOT ' * 50_000}a THEN 1 ELSE 0 END", "limit of 100"),
    ],
    ids=lambda text: text[:40],
)
def test_what_rules_cannot_say_is_refused_with_its_line(sql, message):
    with pytest.raises(RulebookError, match=message):
        rulebook.from_sql(sql, "postgres")


def test_five_thousand_whens():
    whens = " ".join(f"WHEN a = {i} AND b > {i % 7} THEN 'c{i % 9}'" for i in range(5000))
    book = rulebook.from_sql(f"CASE {whens} ELSE 'none' END")
    assert list(book.predict({"a": [4999, 4999], "b": [9, 0]})) == ["c4", "none"]


@pytest.mark.parametrize(
    ("around", "result"), [("CAST({} AS DOUBLE)", "{}"), ("COALESCE({}, 'x')", "'c{}'")]
)
def test_a_case_inside_an_expression_is_imported_whole_or_refused(around, result, monkeypatch):
    def imported(n_whens):
        whens = " ".join(f"WHEN a = {i} THEN {result.format(i)}" for i in range(n_whens))
        return rulebook.from_sql(around.format(f"CASE {whens} ELSE {result.format(999)} END"))

    monkeypatch.setattr("rulebook.importers.policies.sql_operands._MOST_BRANCHES", 20)
    found = list(imported(15).predict({"a": [14, 15]}))
    assert found in ([14, 999], ["c14", "c999"])
    with pytest.raises(RulebookError, match="more than 20 ways"):
        imported(25)


def assert_equivalent(book, again):
    difference = rulebook.diff(book, again)
    assert difference.equivalent, f"{book}\n{again}\n{difference}"


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "snowflake", "sqlite", "tsql"])
def test_plain_sql_imports_to_an_equivalent_file(dialect):
    credit = datasets.load("credit_data")
    for book in (rulebook.distill(credit, target="Status"), rulebook.fit(credit, target="Status")):
        sql = book.to_sql(
            dialect, plain=True, outputs="prediction,probability_bad,probability_good"
        )
        assert_equivalent(book, rulebook.from_sql(sql, dialect, credit))


@pytest.mark.parametrize("seed", range(60))
def test_random_plain_sql_imports_to_an_equivalent_file(seed):
    book = Rulebook(
        Maker(seed, computed=False, kinds=(Kind.NUMBER, Kind.LABELS, Kind.DATE)).model(False)
    )
    sql = book.to_sql("postgres", plain=True, outputs=[one.name for one in outputs_of(book.model)])
    assert_equivalent(
        book, rulebook.from_sql(sql, "postgres", frame_of(book.model, boundary_rows(book.model)))
    )


@pytest.mark.parametrize("seed", range(80))
def test_a_workbook_imports_to_an_equivalent_file(seed, tmp_path):
    model = strategy_of(seed) if seed % 2 else Maker(seed).model(False)
    model = Maker(seed).model(False) if model.ensemble else model
    Rulebook(model).to_xlsx(path := tmp_path / "policy.xlsx")
    assert_equivalent(Rulebook(model), rulebook.from_model(path))


@pytest.mark.parametrize(
    "build", [books.awkward_labels, books.awkward_names, books.awkward_numbers, books.every_kind]
)
def test_awkward_workbooks(build, tmp_path):
    Rulebook(build()).to_xlsx(path := tmp_path / "policy.xlsx")
    assert_equivalent(Rulebook(build()), rulebook.from_model(path))


@pytest.mark.parametrize("word", ["All", "any", "-", "—", "*", "Otherwise"])
def test_a_reserved_cell_is_quoted_as_a_label_an_answer_a_reason_and_a_code(word, tmp_path):
    book = rulebook.parse(f"""rulebook 1
predict y: one of ("{word}", "no")
input Segment: one of ("{word}", "Some")
input x: number
if Segment = "{word}" and x > 1 then "no" because "{word}" code "{word}"
if x > 5 then "{word}"
else "no"
""")
    book.to_xlsx(path := tmp_path / "policy.xlsx")
    assert_equivalent(book, rulebook.from_model(path))


def test_no_cell_is_a_formula(tmp_path):
    model = books.book("input `=A1`: text", 'if `=A1` = "=1+1" then 1 because "=cmd|x"', "else 2")
    Rulebook(model).to_xlsx(path := tmp_path / "policy.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    assert "=cmd|x" in [cell.value for cell in cells]
    assert all(cell.data_type != "f" for cell in cells)


def typed(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path / "typed.xlsx")
    return path / "typed.xlsx"


def test_a_table_typed_from_nothing(tmp_path):
    path = typed(
        tmp_path,
        ["Our policy"],
        [],
        ["Arrears", "Age", "Grade", "Decision"],
        [">= 3", "-", None, "decline"],
        [None, "10-20", "A, B", "refer"],
        [0, "", "not C", "approve"],
        ["-", "-", "-", "review"],
    )
    assert run("import", path, "-o", tmp_path / "p.rules").exit_code == 0
    rows = {"Arrears": [3, 2, 0, 0], "Age": [15, 20, 21, 21], "Grade": ["A", "B", "Z", "C"]}
    assert list(rulebook.load(tmp_path / "p.rules").predict(rows)) == [
        "decline",
        "refer",
        "approve",
        "review",
    ]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (">= lots", "A3: Cannot read"),
        ("20-10", "lower end"),
        (date(2020, 10, 1), "10 to 20"),
        ("1,000", "thousands"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(tmp_path, cell, message):
    path = typed(tmp_path, ["Age", "Then"], ["< 5", "a"], [cell, "b"], ["-", "c"])
    with pytest.raises(RulebookError, match=message):
        rulebook.from_model(path)


def test_a_division_of_integers_needs_a_dialect():
    text, rows = "CASE WHEN n / 2 > 1 THEN 'a' ELSE 'b' END", pd.DataFrame({"n": [3]})
    with pytest.raises(rulebook.RulebookError, match="dialect="):
        rulebook.from_sql(text, data=rows)
    for dialect, answer in (("postgres", "b"), ("duckdb", "a")):
        assert rulebook.from_sql(text, dialect=dialect, data=rows).predict(rows)[0] == answer


def test_a_policy_may_read_an_identifier_of_a_long_table():
    rows = pd.DataFrame({"claim": [f"C{i}" for i in range(60_000)]})
    book = rulebook.from_sql("CASE WHEN claim = 'C7' THEN 'stop' ELSE 'pay' END", data=rows)
    assert (book.predict(rows) == "stop").sum() == 1


def test_a_decision_table_on_booleans_and_ranks(tmp_path):
    lines = [["yes", ">= mid", "call"], ["-", "-", "wait"]]
    pd.DataFrame(lines, columns=["vip", "rank", "Then"]).to_excel(
        path := tmp_path / "a.xlsx", index=False
    )
    ranks = pd.Categorical(["low", "high", "high"], ["low", "mid", "high"], ordered=True)
    rows = pd.DataFrame({"vip": [True, True, False], "rank": ranks})
    assert rulebook.from_model(path, data=rows).predict(rows).tolist() == ["wait", "call", "wait"]
    as_text = rulebook.parse(
        'rulebook 1\npredict y: number\ninput vip: text\nif vip = "yes" then 1\nelse 0'
    )
    with pytest.raises(rulebook.RulebookError, match="as a boolean"):
        as_text.predict(rows)
