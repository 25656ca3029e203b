"""What is installed from a wheel, away from the checkout, is whole and works."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import rulebook
from tests.datasets import ROOT, path_of

SHIPPED = {"rulebook": "rulebook", "grammar": "rulebook/grammar", "templates": "rulebook/templates"}
pytestmark = pytest.mark.xdist_group("wheel")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in SHIPPED:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    # The wheel is built from the source distribution, so this tests both.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return site


def test_the_wheel_holds_every_file(installed):
    for folder, place in SHIPPED.items():
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                assert (installed / place / file.relative_to(ROOT / folder)).exists(), file


def test_the_wheel_finds_its_grammar_and_templates(installed, tmp_path):
    book = rulebook.fit(path_of("credit_data"), target="Status", max_depth=3)
    book.save(tmp_path / "credit.rules")
    script = (
        "import rulebook, rulebook.grammar, rulebook.templates as t;"
        "print(rulebook.__file__, rulebook.grammar.__file__, t.__file__, sep='\\n');"
        "print(rulebook.load('credit.rules').to_sql('sqlite', 'loans'), end='')"
    )
    environment = os.environ | {"PYTHONPATH": str(installed)}
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    *places, sql = output.split("\n", 3)
    assert all(place.startswith(str(installed)) for place in places)
    assert sql == book.to_sql("sqlite", "loans")
