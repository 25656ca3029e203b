"""A model built in code is held to the rules that a file is held to."""

from dataclasses import replace

import pytest
from hypothesis import given

import rulebook
from rulebook.ir.conditions import Compare, Constant, Name
from rulebook.ir.model import Example, Let
from rulebook.ir.rules import Combine, Else, Ensemble, Link, Member, Outcome, Rule, RuleList
from rulebook.ir.schema import Input, Kind
from rulebook.language.validation import Validator
from tests.strategies import models

SOUND = rulebook.parse(
    'rulebook 1 predict y: one of ("a", "b") input x: number rule r: if x > 1 then "a" else "b"'
).model
ABOVE_1, A = Compare(Name("x"), ">", Constant(1)), Outcome("a")
ONLY_ELSE = RuleList((), Else(A))


def with_rule(condition=ABOVE_1, outcome=A, name=None):
    return {"overrides": (Rule(name, condition, outcome),)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_rule(Compare(Name("z"), ">", Constant(1))), "z is not declared"),
        (with_rule(Compare(Name("x"), ">", Constant("one"))), "x holds numbers"),
        (with_rule(Compare(Name("x"), ">", Constant(float("nan")))), "nan cannot stand"),
        (with_rule(outcome=Outcome("c")), "not a label of y"),
        (with_rule(outcome=Outcome("a", (1.0,))), "one share for each class"),
        (with_rule(outcome=Outcome("a", (0.5, 0.6))), "sum to 1.1"),
        (with_rule(name="r"), "r already"),
        (with_rule(name="else"), "cannot have this name"),
        ({"lets": (Let("x", Constant(1)),)}, "x already"),
        ({"inputs": (Input("x", Kind.NUMBER, missing_as="none"),)}, "x holds numbers"),
        ({"inputs": (Input("x", Kind.NUMBER, missing_as=float("inf")),)}, "inf cannot stand"),
        ({"inputs": (*SOUND.inputs, Input("k", Kind.LABELS))}, "do not suit"),
        ({"inputs": (*SOUND.inputs, Input("k", Kind.LABELS, ("p", "p")))}, "listed twice"),
        ({"tests": (Example(None, (("x", 2),), "a", "nobody"),)}, "No rule is named nobody"),
        ({"body": Ensemble(Combine.VOTE, ())}, "no member"),
        ({"body": Ensemble(Combine.VOTE, (Member("m", ONLY_ELSE, 0.0),))}, "weight is above 0"),
        ({"body": Ensemble(Combine.SUM, (Member("m", ONLY_ELSE),), link=Link.EXP)}, "not suit"),
    ],
)
def test_an_invalid_model_never_becomes_a_book(change, message):
    with pytest.raises(rulebook.RulebookError, match=message):
        rulebook.Rulebook(replace(SOUND, **change))


@given(models())
def test_a_valid_model_has_no_errors(model):
    assert Validator(model).errors == []
