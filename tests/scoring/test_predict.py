import pytest
from hypothesis import given, settings

from rulebook.logic.single import RowScorer
from rulebook.scoring.frames import output_columns
from rulebook.scoring.predict import score_data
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
