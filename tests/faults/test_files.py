"""Files as people bring them."""

import pandas as pd
import pyreadstat
import pytest

import rulebook
from rulebook import RulebookError
from tests.commands import run

RULES = 'rulebook 1\npredict y: one of ("a", "b")\ninput x: number\nif x > 1 then "a"\nelse "b"\n'
CODED = pd.DataFrame({"home": [1.0, 2, 1], "income": [10.5, 99, None], "town": ["Köln", "", "Ulm"]})


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cells(rulebook.read_table(tmp_path / name, **options))

    return read


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def test_spss_has_value_labels_and_missing_codes(tmp_path):
    about = {"variable_value_labels": {"home": {1: "own", 2: "rent"}, "income": {99: "refused"}}}
    pyreadstat.write_sav(
        CODED, path := tmp_path / "a.sav", missing_ranges={"income": [99]}, **about
    )
    expected = {
        "home": ["own", "rent", "own"],
        "income": [10.5, None, None],
        "town": ["Köln", None, "Ulm"],
    }
    assert cells(rulebook.read_table(path)) == expected
    assert cells(rulebook.read_table(path.rename(tmp_path / "no_suffix"))) == expected


def test_stata_and_sas_transport(tmp_path):
    pyreadstat.write_dta(
        CODED, tmp_path / "a.dta", variable_value_labels={"home": {1: "own", 2: "rent"}}
    )
    assert cells(rulebook.read_table(tmp_path / "a.dta"))["home"] == ["own", "rent", "own"]
    pyreadstat.write_xport(CODED, tmp_path / "a.xpt")
    assert cells(rulebook.read_table(tmp_path / "a.xpt"))["income"] == [10.5, 99, None]


def test_arff(read):
    content = (
        "% A comment\n@relation r\n@attribute 'the sky' {sun, 'light rain'}\n@attribute t "
        "real\n@data\nsun,?\n'light rain',2.5\n"
    )
    assert read(content, "a.arff") == {"the sky": ["sun", "light rain"], "t": [None, 2.5]}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"SQLite format 3\0", "a.db", "a SQLite database"),
        (b"ARROW1\0\0", "a.csv", "Feather"),
        (b"\0" * 500, "a.sas7bdat", "SAS"),
        (b"@relation r\n@data", "a.arff", "ARFF"),
        (b"x,o,win\nx,x,win\no,o,loss\n", "a.data", "names="),
        (b"x;k\n1.500;a\n2.000;b\n950;a\n", "a.csv", "ambiguous"),
        (b"x,k\n1.500,a\n2.000,b\n950,a\n", "a.csv", "ambiguous"),
        (b"born,k\n31/01/65,a\n30/05/80,b\n", "a.csv", "1965 or 2065"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, name, message):
    with pytest.raises(RulebookError, match=message):
        read(content, name, **{"date_order": "dmy"} if b"born" in content else {})


def test_the_options_that_settle_them(read):
    assert read("x,1\no,2\n", names=["mark", "n"]) == {"mark": ["x", "o"], "n": [1, 2]}
    spaced = read('  a   b\n 1 "x y"\n22   z \n', separator="space")
    assert spaced == {"a": [1, 22], "b": ["x y", "z"]}
    assert read("born\n31/01/65\n", first_year=1930, date_order="dmy")["born"][0].year == 1965
    with pytest.raises(RulebookError, match="has 2 columns"):
        read("x,1\no,2\n", names=["a", "b", "c"])


def test_spaces_are_named_as_the_separator():
    assert "--separator space" in run("fit", "-", "--target", "y", input="x y\n1 a\n2 b\n").stderr


def test_a_second_currency_in_a_later_part_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("rulebook.tables.io.csv.BLOCK_SIZE", 2000)
    (rules := tmp_path / "a.rules").write_text(RULES)
    rows = "$1500,a\n" * 200 + "1500,a\n" * 2000 + "¥1500,a\n"
    assert "mixes the currencies" in run("predict", rules, "-", input=f"x,y\n{rows}").stderr


def test_swapped_arguments_are_named(tmp_path):
    (rules := tmp_path / "a.rules").write_text(RULES)
    (data := tmp_path / "a.csv").write_text("input,test\n" + "1,a\n" * 1_500_000)
    assert "swapped" in run("predict", data, rules).stderr
