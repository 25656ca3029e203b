"""Rules as objects, and a tree grown and pruned by hand."""

import random
import re

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import Rulebook, RulebookError
from tests import datasets, oracle
from tests.commands import run
from tests.exporters import books

CREDIT = datasets.load("credit_data")
pytestmark = pytest.mark.filterwarnings("ignore::rulebook.RulebookWarning")


@pytest.fixture(scope="module")
def tree():
    return rulebook.fit(CREDIT, "Status", max_depth=3)


@pytest.mark.parametrize("seed", range(40))
def test_random_edits_do_what_they_would_to_a_plain_list(seed):
    source, plain = random.Random(seed), []
    book = Rulebook(books.book(*books.numbers(2), "else 0"))
    for step in range(10):
        names, edit = (
            [rule[0] for rule in plain],
            source.choice(["add", "add", "drop", "replace", "reorder", "move", "nest"]),
        )
        at, new = (
            source.randrange(len(plain) or 1),
            [f"n{step}", source.randrange(3), source.randrange(3), step + 1],
        )
        text = "if x0 > {1} and x1 <= {2} then {3}".format(*new)
        if edit == "add" or not plain:
            book = book.add(f"# of n{step}\nrule n{step}: {text}", before=[*names, "else"][at])
            plain.insert(at, new)
        elif edit == "drop":
            book = book.drop(plain.pop(at)[0])
        elif edit == "replace":
            book, plain[at][1:] = book.replace(names[at], text), new[1:]
        elif edit == "reorder":
            source.shuffle(plain)
            book = book.reorder([rule[0] for rule in plain])
        elif edit == "move":
            book, old = book.move_cut("x0", plain[at][1], new[1]), plain[at][1]
            plain = [[name, new[1] if cut == old else cut, *rest] for name, cut, *rest in plain]
        else:
            book = book.nested()
    saved = rulebook.parse(str(book))
    assert [(rule.name, rule.comment) for rule in saved.rules[:-1]] == [
        (n, f"of {n}") for n, *_ in plain
    ]
    for row in ({"x0": a, "x1": b} for a in range(4) for b in range(4)):
        expected = next(
            (v for _, low, high, v in plain if row["x0"] > low and row["x1"] <= high), 0
        )
        assert oracle.decide(saved.model, row)[0] == expected


def test_a_tree_with_a_rule_added_or_dropped_becomes_a_list(tree):
    added = tree.add('rule mine: if Age < 20 then "bad"', before="r1")
    assert (added.score(CREDIT)["rule"] == "mine").equals(CREDIT["Age"] < 20)
    assert (tree.drop("r2").score(CREDIT)["rule"] == "else").equals(
        tree.score(CREDIT)["rule"] == "r2"
    )
    assert "rules partition" in str(tree.add('override: if Age < 20 then "bad"'))


NESTED = """rulebook 1
predict y: one of ("a", "b", "c")
input x: number
when x <= 5:
  rule low: if x <= 1 then "a"
  rule middle: else "b"
end
rule high: else "a"  # the rest
"""


@pytest.mark.parametrize(
    ("name", "text", "answers", "names"),
    [
        ("else", 'else "c"', "abc", ["low", "middle", "high"]),
        ("high", 'else "c"', "abc", ["low", "middle", "high"]),
        ("high", 'rule rest: else "c"', "abc", ["low", "middle", "rest"]),
        ("middle", 'else "c"', "aca", ["low", "middle", "high"]),
    ],
)
def test_a_named_else_is_replaced_by_an_else(name, text, answers, names):
    edited = rulebook.parse(str(rulebook.parse(NESTED).replace(name, text)))
    assert "".join(edited.predict({"x": [0, 3, 9]})) == answers
    assert edited.model.rule_names[:-1] == names
    assert "# the rest" in str(edited)


def test_no_rule_is_put_beneath_a_named_else():
    book, rule = rulebook.parse(NESTED), 'if x > 8 then "c"'
    assert list(book.add(rule, before="else").predict({"x": [7, 9]})) == ["a", "c"]
    with pytest.raises(RulebookError, match="No rule can follow the else"):
        book.add(rule, after="high")
    with pytest.raises(RulebookError, match="The else stays last"):
        book.reorder(["high", "low"])
    with pytest.raises(RulebookError, match="one else"):
        book.add('rule rest: else "c"')


