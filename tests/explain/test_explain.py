"""Explanations against brute force over every combination of boundary values."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings

import rulebook
from rulebook.explain.explain import explain_rows
from rulebook.scoring.predict import score_data
from tests.commands import run
from tests.datasets import load, path_of
from tests.exporters.books import CREDIT
from tests.oracle import decide
from tests.strategies import boundary_rows, ensembles, frame_of, models

ALL_ROWS = 1500
APPLICANT = {"Amount": 2000, "Income": 200, "Job Years": 1, "Home": "rent", "Records": "yes"}


def explained(model, rows, fixed=()):
    chosen = rows[:: len(rows) // 4 + 1]
    return zip(chosen, explain_rows(model, frame_of(model, chosen), fixed), strict=True)


def differing(row, other):
    return {name for name in row if row[name] != other[name]}


def is_real(model, row, names):
    declared = [one for one in model.inputs if one.name in names]
    return all(
        row[d.name] is not None and (not d.labels or row[d.name] in d.codes) for d in declared
    )


@settings(max_examples=60)
@given(models())
def test_sets_force_and_changes_alter(model):
    rows = boundary_rows(model)
    fixed = [model.inputs[0].name]
    for row, explanation in explained(model, rows, fixed):
        answer, rule, *_ = decide(model, row)
        assert (explanation.prediction, explanation.rule) == (answer, rule)
        assert list(explanation.passed_over) == model.rule_names[: model.rule_names.index(rule)]
        assert all(decide(model, other | explanation.forced_by)[0] == answer for other in rows)
        if change := explanation.change:
            assert decide(model, row | change.values)[:2] == (change.prediction, change.rule)
            assert change.prediction != answer
            assert not set(change.values) & set(fixed)
        json.dumps(explanation.as_json(), allow_nan=False)


@settings(max_examples=40)
@given(models(computed=False))
def test_sets_are_minimal_and_changes_smallest(model):
    rows = boundary_rows(model, most=ALL_ROWS)
    assume(len(rows) < ALL_ROWS)
    answers = [decide(model, row)[0] for row in rows]
    for row, explanation in explained(model, rows):
        others = [
            r for r, answer in zip(rows, answers, strict=True) if answer != explanation.prediction
        ]
        changes = [differing(row, other) for other in others]
        for name in explanation.forced_by:
            assert any(change & set(explanation.forced_by) == {name} for change in changes)
        real = [c for c, other in zip(changes, others, strict=True) if is_real(model, other, c)]
        size = explanation.change and len(explanation.change.values)
        assert size == min(map(len, real or changes), default=None)
        assert explanation.exact


def test_a_fitted_tree_is_explained_exactly():
    table = load("credit_data")
    book = rulebook.fit(table, target="Status", max_leaf_nodes=40, prune="none")
    explanations = list(book.explain(table[:60], fixed=["Age"]))
    changed = pd.DataFrame([dict(one.values) | one.change.values for one in explanations])
    assert book.predict(changed).tolist() == [one.change.prediction for one in explanations]
    assert (book.predict(changed).astype(object) != book.predict(table[:60]).astype(object)).all()
    assert all(one.exact for one in explanations)


@pytest.mark.parametrize(
    ("condition", "value", "suggested"),
    [
        ("x > 2", 0, 3),
        ("x >= 2", 0, 2),
        ("x < 5", 9, 4),
        ("x <= 2.45", 9, 2.45),
        ("x > 2.45", 1.4, 2.46),
        ("x > 2 and x < 2.5", 0, 2.1),
        ("x < 0 or x > 10", 8, 11),
        ("x > 1.2e308", 0, math.nextafter(1.2e308, math.inf)),
        ("x > 2", -math.inf, 3),
        ("x * 3 > 100", 1, 34),
        ("x is missing", 1, None),
    ],
)
def test_the_suggested_value_is_the_nearest_plain_one(condition, value, suggested):
    book = rulebook.parse(
        f"rulebook 1\npredict y: number\ninput x: number\nif {condition} then 1\nelse 0"
    )
    assert book.explain({"x": value})[0].change.values == {"x": suggested}


def test_the_text_of_one_row():
    explanation = rulebook.parse(CREDIT).explain(APPLICANT | {"Job Years": None}, fixed=["Home"])[0]
    assert str(explanation) == (
        'Row 1: "bad" (probability 58.12%), by r2\n'
        "  It fired because\n"
        '    Home is "parents" or "rent" [Home = "rent"]\n'
        "    Amount is above 1400 [Amount = 2000]\n"
        "  Earlier rules did not fire\n"
        "    prior_record fails on: burden is above 12 [Amount = 2000, Income = 200, burden = 10]\n"
        "    r1 fails on: Job Years is at most 2 [Job Years = missing (read as 5)]\n"
        "  Enough to force this answer, whatever the other inputs hold\n"
        '    Amount > 1400, Home = "rent"\n'
        "  Smallest change that alters it, with Home held fixed\n"
        '    Amount from 2000 to 1400 gives "good", by else'
    )


def test_no_change_is_offered_when_the_fixed_inputs_force_the_decision():
    explanation = rulebook.parse(CREDIT).explain(APPLICANT, fixed=["Home", "Amount"])[0]
    assert (explanation.change, explanation.exact) == (None, True)


@settings(max_examples=40)
@given(ensembles())
def test_contributions_add_up_to_the_score(model):
    frame = frame_of(model, boundary_rows(model, most=120))
    for table in (frame, frame[:3]):
        explanations = explain_rows(model, table)
        for explanation, raw in zip(explanations[:20], score_data(model, table).raw, strict=False):
            assert (explanation.attribution is None) == (explanation.rule is not None)
            if found := explanation.attribution:
                total = found.base + sum(found.contributions.values())
                is_sum, toward = model.ensemble.combine == "sum", model.event_class
                toward = toward if toward is not None else raw.argmax() if len(raw) > 2 else -1
                score = raw[toward] - raw[toward ^ 1] if is_sum and len(raw) == 2 else raw[toward]
                expected = score if is_sum else score / model.ensemble.total_weight
                assert (total, found.score) == pytest.approx((expected, expected), abs=1e-9)


def test_contributions_of_an_additive_model_are_its_centred_terms():
    book = rulebook.parse(
        "rulebook 1\npredict y: number\ninput a: number\ninput b: number\ncombine sum start 5\n"
        "member m1:\n if a > 0 then 8\n else 0\nmember m2 weight 2:\n if b > 0 then 1\n else -1"
    )
    table = pd.DataFrame({"a": [1] * 25 + [0] * 75, "b": [0, 1] * 50}, index=range(100, 200))
    frame = book.explain(table, background=table).to_frame()
    assert frame.loc[100, ["base", "contribution_a", "contribution_b"]].tolist() == pytest.approx(
        [7, 6, -2]
    )
    assert frame.score.tolist() == pytest.approx(book.predict(table).tolist())


def test_a_boosted_score_is_the_log_odds_of_the_event():
    table = load("credit_data")[:300]
    book = rulebook.fit(table, target="Status", algorithm="boosting", n_estimators=5)
    best = book.predict_proba(table)["bad"].to_numpy(float)
    assert book.explain(table).to_frame().score.to_numpy() == pytest.approx(
        np.log(best / (1 - best))
    )


def test_the_frame_of_an_ensemble_whose_decide_list_reads_another_input():
    table = load("credit_data")
    book = rulebook.fit(table[["Status", "Income"]], "Status", algorithm="boosting", n_estimators=3)
    text = str(book).replace("input Income", "input Age: number\ninput Income")
    text += 'decide action: one of ("yes", "no")\nif Age < 40 then "no"\nelse "yes"\n'
    found = rulebook.parse(text).explain(table[:2]).to_frame()
    assert found.action.tolist() == ["no", "yes"]
    own = book.explain(table[:2]).to_frame()
    assert found.filter(like="contribution").equals(own.filter(like="contribution"))


def test_an_unnamed_override_is_called_by_its_place():
    book = rulebook.parse(
        "rulebook 1\npredict y: number\ninput x: number\noverride: if x > 1 then 1\nelse 2\n"
    )
    assert str(book.explain({"x": 2})[0]).startswith("Row 1: 1, by override 1\n")


def test_the_command_counts_rows_from_one(tmp_path):
    table, data = load("credit_data"), path_of("credit_data")
    book = rulebook.fit(table, target="Status", max_depth=3, prune="none")
    book.save(rules := tmp_path / "a.rules")
    shown = json.loads(run("explain", rules, data, "--row", 2, "--json").stdout)
    assert (shown["row"], shown["rule"]) == (2, book.score(table).rule[1])
    assert shown["values"]["Seniority"] == table.Seniority[1]
    for wrong, complaint in ((["--row", 0], "from 1 to 4,454"), (["--fixed", "Agee"], "`Age`")):
        result = run("explain", rules, data, *wrong)
        assert (result.exit_code, complaint in result.stderr) == (2, True)


def test_an_ensemble_says_that_no_change_is_searched_for():
    table = load("credit_data")[:300]
    book = rulebook.fit(table, target="Status", algorithm="boosting", n_estimators=2)
    assert "no change that alters the answer is searched for" in str(book.explain(table[:1])[0])


def test_a_long_list_of_labels_is_cut_short_in_the_sum_but_not_in_its_json():
    labels = ", ".join(f'"{letter}, {letter}"' for letter in "abcdefgh")
    card = rulebook.parse(
        'rulebook 1\npredict y: one of ("bad", "good")\noutcome y = "bad"\ninput x: text\n'
        "scorecard base 470, odds 50 at 600, doubling every 20\n"
        f"points x:\nif x in ({labels}) then 10\nelse 0\n"
    )
    (explanation,) = card.explain({"x": "a, a"})
    assert '"d, d", "e, e" and 3 more)' in str(explanation)
    assert explanation.as_json()["bands"][0]["condition"] == f"in ({labels})"
