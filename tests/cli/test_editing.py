import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import rulebook
from tests.commands import run
from tests.datasets import ROOT, load, path_of

LOANS = path_of("credit_data")
HALF_EDITED = """rulebook 1 predict y: number input x: number, missing as 0
rules partition   # from a tree
if x <= 5 then 1
if x > 7 then 2
else 0
"""


@pytest.fixture
def policy(tmp_path):
    return tmp_path / shutil.copy(ROOT / "examples" / "policy.rules", tmp_path)


def edited(path, old, new):
    copy = path.with_name("edited.rules")
    copy.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    return copy


def test_check_exits_1_on_errors_and_2_on_bad_usage(policy):
    assert run("check", policy, "--data", LOANS, "--strict").exit_code == 0
    failing = run("check", edited(policy, "min_years = 2", "min_years = 0"), "--json")
    assert failing.exit_code == 1
    errors = [f for f in json.loads(failing.stdout)["findings"] if f["severity"] == "error"]
    assert [(f["code"], f["example"]["Job"]) for f in errors] == [("test", "partime")]
    assert run("check", edited(policy, "Income is", "Incme is")).exit_code == 1
    assert run("check", policy.with_name("absent.rules")).exit_code == 2


def test_warnings_fail_only_a_strict_check(policy):
    idle = edited(policy, "burden > 15", "burden > 15000")
    assert run("check", idle, "--data", LOANS).exit_code == 0
    strict = run("check", idle, "--data", LOANS, "--strict")
    assert (strict.exit_code, "stretched never fires" in strict.stdout) == (1, True)


def test_fmt_rewrites_in_place_and_check_only_looks(policy):
    untidy = edited(policy, " then ", "\n\tTHEN   ")
    before = untidy.read_bytes()
    assert run("fmt", policy, untidy, "--check").exit_code == 1
    assert run("fmt", untidy, "-o", "-").stdout == policy.read_text("utf-8")
    assert untidy.read_bytes() == before
    assert run("fmt", untidy).exit_code == 0
    assert untidy.read_text("utf-8") == policy.read_text("utf-8")
    assert run("fmt", policy, untidy, "--check").exit_code == 0


def test_fmt_writes_nothing_that_does_not_read_back(policy, monkeypatch):
    from rulebook.edit import formatting

    before = policy.read_text("utf-8")
    monkeypatch.setattr(formatting, "print_model", lambda model: before.replace("> 15", "> 16"))
    assert run("fmt", policy).exit_code == 2
    assert policy.read_text("utf-8") == before


def test_half_an_edit_can_be_looked_at_but_not_built_on(tmp_path):
    (half := tmp_path / "half.rules").write_text(HALF_EDITED)
    whole = edited(half, "x > 7", "x > 5")
    assert run("check", half).exit_code == 1
    assert run("fmt", half).exit_code == 0
    shown = run("diff", whole, half)
    assert (shown.exit_code, "Where x > 5 and x <= 7" in shown.stdout) == (1, True)
    assert "will not load" in shown.stderr
    assert run("simplify", half).exit_code == run("refit", half, LOANS).exit_code == 2


def test_diff_writes_the_rows_that_flip(policy, tmp_path):
    new, out = edited(policy, "min_years = 2", "min_years = 3"), tmp_path / "flipped.csv"
    result = run("diff", policy, new, "--data", LOANS, "-o", out, "--json")
    loans = load("credit_data")
    before, after = (rulebook.load(path).predict(loans) for path in (policy, new))
    written = pd.read_csv(out)
    assert written.Price.tolist() == loans.Price[before != after].tolist()
    assert written.new_prediction.tolist() == after[before != after].tolist()
    report = json.loads(result.stdout)
    assert (result.exit_code, report["verdict"]) == (1, "different")
    assert report["data"]["flipped"] == len(written)
    assert run("diff", policy, new, "-o", out).exit_code == 2


def test_simplify_and_refit_keep_every_decision(tmp_path):
    full, short, measured = (tmp_path / f"{name}.rules" for name in ("full", "short", "measured"))
    book = rulebook.fit(load("credit_data"), "Status", max_depth=4, prune="none")
    book.save(full)
    report = run("simplify", full, "-o", short).stderr
    assert f"Conditions: {book.n_conditions} -> {rulebook.load(short).n_conditions}." in report
    assert run("diff", full, short).exit_code == 0
    assert "shares are dropped" in run("simplify", full, "--decisions", "-o", short).stderr
    assert run("refit", short, LOANS, "-o", measured).exit_code == 0
    assert run("simplify", full, "--decisions", "--data", LOANS).stdout == measured.read_text(
        "utf-8"
    )
    assert run("diff", full, measured).exit_code == 1
    assert run("diff", full, measured, "--decisions").exit_code == 0


def test_without_data_nothing_heavy_is_loaded(policy):
    script = """
import sys
from tests.commands import run
book = sys.argv[1]
for words in (["check"], ["fmt"], ["simplify"], ["diff", book]):
    assert run(*words, book).exit_code == 0
print(sorted({"pandas", "numba", "numpy", "pyarrow"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script, policy], cwd=ROOT, capture_output=True)
    assert done.stdout.strip() == b"[]", done.stderr