def test_the_frame_of_rules(tree):
    frame, by_rule = (
        tree.to_frame(CREDIT),
        (CREDIT["Status"] == "bad").groupby(tree.score(CREDIT)["rule"].astype(str)),
    )
    assert frame["rows"].drop("else").to_dict() == by_rule.size().to_dict()
    assert frame["event_rate"].drop("else").to_dict() == pytest.approx(by_rule.mean().to_dict())
    assert frame.loc["r1", "condition"] == tree.rules[0].condition
    assert "|--" in tree._repr_html_()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda book: book.drop("r99"), "no rule `r99`"),
        (lambda book: book.drop("else"), "cannot be dropped"),
        (lambda book: book.add('if Incom > 3 then "bad"'), "Did you mean Income"),
        (lambda book: book.add('if Income > 3 then "awful"'), "awful"),
        (lambda book: book.add("if Income >"), "ends early"),
        (lambda book: book.move_cut("Seniority", 77, 78), "Its cuts are"),
    ],
)
def test_a_bad_edit_is_a_clear_error(tree, edit, message):
    with pytest.raises(RulebookError, match=message):
        edit(tree)


def test_the_commands_leave_other_text_alone(tmp_path):
    CREDIT.to_csv(data := tmp_path / "credit.csv", index=False)
    text = """rulebook 1
predict Status: one of ("bad", "good")
outcome Status = "bad"
input Seniority : number
input Records: text

# Mine.
RULE past:   IF Records = "yes"
             THEN "bad"
rule young: if Seniority <= 2 then "bad"
else "good"
"""
    (path := tmp_path / "mine.rules").write_text(text)
    assert "best first" in run("grow", path, data, "--rule", "young").stdout
    assert run("grow", path, data, "--rule", "nope", "-o", path).exit_code == 2
    assert run("move-cut", path, "Seniority", "2", "soon", "-o", path).exit_code == 2
    assert path.read_text() == text
    assert (
        "young_2"
        in run("grow", path, data, "--rule", "young", "--on", "Income=100", "-o", path).stderr
    )
    assert (
        "Income <= 100" in path.read_text()
        and text[text.index("# Mine") : text.index("rule young")] in path.read_text()
    )
    assert run("prune", path, data, "--rule", "young_1", "-o", path).exit_code == 0
    assert run("move-cut", path, "Seniority", "2", "3", "-o", path).exit_code == 0
    assert "rule young: if Seniority <= 3 then" in path.read_text()


def test_the_best_split_is_that_of_a_search_of_every_cut(tree):
    rows = CREDIT[tree.score(CREDIT)["rule"] == "r1"]
    is_bad, best = (rows["Status"] == "bad").to_numpy(), {}

    def entropy(inside):
        counts = np.bincount(is_bad[inside])
        return -(counts[counts > 0] * np.log2(counts[counts > 0] / inside.sum())).sum()

    for name in ("Age", "Amount", "Price"):
        sides = [rows[name].to_numpy() <= cut for cut in np.unique(rows[name])]
        best[name] = min(
            (s for s in sides if 30 <= s.sum() <= len(s) - 30),
            key=lambda s: entropy(s) + entropy(~s),
        )
    splits = tree.splits(CREDIT, "r1")
    assert [one.gain for one in splits] == sorted((one.gain for one in splits), reverse=True)
    for one in (one for one in splits if one.column in best):
        assert (one.left.rows, one.left.rate) == pytest.approx(
            (best[one.column].sum(), is_bad[best[one.column]].mean())
        )


@pytest.mark.parametrize("form", ["tree", "nested", "list", "number"])
def test_pruning_undoes_growing_and_no_other_rule_changes(tree, form):
    book = {
        "tree": lambda: tree,
        "nested": tree.nested,
        "list": lambda: rulebook.distill(CREDIT, "Status"),
        "number": lambda: rulebook.fit(CREDIT, "Price", max_depth=2),
    }[form]()
    before = book.score(CREDIT)["rule"].astype(str)
    for name in before.unique():
        grown = book.grow(CREDIT, name, min_samples_leaf=5)
        after = grown.score(CREDIT)["rule"].astype(str)
        assert after[before == name].nunique() == 2 and after.nunique() == before.nunique() + 1
        assert {rule.name for rule in book.rules if rule not in grown.rules} <= {name}
        pruned = grown.prune(CREDIT, after[before == name].min())
        assert pruned.score(CREDIT)["rule"].astype(str).equals(before)


def test_a_tree_can_be_pruned_to_its_root_and_grown_again(tree):
    while tree.n_rules:
        tree = tree.prune(CREDIT, tree.rules[0].name)
    assert tree.grow(CREDIT, "else", "Records").n_rules == 1


