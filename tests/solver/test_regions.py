import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulebook.ir.evaluation import encode_row, matches
from rulebook.solver.boxes import guard_of
from rulebook.solver.budget import Budget
from rulebook.solver.index import TermIndex
from rulebook.solver.regions import Regions, row_matching
from rulebook.solver.search import Search
from rulebook.solver.to_condition import condition_of
from tests import oracle
from tests.logic.books import all_rows, book, pigeonholes
from tests.strategies import boundary_rows, models


@settings(max_examples=120)
@given(st.booleans().flatmap(lambda computed: models(computed=computed)))
def test_a_rule_is_reached_exactly_when_some_row_gets_there(model):
    reached = {oracle.decide(model, row)[1] for row in boundary_rows(model, most=150)}
    regions = Regions(model)
    for number, name in enumerate(model.rule_names):
        possible, row = regions.reaching(number)
        if possible:
            assert oracle.decide(model, row)[1] == name
        elif possible is False:
            assert name not in reached
        assert regions.gets_past(number, range(number)) in (
            possible,
            True if possible is None else possible,
        )


@settings(max_examples=100)
@given(models(computed=False))
def test_without_arithmetic_every_question_is_answered(model):
    regions = Regions(model)
    rows, _ = all_rows(model)
    for guard, rule in zip(regions.guards, regions.rules, strict=True):
        possible, row = regions.other_decision(guard, rule.outcome.value)
        if possible:
            assert oracle.Reader(model, row).value(rule.condition)
            assert oracle.decide(model, row)[0] != rule.outcome.value
        else:
            assert possible is False
            matching = (
                row for row in rows[:300] if oracle.Reader(model, row).value(rule.condition)
            )
            assert {oracle.decide(model, row)[0] for row in matching} <= {rule.outcome.value}


@pytest.mark.parametrize("seed", range(30))
def test_the_boxes_of_a_region_tile_it(seed):
    pick = random.Random(seed)
    names = "abcdef"
    head = "rulebook 1\npredict y: number\n" + "".join(f"input {n}: boolean\n" for n in names)

    def test(name):
        return pick.choice([name, f"not {name}", f"({name} or {name} is missing)"])

    rules = (" and ".join(map(test, pick.sample(names, 3))) for _ in range(25))
    model = book("".join(f"if {rule} then 1\n" for rule in rules) + "else 0", head)
    index = TermIndex(Regions(model).guards)
    boxes = list(map(guard_of, Search().region(index).forbid(index.everything).boxes()))
    for values in pick.sample(list(itertools.product([True, False, None], repeat=6)), 100):
        row = dict(zip(names, values, strict=True))
        positions = encode_row(model.symbols.variables, row)
        assert sum(matches(box, positions) for box in boxes) == 1 - oracle.decide(model, row)[0]


@settings(max_examples=100)
@given(models())
def test_a_guard_put_into_words_means_the_same(model):
    for rule in model.lists[0].rules:
        worded = condition_of(model.symbols.guard(rule.condition, truth=False))
        for row in boundary_rows(model, most=20):
            reader = oracle.Reader(model, row)
            assert bool(reader.value(worded)) == (reader.value(rule.condition) is False)


@pytest.mark.parametrize(
    "condition",
    [
        "x / z > 12 and z > 100",
        "x - z = 0.5 and x < -7",
        "x * z + 1 <= -40 and x > 0",
        "x / z is missing and x is not missing",
        "x > z and x < 2",
    ],
)
def test_rows_are_solved_for_through_arithmetic(condition):
    model = book(f'if {condition} then "a"\nelse "b"')
    assert oracle.decide(model, Regions(model).reaching(0).row)[0] == "a"


def test_arithmetic_is_never_guessed_at():
    model = book(
        'if x - z > 0 and z - x > 0 then "a"\nif x / z > 1 and x is missing then "a" else "b"'
    )
    unprovable, blank_operand = map(row_matching, Regions(model).guards)
    assert unprovable.possible is None
    assert blank_operand.possible is False


def test_past_the_budget_the_answer_is_unknown_and_easy_questions_are_still_answered():
    small, large = pigeonholes(4), pigeonholes(9)
    assert Regions(small).reaching(small.n_rules).possible is False
    regions = Regions(large, search=Search(Budget(reserve=2000)))
    assert regions.reaching(large.n_rules).possible is None
    assert regions.reaching(0).possible


@pytest.mark.parametrize("sign", ["<=", "="])
def test_long_ladders_and_look_up_tables_take_no_search(sign):
    model = book("".join(f'if x {sign} {i} then "a"\n' for i in range(1500)) + 'else "b"')
    regions = Regions(model, search=Search(Budget(reserve=1000)))
    assert all(regions.gets_past(rule, range(rule)) for rule in range(1501))
