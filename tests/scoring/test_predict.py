import random

import numpy as np
import pytest
from hypothesis import given, settings

from rulebook.compile.row import RowScorer
from rulebook.ir.schema import Kind
from rulebook.language.parser import read_rules
from rulebook.scoring.outputs import output_columns
from rulebook.scoring.predict import predictor_of, score_data
from tests.oracle import decide
from tests.strategies import boundary_rows, ensembles, frame_of, models


def assert_same(found, expected):
    value, rule, shares, reason = expected
    assert found[0] == (value if isinstance(value, str | int) else pytest.approx(value, rel=1e-14))
    assert type(found[0]) is type(value)
    assert (found[1], found[3]) == (rule, reason)
    assert found[2] == (shares and pytest.approx(shares, rel=1e-14))


@settings(max_examples=300)
@given(models() | ensembles())
def test_tables_and_single_rows_agree_with_the_oracle(model):
    rows = boundary_rows(model, most=60)
    columns = output_columns(model, score_data(model, frame_of(model, rows)))
    outputs = {name: column.to_pylist() for name, column in columns.items()}
    probabilities = [column for name, column in outputs.items() if name.startswith("probability_")]
    for index, row in enumerate(rows):
        expected = decide(model, row)
        shares = tuple(column[index] for column in probabilities if column[index] is not None)
        reason = outputs["reason"][index] if "reason" in outputs else None
        assert_same(
            (outputs["prediction"][index], outputs["rule"][index], shares or None, reason), expected
        )
        assert_same(model.view(RowScorer).decide(row), expected)
        quick = model.view(RowScorer).decide_plain(row)
        has_codes = any(declared.missing_codes for declared in model.used_inputs)
        if not has_codes and all(is_plain(row, variable) for variable in model.used_variables):
            assert quick is not None
        if quick is not None:
            assert_same(quick, expected)


def is_plain(row, variable):
    value = row.get(variable.name) if variable.derivation is None else None
    return (
        type(value) is float if variable.kind is Kind.NUMBER else value in variable.declared.codes
    )


@pytest.mark.parametrize("layout", ["C", "F"])
def test_many_small_lists_add_up_as_the_oracle_does(layout):
    chance = random.Random(1)
    lines = ["rulebook 1 predict y: number input x0: number input x1: number combine sum"]
    for member in range(150):  # enough distinct cuts of x0 to need several ladders
        a, b, c, d = (round(chance.gauss(0, 1), 3) for _ in range(4))
        lines.append(
            f"member t{member}: if x0 <= {a} and (x1 < {b} or x1 is missing) then {c} "
            f"if x0 > {c} and x0 <= {d} then {a} if x0 is missing then {d} else {b}"
        )
    model = read_rules("\n".join(lines)).model
    rows = boundary_rows(model, most=300)
    rows += [
        {"x0": None, "x1": None},
        {"x0": -np.inf, "x1": np.inf},
    ]
    values = np.array(frame_of(model, rows), order=layout)
    expected = [decide(model, row)[0] for row in rows]
    assert score_data(model, values[:100]).decision.tolist() == expected[:100]
    assert score_data(model, np.tile(values, (30, 1))).decision.tolist() == expected * 30
    assert predictor_of(model)._body._sweep is not None
