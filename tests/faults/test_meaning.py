"""A rule means what it reads as, in `predict` and in every export."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError, RulebookWarning
from rulebook.estimators import RuleClassifier
from tests.commands import run

HEAD = 'rulebook 1\npredict y: one of ("bad", "good")\n'
COUNTRIES = pd.DataFrame({"country": ["US", "GB"] * 100 + ["A", "B", "C", "D", "E"] * 8})
COUNTRIES["y"] = np.where(COUNTRIES.country.isin(["US", "GB"]), "good", "bad")
SCORES = pd.DataFrame({"score": [400, 700, -9999] * 20, "y": ["bad", "good", "good"] * 20})


def in_sqlite(book, table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database)
        return pd.read_sql(book.to_sql("sqlite", "t"), database).prediction.tolist()


def codes_of(text):
    return [found.code for found in rulebook.parse(HEAD + text).check()]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "c45"},
        {"missing": "surrogate"},
        {"algorithm": "boosting"},
        {"algorithm": "distill"},
    ],
    ids=str,
)
def test_an_unseen_label_goes_with_the_rare_ones(options):
    book = RuleClassifier(**options).fit(COUNTRIES[["country"]], COUNTRIES.y).rulebook_
    unseen = pd.DataFrame({"country": ["KP"]})
    with pytest.warns(RulebookWarning, match="KP"):
        assert book.predict(unseen).tolist() == in_sqlite(book, unseen) == ["bad"]
    assert "other as" not in str(book) and book.stand_ins(unseen)["country"].other == 1


def test_ordered_labels_still_read_as_ranges():
    table = pd.DataFrame({"grade": list("ABCDEF") * 20, "y": (["good"] * 3 + ["bad"] * 3) * 20})
    book = rulebook.parse(str(rulebook.fit(table, "y", ordered="grade")))
    assert 'grade <= "C" then' in str(book) and 'grade >= "D" or grade is unlisted' in str(book)


def test_crossval_counts_unseen_labels():
    table = pd.concat([COUNTRIES, pd.DataFrame({"country": ["KP"], "y": ["bad"]})])
    assert "1 held-out row had an unseen label" in str(rulebook.cross_validate(table, "y").notes)


def test_check_warns_where_other_as_contradicts_a_negation():
    declared = 'input c: one of ("GB", "US", "FR"), other as "US"\n'
    assert "other-as" in codes_of(declared + 'if c not in ("GB", "US") then "bad" else "good"')
    assert "other-as" not in codes_of(declared + 'if c != "GB" then "bad" else "good"')


@pytest.mark.parametrize("code", [-9999, "-9999", "-9999.0"])
@pytest.mark.parametrize("form", ["frame", "floats", "csv", "parquet"])
def test_a_special_code_is_in_the_file_and_in_every_export(form, code, tmp_path):
    table = SCORES.astype({"score": float}) if form != "frame" else SCORES
    data = table if form in ("frame", "floats") else tmp_path / f"a.{form}"
    if data is not table:
        getattr(table, f"to_{form}")(data, index=False)
    book = rulebook.parse(str(rulebook.fit(data, "y", na_values=[code])))
    assert "input score: number, -9999 as missing" in str(book)
    assert book.predict(data).tolist() == in_sqlite(book, table) == table.y.tolist()
    assert book.predict({"score": -9999}) == "good" and book.verify(data).ok


def test_verify_shows_a_code_that_only_predict_was_told_of():
    book = rulebook.parse(HEAD + 'input score: number\nif score <= 500 then "bad" else "good"')
    assert not book.verify(SCORES, na_values=[-9999]).ok


def test_diff_finds_the_code():
    rules = '\nif score <= 500 then "bad" else "good"'
    old, new = (
        rulebook.parse(f"{HEAD}input score: number{code}{rules}")
        for code in ("", ", -1 as missing")
    )
    assert [change.example for change in rulebook.diff(old, new).changes] == [{"score": -1}]


def test_a_whole_number_that_no_double_holds_is_a_label():
    pans = 6212345678901234567 + np.arange(3)
    with pytest.raises(RulebookError, match="one of"):
        rulebook.parse(HEAD + f'input pan: number\nif pan = {pans[0]} then "bad" else "good"')
    table = pd.DataFrame({"pan": np.tile(pans, 20), "y": ["bad", "good", "good"] * 20})
    book = rulebook.fit(table, "y")
    assert book.predict(table).tolist() == in_sqlite(book, table) == table.y.tolist()


def test_check_says_what_a_zero_divisor_and_a_filled_in_value_do():
    inputs = "input a: number\ninput b: number, missing as 5\n"
    assert "zero-divisor" in codes_of(inputs + 'if a / b > 25 then "bad" else "good"')
    assert codes_of(inputs + 'if b < 9 then "bad" because "Low" else "good"') == ["filled-in"]
    assert not codes_of(
        inputs + 'if b < 9 and b is not missing then "bad" because "Low" else "good"'
    )


@pytest.mark.parametrize("learn", [rulebook.fit, rulebook.distill])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_cut_beside_infinity_stays_near_the_finite_values(learn, sign):
    table = pd.DataFrame({"ratio": sign * np.array([1, 2, 3, np.inf] * 20), "y": list("aaab") * 20})
    book = learn(table, "y")
    assert book.predict({"ratio": sign * 10.0}) == "b" and book.predict(table).equals(
        table.y.rename("prediction")
    )


def test_classes_that_differ_in_case_stop_the_fit():
    table = pd.DataFrame({"x": [1, 2, 3] * 20, "y": ["AA", "Aa", "aa"] * 20})
    with pytest.raises(RulebookError, match=r"keep_spellings.*merge_spellings"):
        rulebook.fit(table, "y")
    assert rulebook.fit(table, "y", keep_spellings=True).evaluate(table)["accuracy"] == 1
    assert '"AA" as "aa", "Aa" as "aa"' in str(rulebook.fit(table, "y", merge_spellings=True))
    assert RuleClassifier().fit(table[["x"]], table.y).score(table[["x"]], table.y) == 1


@pytest.mark.parametrize("declared", ["", "input debt: number\n"])
def test_a_let_that_uses_itself_is_an_error_with_its_line(declared):
    with pytest.raises(RulebookError, match="line 4"):
        rulebook.parse(
            f"{HEAD}input x: number\nlet debt = debt + x\n"
            f'{declared}if debt > 1 then "bad" else "good"'
        )


def test_one_row_is_read_as_a_table_is():
    book = rulebook.parse(HEAD + 'input x: number\nif x > 1000 then "bad" else "good"')
    assert book.predict({"x": "$1200"}) == book.score({"x": "$1200"}).prediction[0] == "bad"


@pytest.mark.parametrize("labels", [["a", " a", "b", ""], [" a", "b", "b", "c "]])
def test_a_frame_and_its_csv_give_the_same_rules(labels, tmp_path):
    table = pd.DataFrame({"k": labels * 20, "y": ["bad", "bad", "good", "good"] * 20})
    table.to_csv(path := tmp_path / "a.csv", index=False)
    book = rulebook.fit(path, "y")
    assert book == rulebook.fit(table, "y") and book.verify(path).ok
    assert book.predict(path).tolist() == in_sqlite(book, table) == book.predict(table).tolist()


def test_verify_shows_the_rows_that_predict_tidied(tmp_path):
    (rules := tmp_path / "a.rules").write_text(
        HEAD + 'input k: one of ("a", "b")\nif k = "a" then "bad" else "good"'
    )
    (data := tmp_path / "a.csv").write_text("k,y\n a,bad\t\nb,good\n")
    done = run("verify", rules, "--data", data)
    assert done.exit_code == 1 and 'k = " a"' in done.stdout
    assert run("evaluate", rules, data).stderr.count("tidied") == 1
