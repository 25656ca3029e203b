"""Files as people save them give the clean file's table, or a message that settles the doubt."""

import csv
import gzip
import io
import re
import unicodedata
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulebook.errors import RulebookError
from rulebook.tables.io import csv as csv_reader
from rulebook.tables.io.open import open_table, table_parts
from rulebook.tables.options import ReadOptions
from rulebook.tables.to_pandas import read_table

HEADER = ["id", "opened", "amount", "rate", "city"]
ROWS = [
    ["L1", "2024-01-15", "1200.5", "0.05", "Zürich"],
    ["L2", "2024-02-03", "800", "0.07", "Malmö, Skåne"],
    ["L3", "2024-03-28", "15000.25", "0.035", "Zürich"],
    ["L4", "2024-11-05", "", "0.1", ""],
    ["L5", "2024-12-31", "-30", "0.06", "Zürich"],
]
CLEAN = {
    "id": ["L1", "L2", "L3", "L4", "L5"],
    "opened": [date.fromisoformat(row[1]) for row in ROWS],
    "amount": [1200.5, 800, 15000.25, None, -30],
    "rate": [0.05, 0.07, 0.035, 0.1, 0.06],
    "city": ["Zürich", "Malmö, Skåne", "Zürich", None, "Zürich"],
}


def text(rows=(HEADER, *ROWS), delimiter=",", lineterminator="\n", **dialect):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=lineterminator, **dialect).writerows(rows)
    return file.getvalue()


def with_column(name, cells, **dialect):
    place = HEADER.index(name)
    rows = [[*r[:place], cell, *r[place + 1 :]] for r, cell in zip(ROWS, cells, strict=True)]
    return text([HEADER, *rows], **dialect)


def with_dates(pattern):
    return with_column("opened", [day.strftime(pattern) for day in CLEAN["opened"]])


def with_amounts(*cells, **dialect):
    return with_column("amount", [*cells[:3], "", cells[3]], **dialect)


def values(frame):
    return {name: [None if pd.isna(v) else v for v in frame[name].tolist()] for name in frame}


