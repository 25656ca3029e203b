"""A rule file saved by a release opens, whole, and answers as it did."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import rulebook

SAVED = Path(__file__).parent / "format1"
FILES = json.loads((SAVED / "files.json").read_text(encoding="utf-8"))


def read_answers(source):
    return pd.read_csv(source, dtype={"rule": str})


@pytest.mark.parametrize("name", FILES)
def test_it_gives_the_same_answers(name):
    book = rulebook.load(SAVED / f"{name}.rules")
    scored = book.score(SAVED / "rows" / f"{FILES[name]['table']}.csv")
    answers = read_answers(io.StringIO(scored.to_csv(index=False)))
    expected = read_answers(SAVED / "answers" / f"{name}.csv")
    # The last digits of `exp` differ between processors.
    pd.testing.assert_frame_equal(answers, expected, rtol=1e-13, atol=0)


@pytest.mark.parametrize("name", FILES)
def test_it_keeps_its_fingerprint_and_every_word(name):
    path = SAVED / f"{name}.rules"
    book = rulebook.load(path)
    assert (book.fingerprint, book.n_rules) == (FILES[name]["fingerprint"], FILES[name]["n_rules"])
    assert str(book).split() == path.read_text(encoding="utf-8").split()


@pytest.mark.parametrize("name", FILES)
def test_its_exports_agree_with_it(name):
    book = rulebook.load(SAVED / f"{name}.rules")
    assert book.check().ok
    assert book.verify(SAVED / "rows" / f"{FILES[name]['table']}.csv").ok


@pytest.mark.parametrize("name", [name for name in FILES if "refitted" in FILES[name]])
def test_it_is_refitted_as_its_release_did(name):
    book = rulebook.load(SAVED / f"{name}.rules")
    refitted = book.refit(SAVED / "rows" / f"{FILES[name]['table']}.csv")
    assert refitted.fingerprint == FILES[name]["refitted"]
