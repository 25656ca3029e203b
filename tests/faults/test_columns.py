"""Columns that must not be learned from."""

import shlex

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError, RulebookWarning
from tests.commands import run

N_ROWS = 1500


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    x = random.normal(size=N_ROWS).round(3)
    unsorted = pd.DataFrame(
        {"size": x, "y": np.where(x + random.normal(size=N_ROWS) > 0, "a", "b")}
    )
    return unsorted.sort_values("y", ignore_index=True)


@pytest.mark.parametrize(
    ("name", "start"), [("No", 1), ("RowNumber", 1), ("index", 0), ("编号", 1), ("Kunde", 5001)]
)
def test_a_counter_is_left_out_whatever_its_name(table, name, start):
    table[name] = start + np.arange(N_ROWS)
    with pytest.warns(RulebookWarning, match=f"Left out `{name}`"):
        assert rulebook.fit(table, "y").inputs == ("size",)
    assert rulebook.fit(table, "y", include=name).inputs == (name,)


@pytest.mark.parametrize("name", ["card_id", "pan"])
def test_card_numbers_are_no_quantity_and_stay_out_of_the_file(table, name):
    table[name] = 4_000_000_000_000_000 + np.arange(N_ROWS) // 5 * 987_654_321
    table.loc[:29, name] = table[name][0]
    text = str(rulebook.fit(table, "y"))
    assert f"{name} <=" not in text
    assert all(text.count(str(card)) != 1 for card in table[name].unique())


def test_cabins_are_not_learned_by_heart(table):
    table = table[::2].reset_index(drop=True)
    table.loc[:203, "cabin"] = [f"C{i % 147}" for i in range(204)]
    assert "cabin" not in str(rulebook.fit(table, "y"))


@pytest.mark.parametrize(
    "leak", [lambda y: (y == "a") * 3.5, str, lambda y: 1.0 if y == "a" else np.nan]
)
def test_a_perfect_predictor_is_called_a_leak(table, leak):
    assert "leak" not in str(rulebook.fit(table, "y").training)
    with pytest.warns(RulebookWarning, match="`after` alone.*leak"):
        rulebook.fit(table.assign(after=table.y.map(leak)), "y")


def test_remarks_among_numbers_stop_and_ticket_codes_do_not(table):
    number = np.arange(N_ROWS)
    remarks = [f"not weighed, see note {i}" if i % 8 < 3 else str(1000 + i % 400) for i in number]
    with pytest.raises(RulebookError, match="not a number"):
        rulebook.fit(table.assign(weight=remarks), "y")
    tickets = [
        f"A/5 {i * 7}" if i % 6 == 0 else str(17_000 + i * 7 % 1400) + str(i % 9) for i in number
    ]
    assert "Left out `ticket`" in str(rulebook.fit(table.assign(ticket=tickets), "y").training)


def test_all_doubtful_columns_are_named_at_once_with_options_that_settle_them(table, tmp_path):
    numbers = table["size"].astype(str)
    doubtful = {
        "a": numbers.mask(table.index == 7, "not known"),
        "b": numbers + " kg",
        "c": "01/02/2024",
    }
    table.assign(**doubtful).to_csv(path := tmp_path / "a.csv", index=False)
    refusal = run("fit", path, "--target", "y").stderr
    assert all(f"column `{name}`" in refusal for name in doubtful)
    done = run("fit", path, "--target", "y", *shlex.split(refusal.splitlines()[-1]))
    assert done.exit_code == 0 and 'input a: number, "not known" as missing' in done.stdout


@pytest.mark.parametrize("learn", [rulebook.fit, rulebook.distill])
def test_a_file_holds_only_the_labels_that_its_rules_name(table, learn):
    table["mail"] = [f"user{i % 300}@example.com" for i in range(N_ROWS)]
    book = learn(table, "y")
    assert "@" not in str(book) + book.to_json()
    table.loc[:599, "mail"] = "Fraud@example.com"
    table.loc[0, "mail"], table.loc[700, "mail"] = "fraud@example.com", "USER100@example.com"
    book = learn(table, "y")
    assert "mail" in book.inputs and "input mail: text" in str(book)
    assert "user100@" not in str(book) + book.to_json() + book.to_sql() + book.to_python()
    assert rulebook.parse(str(book)).predict(table).equals(book.predict(table))