def test_growing_keeps_to_the_directions():
    book = rulebook.fit(CREDIT, "Status", max_depth=2, monotone={"Income": "-", "Seniority": "-"})
    for _ in range(4):
        book = book.grow(CREDIT, book.to_frame(CREDIT)["rows"].idxmax())
        assert book.check().ok
    with pytest.raises(RulebookError, match="any direction"):
        rulebook.fit(CREDIT, "Status", max_depth=0).grow(
            CREDIT, "else", "Amount=1000", monotone={"Amount": "-"}
        )


def test_an_action_can_be_split(tree):
    book = tree.cutoff(CREDIT, share={"approve": 0.7, "decline": "rest"})
    grown = book.grow(CREDIT, "decide else")
    assert grown.n_rules == book.n_rules + 1
    assert grown.score(CREDIT)["action"].equals(book.score(CREDIT)["action"])


@pytest.mark.parametrize(
    "learn",
    [
        lambda: rulebook.fit(CREDIT, "Status", max_depth=2, exclude=["Job"]),
        lambda: rulebook.fit(CREDIT, "Status", algorithm="boosting", n_estimators=3),
        lambda: rulebook.distill(CREDIT, "Status", size=6),
        lambda: rulebook.scorecard(CREDIT, "Status", size=6),
        lambda: rulebook.mine(CREDIT, "Status", budget=0.1),
    ],
)
def test_fit_like_serves_every_learner_and_keeps_reasons(learn, tmp_path):
    text = str(learn().add('override mine: if Age < 19 then "bad"'))
    text = re.sub(
        r"(points \w+|rule r1:[^#]*?then .*?)(:?\n)", r'\1 because "Mine"\2', text, count=1
    )
    (path := tmp_path / "old.rules").write_text(text)
    CREDIT.to_csv(data := tmp_path / "credit.csv", index=False)
    result = run("fit", data, "--like", path, "-o", path)
    assert result.exit_code == 0 and "The answer changes on" in result.stderr, result.output
    assert "override mine" in path.read_text()
    assert ('"Mine"' in path.read_text()) == (
        '"Mine"' in text
    ) or 'Not kept: the reasons "Mine"' in result.stderr
    plain = learn()
    assert rulebook.diff(plain, rulebook.fit(CREDIT, like=plain)).equivalent


def test_fit_like_carries_the_reason_of_a_rule_that_survives(tree):
    rule = tree.rules[0]
    old = tree.replace(
        "r1", f'if {rule.condition} then "{rule.value}" ("bad": 0.5, "good": 0.5) because "Mine"'
    )
    assert rulebook.fit(CREDIT, like=old).rules[0].reason == "Mine"


def test_a_cut_on_a_timestamp_can_be_moved_to_a_day():
    book = rulebook.parse(
        'rulebook 1\npredict y: one of ("a", "b")\ninput at: timestamp\n'
        'if at < 2024-01-01T09:30:00 then "a"\nelse "b"\n'
    )
    moved = book.move_cut("at", "2024-01-01T09:30:00", "2024-03-01")
    row = {"at": "2024-02-01 12:00:00"}
    assert (book.predict(row), moved.predict(row)) == ("b", "a")


@pytest.mark.parametrize(
    ("old", "new", "read_as"),
    [("a", "b", "aacd"), ("c", "b", "abdd"), ("d", "c", "abdd"), ("b", "a", "accd")],
)
def test_a_cut_on_ordered_labels_moves_however_it_is_written(old, new, read_as):
    def table(labels):
        return pd.DataFrame({"rank": pd.Categorical([*labels], [*"abcd"], ordered=True)})

    ys = {"a": [0, 5, 5, 5], "b": [0, 0, 5, 5]}.get(old, [0, 0, 0, 5])
    tree = rulebook.fit(table("abcd" * 5).assign(y=ys * 5), "y", task="regression", prune="none")
    moved = tree.move_cut("rank", old, new)
    assert moved.predict(table("abcd")).tolist() == tree.predict(table(read_as)).tolist()


def test_the_weights_of_a_fit_are_not_dropped_in_silence():
    table = pd.DataFrame({"x": range(200), "y": [0, 1, 0, 0] * 25 + [0, 1] * 50})
    tree = rulebook.fit(table, "y", sample_weight=1 + table["x"] % 3, max_depth=1, prune="none")
    with pytest.warns(rulebook.RulebookWarning, match="weighted"):
        tree.refit(table)
    with pytest.raises(rulebook.RulebookError, match="array of weights"):
        tree.grow(table, "r1")
