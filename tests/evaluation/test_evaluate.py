"""Every figure against scikit-learn, SciPy or a calculation by hand."""

import itertools
import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve

import rulebook
from rulebook.evaluation import intervals
from rulebook.evaluation.classification import calibration, with_shares
from rulebook.evaluation.survival import concordance, kaplan_meier
from tests.commands import run
from tests.datasets import DATASETS, load, task_options

approx = pytest.approx

SMALL = """rulebook 1
predict y: one of ("bad", "good")
input x: number
override policy: if x > 90 then "bad"
rule low: if x <= 2 then "bad" ("bad": 0.75, "good": 0.25)
rule never: if x = 50 then "bad" ("bad": 0.5, "good": 0.5)
else "good" ("bad": 0.2, "good": 0.8)
"""
SMALL_ROWS = pd.DataFrame(
    {
        "x": [1, 1, 2, 2, 5, 5, 5, 5, 99, 99, 5],
        "y": ["bad", "bad", "bad", "good", "good", "good", "good", "bad", "bad", "good", None],
    }
)


def fitted_on_half(name, **options):
    table = load(name)
    book = rulebook.fit(table[::2], **task_options(name), **options)
    return book, table[1::2]


@pytest.mark.parametrize("name", ["credit_data", "glass"])
@pytest.mark.parametrize(
    "options", [{"max_depth": 4, "prune": "none"}, {"algorithm": "boosting", "n_estimators": 5}]
)
def test_class_metrics_are_scikit_learns(name, options):
    book, test = fitted_on_half(name, **options)
    true, said = test[book.target], book.predict(test).astype(object)
    shares, classes = book.predict_proba(test).to_numpy(float), list(book.classes)
    result = book.evaluate(test)
    scores = shares[:, 1] if len(classes) == 2 else shares
    gaps = [
        stats.ks_2samp(p[true == c], p[true != c]).statistic
        for c, p in zip(classes, shares.T, strict=True)
    ]
    expected = {
        "accuracy": peer.accuracy_score(true, said),
        "balanced_accuracy": peer.balanced_accuracy_score(true, said),
        "macro_f1": peer.f1_score(true, said, average="macro"),
        "kappa": peer.cohen_kappa_score(true, said),
        "auc": peer.roc_auc_score(true, scores, multi_class="ovr"),
        "ks": np.mean(gaps),
        "log_loss": peer.log_loss(true, shares),
        "brier": peer.brier_score_loss(true, shares, pos_label=classes[1]),
    }
    assert {key: result[key] for key in expected} == approx(expected)
    assert result.confusion == peer.confusion_matrix(true, said, labels=classes).tolist()
    by_class = peer.precision_recall_fscore_support(
        true, said, labels=classes, average=None, zero_division=0
    )
    ours = [(one.precision or 0, one.recall, one.f1, one.rows) for one in result.classes]
    assert approx(np.array(by_class)) == np.array(ours).T
    assert result.baseline["accuracy"] == approx(true.value_counts(normalize=True).max())
    assert result.baseline["log_loss"] == approx(stats.entropy(true.value_counts()))


def test_calibration_is_scikit_learns():
    book, test = fitted_on_half("credit_data", algorithm="boosting", n_estimators=40)
    result = book.evaluate(test)
    seen, said = calibration_curve(
        test.Status == "good", book.predict_proba(test)["good"], n_bins=10, strategy="quantile"
    )
    rows, stated, observed, _ = np.array(calibration(with_shares(result.totals), 1)).T
    # The two differ in which tenth takes the row at its edge.
    assert (stated, observed) == (approx(said, abs=0.005), approx(seen, abs=0.02))
    rows, stated, observed, _ = np.array(calibration(with_shares(result.totals), 0)).T
    assert result["calibration_error"] == approx(np.average(abs(stated - observed), weights=rows))


def test_rule_figures_by_hand():
    result = rulebook.parse(SMALL).evaluate(SMALL_ROWS)
    figures = [(r.name, r.rows, r.known, r.observed, r.lift) for r in result.rules]
    assert figures == [
        ("policy", 2, 2, 0.5, 1.0),
        ("low", 4, 4, 0.75, 1.5),
        ("never", 0, 0, None, None),
        ("else", 5, 4, 0.75, 1.5),
    ]
    assert result.rules[1].support == 4 / 11
    assert (result.rows, result.rows_without_target, result["accuracy"]) == (11, 1, 0.7)


def test_rows_without_shares_are_counted_apart():
    result = rulebook.parse(SMALL).evaluate(SMALL_ROWS)
    rest = SMALL_ROWS[:8]
    assert result.rows_without_shares == 2
    assert result["auc"] == approx(peer.roc_auc_score(rest.y == "bad", rest.x <= 2))
    assert "No probabilities for 2 rows" in str(result)


def test_a_class_that_the_rules_do_not_list_counts_as_wrong():
    rows = pd.DataFrame({"x": [1, 5, 5], "y": ["bad", "good", "fraud"]})
    result = rulebook.parse(SMALL).evaluate(rows)
    assert result.labels == ["bad", "good", "fraud"]
    assert result.confusion == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert result["accuracy"] == approx(2 / 3)


def test_counts_are_of_real_rows_whatever_the_weights():
    table = load("credit_data")
    book = rulebook.fit(table, target="Status", class_weight="balanced", max_depth=2)
    scored = book.score(table).assign(right=lambda s: s.prediction.astype(object) == table.Status)
    expected = scored.groupby("rule", observed=True).right.agg(["size", "mean"])
    for rule in book.evaluate(table).rules[:-1]:
        assert (rule.rows, rule.observed) == approx(tuple(expected.loc[rule.name]))


