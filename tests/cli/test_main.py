import shutil
import subprocess
import sys

import pytest

import rulebook
from rulebook.cli.main import COMMANDS
from tests.commands import run
from tests.datasets import ROOT, path_of


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(path_of("credit_data"), "loans.csv")
    shutil.copy(ROOT / "examples" / "policy.rules", "a.rules")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name):
    result = run(name, "--help")
    assert result.exit_code == 0
    assert f"rulebook {name} " in result.stdout.partition("Example")[2]


@pytest.mark.parametrize(
    "line",
    [
        "fit loans.csv --target Status -o loans.csv",
        "predict a.rules loans.csv -o ./loans.csv",
        "predict a.rules loans.csv -o a.rules",
        "refit a.rules loans.csv -o loans.csv",
        "verify a.rules -o a.rules",
        "export a.rules --to sql -o a.rules",
    ],
)
def test_an_output_never_replaces_an_input(line, tmp_path):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = run(*line.split())
    assert (result.exit_code, "overwrite" in result.stderr) == (2, True)
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}


def test_a_rule_file_may_be_replaced_by_its_next_version():
    expected = rulebook.load("a.rules").refit("loans.csv")
    assert run("refit", "a.rules", "loans.csv", "-o", "a.rules").exit_code == 0
    assert rulebook.load("a.rules") == expected


@pytest.mark.parametrize(
    "line", ["--help", "export a.rules --to sql", "export a.rules --to python"]
)
def test_without_data_nothing_heavy_is_imported(line):
    command = [sys.executable, "-X", "importtime", "-m", "rulebook", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "pyarrow", "matplotlib"}


def test_fitting_over_an_edited_file_keeps_a_copy(tmp_path):
    fit = ("fit", "loans.csv", "--target", "Status", "--max-depth", "2", "-o", "b.rules")
    run(*fit), run(*fit)
    assert not list(tmp_path.glob("*.bak*"))
    fitted = (tmp_path / "b.rules").read_text()
    edits = [fitted.replace("<= ", "<= 1", 1), fitted + "# reviewed\n"]
    for edited in edits:
        (tmp_path / "b.rules").write_text(edited)
        assert "held more than a learner wrote" in run(*fit).stderr
    assert [copy.read_text() for copy in sorted(tmp_path.glob("*.bak*"))] == edits


def test_a_row_number_is_not_applied_to_two_files():
    result = run(
        "report", "a.rules", "--train", "loans.csv", "--test", "loans.csv", "--skip-rows", 9
    )
    assert (result.exit_code, "reads two" in result.stderr) == (2, True)


def test_compiling_ahead_runs_every_learner():
    result = run("compile")
    assert result.exit_code == 0 and "compiled" in result.stderr, result.output
