"""The code in the README, the docs and examples/ runs as written."""

import re
import runpy
import shlex
import shutil

import pytest

import rulebook
from tests.commands import run
from tests.datasets import ROOT
from tests.reports.reading import EXPECTS_DOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|rules)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs_and_its_links_lead_somewhere(page, in_a_copy):
    text, names = page.read_text(encoding="utf-8"), {}
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), target
    if not EXPECTS_DOT and page.name == "reports.md":
        pytest.skip("Graphviz is not installed")
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "rules":
            assert rulebook.parse(code).check().ok
        else:
            for line in re.findall(r"^rulebook .*", code.replace("\\\n", " "), re.MULTILINE):
                result = run(*shlex.split(line, comments=True)[1:])
                assert result.exit_code == line.endswith("# exits 1"), f"{line}\n{result.output}"


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_example_runs(name, in_a_copy, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(f"examples/{name}", run_name="__main__")
    assert capsys.readouterr().out