@pytest.fixture
def read(tmp_path):
    def reader(content, name="loans.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return values(read_table(tmp_path / name, **options))

    return reader


SAME = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "windows line ends": text(lineterminator="\r\n"),
    "old mac line ends": text(lineterminator="\r"),
    "doubled returns": text(lineterminator="\r\r\n"),
    "no last line end": text().rstrip(),
    "byte-order mark": "\ufeff" + text(quoting=csv.QUOTE_ALL),
    "blank rows": "\n" + text().replace("\nL3", "\n\n   \nL3") + "\n\n",
    "separator rows": text() + ",,,,\n , ,,,\n,,\n",
    "trailing separators": text([*row, ""] for row in (HEADER, *ROWS)),
    "trailing separators below the header": text([HEADER, *([*row, ""] for row in ROWS)]),
    "a trailing separator in the header": text([[*HEADER, ""], *ROWS]),
    "one trailing separator": text().replace("\nL4", ",\nL4"),
    "spaces in cells": text([[f" {cell}\u00a0" for cell in row] for row in (HEADER, *ROWS)]),
    "spaces around quotes": text(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "separate accents": unicodedata.normalize("NFD", text()),
    "title": "Loans, March 2024\n\n" + text(),
    "padded title": "Loans,,,,\n,,,,\n" + text(),
    "export details": "# Exported: 2024-05-01\nSource:,ledger\n" + text(),
    "group names": "Details,,Values,,\n" + text(),
    "separator line": "sep=;\n" + text(delimiter=";"),
    "exponents": with_amounts("1.2005E+03", "8e2", "1.500025e4", "-3E1"),
    "decimal commas": with_amounts("1200,5", "800", "15000,25", "-30"),
    "thousands commas": with_amounts("1,200.5", "800", "15,000.25", "-30"),
    "thousands points": with_amounts("1.200,5", "800", "15.000,25", "-30", delimiter=";"),
    "thousands spaces": with_amounts("1\u00a0200,5", "800", "15\u202f000,25", "−30"),
    "swiss": with_amounts("1'200.5", "800", "15’000.25", "30-"),
    "accounts": with_amounts("$1,200.50", "$800", "$15,000.25", "($30)"),
    "full width": with_amounts("１２００．５", "800", "15000.25", "－３０"),
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%Y"),
    "dotted": with_dates("%d.%m.%Y"),
    "year first": with_dates("%Y/%m/%d"),
    "month names": with_dates("%d-%b-%y"),
    "long month names": with_dates("%B %d, %Y"),
}


@pytest.mark.parametrize("variant", SAME)
def test_variants_give_the_clean_table(read, variant):
    assert read(SAME[variant]) == CLEAN


@pytest.mark.parametrize("marker", ["NA", "n/a", "?", "NULL", "#N/A", "NaN", " - ", "None", "\\N"])
def test_missing_numbers_and_dates(read, marker):
    assert read(text().replace(",,0.1", f",{marker},0.1")) == CLEAN
    assert read(text().replace("2024-01-15", marker))["opened"] == [None, *CLEAN["opened"][1:]]


UNITS = text([HEADER, ["", "", "$", "-", ""], *ROWS])
DOUBTS = {
    "stray text": (
        text().replace(",,0.1", ",ask,0.1"),
        "row 5, column `amount`",
        {"na_values": "ask"},
    ),
    "unit in cells": (
        with_amounts("1200.5 kg", "800 kg", "15000.25kg", "-30 kg"),
        "row 2, column `amount`",
        {"units": "kg"},
    ),
    "two-digit years": (with_dates("%d/%m/%y"), "row 2, column `opened`", {"date_order": "dmy"}),
    "units row": (UNITS, "row 2, column 3", {"skip_rows": 2}),
    "totals": (text() + "Total,,16970.75,,\n", "row 7, column 1", {"skip_rows": [7]}),
    "totals without a word": (text() + ",,16970.75,,\n", "row 7, column 3", {"skip_rows": 7}),
    "totals in Finnish": (text() + "Yhteensä,,16970.75,0.315,\n", "row 7", {"skip_rows": 7}),
    "footnote": (text() + "\nSource: ledger,,,,\n", "row 8, column 1", {"skip_rows": 8}),
    "short row": (text().replace("L3", "L9,1\nL3"), "row 4", {"skip_rows": 4}),
    "long row": (text().replace("L3", "a,b,c,d,e,f\nL3"), "row 4", {"skip_rows": 4}),
    "two headers": ("a,b,c,d,e\n" + text(), "row 2", {"header_row": 2}),
    "windows encoding": (text().encode("cp1252"), "cp1252", {"encoding": "cp1252"}),
    "unicode text": (text(delimiter="\t").encode("utf-16"), "utf-16", {"encoding": "utf-16"}),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_names_its_place_and_the_option_that_settles_it(read, doubt):
    content, place, options = DOUBTS[doubt]
    with pytest.raises(RulebookError) as refusal:
        read(content)
    assert place in str(refusal.value)
    assert f"`{next(iter(options))}=" in str(refusal.value)
    assert read(content, **options) == CLEAN


def test_a_comma_before_three_digits_is_not_guessed(read):
    content = 'x,y\n12,0.5\n"1,234",0.25\n'
    with pytest.raises(RulebookError, match=r"row 3, column `x`.*`1,234`.*decimal="):
        read(content)
    assert read(content, decimal=".")["x"] == [12, 1234]
    assert read('x\n"1,234"\n', decimal=",")["x"] == [1.234]
    assert read('x\n"1,234"\n"12,34,567"\n')["x"] == [1234, 1234567]


def test_a_point_is_doubtful_only_beside_decimal_commas(read):
    assert read("x;y\n1.234;0.5\n")["x"] == [1.234]
    assert read("x;y\n1,234;0,5\n")["x"] == [1.234]
    with pytest.raises(RulebookError, match=r"`1\.234` is ambiguous"):
        read("x;y\n1.234;0,5\n")
    with pytest.raises(RulebookError, match=r"row 4.*`3,5`"):
        read("x;y\n1.5;a\n2.5;a\n3,5;a\n")


def test_day_and_month_are_not_guessed(read):
    content = "day,x\n01/01/2024,1\n01/02/2024,2\n"
    with pytest.raises(RulebookError, match=r"row 3, column `day`.*date_order="):
        read(content)
    assert read(content, date_order="mdy")["day"][1] == date(2024, 1, 2)
    with pytest.raises(RulebookError, match="date_order="):
        read("day\n13/01/2024\n01/13/2024\n")
    with pytest.raises(RulebookError, match="`2024-02-30` is not a date"):
        read("day\n2024-02-28\n2024-02-29\n2024-02-30\n")


def test_times_of_day_and_zones(read):
    assert read("at\n1/31/2024 12:05 AM\n2/1/2024 1:30:15 PM\n")["at"] == [
        datetime(2024, 1, 31, 0, 5),
        datetime(2024, 2, 1, 13, 30, 15),
    ]
    assert read("at\n31/01/2024\n\n01/02/2024 00:30+01:00\n")["at"] == [
        datetime(2024, 1, 31),
        None,
        datetime(2024, 1, 31, 23, 30),
    ]
    with pytest.raises(RulebookError, match=r"row 4.*`31/01/2024 25:00`"):
        read("at\n30/01/2024 23:00\n31/01/2024 23:00\n31/01/2024 25:00\n")
    zoned = read("at\n2024-01-31T23:00:00-02:00\n2024-02-01 01:00:00Z\n")["at"]
    assert zoned == [pd.Timestamp("2024-02-01 01:00Z")] * 2


@pytest.mark.parametrize(
    "cells",
    [
        ["042", "42", "K9"],
        ["K9", "042", "42"],
        ["02134", "10001"],
        ["NA", "BW", None],
        ["None", "None"],
        ["2", "3", "4", "5more"] * 5,
        ["0", "1", "1", "2", "2", "3+"],
        ["36 months", "60 months"],
        ["0-9", "10-19", "20+"],
        ["123456789012345678901", "123456789012345678902"],
        ["1.2.3", "1.10.0", "2.0.1"],
    ],
)
def test_labels_stay_labels(read, cells):
    assert read(text([["x", "n"], *([cell, 1] for cell in cells)]))["x"] == cells


def test_stray_text_can_be_declared_a_label(read):
    content = "x\n1\n2\n3\nmany\n"
    with pytest.raises(RulebookError, match=r"row 5, column `x`.*categorical="):
        read(content)
    assert read(content, categorical="x")["x"] == ["1", "2", "3", "many"]


def test_two_currencies_are_not_one_quantity(read):
    assert read("x\n$5\n€5\n")["x"] == ["$5", "€5"]


def test_integers_and_booleans_keep_their_kinds(read):
    found = read("account,flag\n9100000000000001,TRUE\n9100000000000000,NA\n,false\n")
    assert found == {
        "account": [9100000000000001, 9100000000000000, None],
        "flag": [True, None, False],
    }


def test_duplicate_names(read):
    with pytest.raises(RulebookError, match=r"columns 1 and 3 .*`a`.*number_duplicates="):
        read("a,b,a \n1,2,3\n")
    assert list(read("a,a_3,a\n1,2,3\n", number_duplicates=True)) == ["a", "a_3", "a_3_3"]
    assert list(read("Rate,rate\n1,2\n")) == ["Rate", "rate"]


def test_headers(read):
    assert read(",x\n0,5\n1,6\n") == {"Unnamed: 0": [0, 1], "x": [5, 6]}
    assert read("a,,c\nx,y,z\n") == {"a": ["x"], "Unnamed: 1": ["y"], "c": ["z"]}
    assert read("city,2023,2024\nLeeds,5,7\n")["2024"] == [7]
    assert read("a,b\n") == {"a": [], "b": []}
    with pytest.raises(RulebookError, match=r"row 1.*looks like data"):
        read(text(ROWS))


def test_a_row_that_only_looks_like_totals_can_be_kept(read):
    content = "firm,sales\nShell,5\nTotal,7\n"
    with pytest.raises(RulebookError, match="keep_rows=3"):
        read(content)
    assert read(content, keep_rows=3)["sales"] == [5, 7]


def test_a_blank_in_a_single_column_is_a_missing_value(read):
    assert read('x\n1\n\n""\n2\n')["x"] == [1, None, None, 2]


@pytest.mark.parametrize("content", ['a,b\n1,"x\n2,y\n', 'a,b\n1,"x\n2,"y\n3,z\n', 'a,b\n1,"x'])
def test_an_open_quote_swallows_no_rows(read, content):
    with pytest.raises(RulebookError, match="row 2: a quote"):
        read(content)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl", "a.csv.gz"])
@pytest.mark.parametrize(
    "content", [b"", b"\n \n", b"\x1f\x8b\x08\x00", b"\x00\x01\x02", b"PK\x03\x04\xff"]
)
def test_broken_files_are_refused_by_name(read, name, content):
    with pytest.raises(RulebookError, match=name):
        read(content, name)


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"decimal": ";"},
        {"seperator": ";"},
        {"header_row": 99},
    ],
)
def test_bad_options_are_refused(read, options):
    with pytest.raises(RulebookError):
        read(text(), **options)


