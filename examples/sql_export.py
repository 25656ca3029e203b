"""Fit rules, run them as SQL inside SQLite, and prove that the database agrees with Python."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import rulebook

loans = rulebook.read_table(Path(__file__).with_name("credit_data.csv"))
book = rulebook.fit(loans, target="Status", max_depth=3)
sql = book.to_sql(dialect="sqlite", table="loans")
print(sql)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "risk.db")
    with closing(sqlite3.connect(path)) as database:
        loans.to_sql("loans", database, index=False)
        counting = f"SELECT rule, prediction, COUNT(*) FROM ({sql}) GROUP BY 1, 2"
        for rule, prediction, rows in database.execute(counting):
            print(f"{rule}: {prediction}, {rows:,} loans")

    verification = book.verify(db=f"sqlite:///{path}", table="loans")
    print(f"\n{verification}")
    assert verification.ok
