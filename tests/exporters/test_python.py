import csv
import io
import math
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from rulebook.exporters.python import to_python
from rulebook.ir.outputs import probability_name
from tests.exporters import books
from tests.exporters.running import assert_outputs, load_python
from tests.strategies import boundary_rows, ensembles, models


def check(model, rows):
    module, results = load_python(model), []
    for row in rows:
        decision = module["decide"](row)
        assert repr(module["predict"](row)) == repr(decision.prediction)
        shares = decision.probabilities or {}
        named = {probability_name(label): shares.get(label) for label in model.target.classes}
        results.append(decision._asdict() | named)
    assert_outputs(model, rows, results)


@settings(max_examples=150)
@given(model=models() | ensembles())
def test_random_rules_mean_the_same_in_python(model):
    check(model, boundary_rows(model, most=100))


@pytest.mark.parametrize(
    "build", [books.awkward_names, books.awkward_labels, books.awkward_numbers]
)
def test_awkward_rules(build):
    check(build(), boundary_rows(build()))


@pytest.mark.parametrize(
    "blank",
    [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")],
)
def test_every_kind_of_blank_is_missing(blank):
    kinds = ["number", 'one of ("a")', "one of (1, 2)", "boolean", "date", "timestamp"]
    inputs = [f"input x{i}: {kind}" for i, kind in enumerate(kinds)]
    all_missing = " and ".join(f"x{i} is missing" for i in range(len(kinds)))
    predict = load_python(books.book(*inputs, f"if {all_missing} then 1", "else 0"))["predict"]
    assert predict({f"x{i}": blank for i in range(len(kinds))}) == 1


@pytest.mark.parametrize(
    ("moment", "is_later"),
    [
        (datetime(2024, 3, 1, 9, 30, 0, 1, UTC), True),
        (datetime(2024, 3, 1, 10, 30, tzinfo=timezone(timedelta(hours=1))), False),
        (pd.Timestamp("2024-03-01 09:30:00.000001"), True),
        (np.datetime64("2024-03-01T09:30:00.000000999"), False),
        (date(2024, 3, 2), True),
        ("2024-03-01T09:31", True),
    ],
)
def test_times_are_compared_in_utc(moment, is_later):
    model = books.book("input at: timestamp", "if at > 2024-03-01T09:30:00 then 1", "else 0")
    assert load_python(model)["predict"]({"at": moment}) == is_later


def test_rows_of_a_csv_reader():
    text = "Amount,Income,Job Years,Home,Records\n1500,,1,rent,no\n1500,NA,9,rent,no\n9,9,9,rent,no"
    decide = load_python(books.credit())["decide"]
    assert [decide(row).rule for row in csv.DictReader(io.StringIO(text))] == ["r1", "r2", "else"]


def test_bad_rows_name_the_column():
    predict = load_python(books.book("input width: number", "if width > 0 then 1", "else 0"))[
        "predict"
    ]
    with pytest.raises(KeyError, match="width"):
        predict({"height": 1})
    with pytest.raises(ValueError, match="width: 'wide' is not a number"):
        predict({"width": "wide"})


def test_the_module_needs_only_the_standard_library(tmp_path):
    (tmp_path / "credit.py").write_text(to_python(books.credit()), encoding="utf-8")
    script = "import credit; print(credit.predict(dict.fromkeys(credit.INPUTS)))"
    answer = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path, text=True)
    assert answer == "good\n"
