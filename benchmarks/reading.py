"""Reading tables against pandas, and the memory that `rulebook predict` takes on longer files."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from benchmarks.harness import ROOT, make_table, rulebook_command, seconds, show
from rulebook.tables.io.write import write_tables
from rulebook.tables.to_pandas import read_table

ROWS = 1_000_000
RULES = """rulebook 1
predict Status: one of ("bad", "good")
input Income: number, missing as 120
input Home: one of ("owner", "rent"), other as "owner"
rule r1: if Income <= 100 and Home = "rent" then "bad" ("bad": 0.625, "good": 0.375)
else "good" ("bad": 0.25, "good": 0.75)
"""
# A small parent, because a child's peak memory starts from that of the process that forked it.
PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def loans(rows: int) -> pd.DataFrame:
    credit = pd.read_csv(ROOT / "examples" / "credit_data.csv")
    return credit.sample(rows, replace=True, random_state=0, ignore_index=True)


def compare_reading(path: Path) -> None:
    numbers = make_table("numbers", ROWS)
    for name, frame in {
        "loans": loans(ROWS),
        "numbers": numbers,
        "cents": numbers.round(2),
    }.items():
        write_tables([pa.Table.from_pandas(frame)], path)
        ours, theirs = (seconds(partial(read, path), 4) for read in (read_table, pd.read_csv))
        show(f"read {name}, {ROWS:,} x {frame.shape[1]}", ours, "pandas.read_csv", theirs, 1)
    path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))
    ours = seconds(partial(read_table, path), 4)
    theirs = seconds(partial(pd.read_csv, path, sep=";", decimal=","), 4)
    show("read cents, semicolons and decimal commas", ours, "pandas.read_csv", theirs)


def compare_memory(folder: Path) -> None:
    book = folder / "loans.rules"
    book.write_text(RULES)
    table = pa.Table.from_pandas(loans(ROWS))
    for suffix in (".csv", ".parquet"):
        data, peaks = folder / f"loans{suffix}", []
        command = rulebook_command("predict", book, data, "-o", folder / f"scored{suffix}")
        for copies in (1, 1, 10):  # the first run may compile
            write_tables([table] * copies, data)
            peaks.append(
                int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *command]))
            )
        _, short, long = (peak / 1024 for peak in peaks)
        print(
            f"predict {suffix}: peak {short:.0f} MiB on {ROWS:,} rows, "
            f"{long:.0f} MiB on {10 * ROWS:,} ({long / short:.2f}x)"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare_reading(Path(folder) / "table.csv")
        compare_memory(Path(folder))


if __name__ == "__main__":
    main()
