import json
import sqlite3

import pytest

import rulebook
from tests.commands import run
from tests.datasets import load, path_of

LOANS = ("fit", path_of("credit_data"), "--target", "Status")


def test_the_command_writes_what_the_function_does_and_says_so():
    done = run(*LOANS, "--max-depth", 3, "--exclude", "Age", "--class-weight", "balanced")
    options = {"max_depth": 3, "exclude": ["Age"], "class_weight": "balanced"}
    assert done.stdout == str(rulebook.fit(load("credit_data"), "Status", **options))
    for words in ("Task: class", "Labels: `Home`", "The event is `bad`", "Lift"):
        assert words in done.stderr


def test_weights_and_shares_of_rows_are_read_from_the_command_line():
    done = run(*LOANS, "--sample-weight", "Time", "--min-samples-leaf", 0.05, "--folds", 3)
    options = {"sample_weight": "Time", "min_samples_leaf": 0.05, "folds": 3}
    assert done.stdout == str(rulebook.fit(load("credit_data"), "Status", **options))


def test_tables_are_printed_on_request(tmp_path):
    done = run(*LOANS, "--cp-table", "--importance", "--why", 2, "-o", tmp_path / "b.rules")
    for words in ("xerror", "Importance", "Node 2 (Seniority <= 2): 1,499 rows"):
        assert words in done.stdout


def test_json_holds_the_same_findings(tmp_path):
    path = tmp_path / "b.rules"
    found = json.loads(run(*LOANS, "--json", "--cp-table", "--why", 1, "-o", path).stdout)
    assert found["n_leaves"] == rulebook.load(path).n_rules
    assert sum(rule["rows"] for rule in found["rules"]) == 4454
    assert (found["why"][0]["chosen"], found["cp_table"][0]["nsplit"]) == ("Seniority", 0)


@pytest.mark.parametrize(
    "wrong", [("--why", 999), ("--prune", "hard"), ("--exclude", "Nope"), ("--table", "loans")]
)
def test_bad_input_exits_2_and_leaves_the_file_alone(wrong, tmp_path):
    path = tmp_path / "b.rules"
    path.write_text("as it was")
    assert run(*LOANS, *wrong, "-o", path).exit_code == 2
    assert path.read_text() == "as it was"


def test_keep_carries_the_overrides_over(tmp_path):
    kept = tmp_path / "kept.rules"
    override = 'override young: if Age < 21 then "bad"\n'
    kept.write_text(run(*LOANS).stdout.replace("rules partition", f"{override}rules partition"))
    assert override in run(*LOANS, "--algorithm", "c45", "--max-depth", 2, "--keep", kept).stdout


def test_a_database_is_sampled_and_its_url_is_not_recorded(tmp_path):
    with sqlite3.connect(tmp_path / "bank.db") as connection:
        load("credit_data").to_sql("loans", connection, index=False)
    connection.close()
    source = ("--db", f"sqlite:///{tmp_path / 'bank.db'}", "--table", "loans")
    done = run("fit", *source, "--sample-rows", 1000, "--target", "Status")
    assert "Sampled 1,000 of the 4,454 rows" in done.stderr
    assert "from 1,000 rows" in done.stderr
    assert "bank.db" not in done.stdout + done.stderr


def test_crossval_gives_the_functions_figures():
    done = run("crossval", path_of("iris"), "--target", "class", "--folds", 4, "--json")
    assert json.loads(done.stdout) == rulebook.cross_validate(load("iris"), "class", 4).as_json()


def test_a_numbered_id_is_left_out_but_a_count_is_not(tmp_path):
    rows = "".join(f"{i},{2 * i},{int(i >= 40)}\n" for i in range(50))
    (tmp_path / "a.csv").write_text(f"txn_id,paid,fraud\n{rows}")
    result = run("fit", tmp_path / "a.csv", "--target", "fraud")
    assert "Left out `txn_id`: an identifier" in result.stderr
    assert "if paid <= 79 then 0" in result.stdout
