"""`decide`, `code` and scorecards in every tool, against the oracle."""

import json
from dataclasses import replace

import pytest

import rulebook
from rulebook import Rulebook, RulebookError
from rulebook.databases.verify.answers import predicted, table_of
from rulebook.ir.rewrite import with_final
from rulebook.logic.check.actions import idle_actions
from tests import oracle
from tests.exporters.running import assert_outputs, load_python, on_sqlite, with_any_reasons
from tests.strategies import boundary_rows, strategy_of

POLICY = """rulebook 1
predict Status: one of ("bad", "good")
outcome Status = "bad"

input Score: number
input Amount: number, missing as 1000

rule r1: if Score < 500 then "bad" ("bad": 0.6, "good": 0.4)
rule r2: if Score < 650 then "good" ("bad": 0.2, "good": 0.8)
else "good" ("bad": 0.04, "good": 0.96)

decide action: one of ("approve", "refer", "decline")
rule risk: if predicted.probability > 0.3 then "decline" because "Risk above policy" code "R01"
rule size: if Amount > 5000 then "decline" because "Too large" code "R02"
rule thin: if Amount is missing and predicted.rule = "r2" then "refer"
else "approve"

test: Score = 400 gives "decline" by risk
test: Score = 400 gives "bad" by r1
"""


def actions(model, rows):
    return [oracle.act(model, row)[1].value for row in rows]


@pytest.mark.parametrize("seed", range(60))
def test_random_files_print_predict_and_export_alike(seed):
    model = strategy_of(seed)
    assert rulebook.parse(str(Rulebook(model))).model == model
    model, rows = with_any_reasons(model), boundary_rows(model, most=80)
    assert_outputs(model, rows, predicted(model, table_of(model, rows)))
    assert_outputs(model, rows, map(load_python(model)["score"], rows))
    decided = [Rulebook(model).decide(row).action for row in rows]
    assert decided == actions(model, rows)


@pytest.mark.parametrize("seed", range(40))
def test_simplify_check_and_explain_agree_with_brute_force(seed):
    book = Rulebook(strategy_of(seed, computed=False))
    model, rows = book.model, boundary_rows(book.model)
    shorter = with_any_reasons(book.simplify().model)
    assert actions(shorter, rows) == actions(model, rows)
    assert [oracle.reasons(shorter, r) for r in rows] == [oracle.reasons(model, r) for r in rows]
    deciding = {oracle.act(model, row)[0] for row in rows}
    assert deciding.isdisjoint(model.final.rule_names[i] for i in idle_actions(model))
    idle = sum(one.code in ("shadowed", "contradiction", "overridden") for one in book.check())
    assert idle >= len(idle_actions(model)) and "action" in book.to_text()
    assert bool(json.loads(book.to_json())["decide"]) == bool(model.strategy)
    for row in rows[:4] if model.used_inputs else ():
        (explained,) = book.explain(table_of(model, [row]))
        last = explained.action or explained
        assert [last.prediction] == actions(model, [row]) and str(explained)
        if last.change:
            assert actions(model, [row | last.change.values]) == [last.change.prediction]


@pytest.mark.parametrize("seed", range(60))
def test_diff_agrees_with_brute_force(seed):
    old = strategy_of(seed, computed=False)
    listed = old.final.lists[0]
    new = with_final(old, replace(old.final, body=replace(listed, rules=listed.rules[1:])))
    rows = boundary_rows(old, new, most=1000)
    found = rulebook.diff(Rulebook(old), Rulebook(new), decisions=True)
    if actions(old, rows) != actions(new, rows):
        assert found.same_decisions is False or (old.ensemble and found.same_decisions is None)
    for change in found.changes:
        assert actions(old, [change.example]) != actions(new, [change.example])
    assert rulebook.diff(Rulebook(old), Rulebook(old)).equivalent


def test_a_policy_reads_as_it_is_written():
    book = rulebook.parse(POLICY)
    assert str(book) == POLICY and book.check().ok and book.verify(reasons=2).ok
    rows = [{"Score": 400, "Amount": 9000}, {"Score": 600, "Amount": None}]
    scored = book.score({name: [row[name] for row in rows] for name in rows[0]}, reasons=2)
    assert scored.action.tolist() == ["decline", "refer"]
    assert scored.loc[0, ["reason", "reason_2", "reason_code_2"]].tolist() == [
        "Risk above policy",
        "Too large",
        "R02",
    ]
    bare = book.to_sql("sqlite", expression="action")
    assert [row["a"] for row in on_sqlite(f"SELECT {bare} AS a FROM loans", rows)] == [
        "decline",
        "refer",
    ]
    assert not rulebook.parse(POLICY.replace('gives "decline"', 'gives "refer"')).check().ok
    (error,) = rulebook.parse(POLICY.replace("> 0.3", "> 30")).check().errors[:1]
    assert "No row reaches risk" in error.message


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('then "refer"', 'then "review"', "review"),
        ('"r2" then', '"r9" then', "r9"),
        ('outcome Status = "bad"', "", "needs shares and an `outcome`"),
        ("if Score < 650", "if predicted.points < 650", "Only the rules beneath"),
        ("decide action", "decide rule", "another output"),
        ('else "approve"', "", "no `else`"),
        ('else "approve"', 'else "approve" ("approve": 1)', "has no shares"),
    ],
)
def test_mistakes_are_named(old, new, message):
    with pytest.raises(RulebookError, match=message):
        rulebook.parse(POLICY.replace(old, new))


def test_the_new_words_are_still_names():
    names = ("decide", "code", "points", "scorecard", "base", "odds", "at", "every", "predicted")
    inputs = "".join(f"input {name}: number\n" for name in names)
    condition = " and\n".join(f"{name} > 1" for name in names)
    book = rulebook.parse(f"rulebook 1\npredict y: number\n{inputs}if {condition} then 1\nelse 0")
    assert book.predict(dict.fromkeys(names, 2)) == 1


TWO_LISTS = """rulebook 1
predict churn: one of ("no", "yes")
input x: number
if x > 5 then "yes"
else "no"
decide action: one of ("leave", "call")
if predicted.value = "yes" then "call"
else "leave"
"""


def test_a_class_beneath_decide_is_sent_above_it():
    with pytest.raises(RulebookError, match="Move this rule above `decide`"):
        rulebook.parse(TWO_LISTS + 'override big: if x > 9 then "yes"')


@pytest.mark.parametrize("place", [{}, {"before": "else"}, {"before": "decide else"}])
def test_an_added_action_goes_in_the_decide_list(place):
    decision = rulebook.parse(TWO_LISTS).add('if x < 0 then "call"', **place).decide({"x": -1})
    assert (decision.value, decision.action) == ("no", "call")
    assert "action='call'" in repr(decision)
