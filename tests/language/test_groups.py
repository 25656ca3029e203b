"""`when ... end`, and members that are read straight into arrays."""

import random
import re

import numpy as np
import pytest

import rulebook
from rulebook import Rulebook, RulebookError
from rulebook.ir.flat import member_tree
from rulebook.language.parser import read_rules
from tests import datasets, oracle
from tests.commands import run
from tests.exporters import books
from tests.exporters.running import assert_outputs, on_sqlite
from tests.strategies import Maker, boundary_rows, strategy_of

NESTED = """rulebook 1
predict y: number

input x: number
input end: number

# small
when x <= 5:  # the cut
  rule a: if end > 1 then 1
  when end < 0 or end is missing:
    if x < 0 then 2
    rule b: else 3
  end
end  # of small
if x > 3 then 4
else 5
"""


def test_a_row_that_no_rule_of_a_group_takes_goes_on():
    book = rulebook.parse(NESTED)
    rows = {"x": [4, -1, 1, 4, 1, None], "end": [2, -1, None, 0, 0, 2]}
    assert list(book.predict(rows)) == [1, 2, 3, 4, 5, 5]
    assert str(book) == NESTED and book.check().ok and book.verify().ok
    assert rulebook.diff(book, book.simplify()).equivalent
    assert all(comment in str(book.flat()) for comment in ("# small", "# the cut", "# of small"))


def random_groups(source, depth=0):
    """The text, and a function that follows it to the letter."""
    lines, steps = [], []
    for _ in range(source.randint(1, 3)):
        name, cut, value = f"x{source.randrange(3)}", source.randrange(3), source.randrange(99)
        inner, then = (
            random_groups(source, depth + 1)
            if depth < 3 and source.random() < 0.5
            else (None, lambda row, value=value: value)
        )
        lines += (
            [f"when {name} <= {cut}:", *inner, "end"]
            if inner
            else [f"if {name} <= {cut} then {value}"]
        )
        steps.append((name, cut, then))
    otherwise = source.randrange(99) if not depth or source.random() < 0.6 else None

    def follow(row):
        answers = (
            then(row) for name, cut, then in steps if row[name] is not None and row[name] <= cut
        )
        return next((one for one in answers if one is not None), otherwise)

    return lines + [f"else {otherwise}"] * (otherwise is not None), follow


@pytest.mark.parametrize("seed", range(40))
def test_random_groups_mean_what_they_read_as(seed):
    lines, follow = random_groups(random.Random(seed))
    book = Rulebook(books.book(*books.numbers(3), *lines))
    rows = boundary_rows(book.model, most=60)
    rows = [row for row in rows if all(value == value for value in row.values())]
    for form in (book, rulebook.parse(str(book)), rulebook.parse(str(book.flat()))):
        assert [oracle.decide(form.model, row)[0] for row in rows] == list(map(follow, rows))
    assert_outputs(book.model, rows, on_sqlite(book.to_sql("sqlite", "loans"), rows))


@pytest.mark.parametrize("seed", range(60))
def test_any_file_has_both_forms(seed):
    model = strategy_of(seed) if seed % 3 == 2 else Maker(seed).model(seed % 3)
    nested = rulebook.parse(str(Rulebook(model).nested()))
    for form in (nested, rulebook.parse(str(nested.flat()))):
        for row in boundary_rows(model, most=30):
            assert oracle.decide(form.model, row)[::2] == oracle.decide(model, row)[::2]


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "c45"}, {"missing": "surrogate", "max_depth": 3}]
)
def test_a_tree_states_each_threshold_once(options, tmp_path):
    credit = datasets.load("credit_data")
    (book := rulebook.fit(credit, "Status", **options)).save(path := tmp_path / "tree.rules")
    assert run("fmt", path, "--nested").exit_code == 0
    nested = rulebook.load(path)
    assert len(re.findall(r"\b(?:if|when) ", str(nested))) == book.n_rules - 1
    assert nested.score(credit).equals(book.score(credit)) and nested.check().ok
    assert nested.to_text() == book.to_text()
    assert run("fmt", path, "--flat").exit_code == 0
    assert "rules partition" in path.read_text() and rulebook.diff(path, book).equivalent


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["when x0 > 1:", "if x0 > 2 then 1", "else 2"], "`when` has no `end`"),
        (["if x0 > 2 then 1", "end", "else 2"], "closes no `when`"),
        (["when x0 > 1:", "end", "else 2"], "holds no rule"),
        (["when x0 > 1:", "else 1", "if x0 > 2 then 1", "end", "else 2"], "not last in its group"),
        (["when x0 > 1:", "override: if x0 > 2 then 1", "else 1", "end", "else 2"], "cannot stand"),
        (["when z > 1:", "if x0 > 2 then 1", "else 1", "end", "else 2"], "z is not declared"),
        (["when x0 > 1:"] * 5000 + ["else 1"] + ["end"] * 5000 + ["else 2"], "limit of 100"),
    ],
)
def test_a_broken_group_is_one_clear_error(lines, message):
    with pytest.raises(RulebookError, match=message) as caught:
        books.book(*books.numbers(1), *lines)
    assert str(caught.value).count(message) == 1


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("Status", {"algorithm": "forest"}), ("Home", {"algorithm": "bagging", "combine": "mean"}),
        ("Status", {"algorithm": "adaboost"}), ("Job", {"algorithm": "boosting"}),
        ("Price", {"algorithm": "forest", "missing": "impute"}),
    ],
)  # fmt: skip
def test_members_read_into_arrays_mean_what_their_statements_do(target, options):
    credit = datasets.load("credit_data").head(600).assign(shop=[f"s{i % 90}" for i in range(600)])
    book = rulebook.fit(credit, target, n_estimators=3, **options)
    again = rulebook.parse(text := str(book))
    assert all(map(member_tree, again.model.lists)) and str(again) == text
    by_statements = Rulebook(read_rules(text, as_trees=False).model)
    assert str(by_statements) == text and not any(map(member_tree, by_statements.model.lists))
    blanked = credit.mask(np.random.default_rng(0).random(credit.shape) < 0.2)
    for form in (again, by_statements, by_statements.flat().nested()):
        assert form.score(blanked).equals(book.score(blanked))


def test_a_member_that_was_edited_is_read_as_it_stands():
    text = str(
        rulebook.fit(datasets.load("credit_data"), "Status", algorithm="boosting", n_estimators=3)
    )
    noted = rulebook.parse(edited := text.replace("  end\n", "  end  # mine\n", 1))
    assert str(noted) == edited and [bool(member_tree(one)) for one in noted.model.lists] == [
        False,
        True,
        True,
    ]
    for wrong in (text.replace("  end\n", "", 1), re.sub(r"then \S+", "then inf", text, count=1)):
        with pytest.raises(RulebookError):
            rulebook.parse(wrong)


def test_default_trees_fit_in_a_file_and_others_are_refused(monkeypatch):
    monkeypatch.setattr("rulebook.ensembles.bagging.MAX_FILE_BYTES", 300_000)
    credit = datasets.load("credit_data")
    assert len(str(rulebook.fit(credit, "Price", algorithm="forest"))) < 300_000
    with pytest.raises(RulebookError, match="Pass `n_estimators="):
        rulebook.fit(credit, "Price", algorithm="forest", n_estimators=30)
