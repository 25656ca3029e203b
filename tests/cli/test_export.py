import json

import pytest

import rulebook
from tests.commands import run
from tests.exporters import books
from tests.exporters.running import on_sqlite


@pytest.fixture
def book(tmp_path):
    (path := tmp_path / "credit.rules").write_text(books.CREDIT)
    return path


def test_the_command_writes_what_the_api_gives(book):
    loaded = rulebook.load(book)
    sql = run("export", book, "--to", "sql", "--dialect", "sqlite", "--table", "loans").stdout
    assert sql == loaded.to_sql("sqlite", "loans")
    assert run("export", book, "--to", "python").stdout == loaded.to_python()
    assert json.loads(run("export", book, "--to", "json").stdout)["target"]["name"] == "Status"
    assert run("export", book, "--to", "text").stdout.strip() == loaded.to_text().strip()
    assert run("export", book, "--to", "dot").stdout.strip() == loaded.to_dot().strip()


def test_names_may_hold_an_equals_sign(tmp_path):
    rulebook.Rulebook(books.awkward_names(["plan=gold"])).save(book := tmp_path / "a.rules")
    options = [
        "--dialect",
        "sqlite",
        "--table",
        "loans",
        "--column",
        "plan=gold=a=b",
        "--name",
        "rule=why",
    ]
    sql = run("export", book, "--to", "sql", *options).stdout
    assert on_sqlite(sql, [{"a=b": -1}]) == [{"a=b": -1, "prediction": 0, "why": "1"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--to", "java"], "Choose one of"),
        (["--to", "python", "--dialect", "spark"], "--dialect does not apply"),
        (["--to", "sql", "--dialect", "access"], "no SQL dialect"),
        (["--to", "sql", "--column", "Income"], "INPUT=COLUMN"),
        (["--to", "sql", "--view", "v", "--expression"], "takes no --view"),
        (["--to", "dbt"], "needs --table"),
    ],
)
def test_bad_usage_exits_2_and_leaves_the_output_alone(book, options, message):
    (output := book.with_suffix(".sql")).write_text("old")
    result = run("export", book, *options, "-o", output)
    assert result.exit_code == 2 and message in result.stderr
    assert output.read_text() == "old"


def test_the_rule_file_is_never_overwritten(book):
    assert run("export", book, "--to", "python", "-o", book).exit_code == 2
    assert book.read_text() == books.CREDIT


def test_a_bare_expression_says_which_answer_it_gives(tmp_path):
    (path := tmp_path / "a.rules").write_text(
        "rulebook 1\npredict y: number\ninput x: number\nif x > 1 then 1\nelse 0\n"
        'decide act: one of ("go", "stop")\nif predicted.value > 0 then "go"\nelse "stop"\n'
    )
    result = run("export", path, "--to", "sql", "--plain", "--expression")
    assert result.stdout.startswith("-- Predicts y. ") and "--expression-of act" in result.stderr
    result = run("export", path, "--to", "sql", "--expression-of", "act")
    assert result.stdout.startswith("-- Decides act. ") and not result.stderr
