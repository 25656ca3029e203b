import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulebook
from rulebook.edit.formatting import verified_text
from rulebook.language.printer import print_model
from rulebook.logic.check.run import check_model
from rulebook.logic.diff.compare import diff_models
from rulebook.logic.simplify import passes, run
from rulebook.logic.simplify.run import simplification
from tests.datasets import DATASETS, SCORED, load
from tests.logic.books import book, outcome_of, random_tree
from tests.strategies import boundary_rows, ensembles, models

trees = st.builds(random_tree, st.integers(0, 2**32), st.integers(1, 14))


def simplified(model, decisions=False):
    return simplification(model, decisions).after


def rules_of(model):
    return print_model(model).split("\n\n", 2)[2].strip()


def comments_in(model):
    return sorted(line.split("#")[1] for line in print_model(model).splitlines() if "#" in line)


@settings(max_examples=200)
@given(st.one_of(models(), ensembles(), trees), st.booleans())
def test_no_outcome_changes_and_nothing_written_is_lost(model, decisions):
    result = simplification(model, decisions)
    short = result.after
    assert result.is_complete
    for row in boundary_rows(model, most=120):
        before, after = outcome_of(model, row), outcome_of(short, row)
        assert before[::2] == after[::2] if decisions else before == after
    assert diff_models(model, short, decisions).equivalent
    assert (short.overrides, short.lets, short.inputs) == (
        model.overrides,
        model.lets,
        model.inputs,
    )
    kept = comments_in(short)
    assert all(kept.count(comment) >= comments_in(model).count(comment) for comment in kept)
    assert set(kept) >= set(comments_in(model))
    assert verified_text(short)


@pytest.mark.parametrize(
    ("written", "short"),
    [
        ("x > 60 or x > 20", "x > 20"),
        ("x <= 80 and x <= 62 and x > 20", "x <= 62 and x > 20"),
        ('h != "p" and x > 1 and h != "q"', 'h not in ("p", "q") and x > 1'),
        ("x > 1 or (x > 1 and z > 1)", "x > 1"),
        ("z > 1 or z is missing", "z > 1"),
        ("x > 1 or x <= 1", "x is not missing"),
    ],
)
def test_conditions_lose_what_they_do_not_need(written, short):
    model = simplified(book(f'if {written} then "a"\nelse "b"'))
    assert rules_of(model) == f'if {short} then "a"\nelse "b"'


def test_blanks_keep_their_own_answer():
    model = simplified(book('if x > 50 then "a"\nif x <= 50 then "b"\nelse "c"'))
    assert [outcome_of(model, {"x": x})[0] for x in (51, 50, None)] == ["a", "b", "c"]


def test_the_names_of_lets_survive_reordering():
    model = book(
        """let limit = 5
let early = x <= 2 or x is missing
rules partition
rule r1: if z <= limit and early then "a"
rule r2: if z <= limit and not early then "b"
rule r3: if z > limit then "c"
else "a" """
    )
    assert rules_of(simplified(model)).split("\n\n")[1].splitlines() == [
        'rule r3: if z > limit then "c"',
        'rule r1: if early then "a"',
        'else "b"',
    ]


def test_rules_merge_by_decision_but_never_across_reasons():
    model = book(
        """rule p: if h = "p" then "a" ("a": 0.9, "b": 0.1)
rule q: if h = "q" then "a" ("a": 0.8, "b": 0.2)
rule r: if h = "r" then "a" because "policy"
else "b" """
    )
    assert simplified(model) == model
    assert rules_of(simplified(model, decisions=True)).splitlines() == [
        'rule p: if h in ("p", "q") then "a"',
        'rule r: if h = "r" then "a" because "policy"',
        'else "b"',
    ]


def supports_after_simplifying(*rules):
    head = "rulebook 1\npredict y: number\ninput x: number\ninput z: number\ncombine sum\n"
    (member,) = simplified(book("\n".join(["member m:", *rules]), head)).lists
    return sorted((outcome.value, outcome.support) for outcome in member.outcomes)


def test_rules_that_merge_add_up_their_supports():
    rules = "if x <= 1 then 1 support 10", "if x <= 2 then 1 support 20", "else 2 support 5"
    assert supports_after_simplifying(*rules) == [(1, 30), (2, 5)]


def test_supports_go_if_the_rows_of_a_rule_are_shared_out():
    found = supports_after_simplifying(
        "if x > 1 and x <= 3 and z > 1 and z <= 2 then 1 support 10",
        "if x <= 2 and z <= 2 then 1 support 20",
        "if x > 2 and z > 1 then 1 support 30",
        "else 2 support 5",
    )
    assert found == [(1, None), (1, None), (2, None)]


@pytest.mark.parametrize("algorithm", ["adaboost", "boosting", "forest"])
def test_the_supports_that_stay_count_the_same_rows(algorithm):
    table = load("credit_data")
    fitted = rulebook.fit(table, "Status", algorithm=algorithm, n_estimators=4, max_depth=3).model
    for old, new in zip(fitted.lists, simplified(fitted).lists, strict=True):
        if (supports := [outcome.support for outcome in new.outcomes]) != [None] * len(supports):
            assert sum(supports) == pytest.approx(sum(one.support for one in old.outcomes))


def test_a_removed_rule_leaves_its_comment_and_reason_and_hands_on_its_tests():
    model = book(
        """rule wide: if x > 20 then "a"
# Asked for by audit.
rule gone: if x > 60 then "b" because "too old"
rule same: if x > 10 then "a"
else "c"
test passes: x = 70 gives "a" by wide
test fails: x = 70 gives "a" by gone"""
    )
    short = simplified(model)
    assert short.rule_names == ["same", "else"]
    assert '# Asked for by audit.\n# because "too old"\n' in print_model(short)
    assert short.tests[0].by == "same"
    assert ["test fails fails" in found.message for found in check_model(short)] == [True]


def test_rules_under_an_override_stay():
    model = book('override o: if x > 20 then "a"\nif x > 60 then "b"\nelse "c"')
    assert simplified(model) == model


def test_a_result_that_is_not_proven_is_not_used(monkeypatch):
    monkeypatch.setattr(passes.Trimmer, "trimmed", lambda self, entries: entries[1:])
    model = book('if x > 20 then "a"\nif z > 60 then "b"\nelse "c"')
    result = run.simplification(model)
    assert result.after == model
    assert "less simplified" in str(result)


def test_surrogate_splits_stay_named_and_go_when_unused():
    fitted = rulebook.fit(
        load("vote"), DATASETS["vote"]["target"], missing="surrogate", prune="none"
    )
    short = fitted.simplify(decisions=True)
    assert set(short.model.lets) < set(fitted.model.lets)
    assert rulebook.diff(fitted, short, decisions=True).equivalent


@pytest.mark.parametrize("options", [{"algorithm": "c45"}, {"prune": "none", "max_leaf_nodes": 40}])
def test_trees_shrink_to_their_targets(options):
    books = [rulebook.fit(load(name), DATASETS[name]["target"], **options) for name in SCORED]
    fitted = sum(one.n_conditions for one in books)
    assert sum(one.simplify().n_conditions for one in books) <= 0.65 * fitted
    assert sum(one.simplify(decisions=True).n_conditions for one in books) <= 0.30 * fitted