def test_a_line_beyond_the_limit_is_refused(read):
    with pytest.raises(RulebookError, match="limit"):
        read(gzip.compress(b"x" * (csv_reader.MAX_LINE + 1), 1), "long.csv.gz")


CELLS = st.text(st.sampled_from('ab é,;"\n\r\ufeff\\'), max_size=4).map(lambda cell: cell + "x")


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=8), st.integers(1, 40))
def test_cells_survive_any_block_boundary(tmp_path_factory, rows, block_size):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(text([["a", "b", "c"], *rows], lineterminator="\r\n").encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_reader, "BLOCK_SIZE", block_size)
        patch.setattr(csv_reader, "HEAD_ROWS", 1)
        parts = list(table_parts(path, ReadOptions(separator=",")))
    found = [list(row.values()) for part in parts for row in part.arrow.to_pylist()]
    assert [[cell.lstrip(" ") for cell in row] for row in found] == [
        [cell.lstrip(" ") for cell in row] for row in rows
    ]
    assert [number for part in parts for number in part.row_numbers] == list(
        range(2, len(rows) + 2)
    )


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=3))
def test_doubles_are_read_exactly(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "doubles.csv"
    path.write_text(text([["x", "y"], *([repr(n), repr(n).replace(".", ",")] for n in numbers)]))
    found = read_table(path, keep_rows=len(numbers) + 1)
    assert found["x"].tolist() == numbers


def test_other_formats(read, tmp_path):
    frame = pd.DataFrame(CLEAN)
    lines = frame.assign(opened=frame["opened"].map(str)).to_json(orient="records", lines=True)
    assert read(gzip.compress(text().encode()), "loans.CSV.GZ") == CLEAN
    assert read(frame.to_parquet(), "loans.parquet") == CLEAN
    assert read(frame.to_parquet(), "no suffix") == CLEAN
    assert read(lines, "loans.jsonl") == CLEAN
    assert read(lines.replace('"amount":null', '"amount":"n/a"'), "loans.jsonl") == CLEAN
    with pytest.raises(RulebookError, match="line 6"):
        read(lines + "{oops\n", "loans.jsonl")


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


CELL_ROWS = [HEADER, *map(list, zip(*CLEAN.values(), strict=True))]


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": CELL_ROWS},
        {"data": [HEADER, *ROWS]},
        {"data": [["Loans"], [], *([None, *row] for row in CELL_ROWS)]},
        {"notes": [["Exported in May"]], "data": CELL_ROWS},
        {"data": CELL_ROWS, "notes": [["Exported", "May"]]},
    ],
)
def test_workbooks(read, sheets):
    assert read(workbook(**sheets), "loans.xlsx") == CLEAN


