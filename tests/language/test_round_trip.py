import random

from hypothesis import given, settings
from hypothesis import strategies as st

from rulebook.ir.conditions import Compare, Constant, Name
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, Outcome, Rule, RuleList
from rulebook.ir.schema import Input, Kind, Target, TargetKind
from rulebook.language.diagnostics import render
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_model
from tests.strategies import ensembles, models

KEYWORDS = "rule rules test input let missing other as by for start link rate date on with one of"
PIECES = [
    *KEYWORDS.split(),
    "if",
    "then",
    "else",
    "not",
    "and",
    "in",
    "is",
    "true",
    "member t:",
    "combine sum",
    *'()"`#,:=<-/*\n“，',
    "1e999",
    "0",
    "2024-02-30",
    '"a"',
    "\\",
    "1,000",
]


@settings(max_examples=200)
@given(models() | ensembles())
def test_printed_text_parses_back_to_the_same_model(model):
    text = print_model(model)
    again, diagnostics, _ = read_rules(text)
    assert not diagnostics, render(diagnostics, text)
    assert again == model
    assert print_model(again) == text


@given(
    name=st.text() | st.sampled_from([*KEYWORDS.split(), "If", "gives", "ıf"]),
    label=st.text(),
    number=st.floats(allow_nan=False, allow_infinity=False),
)
def test_any_name_label_and_number_survives(name, label, number):
    rule = Rule(
        f"{name}r", Compare(Name(name), "<=", Constant(number)), Outcome(label, None, label)
    )
    target = Target(name, TargetKind.CLASS, (label,))
    model = Model(
        target,
        (Input(name, Kind.NUMBER, missing_as=number),),
        RuleList((rule,), Else(Outcome(label))),
    )
    assert read_rules(print_model(model)).model == model


@settings(max_examples=500)
@given(models() | ensembles(), st.integers())
def test_damaged_text_gives_a_model_or_diagnostics(model, seed):
    chance = random.Random(seed)
    words = print_model(model).split(" ")
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(words))
        words[at : at + chance.randint(0, 2)] = [chance.choice(chance.choice([PIECES, words]))]
    text = " ".join(words)
    read, diagnostics, draft = read_rules(text)
    if draft is not None:
        assert {i.name for i in draft.used_inputs} <= {i.name for i in draft.inputs}
    if read is None:
        assert "line" in render(diagnostics, text)
        assert all(found.span and found.fix for found in diagnostics)
    else:
        assert read_rules(print_model(read)).model == read


@given(st.text())
def test_any_text_gives_diagnostics(text):
    assert read_rules(f"rulebook 1\n{text}").diagnostics
