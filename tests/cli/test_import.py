import numpy as np
import pytest
from lightgbm import LGBMClassifier

import rulebook
from tests.commands import run


@pytest.fixture
def model(tmp_path):
    rows = np.array([[0, 1], [1, 1], [2, 1]] * 40, float)
    source = LGBMClassifier(n_estimators=5, min_data_per_group=1, learning_rate=1, verbose=-1)
    source.fit(rows, rows[:, 0] == 1, categorical_feature=[0])
    source.booster_.save_model(tmp_path / "model.txt")
    return tmp_path / "model.txt"


@pytest.mark.parametrize(("classes", "second"), [("good,bad", "bad"), ("10,2", 2), ("1,02", "02")])
def test_options_name_what_the_file_does_not(model, tmp_path, classes, second):
    names = ["--feature-names", "Snack Kind,size", "--categories", 'Snack Kind=a,"nuts, salted",c']
    result = run("import", model, "--classes", classes, *names, "-o", tmp_path / "m.rules")
    assert (result.exit_code, result.stderr) == (0, "Imported 5 trees as 5 rules on 1 input.\n")
    assert (
        rulebook.load(tmp_path / "m.rules").decide({"Snack Kind": "nuts, salted"}).value == second
    )


def test_bad_options_leave_the_output_alone(model, tmp_path):
    (output := tmp_path / "m.rules").write_text("as it was")
    result = run("import", model, "--categories", "x0", "-o", output)
    assert (result.exit_code, output.read_text()) == (2, "as it was")
    assert "Home=owner,rent" in result.stderr
