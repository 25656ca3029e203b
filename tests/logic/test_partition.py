import random
import re

import pytest

import rulebook
from rulebook.language.diagnostics import RuleFileError
from rulebook.language.printer import print_model
from rulebook.logic.check.run import check_model, load_rules, read_model, refusals
from tests import oracle
from tests.datasets import load
from tests.logic.books import HEAD, all_rows, book, random_tree, with_rules

TREE = (
    HEAD
    + """rules partition
rule r1: if z <= 5 and (x <= 2 or x is missing) then "a"
rule r2: if z <= 5 and x > 2 then "b"
rule r3: if z > 5 and h in ("p", "q") then "a"
rule r4:
  if (h not in ("p", "q") or h is missing)
  and z > 5
  then "b"
else "a"
"""
)


def refusal(text):
    with pytest.raises(RuleFileError) as refused:
        load_rules(text)
    return refused.value.diagnostics


def n_matching(model, row):
    reader = oracle.Reader(model, row)
    return sum(bool(reader.value(rule.condition)) for rule in model.body.rules)


@pytest.mark.parametrize(("cut", "code"), [("z <= 7", "overlap"), ("z < 4", "gap")])
def test_a_cut_moved_in_one_rule_is_refused_with_the_other_lines(cut, code):
    (found,) = refusal(TREE.replace("z <= 5 and x >", f"{cut} and x >"))
    assert (found.code, found.span.line, found.span.column) == (code, 8, 13)
    assert "`z <= 5` stands in r1 (line 7), r3 (line 9) and r4 (line 12)" in found.message
    assert "override" in found.fix
    assert "rules partition" in found.fix


def test_the_ways_out_load():
    edited = TREE.replace("z <= 5 and x >", "z <= 7 and x >")
    assert load_rules(edited.replace("rules partition\n", "")).n_rules == 4
    assert load_rules(TREE.replace(" 5", " 7")).n_rules == 4
    assert load_rules(TREE.replace("rules p", 'override: if z <= 7 then "c"\nrules p')).n_rules == 5


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('z > 5 and h in ("p", "q")', 'z > 5 and h = "p"', 'disagree on `h = "q"`'),
        (" or x is missing", "", "disagree on `x is missing`"),
        (", missing as 3", "", "disagree on `z is missing`"),
        ("rule r1", 'rule vip: if x > 9 then "c"\nrule r1', "vip (line 7) and"),
    ],
)
def test_other_edits_are_traced_too(old, new, said):
    assert said in refusal(TREE.replace(old, new))[0].message


def test_two_edits_are_two_errors():
    found = refusal(TREE.replace("x > 2", "x > 3").replace("z > 5 and h", "z > 4 and h"))
    assert sorted(error.code for error in found) == ["gap", "overlap"]


@pytest.mark.parametrize("seed", range(60))
def test_a_partition_is_refused_exactly_when_some_row_has_not_one_rule(seed):
    pick, tree = random.Random(seed), random_tree(seed, 8)
    rules = list(tree.body.rules)
    if seed % 2:
        pick.shuffle(rules)
    text = print_model(with_rules(tree, rules))
    if seed % 3 and (cuts := list(re.finditer(r"(?<=[=>] )\d", text))):
        at = pick.choice(cuts).start()
        text = f"{text[:at]}{pick.randrange(4)}{text[at + 1 :]}"
    model = read_model(text)
    rows, is_every_row = all_rows(model)
    assert is_every_row
    errors = refusals(model)
    assert bool(errors) == any(n_matching(model, row) != 1 for row in rows)
    for error in errors:
        assert min(n_matching(model, error.example), 2) == {"gap": 0, "overlap": 2}[error.code]


def test_every_line_that_holds_an_edited_cut_of_a_fitted_tree_is_named():
    text = str(rulebook.fit(load("glass"), "Type", algorithm="c45"))
    cuts = list(re.finditer(r"(\w+) (?:<=|>) ([\d.]+)", text))
    pick = random.Random(0)
    for cut in pick.sample(cuts, 25):
        moved = round(float(cut[2]) + pick.choice([-0.8, -0.011, 0.011, 0.8]), 4)
        (error,) = refusal(f"{text[: cut.start(2)]}{moved}{text[cut.end(2) :]}")
        others = (one for one in cuts if one is not cut and one.groups() == cut.groups())
        for other in others:
            line = text.count("\n", 0, other.start()) + 1
            assert f"(line {line})" in error.message


def test_a_large_partition_is_proven_in_any_order():
    tree = random_tree(0, 700, n_inputs=8, n_cuts=50)
    rules = random.Random(0).sample(tree.body.rules, 700)
    assert not check_model(with_rules(tree, rules))
    assert [error.code for error in refusals(with_rules(tree, rules[1:]))] == ["gap"]


def test_surrogates_are_branched_on_and_their_edits_are_seen():
    text = str(rulebook.fit(load("soybean"), "class", missing="surrogate", prune="none"))
    assert not check_model(load_rules(text))
    may_be_unknown = re.sub(r"(?m)^let s1 = .*$", 'let s1 = leaves = "norm"', text)
    assert refusal(may_be_unknown)[0].example["leaves"] is None


def test_arithmetic_refuses_only_with_a_real_row():
    rules = 'rules partition\nif {0} <= 1 then "a"\nif {0} > 1 then "b"\nelse "a"'
    (error,) = refusals(book(rules.format("1 / z")))
    assert error.example == {"z": 0}
    never_blank = book(rules.format("z + 1"))
    assert [(found.severity, found.code) for found in check_model(never_blank)] == [
        ("warning", "unknown")
    ]
