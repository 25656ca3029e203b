import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rulebook
from rulebook import RulebookError
from tests import datasets
from tests.commands import run


@pytest.fixture(scope="module")
def credit():
    return datasets.load("credit_data")


class Policy:
    """A teacher that takes no notice of the real target."""

    def __init__(self, labels=("good", "bad")):
        self.labels, self.seen = np.array(labels), []

    def predict(self, frame):
        self.seen.append(frame)
        return self.labels[((frame.Age > 40) & (frame.Job == "fixed")).to_numpy(int)]


def test_decisions_follow_the_teacher_and_shares_the_real_rows(credit):
    teacher = Policy()
    book = rulebook.distill(credit, "Status", teacher=teacher, smoothing=0)
    scored = book.score(credit)
    assert book.n_conditions == 2 and book.training.fidelity == 1
    assert all(frame.dtypes.equals(credit.dtypes.drop("Status")) for frame in teacher.seen)
    assert (scored.prediction == teacher.predict(credit)).all()
    rates = (credit.Status == "bad").groupby(scored.rule).transform("mean")
    assert scored.probability_bad.to_numpy() == pytest.approx(rates, abs=1e-4)


@pytest.mark.parametrize("dropped", [[], ["Status"]])
def test_without_the_real_classes_the_shares_are_of_the_teachers(credit, dropped):
    book = rulebook.distill(credit.drop(columns=dropped), "Status", teacher=Policy((0, 1)))
    assert book.classes == (0, 1) and set(book.predict_proba(credit)[1]) == {0, 1}
    assert "shares are of its answers" in str(book.training)
    assert sum(rule.rows for rule in book.training.rules()) == len(credit)


def test_text_classes_stay_text_and_excluded_columns_stay_out(credit):
    book = rulebook.distill(credit, "Status", teacher=Policy(("01", "2")), exclude="Job")
    assert book.classes == ("01", "2") and "Job" not in book.inputs
    assert 0.8 < book.training.fidelity < 1


def test_fidelity_is_measured_on_rows_that_were_not_learned():
    table = pd.DataFrame({"x": np.arange(200.0)})

    class Coin:
        def predict(self, frame):
            return np.random.default_rng(0).integers(2, size=200)[frame.x.astype(int)]

    book = rulebook.distill(table, "y", teacher=Coin())
    overall = (book.predict(table) == Coin().predict(table)).mean()
    assert book.training.fidelity < 0.65 < overall


def test_a_model_fitted_on_an_array_is_given_arrays():
    x = np.random.default_rng(0).normal(size=(1000, 3))
    teacher = LogisticRegression().fit(x, x[:, 0] + x[:, 1] / 4 > 0)
    book = rulebook.distill(x, "y", teacher=teacher)
    assert set(book.inputs) == {"x0", "x1"} and book.training.fidelity > 0.93


def test_the_command_imitates_a_book_from_its_inputs_alone(credit, tmp_path):
    big, short = tmp_path / "big.rules", tmp_path / "short.rules"
    learn, fresh = credit[:3000], credit[3000:]
    teacher = rulebook.fit(learn, "Status", algorithm="boosting", n_estimators=30, exclude=["Job"])
    teacher.save(big)
    learn.to_csv(data := tmp_path / "loans.csv", index=False)
    result = run("distill", data, "--target", "Status", "--from", big, "-o", short, "--json")
    summary, book = json.loads(result.stdout), rulebook.load(short)
    agreement = (book.predict(fresh) == teacher.predict(fresh)).mean()
    assert agreement > 0.88 and summary["fidelity"] == pytest.approx(agreement, abs=0.04)
    assert "Job" not in book.inputs and summary["conditions"] == book.n_conditions


def test_a_rate_stays_a_rate():
    table = datasets.load("solder")
    teacher = rulebook.fit(table, "skips", task="poisson", max_depth=3, prune="none")
    book = rulebook.distill(table, "skips", teacher=teacher)
    assert book.model.target.kind == "rate" and book.training.fidelity > 0.98


class Broken:
    def __init__(self, predict):
        self.predict = predict


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (object(), "has no `predict`"),
        (Broken(lambda frame: frame.nothing), "Broken.predict failed"),
        (Broken(lambda frame: [1, 2]), "one answer for each row"),
        (Broken(lambda frame: frame.Income), "none missing"),
    ],
)
def test_a_teacher_that_cannot_answer_is_refused(credit, teacher, message):
    with pytest.raises(RulebookError, match=message):
        rulebook.distill(credit, "Status", teacher=teacher)
