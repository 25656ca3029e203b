import pickle

import pandas as pd
import pytest

import rulebook
from tests.datasets import ROOT, load

TEXT = """rulebook 1 predict y: one of (10, 2)
input x: number, missing as 1 input c: one of ("a", "b"), other as "a" input unused: number
rule r: if x > 1 and c = "a" then 10 (10: 0.75, 2: 0.25) because "high" else 2
"""
BOOK = rulebook.parse(TEXT)
FRAME = pd.DataFrame({"c": ["a", "zz", "b", "a"], "x": [2, 3, 4, None]}, index=[7, 7, 1, 0])


def test_outputs_stand_on_the_frames_index():
    expected = pd.Series([10, 10, 2, 2], FRAME.index, name="prediction")
    pd.testing.assert_series_equal(BOOK.predict(FRAME), expected)
    shares = pd.DataFrame([[0.75, 0.25]] * 2 + [[None, None]] * 2, FRAME.index, [10, 2], float)
    pd.testing.assert_frame_equal(BOOK.predict_proba(FRAME), shares)
    scored = BOOK.score(FRAME)
    assert list(scored) == ["prediction", "rule", "probability_10", "probability_2", "reason"]
    assert scored["rule"].tolist() == ["r", "r", "else", "else"]
    assert BOOK.stand_ins(FRAME) == {"x": (1, 0), "c": (0, 1)}


def test_a_mapping_is_one_row_or_columns():
    assert [BOOK.predict(row) for row in FRAME.to_dict("records")] == [10, 10, 2, 2]
    assert BOOK.predict(FRAME.iloc[0]) == BOOK.score(FRAME.iloc[0])["prediction"][0] == 10
    assert BOOK.predict(FRAME.to_dict("list")).tolist() == [10, 10, 2, 2]
    assert BOOK.decide({"x": "2", "c": "a"}) == (10, "r", (0.75, 0.25), "high")
    with pytest.raises(rulebook.RulebookError, match="`c`"):
        BOOK.predict({"x": 2.0})


def test_a_table_without_rows_gets_no_predictions():
    assert len(BOOK.predict(FRAME[:0])) == 0


@pytest.mark.parametrize("options", [{"max_depth": 3}, {"algorithm": "forest", "n_estimators": 3}])
def test_a_book_survives_pickling_and_saving(options, tmp_path):
    loans = load("credit_data")[:500]
    book = rulebook.fit(loans, "Status", **options)
    expected = book.score(loans)
    book.save(tmp_path / "a.rules")
    for copy in (pickle.loads(pickle.dumps(book)), rulebook.load(tmp_path / "a.rules")):
        assert copy == book
        pd.testing.assert_frame_equal(copy.score(loans), expected, check_exact=True)


def test_a_misspelt_option_is_named():
    with pytest.raises(rulebook.RulebookError, match="Did you mean `max_depth`"):
        rulebook.fit(FRAME, "c", maxdepth=2)


def test_rules_too_large_to_load_are_not_saved(tmp_path, monkeypatch):
    (path := tmp_path / "a.rules").write_text(TEXT)
    monkeypatch.setattr("rulebook.language.storage.MAX_FILE_BYTES", 50)
    for act in (BOOK.save, rulebook.load):
        with pytest.raises(rulebook.RulebookError, match="limit"):
            act(path)
    assert path.read_text() == TEXT


@pytest.mark.parametrize(
    ("call", "argument"),
    [(rulebook.load, TEXT), (rulebook.load, FRAME), (rulebook.parse, ROOT), (BOOK.save, None)],
)
def test_text_and_paths_are_not_confused(call, argument):
    with pytest.raises(rulebook.RulebookError, match="Expected the"):
        call(argument)
