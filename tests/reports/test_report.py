import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulebook
from rulebook.display import Grid
from rulebook.language.words import literal
from rulebook.reports.markup import page_body, table
from rulebook.reports.sections.rule_review import Flag
from tests.commands import run
from tests.datasets import load, task_options
from tests.reports.reading import LABELS, NAMES, Page, awkward_book, needs_dot, svg_texts

LOANS = load("credit_data")
TRAIN, TEST = LOANS[LOANS.index % 4 < 3], LOANS[LOANS.index % 4 == 3]
ONE_CUT = """rulebook 1
predict y: one of ("no", "yes")
input x: number, missing as 0
rule high: if x > 0 then "yes"
else "no"
"""


@pytest.fixture(scope="module")
def book():
    return rulebook.fit(TRAIN, target="Status", max_depth=3, prune="none")


@pytest.fixture
def files(book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book.save("a.rules")
    TRAIN.to_csv("train.csv", index=False)
    TEST.to_csv("test.csv", index=False)
    return ["report", "a.rules", "--train", "train.csv"]


def summary(report):
    return str(report).partition("## Identity")[0]


def test_figures_on_the_page_are_those_of_the_rows(book):
    page = Page(book.report(TRAIN, TEST, by="Records").to_html())
    right = [book.predict(rows).astype(object) == rows.Status for rows in (TRAIN, TEST)]
    assert page.row("Accuracy")[1:3] == [f"{one.mean():.1%}" for one in right]
    first = (TEST.Status == "bad")[book.score(TEST).rule == "r1"]
    assert [cell.split("\n")[0] for cell in page.row("r1")[5:7]] == [
        f"{len(first)}",
        f"{first.mean():.1%}",
    ]
    group = (TEST.Status == "bad")[TEST.Records == "yes"]
    assert {str(len(group)), f"{group.mean():.1%}"} <= set(page.row("yes"))
    assert (
        page.row("Income")[3]
        == f"{TRAIN.Income.isna().sum()} missing ({TRAIN.Income.isna().mean():.1%})"
    )
    assert "optimistic" not in page.text


@pytest.mark.parametrize("test", [None, TRAIN])
def test_without_new_rows_it_opens_with_a_warning(book, test):
    assert "optimistic" in str(book.report(TRAIN, test))[:120]


def test_small_rules_that_fail_together_come_to_the_top():
    overgrown = rulebook.fit(TRAIN, target="Status", max_leaf_nodes=60, prune="none")
    rules = [overgrown.score(rows).rule.astype(str) for rows in (TRAIN, TEST)]
    thin = rules[0].value_counts().loc[lambda rows: rows < 30].index
    is_bad = (TEST.Status == "bad")[rules[1].isin(thin)]
    top = summary(overgrown.report(TRAIN, TEST))
    assert f"{len(thin)} rules rest on fewer than 30 training rows" in top
    assert f"{is_bad.mean():.1%} of {len(is_bad)} test rows" in top


@pytest.mark.parametrize(("right", "flags"), [(85, ()), (70, (Flag.FALLS,)), (100, (Flag.FALLS,))])
def test_a_rule_is_flagged_only_for_a_change_beyond_chance(right, flags):
    def rows(hits):
        return pd.DataFrame({"x": 1, "y": ["yes"] * hits + ["no"] * (100 - hits)})

    assert rulebook.parse(ONE_CUT).report(rows(90), rows(right)).study.reviews[0].flags == flags


def test_psi_and_stand_ins_by_hand():
    train = pd.DataFrame({"x": [0] * 500 + [1] * 400 + [None] * 100, "y": "no"})
    test = pd.DataFrame({"x": [0] * 200 + [1] * 700 + [None] * 100, "y": "no"})
    report = rulebook.parse(ONE_CUT).report(train, test)
    by_rule, _, by_input = report.study.drifts
    assert by_input.psi == pytest.approx(-0.3 * np.log(0.2 / 0.5) + 0.3 * np.log(0.7 / 0.4))
    assert by_rule.psi == pytest.approx(-0.3 * np.log(0.3 / 0.6) + 0.3 * np.log(0.7 / 0.4))
    assert "The test data differ" in summary(report)
    assert "missing values in the test data:** x (100 rows)" in summary(report)


def test_the_cp_table_is_the_fits_own_and_needs_the_same_table(book):
    reloaded = rulebook.parse(str(book))
    refit = reloaded.report(TRAIN).study.refit
    assert (refit.cp_table, refit.importance) == (
        book.training.cp_lines(),
        book.training.importance,
    )
    elsewhere = reloaded.report(TEST, stability=2)
    assert not elsewhere.study.refit.cp_table
    assert "not the one that the rules were fitted on" in summary(elsewhere)
    assert "Stability was not measured" in str(elsewhere)


def test_edits_failing_tests_and_changes_are_reported(book):
    override = 'override big: if Amount > 2000 then "bad"\nrules partition'
    test = 'test rich: Amount = 3000 gives "good"\n'
    edited = rulebook.parse(str(book).replace("rules partition", override) + test)
    report = edited.report(TRAIN, TEST, baseline=book)
    flipped = (edited.predict(TEST) != book.predict(TEST)).sum()
    for said in (
        "edited since",
        "The test rich fails",
        f"{flipped} of 1,113 test rows get another",
    ):
        assert said in summary(report)
    page = Page(report.to_html())
    assert page.row("big")[3].startswith(f"{(TRAIN.Amount > 2000).sum()}\n")
    assert page.row("rich")[-1] == "FAILS"
    assert "before they were edited" in page.text


def test_a_clear_rule_is_stable_and_noise_is_not():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.integers(0, 50, 300), "z": random.random(300)})

    def stability(target, **options):
        table = rows.assign(y=target)
        return (
            rulebook.fit(table, target="y", **options)
            .report(table, stability=4)
            .study.refit.stability
        )

    clear = stability(rows.x > 20)
    assert (clear.change, clear.survival_by_rule) == (0, [1, 1, 0])
    assert stability(random.random(300) > 0.5, prune="none", max_depth=4).change > 0.1