def test_a_doubtful_sheet_must_be_chosen(read):
    content = workbook(notes=[["Exported", "May"], ["By", "Ann"]], data=CELL_ROWS)
    with pytest.raises(RulebookError, match=r"`notes`, `data`.*sheet="):
        read(content, "loans.xlsx")
    assert (
        read(content, "loans.xlsx", sheet="Data") == read(content, "loans.xlsx", sheet=2) == CLEAN
    )


def test_a_real_number_is_not_taken_for_thousands_beside_typed_commas(read):
    content = workbook(data=[["x", "y"], [1.234, "a"], ["12,5", "b"]])
    with pytest.raises(RulebookError, match="decimal="):
        read(content, "loans.xlsx")
    assert read(content, "loans.xlsx", decimal=",")["x"] == [1.234, 12.5]


def test_the_frame_can_be_edited_and_has_the_usual_types(tmp_path):
    (tmp_path / "a.csv").write_text("n,x,label\n1,0.5,a\n2,1.5,b\n")
    frame = read_table(tmp_path / "a.csv")
    assert frame.equals(pd.read_csv(tmp_path / "a.csv"))
    frame.loc[0, ["n", "x"]] = 7
    assert np.array_equal(frame["x"], [7, 1.5])


def test_what_was_passed_over_is_noted(tmp_path):
    (tmp_path / "a.csv").write_text("Loans\n" + text() + ",,,,\n")
    notes = " ".join(open_table(tmp_path / "a.csv").origin.notes)
    assert "row 2 is taken as the header" in notes
    assert "blank rows" in notes


@pytest.mark.parametrize("unit", ["USD", "R$"])
@pytest.mark.parametrize("form", ["{unit} {amount}", "{unit}{amount}", "{amount} {unit}"])
def test_a_currency_code_is_a_unit_on_either_side(read, form, unit):
    amounts = ("1200.5", "800", "15000.25", "-30")
    content = with_amounts(*(form.format(unit=unit, amount=amount) for amount in amounts))
    with pytest.raises(RulebookError, match=f"Pass `{re.escape(unit)}` to `units=`"):
        read(content)
    assert read(content, units=unit) == CLEAN


@pytest.mark.parametrize("cells", [("$2.98", "¥300", "$4", "$5"), ("2.98 EUR", "$3", "4", "5")])
def test_mixed_currencies_are_refused(read, cells):
    with pytest.raises(RulebookError, match="mixes the currencies"):
        read(with_amounts(*cells))


@pytest.mark.parametrize("form", ["INV {}", "E11.{}", "${}-99"])
def test_codes_and_bands_are_not_money(read, form):
    cells = [form.format(number) for number in range(30)]
    assert read("\n".join(["code", *cells])) == {"code": cells}


def test_options_meant_for_another_table_are_noted(tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text(text(), encoding="utf-8")
    source = open_table(path, ReadOptions(skip_rows=(3, 5, 99), sheet="Data"))
    assert source.n_rows == 3
    assert source.origin.notes == (
        f"{path} is not a workbook, so `sheet=` does not apply to it.",
        f"{path}: `skip_rows=` leaves out row 3 and row 5.",
    )
