import pandas as pd
import pytest

import rulebook
from rulebook.training.refit import refit
from tests.datasets import load, task_options

ROWS = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7], "w": [3, 1, 1, 1, 1, 1, 1]})
LABELLED = ROWS.assign(y=["a", "b", "b", "b", "b", "a", None])
CLASSES = """rulebook 1 predict y: one of ("a", "b") input x: number
override top: if x = 6 then "b"
# Edited by hand.
rule low: if x <= 4 then "a" ("a": 1, "b": 0) because "low"
rule none: if x > 99 then "a" ("a": 0.5, "b": 0.5)
else "b"
"""


def test_shares_are_those_of_the_rows_that_each_rule_decides():
    book = rulebook.parse(CLASSES)
    result = refit(book.model, LABELLED)
    assert [o.shares for o in result.model.outcomes] == [None, (0.25, 0.75), (0.5, 0.5), (0, 1)]
    assert rulebook.diff(book, rulebook.Rulebook(result.model), decisions=True).equivalent
    assert result.model.body.rules[0].comments == book.model.body.rules[0].comments
    for said in ("on 6 rows", "weight: 1 row", "got there: none", 'more common in low ("b")'):
        assert said in str(result)


def test_weights_are_given_or_those_of_the_fit():
    weighted = rulebook.parse(CLASSES).refit(LABELLED, sample_weight="w")
    assert weighted.model.outcomes[1].shares == (0.5, 0.5)
    fitted = rulebook.fit(LABELLED, "y", sample_weight="w", max_depth=0)
    assert fitted.refit(LABELLED).model.outcomes[0].shares == (0.5, 0.5)
    assert fitted.refit(LABELLED.drop(columns="w")).model.outcomes[0].shares == (0.3333, 0.6667)


def test_values_become_means_but_an_override_is_policy():
    text = """rulebook 1 predict y: number input x: number
override: if x = 7 then 0
if x <= 2 then 0 else 0"""
    book = rulebook.parse(text).refit(ROWS.assign(y=ROWS.x * 10))
    assert [outcome.value for outcome in book.model.outcomes] == [0, 15, 45]


@pytest.mark.parametrize("name", ["credit_data", "cpu", "ships", "stagec"])
def test_an_unedited_book_comes_back_as_it_was(name):
    book = rulebook.fit(load(name), **task_options(name), prune="none", max_leaf_nodes=5)
    for fitted, measured in zip(
        book.model.outcomes, book.refit(load(name)).model.outcomes, strict=True
    ):
        # `fit` spreads the hazard between event times; `refit` takes it in steps.
        assert measured.value == (
            pytest.approx(fitted.value, rel=0.02) if name == "stagec" else fitted.value
        )
        assert measured.shares == fitted.shares


def test_merged_rules_get_shares_from_data():
    loans = load("credit_data")
    book = rulebook.fit(loans, "Status", max_depth=4, prune="none")
    assert not book.simplify(decisions=True).model.has_probabilities
    short = book.simplify(decisions=True, data=loans)
    stated = short.predict_proba(loans)["bad"]
    observed = (loans.Status == "bad").groupby(stated).transform("mean")
    assert stated.tolist() == pytest.approx(observed.tolist(), abs=1e-4)


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (ROWS, {}, "y"),
        (ROWS.assign(y=None), {}, "No row has a usable value"),
        (LABELLED.assign(w=-1), {"sample_weight": "w"}, "row 1: the weight"),
    ],
)
def test_a_table_that_cannot_be_measured_is_refused(rows, options, said):
    with pytest.raises(rulebook.RulebookError, match=said):
        rulebook.parse(CLASSES).refit(rows, **options)


def test_an_ensemble_is_refused():
    book = rulebook.parse("rulebook 1 predict y: number combine mean member t: else 1")
    with pytest.raises(rulebook.RulebookError, match="keep="):
        book.refit(ROWS.assign(y=1))
