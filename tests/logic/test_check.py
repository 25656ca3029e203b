import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulebook.errors import RulebookError
from rulebook.language.printer import print_model
from rulebook.logic.check.run import check_model, check_text, load_rules, read_model
from tests import oracle
from tests.datasets import ROOT
from tests.logic.books import HEAD, all_rows, book
from tests.strategies import ensembles, models

POLICY = (ROOT / "examples" / "policy.rules").read_text(encoding="utf-8")

IDLE = ("contradiction", "shadowed", "overridden", "unknown")


def findings(body):
    return list(check_model(book(body + '\nelse "c"')))


def test_a_contradiction_names_just_the_parts_that_clash():
    (found,) = findings('rule r: if x > 60 and h = "p" and x < 20 then "a"')
    assert (found.severity, found.code) == ("error", "contradiction")
    assert "`x > 60` and `x < 20` contradict" in found.message


def test_a_stand_in_is_part_of_the_reasoning():
    assert findings('if z is missing and z > 2 then "a"') == []
    assert findings('if z is missing and z > 3 then "a"')[0].code == "contradiction"


def test_a_shadowed_rule_comes_with_a_row_and_the_rule_that_takes_it():
    (found,) = findings('rule wide: if x > 20 then "a"\nrule narrow: if x > 60 then "b"')
    assert (found.severity, found.code, found.span.line) == ("error", "shadowed", 7)
    assert "wide (line 6) comes first" in found.message
    assert found.example["x"] > 60


def test_rules_can_shadow_between_them_but_blanks_slip_through():
    halves = 'if x > 5 then "a"\nif x <= 5 then "b"\n'
    assert "between them" in findings(halves + 'if x > 0 and x < 9 then "c"')[0].message
    assert findings(halves + 'if h = "p" then "c"') == []


def test_a_rule_under_an_override_is_only_a_warning():
    _, found = findings('override o: if x > 20 then "a"\nif x > 60 then "b"')
    assert (found.severity, found.code) == ("warning", "overridden")


def test_each_override_says_what_it_does_with_each_blank():
    model = book('override o: if x / z > 2 then "a"\nelse "c"')
    on_x, on_z, on_zero = check_model(model)
    assert "With z at 0, the division gives no value, and o never applies" in on_zero.message
    assert "With x blank, o never applies" in on_x.message
    assert "With z blank (compared as 3), o can still apply" in on_z.message
    assert (on_x.example["x"], oracle.decide(model, on_x.example)[1]) == (None, "else")
    assert (on_z.example["z"], oracle.decide(model, on_z.example)[1]) == (None, "o")


def test_failing_tests_are_errors_that_do_not_stop_loading():
    tests = 'test: x = 2 gives "a" by r\ntest t: x = 0 gives "a"\ntest u: x = 2 gives "a" by else'
    wrong_class, wrong_rule = check_model(
        load_rules(f'{HEAD}rule r: if x > 1 then "a"\nelse "c"\n{tests}')
    )
    assert wrong_class.message == 'The test t fails: it expects "a", but the row gets "c" by else.'
    assert 'expects "a" by else, but the row gets "a" by r' in wrong_rule.message


def test_an_ensemble_is_checked_member_by_member_and_by_its_tests():
    text = """rulebook 1 predict y: number input x: number
combine sum
member a: if x > 1 then 0.1 if x > 2 then 5 else 0
member b: if x > 1 then 0.2 else 0
test: x = 3 gives 0.3
test: x = 0 gives 0.3
"""
    assert [(f.code, f.span.line) for f in check_text(text)[0]] == [("shadowed", 3), ("test", 6)]


def test_errors_of_text_and_of_logic_come_in_one_run():
    body = 'if xx > 1 then "a"\nif x > 5 and x < 2 then "a"\nif h == "p" then "b"\nelse "c"'
    found, model = check_text(HEAD + body, "my.rules")
    assert model is None
    assert [error.span.line for error in found.errors] == [6, 7, 8]
    assert str(found).endswith("3 errors.")
    with pytest.raises(RulebookError) as refused:
        load_rules(HEAD + body, "my.rules")
    assert refused.value.diagnostics == [found[0], found[2]]


@settings(max_examples=100)
@given(models(computed=False))
def test_rules_are_called_idle_exactly_when_no_row_is_theirs(model):
    model = read_model(print_model(model))
    rows, is_every_row = all_rows(model)
    reached = {oracle.decide(model, row)[1] for row in rows}
    lines = [found.span.line for found in check_model(model) if found.code in IDLE]
    rules = (*model.overrides, *model.body.rules)
    starts = [rule.span.line for rule in rules]
    idle = {model.rule_names[sum(start <= line for start in starts) - 1] for line in lines}
    assert idle.isdisjoint(reached)
    if is_every_row:
        assert idle | reached >= set(model.rule_names[:-1])


@settings(max_examples=50)
@given(st.one_of(models(), ensembles()))
def test_examples_of_shadowing_match_their_rule(model):
    model = read_model(print_model(model))
    rules = [*model.overrides, *(rule for listed in model.lists for rule in listed.rules)]
    found = check_model(model)
    for finding in found:
        if finding.code in ("shadowed", "overridden") and finding.example is not None:
            (rule,) = (rule for rule in rules if rule.span == finding.span)
            assert oracle.Reader(model, finding.example).value(rule.condition)
    assert json.loads(json.dumps(found.as_json(), allow_nan=False))["ok"] == (not found.errors)


def test_mangled_text_gives_findings_and_nothing_worse():
    pick, words = (
        random.Random(0),
        POLICY.replace("rule no_", "rules partition\nrule no_").split(" "),
    )
    for _ in range(150):
        mangled = list(words)
        for _ in range(pick.randint(1, 3)):
            mangled[pick.randrange(len(words))] = pick.choice([*words, "", "(", "“", "not"])
        found, model = check_text(" ".join(mangled))
        assert model is not None or found.errors
        assert str(found)
