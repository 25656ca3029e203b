"""Imported SQL beside the engine that runs it, and plain SQL on a user's table."""

import random
from itertools import product

import pandas as pd
import pytest

import rulebook
from rulebook.exporters.storage import Storage
from rulebook.importers.policies.sql import NULL_CLASS
from tests.commands import run
from tests.databases.engines import on
from tests.exporters import books

SCHEMA = {
    "n": Storage.WHOLE,
    "i": Storage.WHOLE,
    "j": Storage.WHOLE,
    "x": Storage.NUMBER,
    "s": Storage.TEXT,
}
VALUES = (
    [None, -7, 0, 3, 8],
    [None, 0, 2, -3],
    [None, -1.5, 0.0, 2.5],
    [None, "ab", "abc", "cab", "b%"],
)
ROWS = [(n, *row) for n, row in enumerate(product(*VALUES))]
FRAME = pd.DataFrame(ROWS, columns=list(SCHEMA)).astype({"i": "Int64", "j": "Int64"})


class RandomCase:
    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def number(self, depth):
        if not depth:
            return self.pick(["i", "j", "x", "i", "2", "3", "0"])
        a, b = self.number(depth - 1), self.number(0)
        forms = [
            a,
            a,
            f"({a} + {b})",
            f"({a} - {b})",
            f"({a} * {b})",
            f"({a} / NULLIF({b}, 0))",
            f"({a} / 2)",
        ]
        forms += [f"COALESCE({a}, {b})", f"NULLIF({a}, {b})", f"ABS({a})", f"-({a})"]
        return self.pick(forms)

    def test(self):
        a, b, no = self.number(2), self.number(1), self.pick(["", "NOT "])
        text = self.pick(["s", "s", "COALESCE(s, 'ab')", "NULLIF(s, 'abc')"])
        pattern = self.pick(["'ab%'", "'%ab'", "'%b%'", "'ab'", "'%!%' ESCAPE '!'"])
        return self.pick([
            *(f"{a} {sign} {b}" for sign in ("<", ">=", "=", "<>")),
            f"{a} {no}BETWEEN {self.pick(['0', 'j', '-2'])} AND 3",
            f"{a} {no}IN (0, {self.pick(['3', 'NULL', 'j'])})",
            f"{a} IS {no}NULL", f"{text} {no}LIKE {pattern}", f"{text} {no}IN ('ab', 'cab')",
        ])  # fmt: skip

    def condition(self, depth):
        if not depth:
            return self.test()
        a, b = self.condition(depth - 1), self.condition(self.pick([0, depth - 1]))
        return self.pick([a, f"({a} AND {b})", f"({a} OR {b})", f"NOT ({a})"])

    def case(self, depth=1):
        def result():
            return (
                self.case(depth - 1)
                if depth and self.pick([0, 0, 1])
                else self.pick(["'a'", "'b'", "'c'"])
            )

        subject = self.pick(["", "", "", self.number(1)])
        whens = (
            f"WHEN {self.pick(['0', '2', '3', 'NULL']) if subject else self.condition(2)} THEN "
            f"{result()}"
            for _ in range(self.pick([1, 2, 3]))
        )
        return f"CASE {subject} {' '.join(whens)} {self.pick([f'ELSE {result()}'] * 3 + [''])} END"


@pytest.mark.parametrize("engine", on("sqlite", "duckdb", "postgres", "mysql"), indirect=True)
def test_random_cases_agree_with_the_engine(engine):
    with engine.scratch_table(SCHEMA, ROWS) as table:
        for seed in range(150):
            sql = RandomCase(seed).case()
            got = [
                one or NULL_CLASS
                for (one,) in engine.fetch(f"SELECT {sql} FROM {table} ORDER BY n")
            ]
            book = rulebook.from_sql(sql, engine.dialect.name, FRAME)
            assert list(book.predict(FRAME)) == got, sql


POLICY = """CREATE VIEW decided AS SELECT *,
  CASE WHEN debt / NULLIF(income, 0) > 2 THEN 'decline' ELSE 'approve' END AS action
FROM loans"""


@pytest.mark.parametrize("database", on("sqlite", "duckdb", "postgres", "mysql"), indirect=True)
def test_kinds_come_from_the_table_and_the_original_runs_beside_the_rules(database, tmp_path):
    database.create_loans({"debt": "INTEGER", "income": "INTEGER"}, ["5, 2", "9, 2", "1, NULL"])
    (policy := tmp_path / "policy.sql").write_text(POLICY)
    rules, where = tmp_path / "policy.rules", ["--db", database.url, "--table", "loans"]
    assert run("import", policy, *where, "-o", rules).exit_code == 0
    assert ("trunc" in rules.read_text()) == (database.name in ("sqlite", "postgres"))
    assert run("verify", rules, "--against", policy, *where).exit_code == 0
    rules.write_text(rules.read_text().replace("> 2", ">= 2"))
    assert run("verify", rules, "--against", policy, *where).exit_code == 1


@pytest.mark.parametrize("database", on("duckdb", "postgres"), indirect=True)
def test_a_table_that_breaks_what_plain_sql_assumes_is_found(database):
    book = rulebook.Rulebook(books.book("input x: number", "if x > 0 then 1", "else 2"))
    database.create_loans({"x": "FLOAT8"}, ["1", "-1", "NULL"])
    assert book.verify(db=database.url, table="loans", plain=True).ok
    database.execute("INSERT INTO loans VALUES (CAST('NaN' AS FLOAT8))")
    assert "On 1 row of loans" in str(
        result := book.verify(db=database.url, table="loans", plain=True)
    )
    assert not result.ok and book.verify(db=database.url, table="loans").ok


@pytest.mark.parametrize("dialect", [None, "postgres", "sqlite"])
def test_like_is_checked_as_its_own_dialect_means_it(dialect, tmp_path):
    (path := tmp_path / "a.sql").write_text("CASE WHEN shop LIKE 'Kw%' THEN 'a' ELSE 'b' END")
    (rows := tmp_path / "a.csv").write_text("shop\nKwik\nkWIK\nAce\n")
    named = ("--data", rows, *(("--dialect", dialect) if dialect else ()))
    assert run("import", path, *named, "-o", rules := tmp_path / "a.rules").exit_code == 0
    assert run("verify", rules, "--against", path, *named).exit_code == 0
