"""Shapley values against their definition, and against the libraries that made the trees."""

import math
from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from matplotlib.figure import Figure

import rulebook
from rulebook import Rulebook, RulebookError
from rulebook.compile.steps import steps_of
from rulebook.ir.evaluation import encode_row
from rulebook.ir.model import Model
from tests import datasets, oracle
from tests.exporters import books
from tests.strategies import Maker, boundary_rows, frame_of

CREDIT = datasets.load("credit_data")
INPUTS = CREDIT[["Seniority", "Income", "Amount", "Home", "Records", "Age"]].astype(
    {"Home": "category", "Records": "category"}
)


def expected_score(model, listed, row, known, background):
    """The row follows the tests of `known` inputs, and the background at the others."""
    steps = steps_of(listed.rules, model.symbols)

    def goes_left(step, row):
        column, cut, missing_left, start = (part[step] for part in steps.branches[:4])
        value = encode_row(model.used_variables, row)[steps.variables[column]]
        return (
            missing_left
            if math.isnan(value)
            else value <= cut
            if start < 0
            else steps.branches.label_left[start + int(value)]
        )

    def walk(step, rows):
        if step < 0:
            return listed.outcomes[~step].value
        left = [one for one in rows if goes_left(step, one)]
        share = len(left) / len(rows) if rows else 0.5
        if steps.variables[steps.branches.column[step]].name in known:
            share = float(goes_left(step, row))
        right = [one for one in rows if not goes_left(step, one)]
        return share * walk(steps.branches.left[step], left) + (1 - share) * walk(
            steps.branches.right[step], right
        )

    return walk(steps.start, background)


@pytest.mark.parametrize("seed", range(25))
def test_values_are_those_of_the_definition(seed):
    maker = Maker(seed, computed=False)
    maker.classes = ()
    model = (
        books.book("else 0")
        if not seed
        else Model(books.book("else 0").target, tuple(maker.inputs), maker.rule_list(()))
    )
    model = rulebook.parse(str(Rulebook(model))).model
    rows = [
        {k: None if v != v else v for k, v in row.items()} for row in boundary_rows(model, most=12)
    ]
    names = [one.name for one in model.used_inputs]
    frame = frame_of(model, rows) if names else pd.DataFrame({"any": range(len(rows))})
    found = Rulebook(model).contributions(frame, background=frame)
    for place, row in enumerate(rows[:3]):
        worth = {
            frozenset(known): expected_score(model, model.body, row, known, rows)
            for size in range(len(names) + 1)
            for known in combinations(names, size)
        }
        for name in names:
            gains = (
                (worth[s | {name}] - worth[s]) / math.comb(len(names) - 1, len(s))
                for s in worth
                if name not in s
            )
            assert found[name][place] == pytest.approx(sum(gains) / len(names), abs=1e-12)
        assert found.iloc[place].sum() == pytest.approx(oracle.decide(model, row)[0])


def lightgbm_values(target):
    fitted = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(INPUTS, target)
    return fitted, fitted.predict(INPUTS, pred_contrib=True)


def xgboost_values(target):
    fitted = xgboost.XGBClassifier(n_estimators=20, enable_categorical=True).fit(INPUTS, target)
    return fitted, fitted.get_booster().predict(
        xgboost.DMatrix(INPUTS, enable_categorical=True), pred_contribs=True
    )


@pytest.mark.parametrize("peer", [lightgbm_values, xgboost_values])
def test_values_are_the_librarys_own_after_saving_and_for_a_row_alone(peer):
    fitted, theirs = peer(CREDIT["Status"] == "bad")
    book = rulebook.from_model(fitted)
    for form in (
        book,
        rulebook.parse(str(book)),
        rulebook.parse(str(book).replace("end\n", "end  # seen\n")),
    ):
        ours = form.contributions(INPUTS)
        assert np.abs(ours[[*INPUTS, "base"]].to_numpy() - theirs).max() < 1e-5
        assert form.contributions(INPUTS[200:201]).equals(ours[200:201])
    explained = book.explain(INPUTS[:40]).to_frame()
    assert explained["prediction"].nunique() == 2
    assert explained["contribution_Income"].tolist() == pytest.approx(ours["Income"][:40].tolist())


