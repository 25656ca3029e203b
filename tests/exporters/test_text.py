import subprocess
import sys

import pytest

import rulebook
from rulebook.compile.outline import Counts, outline
from rulebook.exporters.text import to_text
from rulebook.ir.evaluation import encode_row, matches
from tests.datasets import load, task_options
from tests.exporters.books import CREDIT, book
from tests.oracle import decide
from tests.strategies import boundary_rows


def weather():
    return rulebook.fit(load("weather_nominal"), target="play", algorithm="id3")


def test_the_tree_of_the_weather_data():
    assert to_text(weather().model, counts=Counts([4, 3, 2, 2, 3, 0])) == (
        "[1] play (14 rows)\n"
        '|-- [2] outlook not in ("rainy", "sunny") -> "yes" (0% "no") by r1 (4 rows)\n'
        '|-- [3] outlook = "rainy" (5 rows)\n'
        '|   |-- [4] windy = "no" -> "yes" (0% "no") by r2 (3 rows)\n'
        '|   `-- [5] windy != "no" -> "no" (100% "no") by r3 (2 rows)\n'
        '`-- [6] outlook = "sunny" (5 rows)\n'
        '    |-- [7] humidity != "normal" -> "no" (100% "no") by r4 (2 rows)\n'
        '    `-- [8] humidity = "normal" -> "yes" (0% "no") by r5 (3 rows)\n'
    )


def test_the_path_to_a_node_and_a_depth_limit():
    tree = weather()
    assert tree.to_text(node=5) == tree.to_text(node="r3")
    assert [line[:3] for line in tree.to_text(node=5).splitlines()] == ["[1]", "[3]", "[5]"]
    assert tree.to_text(max_depth=1).count("2 rules not shown") == 2
    with pytest.raises(rulebook.RulebookError, match="from 1 to 8"):
        tree.to_text(node=9)


def test_the_path_through_a_list_names_the_rules_passed():
    lines = rulebook.parse(CREDIT).to_text(node="r1").splitlines()
    assert lines[1] == 'not [2] if Records = "yes" and burden > 12'
    assert lines[2].endswith('-> "bad" 71.25% by r1')


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("credit_data", {"max_leaf_nodes": 25, "prune": "none"}),
        ("credit_g", {"algorithm": "c45"}),
        ("soybean", {"max_leaf_nodes": 20, "prune": "none"}),
        ("labor", {"missing": "surrogate", "prune": "none"}),
    ],
)
def test_following_the_branches_as_shown_leads_to_the_deciding_rule(name, options):
    model = rulebook.fit(load(name), **task_options(name), **options).model
    drawn = outline(model)
    guards = {node: model.symbols.guard(node.condition) for node in drawn.nodes[1:]}
    assert all(node.variable is not None for node in drawn.nodes if node.children)
    for row in boundary_rows(model, most=150):
        node, positions = drawn.root, encode_row(model.symbols.variables, row)
        while node.children:
            (node,) = [child for child in node.children if matches(guards[child], positions)]
        assert drawn.names[node.rule] == decide(model, row)[1]


def test_every_member_of_an_ensemble_is_drawn_as_its_tree():
    model = rulebook.fit(
        load("credit_data"), target="Status", algorithm="boosting", n_estimators=8
    ).model
    for member in model.body.members:
        nodes = outline(model, member).nodes
        assert all(node.variable is not None for node in nodes if node.children)
        assert sorted(n.rule for n in nodes if not n.children) == list(
            range(len(member.body.outcomes))
        )


def test_a_list_stays_flat_and_an_else_alone_is_one_line():
    rules = [f"if x = {i} then {i}" for i in range(1500)]
    lines = to_text(book("input x: number", *rules, "else -1")).splitlines()
    assert (len(lines), lines[-1]) == (1502, "`-- [1502] else -> -1 by else")
    assert to_text(book("else 3")) == "[1] y -> 3 by else\n"


def test_text_and_dot_load_nothing_heavy():
    code = (
        f"import sys, rulebook; book = rulebook.parse({CREDIT!r}); book.to_text(); book.to_dot();"
        "print({'pandas', 'numba', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
