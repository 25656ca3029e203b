"""The commands refuse input beyond a stated limit, under a cap on processor time and memory."""

import gzip
import json
import resource
import subprocess
import sys

from rulebook.language.storage import MAX_FILE_BYTES
from tests.datasets import ROOT

CPU_SECONDS, MEMORY_BYTES = 60, 2 << 30
HEAD = "rulebook 1\npredict y: number\ninput x: number\n"
# One process runs all the commands, so that the libraries load once.
DRIVER = """import json, sys
from tests.commands import run
results = [run(*command) for command in json.load(sys.stdin)]
json.dump([(result.exit_code, result.stderr) for result in results], sys.stdout)"""


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def test_limits(tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    def rule(name, condition):
        return saved(f"{name}.rules", f"{HEAD}if {condition} then 1\nelse 0\n")

    with open(huge := saved("huge.rules", HEAD), "ab") as file:
        file.truncate(100 * MAX_FILE_BYTES)
    labels = saved("labels.csv", "x,y\n" + "".join(f"m{i % 60_000},c\n" for i in range(240_000)))
    classes = saved("classes.csv", "x,y\n" + "".join(f"{i},c{i}\n" for i in range(5_000)))
    endless_line = saved("line.csv.gz", gzip.compress(b"x" * (1 << 24), 1) * 1_000)
    commands = [
        ["fmt", huge, "--check"],
        ["export", rule("nots", "not " * 50_000 + "x > 1"), "--to", "sql"],
        ["export", rule("sums", "x + " * 50_000 + "x > 1"), "--to", "sql"],
        ["export", rule("brackets", "(x > 1 or " * 20_000 + "x > 1" + ")" * 20_000), "--to", "sql"],
        ["fit", labels, "--target", "y"],
        ["fit", classes, "--target", "y"],
        ["fit", classes, "--target", "x", "--task", "class"],
        ["predict", rule("plain", "x > 1"), endless_line],
        ["predict", rule("plain", "x > 1"), saved("wide.csv", "x," * 200_000 + "\n")],
    ]
    done = subprocess.run(
        [sys.executable, "-c", DRIVER],
        input=json.dumps(commands),
        capture_output=True,
        text=True,
        cwd=ROOT,
        preexec_fn=capped,
    )
    assert done.returncode == 0, done.stderr
    for command, (exit_code, message) in zip(commands, json.loads(done.stdout), strict=True):
        assert (exit_code, "limit" in message) == (2, True), (command, message[:500])
        assert len(message) < 2_000
