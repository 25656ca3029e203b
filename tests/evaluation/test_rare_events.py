"""Measures that stay true when the event is rare."""

import numpy as np
import pandas as pd
from pytest import approx
from sklearn import metrics as peer

import rulebook
from rulebook.reports.sections.rule_review import Flag

TWO_RULES = """rulebook 1
predict y: one of ("bad", "good")
outcome y = "bad"
input x: number
input z: number
rule low: if x <= 0 then "good" ("bad": 0.01, "good": 0.99)
else "good" ("bad": 0.09, "good": 0.91)
"""
BOOK = rulebook.parse(TWO_RULES)


def rows(low_rate, high_rate, n_rows=8000):
    place = np.arange(n_rows)
    is_bad = np.append(place < low_rate * n_rows, place < high_rate * n_rows)
    x = np.repeat([0, 1], n_rows)
    return pd.DataFrame({"x": x, "z": np.tile(place % 7, 2), "y": np.where(is_bad, "bad", "good")})


def test_a_rate_is_judged_by_its_own_size():
    report = BOOK.report(rows(0.01, 0.09), rows(0.035, 0.09))
    assert [review.flags for review in report.study.reviews] == [(Flag.FALLS,), ()]
    first = str(report).partition("What needs attention")[2].strip(".*\n ").splitlines()[0]
    assert "does not hold up" in first and "3.5%" in first


def test_calibration_tells_rules_apart():
    assert BOOK.evaluate(rows(0.09, 0.01))["calibration_error"] == approx(0.08)


def test_weighted_figures_are_scikit_learns():
    table = rows(0.02, 0.07).assign(w=np.random.default_rng(0).exponential(size=16_000))
    result, rates = BOOK.evaluate(table, sample_weight="w"), BOOK.predict_proba(table)["bad"]
    scores = {
        "auc": peer.roc_auc_score,
        "average_precision": peer.average_precision_score,
        "brier": peer.brier_score_loss,
        "log_loss": peer.log_loss,
    }
    for name, score in scores.items():
        assert result[name] == approx(score(table.y == "bad", rates, sample_weight=table.w))
    assert result["gini"] == approx(2 * result["auc"] - 1)


def test_the_weights_of_the_fit_are_used_by_default():
    table = rows(0.01, 0.1)
    sample = table[(table.y == "bad") | (table.index % 10 == 0)]
    sample = sample.assign(w=np.where(sample.y == "bad", 1, 10))
    book = rulebook.fit(sample, "y", sample_weight="w", exclude="z")
    assert [rule.event_rate for rule in book.evaluate(sample).rules[:2]] == approx([0.01, 0.1])
    assert "10.0%" in str(book.report(sample)) and "52.6%" not in str(book.report(sample))
    assert "5.5%" in str(book.evaluate(sample))


def test_diff_measures_both_books_on_the_same_rows():
    other = rulebook.parse(TWO_RULES + 'override: if x > 0 and z < 5 then "good"')
    old, new = rulebook.diff(BOOK, other, data=rows(0.01, 0.09)).flips.evaluations
    assert old["auc"] == new["auc"] > 0.6


def test_an_unused_class_leaves_the_brier_score_alone():
    wider = rulebook.parse(TWO_RULES.replace('"good")\noutcome', '"good", "lost")\noutcome'))
    table = rows(0.01, 0.09)
    assert wider.evaluate(table)["brier"] == approx(BOOK.evaluate(table)["brier"])


def test_importance_is_measured_on_the_probability():
    barely = 'if x > 0 and z = 0 then "good" ("bad": 0.091, "good": 0.909)\nrule low'
    book = rulebook.parse(TWO_RULES.replace("rule low", barely))
    assert "most on x" in " ".join(str(book.report(rows(0.01, 0.09))).split())


def test_a_tables_fingerprint_covers_its_groups():
    def fingerprint(groups):
        text = str(BOOK.report(rows(0.01, 0.09).assign(g=groups * 8000), by="g"))
        return next(line for line in text.splitlines() if line.startswith("| Training data"))

    assert fingerprint(["a", "b"]) != fingerprint(["b", "a"])
