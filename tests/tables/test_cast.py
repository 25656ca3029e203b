"""Scoring reads by the declared kinds. A column and a lone row are read alike."""

import unicodedata
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind, Target, TargetKind
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform, typed_table
from rulebook.tables.schema.row import conform_row
from rulebook.tables.table import Column

seen = Column.to_list

NUMBER, FLAG, DAY, MOMENT = (
    Input("x", kind) for kind in (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP)
)
HOME = Input("x", Kind.LABELS, ("owner", "rent", "Zürich", "self employed", "042", "7"))
TERM = Input("x", Kind.LABELS, (12, 24, 2**53 + 1))
WORDS = Input("x", Kind.LABELS, ("FALSE", "TRUE"))
MIDNIGHT = datetime(2024, 1, 31)

READ = [
    (NUMBER, 5, 5.0),
    (NUMBER, np.float32(0.5), 0.5),
    (NUMBER, Decimal("0.1"), 0.1),
    (NUMBER, True, 1.0),
    (NUMBER, " 042 ", 42.0),
    (NUMBER, "n/a", None),
    (NUMBER, pd.NA, None),
    (FLAG, 1, True),
    (FLAG, "No", False),
    (FLAG, np.True_, True),
    (DAY, "31/01/2024", MIDNIGHT.date()),
    (DAY, pd.Timestamp(MIDNIGHT), MIDNIGHT.date()),
    (DAY, pd.NaT, None),
    (MOMENT, MIDNIGHT.date(), MIDNIGHT),
    (MOMENT, "2024-01-31T02:00:00+02:00", MIDNIGHT),
    (MOMENT, MIDNIGHT.replace(tzinfo=UTC), MIDNIGHT),
    (MOMENT, np.datetime64("2024-01-31T00:00:00.000000001"), MIDNIGHT),
    (HOME, "rent", "rent"),
    (HOME, "boat", "boat"),
    (HOME, "NA", "NA"),
    (HOME, "", ""),
    (HOME, 7.0, "7"),
    (WORDS, True, "TRUE"),
    (TERM, 24.0, 24),
    (TERM, "24", 24),
    (TERM, "24.0", 24),
    (TERM, 36, 36),
    (TERM, str(2**53 + 1), 2**53 + 1),
    (TERM, 2**53, 2**53),
    *(
        (declared, gap, None)
        for declared in (NUMBER, FLAG, DAY, HOME, TERM)
        for gap in (None, np.nan)
    ),
]
REFUSED = [
    (NUMBER, "ask"),
    (NUMBER, "1,234"),
    (NUMBER, "1_000"),
    (NUMBER, date(2024, 1, 1)),
    (NUMBER, [1]),
    (FLAG, 2),
    (FLAG, "maybe"),
    (DAY, 45306),
    (DAY, "45306"),
    (DAY, "01/02/2024"),
    (DAY, datetime(2024, 1, 31, 9)),
    (TERM, "K9"),
    *(
        (HOME, near)
        for near in ("RENT", "rent ", "rent.", "Zurich", "Self-employed", "ｒｅｎｔ", 42)
    ),
]


def from_column(declared, value, reading=None):
    return seen(conform(pd.DataFrame({"x": [value]}), [declared], reading).columns["x"])[0]


def from_row(declared, value, reading=None):
    return conform_row({"x": value}, [declared], reading)["x"]


both_ways = pytest.mark.parametrize("read", [from_column, from_row])


@both_ways
@pytest.mark.parametrize(("declared", "value", "expected"), READ)
def test_values(read, declared, value, expected):
    assert read(declared, value) == expected


@both_ways
@pytest.mark.parametrize(("declared", "value"), REFUSED)
def test_refusals_name_the_column(read, declared, value):
    with pytest.raises(RulebookError, match="`x`"):
        read(declared, value)


@both_ways
def test_a_near_label_gives_the_stand_in_to_add(read):
    with pytest.raises(RulebookError, match=r'"RENT" as "rent".*allow_near_labels='):
        read(HOME, "RENT")
    assert read(HOME, "RENT", ReadOptions(allow_near_labels=True)) == "RENT"


@pytest.mark.parametrize("read", [lambda row, inputs: conform([row], inputs).columns, conform_row])
def test_names(read):
    rate, width = Input("rate", Kind.NUMBER), Input("width", Kind.NUMBER)
    assert list(read({" WIDTH": 1, "other": "x", "Rate": 2, "rate": 3}, [rate, width])) == [
        "rate",
        "width",
    ]
    with pytest.raises(RulebookError, match=r"no column `width`\. Did you mean `widht`"):
        read({"widht": 1}, [width])
    with pytest.raises(RulebookError, match="no column `Rate`"):
        read({"rate": 1}, [rate, Input("Rate", Kind.NUMBER)])
    with pytest.raises(RulebookError, match="`RATE`, `Rate`"):
        read({"RATE": 1, "Rate": 2}, [rate])


def test_a_frame_without_names_is_read_as_its_array():
    assert conform(pd.DataFrame([[5, 6]]), [Input("x1", Kind.NUMBER)]).rows() == [{"x1": 6}]


def test_optional_columns_may_be_absent():
    assert conform({"y": [1]}, [NUMBER], optional=["x"]).columns == {}


def test_an_unused_category_is_no_near_label():
    frame = pd.DataFrame({"x": pd.Categorical(["rent"], ["RENT", "rent"])})
    assert seen(conform(frame, [HOME]).columns["x"]) == ["rent"]


def test_a_typed_table_is_recoded():
    table = typed_table({"x": ["rent", None, "boat"]})
    assert conform(table, [HOME]).columns["x"].values.tolist() == [1, -1, HOME.other_code]


def test_true_answers_are_read_as_fit_read_them():
    status = Target("x", TargetKind.CLASS, ("bad", "good"), spellings=(("Good", "good"),))
    assert seen(conform({"x": ["Good", "bad"]}, [], target=status).columns["x"]) == ["good", "bad"]
    death = Target("x", TargetKind.HAZARD)
    assert seen(conform({"x": ["true", "0"]}, [], target=death).columns["x"]) == [1, 0]


def test_tidying_a_sheets_labels_is_never_silent(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(f"x,y\n rent,1\n{unicodedata.normalize('NFD', 'Zürich')},2\n ,3\n".encode())
    for table in (conform(path, [HOME]), typed_table(path)):
        assert seen(table.columns["x"]) == ["rent", "Zürich", None]
        assert (
            '" rent"' in str(table.notes)
            or (" rent", "rent") in table.columns["x"].declared.spellings
        )
