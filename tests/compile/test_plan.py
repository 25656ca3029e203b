import random

import pandas as pd
import pytest

from rulebook.compile.plan import Cases, plan_rules
from rulebook.ir.guards import Atom
from rulebook.language.parser import read_rules
from rulebook.scoring.predict import score_data
from tests.oracle import decide
from tests.strategies import boundary_rows, frame_of

HEAD = """rulebook 1 predict y: number
input a: number input b: number, missing as 3 input c: one of ("p", "q", "r", "s")
"""


def random_paths(chance, depth):
    """The paths of a random tree, unmerged; some cannot be reached."""
    if depth == 0 or chance.random() < 0.1:
        return [[]]
    cut, labels = chance.randrange(8), str(chance.sample("pqrs", 2))[1:-1].replace("'", '"')
    sides = chance.choice(
        [
            (f"(a <= {cut} or a is missing)", f"a > {cut}"),
            (f"a < {cut}", f"(a >= {cut} or a is missing)"),
            (f"b <= {cut}", f"b > {cut}"),
            (f"c in ({labels})", f"(c not in ({labels}) or c is missing)"),
        ]
    )
    return [[side, *path] for side in sides for path in random_paths(chance, depth - 1)]


def model_of(paths):
    rules = (f"if {' and '.join(path) or 'true'} then {i}" for i, path in enumerate(paths))
    return read_rules(HEAD + "\n".join(rules) + "\nelse -1").model


def guards_of(plan):
    nodes = [plan]
    for node in nodes:
        if isinstance(node, Cases):
            nodes += (then for _, then in node.cases)
            yield from (guard for guard, _ in node.cases)


@pytest.mark.parametrize("seed", range(25))
def test_edited_trees_still_decide_as_written(seed):
    chance = random.Random(seed)
    paths = random_paths(chance, 5)
    for _ in range(seed % 5):
        path = chance.choice(paths)
        path[:] = [part for part in path if chance.random() < 0.6]
    if seed % 2:
        chance.shuffle(paths)
    model = model_of(paths)
    rows = boundary_rows(model, most=150)
    expected = [decide(model, row)[0] for row in rows]
    assert score_data(model, frame_of(model, rows)).decision.tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_tree_is_recovered_from_its_shuffled_rules(seed):
    chance = random.Random(seed)
    model = model_of(random_paths(chance, 6))
    possible = [
        r for r in model.body.rules if getattr(model.symbols.guard(r.condition), "parts", 1)
    ]
    chance.shuffle(possible)
    guards = list(guards_of(plan_rules(possible, model.symbols)))
    assert all(isinstance(guard, Atom) for guard in guards)
    assert len(guards) == len(possible) - 1


def test_a_look_up_list_is_halved_by_plain_cuts():
    model = model_of([[f"a = {i}"] for i in range(3000)])
    guards = guards_of(plan_rules(model.body.rules, model.symbols))
    assert max(len(guard.values.cuts) for guard in guards) == 2
    frame = pd.DataFrame({"a": [0, 0.5, 1500, 2999, 3000, None]})
    assert score_data(model, frame).decision.tolist() == [0, -1, 1500, 2999, -1, -1]


@pytest.mark.parametrize("overlapping", [False, True])
def test_long_lists_on_one_input(overlapping):
    bounds = [[f"a <= {i}"] + [f"a > {i - 1}"] * (not overlapping) for i in range(3000)]
    frame = pd.DataFrame({"a": [0, 0.5, 1500, 2999, 3000, None]})
    assert score_data(model_of(bounds), frame).decision.tolist() == [0, 1, 1500, 2999, -1, -1]
