"""`rulebook predict` on files as they come, and when things around it fail."""

import csv
import gzip
import io
import os
import resource
import signal
import subprocess
import sys
import time
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rulebook.tables.io import csv as csv_reader
from tests.commands import run

RULES = """rulebook 1
predict status: one of ("bad", "good")
input amount: number, missing as 1000
input home: one of ("owner", "rent", "Zürich"), other as "owner"
input unused: number
rule high: if amount > 900 and home = "rent" then "bad" ("bad": 0.75, "good": 0.25)
else "good" ("bad": 0.125, "good": 0.875)
"""
LOANS = "account,amount,home\n9100000000000001,950.00,rent\n007,NA,rent\n,-5,boat\n"
SCORED = """account,amount,home,prediction,rule,probability_bad,probability_good
9100000000000001,950.00,rent,bad,high,0.75,0.25
007,NA,rent,bad,high,0.75,0.25
,-5,boat,good,else,0.125,0.875
"""
COMMAND = [sys.executable, "-m", "rulebook", "predict", "a.rules"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.rules").write_bytes(RULES.encode())
    (tmp_path / "loans.csv").write_text(LOANS)
    return tmp_path


def predict(content, *options):
    return run("predict", "a.rules", "-", *options, input=content)


def rows_of(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode(), newline="")))


def test_columns_pass_through_and_stand_ins_are_counted():
    result = run("predict", "a.rules", "loans.csv")
    assert result.stdout == SCORED
    assert result.stderr.splitlines() == [
        "amount: 1 row had no value and used `missing as 1000`.",
        'home: 1 row had an unlisted label and used `other as "owner"`.',
    ]


def test_parts_add_up(monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_SIZE", 100)
    header, _, body = LOANS.partition("\n")
    result = predict(gzip.compress(f"{header}\n{body * 100}".encode()))
    assert result.stdout.splitlines()[1:] == SCORED.splitlines()[1:] * 100
    assert "amount: 100 rows" in result.stderr


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("1,ask,rent\n", "row 202, column `amount`"),
        ('1,"2,5",rent\n', "--decimal"),
        ("1,5,RENT\n", '"RENT" as "rent"'),
        ("1,5\n", "--skip-rows 202"),
        ("Total,300,\n", "totals row"),
    ],
)
def test_a_late_fault_leaves_the_old_output(folder, monkeypatch, ending, message):
    monkeypatch.setattr(csv_reader, "BLOCK_SIZE", 100)
    (folder / "out.csv").write_text("old")
    result = predict("id,amount,home\n" + "1,1.5,rent\n" * 200 + ending, "-o", "out.csv")
    assert (result.exit_code, (folder / "out.csv").read_text()) == (2, "old")
    assert message in result.stderr
    assert sorted(os.listdir()) == ["a.rules", "loans.csv", "out.csv"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("amount,home\n", (), "no rows"),
        ("amont,home\n1,rent\n", (), "no column `amount`. Did you mean `amont`?"),
        (LOANS, ("-o", "out.xlsx"), "csv or parquet"),
        (LOANS, ("-o", "nowhere/out.csv"), "Cannot write"),
    ],
)
def test_bad_input(content, options, message):
    result = predict(content, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_near_label_can_be_scored_as_unlisted():
    assert rows_of(predict("AMOUNT,Home\n950,RENT\n", "--allow-near-labels"))[0]["rule"] == "else"


def test_an_input_named_like_an_output_is_kept():
    result = predict("amount,home,Rule,prediction,prediction_2\n950,rent,mine,old,older\n")
    (row,) = rows_of(result)
    assert [row[name] for name in ("Rule", "prediction", "prediction_2")] == [
        "mine",
        "old",
        "older",
    ]
    assert (row["rule_2"], row["prediction_3"]) == ("high", "bad")
    assert "`prediction_3`" in result.stderr


def test_formulas_stay_text_and_other_cells_stay_as_they_are():
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t=1"]
    harmless = ["-5", "+1.5e-3", "-1,5", "-", "a=b", 'say "hi"', "two\r\nlines", "a;=1"]
    file = io.StringIO()
    cells = ([1, "rent", cell] for cell in formulas + harmless)
    csv.writer(file).writerows([["amount", "home", "=note"], *cells])
    content = file.getvalue().encode()
    written = [row["'=note"] for row in rows_of(predict(content))]
    assert written == ["'" + cell for cell in formulas] + harmless
    assert [
        row["=note"] for row in rows_of(predict(content, "--keep-formulas"))
    ] == formulas + harmless


def test_parquet_keeps_its_types(folder):
    table = pa.table(
        {
            "account": [9100000000000001, None],
            "amount": pa.array([950, None], pa.float32()),
            "home": pa.array(["owner", "rent"]).dictionary_encode(),
            "day": [date(2024, 1, 31), None],
            "tags": [["a"], []],
        }
    )
    pq.write_table(table, "loans.parquet")
    assert run("predict", "a.rules", "loans.parquet", "-o", "out.parquet").exit_code == 0
    scored = pq.read_table("out.parquet")
    assert scored.select(table.column_names).equals(pq.read_table("loans.parquet"))
    assert scored["prediction"].to_pylist() == ["good", "bad"]
    first = rows_of(predict((folder / "loans.parquet").read_bytes()))[0]
    assert list(first.values())[:5] == ["9100000000000001", "950", "owner", "2024-01-31", '["a"]']


def test_output_formats(folder):
    run("predict", "a.rules", "loans.csv", "-o", "out.tsv.gz")
    assert gzip.decompress((folder / "out.tsv.gz").read_bytes()).decode() == SCORED.replace(
        ",", "\t"
    )
    scored = pq.read_table(pa.BufferReader(predict(LOANS, "--to", "parquet").stdout_bytes))
    assert scored["account"].to_pylist() == ["9100000000000001", "007", None]


def test_an_ascii_locale_changes_nothing_and_pandas_is_not_loaded(folder):
    (folder / "städte.csv").write_bytes("amount,home\n1,Zürich\n".encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = os.environ | locale | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run([*COMMAND, "städte.csv"], env=environment, capture_output=True)
    assert "1,Zürich,good,else" in done.stdout.decode()
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert b"pyarrow" in imported
    assert b"pandas" not in imported


MANY = ("amount,home\n" + "950,rent\n" * 1_200_000).encode()  # several blocks


def test_a_closed_pipe_ends_it_quietly(folder):
    (folder / "many.csv").write_bytes(MANY)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "many.csv"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


def test_an_interrupt_leaves_no_partial_file(folder):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}

    def heed_interrupts():  # a test run in the background inherits them ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*COMMAND, "-", "-o", "out.csv"]
    with subprocess.Popen(command, **pipes, preexec_fn=heed_interrupts) as process:
        process.stdin.write(MANY)
        process.stdin.flush()
        while len(os.listdir()) == 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, b"Traceback" in errors) == (130, False)
    assert sorted(os.listdir()) == ["a.rules", "loans.csv"]


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_full_disk_leaves_no_partial_file(output):
    predict(LOANS)  # so that the kernels are on disk before it fills

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    command = [*COMMAND, "loans.csv", "-o", output]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill_disk)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert f"Cannot write {output}" in done.stderr
    assert sorted(os.listdir()) == ["a.rules", "loans.csv"]