@pytest.mark.parametrize("options", [{"max_depth": 2}, {"algorithm": "bagging", "n_estimators": 3}])
def test_number_metrics_are_scikit_learns(options):
    book, test = fitted_on_half("cpu", **options)
    true, said, result = test[book.target], book.predict(test), book.evaluate(test)
    assert result.metrics == approx(
        {
            "rmse": peer.root_mean_squared_error(true, said),
            "mae": peer.mean_absolute_error(true, said),
            "r2": peer.r2_score(true, said),
            "mean_predicted": said.mean(),
            "mean_actual": true.mean(),
        }
    )
    assert result.baseline["rmse"] == approx(true.std(ddof=0))


def test_rate_metrics_are_scikit_learns():
    book, test = fitted_on_half("ships", prune="none", min_samples_leaf=4)
    events, exposure = test[book.target], test[DATASETS["ships"]["exposure"]]
    expected, result = book.predict(test) * exposure, book.evaluate(test)
    assert result["deviance"] == approx(peer.mean_poisson_deviance(events, expected))
    assert result["actual_to_expected"] == approx(events.sum() / expected.sum())
    assert result["deviance_explained"] == approx(
        peer.d2_tweedie_score(
            events / exposure, book.predict(test), sample_weight=exposure, power=1
        )
    )


def test_hazards_by_hand():
    book = rulebook.parse(
        "rulebook 1\npredict died: relative hazard over days\ninput x: number\n"
        "if x > 0 then 2\nelse 0.5"
    )
    rows = pd.DataFrame({"x": [1, 1, 0, 0], "days": [1, 2, 2, 3], "died": [1, 1, 0, 1]})
    # The cumulative hazard is 1/4 after day 1, 7/12 after day 2 and 19/12 after day 3.
    result = book.evaluate(rows)
    assert [rule.observed for rule in result.rules] == approx([2 / (10 / 12), 1 / (26 / 12)])
    assert result["concordance"] == approx(4.5 / 5)


@pytest.mark.parametrize("seed", range(5))
def test_concordance_and_survival_against_brute_force(seed):
    time, event, risk = np.random.default_rng(seed).integers(0, [[9], [2], [5]], (3, 40)) * 1.0
    agreement = [
        (np.sign(risk[i] - risk[j]) + 1) / 2
        for i, j in itertools.permutations(range(40), 2)
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
    ]
    assert concordance(time, event, risk) == approx(np.mean(agreement))
    curve = stats.ecdf(stats.CensoredData.right_censored(time, event == 0)).sf
    moments, alive = kaplan_meier(time, event)
    assert alive == approx(curve.evaluate(moments))


@pytest.mark.parametrize("rows", [2, 3, 4, 10, 500])
def test_intervals_are_scipys(rows):
    for hits in (0, 1, rows):
        wilson = stats.binomtest(hits, rows).proportion_ci(method="wilson")
        assert intervals.share_interval(hits, rows) == approx(tuple(wilson))
    student = stats.t.interval(0.95, rows - 1, 0, np.sqrt(7 / (rows - 1) / rows))
    assert intervals.mean_interval(0, 7, rows) == approx(student, rel=2e-3)
    exact = stats.chi2.ppf([0.025, 0.975], [2 * rows, 2 * rows + 2]) / 2 / 50
    assert intervals.rate_interval(rows, 50) == approx(tuple(exact), abs=4e-4)


@pytest.mark.parametrize("name", ["credit_data", "cpu"])
def test_a_database_gives_the_same_figures(name, tmp_path):
    book, test = fitted_on_half(name, max_depth=3, prune="none")
    book.save(rules := tmp_path / "a.rules")
    test.to_csv(data := tmp_path / "a.csv", index=False)
    with sqlite3.connect(tmp_path / "a.db") as connection:
        test.to_sql("t", connection, index=False)
    here = json.loads(run("evaluate", rules, data, "--json").stdout)
    url = f"sqlite:///{tmp_path / 'a.db'}"
    there = json.loads(run("evaluate", rules, "--db", url, "--table", "t", "--json").stdout)
    assert there["metrics"] == approx(here["metrics"])
    assert there.get("confusion") == here.get("confusion")
    for ours, theirs in zip(here["rules"], there["rules"], strict=True):
        assert theirs.pop("interval") == approx(ours.pop("interval"))
        assert theirs.pop("event_interval", 0) == approx(ours.pop("event_interval", 0))
        assert theirs.pop("class_counts", None) == ours.pop("class_counts", None)
        assert theirs == approx(ours)


@pytest.mark.parametrize(
    ("table", "complaint"), [("x\n1\n", "`y`"), ("x,y\n1,\n", "nothing to measure")]
)
def test_a_table_without_answers_is_refused(table, complaint, tmp_path):
    (tmp_path / "a.rules").write_text(SMALL)
    (tmp_path / "a.csv").write_text(table)
    result = run("evaluate", tmp_path / "a.rules", tmp_path / "a.csv")
    assert result.exit_code == 2
    assert complaint in result.stderr


def test_a_table_without_the_target_may_be_judged_by_an_outcome(tmp_path):
    (tmp_path / "a.rules").write_text(SMALL)
    (tmp_path / "a.csv").write_text("x,churn\n1,yes\n")
    assert (
        "--outcome COLUMN=VALUE" in run("evaluate", tmp_path / "a.rules", tmp_path / "a.csv").stderr
    )
