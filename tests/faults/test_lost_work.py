"""What people wrote, and the files that they have, survive our commands."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulebook
from rulebook import RulebookError, RulebookWarning
from rulebook.ir.schema import Kind
from tests import oracle
from tests.commands import run
from tests.strategies import Maker, boundary_rows, frame_of

HEAD = 'rulebook 1\npredict y: one of ("a", "b")\n'
BY_HAND = (
    HEAD
    + 'input x: number\nlet s1 = x > 9\nrule mine: if x > 1 then "a" because "High"\nelse "b"\n'
)
ROWS = "x,y\n" + "0,b\n2,a\n" * 20


def shell(folder, line, **environment):
    command = line.replace("rulebook", f"{sys.executable} -m rulebook")
    return subprocess.run(
        os.fsencode(command),
        shell=True,
        cwd=folder,
        capture_output=True,
        env=os.environ | environment,
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.rules").write_text(BY_HAND)
    (tmp_path / "d.csv").write_text(ROWS)
    return tmp_path


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_kept_overrides_decide_the_rows_that_they_did(seed):
    maker = Maker(seed, kinds=(Kind.NUMBER, Kind.LABELS, Kind.DATE, Kind.BOOLEAN))
    maker.classes = ("bad", "good")
    kept = maker.model(False)
    rows = boundary_rows(kept, most=120)
    table = frame_of(kept, rows).assign(y=maker.random.choices(maker.classes, k=len(rows)))
    try:
        book = rulebook.fit(
            table, "y", keep=rulebook.Rulebook(kept), prune="none", max_depth=3, keep_spellings=True
        )
    except RulebookError as refusal:
        assert "is unlisted" in str(refusal)
        return
    saved, overrides = rulebook.parse(str(book)), kept.rule_names[: len(kept.overrides)]
    for row in rows:
        before, after = (oracle.decide(model, row)[:2] for model in (kept, saved.model))
        assert before == after or not {before[1], after[1]}.intersection(overrides)
    counts = saved.score(table).rule.value_counts()
    assert {rule.name: rule.rows for rule in book.training.rules() if rule.rows} == counts.to_dict()


def test_a_new_label_does_not_change_a_comparison_of_two_inputs():
    inputs = "".join(
        f'input {name}: one of ("DE", "FR"), other as "DE"\n' for name in ("billing", "shipping")
    )
    kept = rulebook.parse(f'{HEAD}{inputs}override o: if billing != shipping then "a"\nelse "b"')
    table = pd.DataFrame({"billing": ["DE", "FR", "IT"] * 20, "y": list("bab") * 20})
    book = rulebook.fit(table.assign(shipping=table.billing), "y", keep=kept)
    assert book.decide({"billing": "IT", "shipping": "IT"}).rule != "o"


@pytest.mark.parametrize("learn", [rulebook.fit, rulebook.distill])
def test_rules_are_learned_under_the_kept_spellings(learn):
    kept = rulebook.parse(
        HEAD + 'input home: one of ("own", "rent"), "tenant" as "rent"\n'
        'let renting = home = "rent"\nelse "b"'
    )
    table = pd.DataFrame({"home": ["own", "rent", "tenant", "tenant"] * 50, "y": list("bbaa") * 50})
    book = learn(table, "y", keep=kept)
    assert "if true" not in str(book) and "if false" not in str(book)
    assert book.predict_proba(table)["a"][1:4].to_numpy() == pytest.approx(
        np.full(3, 2 / 3), abs=0.02
    )


def test_keep_says_what_it_does_not_keep(folder):
    with pytest.warns(RulebookWarning) as told:
        book = rulebook.fit(folder / "d.csv", "y", keep=folder / "a.rules")
    said = " ".join(str(warning.message) for warning in told)
    assert "(mine)" in said and '"High"' in said and "let s1" in str(book.simplify())


@pytest.mark.parametrize(
    "command",
    ["simplify a.rules", "refit a.rules d.csv", "export a.rules --to sql", "predict a.rules d.csv"],
)
def test_any_command_keeps_a_copy_of_handwork(folder, command, monkeypatch):
    monkeypatch.chdir(folder)
    for text in ("# One.\n", "# Two.\n"):
        (output := folder / "mine.rules").write_text(text + BY_HAND)
        output.chmod(0o600)
        assert "mine.rules.bak" in run(*command.split(), "-o", "mine.rules").stderr
    copies = sorted(folder.glob("*.bak*"))
    assert [copy.read_text()[:6] for copy in copies] == ["# One.", "# Two."]
    assert {copy.stat().st_mode & 0o777 for copy in copies} == {0o600}


def test_a_failed_command_leaves_no_copy(folder):
    assert run("fit", folder / "d.csv", "--target", "z", "-o", folder / "a.rules").exit_code == 2
    assert not list(folder.glob("*.bak*"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(folder):
    os.chown(folder / "a.rules", 1234, 1234)
    assert "Formatted" in run("fmt", folder / "a.rules").stderr
    assert (folder / "a.rules").stat().st_uid == 1234


def test_redirected_streams_lose_nothing(folder):
    shell(folder, "echo earlier > log; rulebook export a.rules --to json -o /dev/stdout >> log")
    assert (folder / "log").read_text().startswith("earlier\n{")
    assert shell(folder, "rulebook fit - --target y -o d.csv < d.csv").returncode == 2
    assert (folder / "d.csv").read_text() == ROWS


def test_odd_names_and_closed_streams_give_no_traceback(folder):
    latin = os.fsdecode(b"caf\xe9")
    done = shell(
        folder, f"cp d.csv {latin}.csv; rulebook report a.rules --train {latin}.csv -o {latin}.md"
    )
    assert done.returncode == 0
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        '"é"'.encode()
        in shell(folder, "rulebook export a.rules --to sql --table é", **ascii_only).stdout
    )
    done = shell(folder, "rulebook export a.rules --to sql >&-")
    assert done.returncode == 2 and b"error: input or output failed" in done.stderr
