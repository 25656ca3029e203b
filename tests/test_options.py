"""A message names an option as its caller would write it."""

import ast
import re

import pytest

import rulebook
from tests.commands import run
from tests.datasets import ROOT, path_of


@pytest.mark.parametrize(
    ("options", "in_python", "as_flag"),
    [
        ({"max_depth": -1}, "`max_depth=`", "--max-depth cannot"),
        ({"alpha": 2}, '`prune="entropy"`', "--prune entropy"),
        ({"header_row": 0}, "`header_row=`", "--header-row cannot"),
        ({"encoding": "klingon"}, "`encoding=`", "--encoding"),
    ],
)
def test_the_same_fault_from_python_and_from_the_command(options, in_python, as_flag):
    with pytest.raises(rulebook.RulebookError, match=in_python) as refusal:
        rulebook.fit(path_of("credit_data"), "Status", **options)
    assert "--" not in str(refusal.value)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert as_flag in run("fit", path_of("credit_data"), "--target", "Status", *flags).stderr


def test_no_message_outside_the_commands_spells_out_a_flag():
    """Whole commands, which start with `rulebook` or a command's name, are the same for all."""
    found = []
    for path in (ROOT / "rulebook").rglob("*.py"):
        if "cli" not in path.parts:
            tree = ast.parse(path.read_text(encoding="utf-8"))
            docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            texts = (
                n for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in docstrings
            )
            bare = (re.sub(r"`(rulebook|verify) [^`]*`", "", str(text.value)) for text in texts)
            found += [
                (path.name, text) for text in bare if re.search(r"\w --[a-z]|--[a-z-]+ \w", text)
            ]
    assert found == []