def test_each_of_several_classes():
    fitted, theirs = lightgbm_values(CREDIT["Job"].fillna("fixed"))
    book, theirs = rulebook.from_model(fitted), theirs.reshape(len(INPUTS), 4, -1)
    assert np.abs(book.contributions(INPUTS, event="others").to_numpy() - theirs[:, 2]).max() < 1e-5
    own = theirs[np.arange(len(theirs)), theirs.sum(axis=2).argmax(axis=1)]
    assert np.abs(book.contributions(INPUTS).to_numpy() - own).max() < 1e-5


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "boosting", "n_estimators": 9},
        {"algorithm": "forest", "combine": "mean", "n_estimators": 3},
    ],
)
def test_our_own_learners_add_up_toward_the_event(options):
    book = rulebook.fit(CREDIT, "Status", **options)
    found, risk = book.contributions(CREDIT), book.predict_proba(CREDIT)["bad"]
    score = np.log(risk / (1 - risk)) if "boosting" in options.values() else risk
    assert found.sum(axis=1).tolist() == pytest.approx(score.tolist())
    assert book.contributions(CREDIT, background=CREDIT)["base"][0] == pytest.approx(score.mean())


def test_a_file_that_has_no_supports_asks_for_a_background():
    with pytest.raises(RulebookError, match="background="):
        Rulebook(books.boosted(2, 2)).contributions({f"x{i}": [0] for i in range(20)})


def test_reasons_are_the_inputs_that_push_most_and_no_export_has_them():
    book = rulebook.fit(CREDIT, "Status", algorithm="boosting", n_estimators=9)
    found, scored = book.contributions(CREDIT).drop(columns="base"), book.score(CREDIT, reasons=2)
    pushed = found.max(axis=1) > 0
    assert scored["reason_1"][pushed].tolist() == found.idxmax(axis=1)[pushed].tolist()
    assert scored["reason_2"].notna().equals((found > 0).sum(axis=1) > 1)
    for export in (book.to_sql, book.to_python):
        with pytest.raises(RulebookError, match="Shapley"):
            export(reasons=2)


def test_the_views(tmp_path):
    book = rulebook.fit(CREDIT, "Status", algorithm="boosting", n_estimators=9)
    effects, found = book.effects(CREDIT), book.contributions(CREDIT)
    assert effects.importance.to_dict() == pytest.approx(
        found.drop(columns="base").abs().mean().to_dict()
    )
    for picture, text in (
        (effects.beeswarm(), "Income"),
        (effects.effect("Job"), "partime"),
        (effects.effect("Income"), "missing"),
        (effects.waterfall(0), "Seniority = 9"),
    ):
        assert text in picture._repr_svg_()
    assert "What drives the score" in str(book.report(CREDIT))


def test_unseen_labels_share_one_tick():
    book = rulebook.fit(CREDIT[["Status", "Job"]], "Status", algorithm="boosting", n_estimators=3)
    rows = pd.DataFrame({"Job": ["fixed", "astronaut", "pirate", "wizard", None]})
    axes = Figure().subplots()
    book.effects(rows).effect("Job").draw(axes)
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["(missing)", "fixed", "(other)"]


def explained(*lines, **row):
    return Rulebook(books.book(*lines)).explain(row)[0]


def test_an_ordered_label_moves_no_further_than_it_must():
    found = explained(
        'input grade: ordered ("A", "B", "C", "D", "E")',
        "input amount: number",
        "input income: number",
        'if grade >= "E" or amount / income > 0.45 then 1',
        "else 0",
        grade="E",
        amount=60.0,
        income=100.0,
    )
    assert found.change.values["grade"] == "D"


def test_nothing_untrue_is_said_of_earlier_rules():
    rules = ["if amount <= 5 then 1", *(f"if amount > {1000 - i} then 1" for i in range(8))]
    text = str(
        explained("input amount: number", *rules, "if amount > 200 then 1", "else 0", amount=287.85)
    )
    assert "fail on: their tests of [amount = 287.85]" in text
    assert "whatever the other inputs hold\n    amount > 200\n" in text
