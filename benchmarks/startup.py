"""Whole processes on the example, beside a script that fits it with pandas and scikit-learn."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT, process_seconds, rulebook_command, seconds, show

DATA = ROOT / "examples" / "credit_data.csv"
PEER = "pandas + scikit-learn"
PEER_SCRIPT = """
import sys, pandas
from sklearn.tree import DecisionTreeClassifier, export_text
table = pandas.read_csv(sys.argv[1])
inputs = pandas.get_dummies(table.drop(columns="Status"))
tree = DecisionTreeClassifier(ccp_alpha=0.002).fit(inputs, table["Status"])
open(sys.argv[2], "w").write(export_text(tree, feature_names=list(inputs)))
"""


def main():
    with tempfile.TemporaryDirectory() as name:
        book, output = Path(name, "credit.rules"), Path(name, "output.csv")
        script = process_seconds([sys.executable, "-c", PEER_SCRIPT, DATA, output])
        fit = rulebook_command("fit", DATA, "--target", "Status", "-o", book)
        warm = process_seconds(fit)
        show("fit", warm, PEER, script, 1)
        for arguments in (
            ["--help"],
            ["fit", "--help"],
            ["check", book],
            ["fmt", book, "--check"],
            ["simplify", book],
            ["diff", book, book],
            ["export", book, "--to", "sql", "--table", "loans"],
            ["export", book, "--to", "python"],
        ):
            case = " ".join(word for word in arguments if isinstance(word, str))
            show(case, process_seconds(rulebook_command(*arguments), 1), PEER, script, 3)
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": name}
        first = seconds(
            lambda: subprocess.run(fit, env=empty_cache, capture_output=True, check=True), 0, False
        )
        print(
            f"The first fit after installing adds {first - warm:.1f} s of compiling (target 15 s)."
        )


if __name__ == "__main__":
    main()
