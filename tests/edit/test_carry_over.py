import pytest

import rulebook
from rulebook.edit.carry_over import carry_over
from rulebook.edit.formatting import verified_text
from rulebook.errors import RulebookError
from rulebook.logic.check.run import check_model, load_rules, read_model
from tests import oracle
from tests.datasets import ROOT, load
from tests.strategies import boundary_rows

HEAD = 'rulebook 1\npredict y: one of ("a", "b")\n'
FRESH = read_model(
    HEAD
    + """input x: number, missing as 7
input h: one of ("p", "q", "new"), missing as "q", other as "q"
rules partition
rule r1: if x <= 5 and h in ("p", "new") then "a" ("a": 0.75, "b": 0.25)
rule r2: if x <= 5 and h = "q" then "b" ("a": 0.25, "b": 0.75)
rule r3: if x > 5 then "b" ("a": 0.1, "b": 0.9)
else "b" ("a": 0.4, "b": 0.6)"""
)


def carried(kept_text, fresh=FRESH, head=HEAD):
    kept = read_model(head + kept_text)
    return kept, load_rules(verified_text(carry_over(kept, fresh)))


@pytest.mark.parametrize(
    "declarations",
    [
        'input x: number\ninput h: one of ("p", "q")',
        'input x: number, missing as 1\ninput h: one of ("q", "p"), missing as "p"',
        'input x: number, missing as 7\ninput h: ordered ("new", "p", "q", "top")',
    ],
)
def test_neither_the_overrides_nor_the_fresh_rules_change_their_meaning(declarations):
    kept, merged = carried(
        f'{declarations}\nlet low = x < 2\noverride o: if low and h = "q" then "a"\nelse "b"'
    )
    for row in boundary_rows(kept, FRESH):
        overridden = oracle.decide(kept, row)
        expected = overridden if overridden[1] == "o" else oracle.decide(FRESH, row)
        assert oracle.decide(merged, row) == expected
    assert merged.inputs[0] == kept.inputs[0]


def test_a_kept_spelling_leads_both_forms_to_the_rule_that_was_learned():
    _, merged = carried('input h: one of ("P", "q"), "p" as "P"\nlet is_p = h = "P"\nelse "b"')
    assert [oracle.decide(merged, {"x": 1, "h": h})[1] for h in ("p", "P", "q")] == [
        "r1",
        "r1",
        "r2",
    ]


def test_tests_cite_only_what_is_still_there_and_names_do_not_clash():
    _, merged = carried(
        """input x: number
override r1: if x > 99 then "a"
rule r2: if x > 5 then "b"
else "a"
test: x = 100 gives "a" by r1
test: x = 6 gives "b" by r2"""
    )
    assert merged.rule_names == ["r1", "r1_", "r2", "r3", "else"]
    assert [test.by for test in merged.tests] == ["r1", None]
    assert check_model(merged).ok


def test_a_class_that_only_an_override_gives_is_kept():
    head = HEAD.replace('"a", "b"', '"review", "b", "a"')
    _, merged = carried(
        'input x: number\noverride: if x > 99 then "review" ("review": 0.9, "a": 0.1)\nelse "a"',
        head=head,
    )
    assert merged.target.classes == ("a", "b", "review")
    assert [o.shares for o in merged.outcomes[:2]] == [(0.1, 0, 0.9), (0.75, 0.25, 0)]


@pytest.mark.parametrize(
    ("kept", "advice"),
    [
        ('input x: one of ("low")\nlet a = x = "low"', "categorical="),
        ('input h: ordered ("p", "q")\nlet a = h > "p"', '"new" of h'),
        ("let x = 3", "Rename the let"),
    ],
)
def test_what_cannot_keep_its_meaning_is_refused(kept, advice):
    with pytest.raises(RulebookError, match=advice):
        carried(kept + '\nelse "a"')


@pytest.mark.parametrize(
    "options", [{"missing": "surrogate"}, {"algorithm": "bagging", "n_estimators": 3}]
)
def test_a_policy_is_carried_through_fit_after_fit(options):
    loans, policy = load("credit_data"), rulebook.load(ROOT / "examples" / "policy.rules")
    options = {"max_depth": 3, "prune": "none", **options}
    plain = rulebook.fit(loans, "Status", **options)
    once = rulebook.fit(loans, "Status", keep=policy, **options)
    twice = rulebook.parse(str(rulebook.fit(loans, "Status", keep=once, **options)))
    assert twice == once
    is_overridden = (loans.Records == "yes") & (loans.Amount / loans.Income > 12)
    assert twice.predict(loans).equals(plain.predict(loans).mask(is_overridden, "bad"))