def test_a_distilled_list_is_distilled_again_for_stability():
    rows = pd.DataFrame({"x": np.arange(200) % 10}).assign(y=lambda table: table.x > 6)
    refit = rulebook.distill(rows, target="y").report(rows, stability=2).study.refit
    assert (refit.same_data, refit.cp_table, refit.stability.change) == (True, [], 0)


@pytest.mark.parametrize(
    ("name", "options", "measure"),
    [
        ("cpu", {}, "RMSE"),
        ("ships", {"prune": "none"}, "Mean deviance"),
        ("stagec", {"prune": "none", "max_depth": 2}, "Concordance"),
        ("soybean", {}, "Macro F1"),
        ("iris", {"algorithm": "bagging", "n_estimators": 3}, "AUC"),
        ("vote", {"max_depth": 0}, "Accuracy"),
    ],
)
def test_every_task_has_its_scores_and_chart(name, options, measure):
    rows = load(name)
    report = rulebook.fit(rows[::2], **task_options(name), **options).report(rows[::2], rows[1::2])
    assert all(
        re.fullmatch(r"[\d.,]+%?", cell) for cell in Page(report.to_html()).row(measure)[1:4]
    )
    assert any("Calibration" in text for text in svg_texts(report.pictures["performance"]))


def test_one_row_of_one_class():
    row = pd.DataFrame({"x": [1.0], "y": ["a"]})
    page = Page(rulebook.fit(row, target="y").report(row, row, stability=1).to_html())
    assert page.row("Accuracy")[1:3] == ["100.0%", "100.0%"]


@needs_dot
def test_users_text_stays_text_and_the_page_loads_nothing():
    book, rows = awkward_book()
    html = book.report(rows, rows, by="kind").to_html()
    page = Page(html)
    cells = {cell for row in page.rows for cell in row}
    assert {*NAMES, *LABELS} <= cells
    assert "Report on the rules for <b>y</b>" in page.text
    assert not page.tags & {"script", "b", "link", "del", "s"}
    assert all(link.startswith(("#", "data:image/svg+xml")) for link in page.links)
    assert not re.search(r"url\(|@import|https?:", html)
    assert len(page.pictures) == 3
    assert not any(re.search(r'href="(?!#)|<!DOCTYPE', svg) for svg in page.pictures)
    assert set(LABELS) <= set(map(str.strip, svg_texts(page.pictures[0])))


