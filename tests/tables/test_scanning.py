"""The scanner of large files against the general reader, and against Python's own `float`."""

import math
import random
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind
from rulebook.tables import delimited, scanning
from rulebook.tables.reading import read_table
from rulebook.tables.scan_kernels import NOT_PLAIN, scan_rows
from rulebook.tables.sources import source_of
from rulebook.tables.typed import conform
from tests.datasets import path_of


@pytest.fixture
def scanned(monkeypatch):
    monkeypatch.setattr(delimited, "SCAN_SIZE", 0)
    monkeypatch.setattr(scanning, "PIECE_SIZE", 4096)


def scan_numbers(texts):
    """One row of all the texts, so that each is accepted or passed over by itself."""
    data = np.frombuffer(f"{','.join(texts)}\n".encode(), np.uint8)
    numbers, findings = np.empty((len(texts), 1)), np.zeros(len(texts), np.int64)
    slots, no_text = np.arange(len(texts)), np.empty((0, 2), np.int32)
    assert scan_rows(data, ord(","), ord("."), slots, numbers, 0, no_text, findings)
    return numbers[:, 0], findings & NOT_PLAIN == 0


def test_doubles_are_rounded_as_python_rounds_them():
    chance = random.Random(0)
    doubles = [chance.gauss(0, 1) * 10.0 ** chance.randint(-200, 200) for _ in range(5_000)]
    doubles += [chance.gauss(0, 1) * 10.0 ** chance.randint(-4, 9) for _ in range(5_000)]
    halfway = [(Decimal(one) + Decimal(math.nextafter(one, 0))) / 2 for one in doubles]
    texts = [f"{one:{form}}" for one in doubles for form in ("", ".3e", ".18e", ".15g")]
    texts += [f"{one:.18e}" for one in halfway]
    values, is_plain = scan_numbers(texts)
    assert is_plain.mean() > 0.99  # the rest lie exactly halfway
    assert np.array_equal(values[is_plain], np.array(list(map(float, texts)))[is_plain])


def test_what_is_not_plainly_a_number_is_passed_over():
    texts = ["9.007199254740993e15", "1e999", "042", "1e", "-", ".", "1.2.3", "1 ", "0." + "1" * 20]
    assert not scan_numbers(texts)[1].any()


def test_a_real_table_is_scanned_and_unchanged(request):
    expected = read_table(path_of("credit_data"))
    request.getfixturevalue("scanned")
    assert source_of(path_of("credit_data")).fetch_text
    assert read_table(path_of("credit_data")).equals(expected)


def test_text_labels_are_matched_as_they_were_written(tmp_path, scanned):
    (tmp_path / "a.csv").write_text("version,n\n1.10,1\n1.1,2\n")
    table = conform(tmp_path / "a.csv", [Input("version", Kind.LABELS, ("1.1", "1.10"))])
    assert table.columns["version"].values.tolist() == [1, 0]


NUMBERS = ["", "NA", "7", "-12", "0", "1.5", "1.250", "2e3", ".5", "5."]
ODD = [
    "1,5",
    "1,250",
    "07",
    " 1",
    "x",
    "é",
    "\udcff",
    '"a""b"',
    '"1"',
    '""',
    '"a;b"',
    'a"',
    '"a\nb"',
    "Total",
]
CELL = st.sampled_from(NUMBERS * 3 + ODD)


def outcome(path):
    try:
        frame = read_table(path)
    except RulebookError as error:
        return str(error)
    return frame.to_csv(), list(frame.dtypes)


@given(
    st.lists(st.lists(CELL, min_size=2, max_size=2), min_size=1, max_size=5),
    st.sampled_from(",;"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_both_readers_agree(tmp_path_factory, rows, separator, line_end):
    path = tmp_path_factory.getbasetemp() / "either.csv"
    lines = (separator.join(row) + line_end for row in [["\ufeffa", "b"], *rows])
    path.write_bytes("".join(lines).encode(errors="surrogateescape"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "HEAD_ROWS", 2)
        expected = outcome(path)
        patch.setattr(delimited, "SCAN_SIZE", 0)
        patch.setattr(scanning, "PIECE_SIZE", 8)
        assert outcome(path) == expected
