import json

from hypothesis import given, settings

from rulebook.exporters.json_ir import to_json
from rulebook.language.identity import fingerprint
from tests.exporters import books
from tests.strategies import ensembles, models


def test_a_list_in_full():
    model = books.book(
        "input day: date, missing as 2024-01-31",
        'input home: one of ("own", "rent"), "Own" as "own"',
        'rule late: if day > 2024-02-01 and not home in ("own") then "bad" because "Late"',
        'else "good" ("bad": 0.25, "good": 0.75)',
        target='y: one of ("bad", "good")',
    )
    document = json.loads(to_json(model))
    assert document["fingerprint"] == fingerprint(model)
    assert document["inputs"][0]["missing_as"] == {"date": "2024-01-31"}
    assert document["inputs"][1]["spellings"] == [{"found": "Own", "as": "own"}]
    late = {"op": ">", "args": [{"name": "day"}, {"value": {"date": "2024-02-01"}}]}
    owns = {"op": "in", "args": [{"name": "home"}, {"value": "own"}]}
    condition = {"op": "and", "args": [late, {"op": "not", "args": [owns]}]}
    assert document["rules"] == [
        {
            "name": "late",
            "if": condition,
            "then": "bad",
            "shares": None,
            "reason": "Late",
            "code": None,
        }
    ]
    assert document["else"] == {
        "then": "good",
        "shares": [0.25, 0.75],
        "reason": None,
        "code": None,
    }


@settings(max_examples=50)
@given(model=models() | ensembles())
def test_no_rule_is_lost(model):
    document = json.loads(to_json(model))
    lists = document["ensemble"]["members"] if "ensemble" in document else [document]
    assert len(document["overrides"]) + sum(len(one["rules"]) for one in lists) == model.n_rules