@given(st.text("\\`*_[]()<>&#;|~$!-+=1. ab\n", max_size=8))
def test_any_text_survives_a_table_and_a_list(text):
    shown = literal(text)
    markdown = table(Grid(["a", "b"], [[shown, shown]], "ll"), strong=1)
    assert Page(page_body(markdown, {})[0]).rows[1][0] == shown
    item = markdown.splitlines()[2].removeprefix("| ").partition(" | **")[0]
    page = Page(page_body(f"- {item}", {})[0])
    assert (page.text.strip(), page.tags) == (shown, {"ul", "li"})


@needs_dot
def test_the_command_it_shows_gives_the_same_bytes_in_another_process(files, tmp_path):
    assert run(*files, "--test", "test.csv", "--by", "Home", "-o", "my report.md").exit_code == 0
    written = {path: path.read_bytes() for path in tmp_path.glob("my report*")}
    markdown = (tmp_path / "my report.md").read_text(encoding="utf-8")
    links = {
        tmp_path / link.replace("%20", " ") for link in re.findall(r"!\[.*\]\((.*)\)", markdown)
    }
    assert links == set(written) - {tmp_path / "my report.md"}
    for path in written:
        path.unlink()
    command = shlex.split(re.search("^rulebook report .*", markdown, re.MULTILINE)[0])
    subprocess.run(
        [sys.executable, "-m", *command], check=True, env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    assert {path: path.read_bytes() for path in written} == written


def test_without_graphviz_it_says_how_to_get_the_picture(files, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run(*files, "-o", "a.md")
    assert (result.exit_code, "Install Graphviz" in result.stderr) == (0, True)
    assert "Install Graphviz" in (tmp_path / "a.md").read_text(encoding="utf-8")
    assert not (tmp_path / "a-tree.svg").exists()


def test_a_template_of_ones_own_reaches_both_forms(book, tmp_path):
    (tmp_path / "closing.md.jinja").write_text("## Board\n\nApproved: {{ fingerprint }}\n")
    report = book.report(TRAIN, templates=tmp_path)
    assert str(report).endswith(f"Approved: {book.fingerprint}\n")
    assert '<h2 id="board">Board</h2>' in report.to_html()
    (tmp_path / "style.css").write_text("{{ version + 1 }}")
    with pytest.raises(rulebook.RulebookError, match="does not work"):
        book.report(TRAIN, templates=tmp_path).to_html()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--by", "Hom"], "Home"),
        (["--test", "none.csv"], "none.csv"),
        (["--stability", "-1"], "--stability"),
        (["--max-depth", "-1"], "--max-depth"),
        (["--templates", "."], "line 1"),
        (["-o", "a.pdf"], ".md or .html"),
    ],
)
def test_bad_input_leaves_the_old_report(files, tmp_path, arguments, complaint):
    (tmp_path / "a.md").write_text("old")
    (tmp_path / "drift.md.jinja").write_text("{% if %}")
    result = run(*files, "-o", "a.md", *arguments)
    assert (result.exit_code, complaint in result.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.glob("a[.-][!r]*")] == ["old"]


def test_alert_rules_are_reported_by_what_they_catch(tmp_path):
    book = rulebook.parse(
        'rulebook 1\npredict y: one of ("no", "yes")\noutcome y = "yes"\ninput x: number\n'
        'if x < 2 then "yes"\nif x > 97 then "yes"\nelse "no"\n'
    )
    table = pd.DataFrame({"x": range(100), "y": ["yes"] * 10 + ["no"] * 90})
    book.report(table, table).save(path := tmp_path / "a.md")
    text = path.read_text()
    assert "**How well.**\nOn the test data: 4 alerts in 100 rows" in text
    assert "It is right on" not in text and "are missed" not in text
    assert "| Lift | That rate," in text and "above or below the training figure" in text
