"""Every figure of a strategy against pandas."""

import json
import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import rulebook
from rulebook import RulebookError
from tests import datasets
from tests.commands import run

SHARES = {"approve": 0.7, "refer": 0.1, "decline": "rest"}
BY_HAND = """rulebook 1
decide action: one of ("approve", "decline")
outcome Status = "bad"
input Seniority: number
input Records: one of ("no", "yes")
rule record: if Records = "yes" and Seniority < 5 then "decline" because "Record"
else "approve"
"""


@pytest.fixture(scope="module")
def loans():
    table, random = datasets.load("credit_data").copy(), np.random.default_rng(0)
    table["w"] = random.uniform(0.5, 3, len(table))
    table["day"] = pd.Timestamp("2023-11-01") + pd.to_timedelta(
        random.integers(0, 120, len(table)), "D"
    )
    return table


@pytest.fixture(scope="module", params=["cart", "boosting"])
def book(request):
    size = {"n_estimators": 20} if request.param == "boosting" else {}
    return rulebook.fit(datasets.load("credit_data"), "Status", algorithm=request.param, **size)


def by_pandas(table, keys, weighted=False):
    weight, bad = table.w if weighted else pd.Series(1.0, table.index), table.Status == "bad"
    sums = (
        pd.DataFrame(
            {"rows": 1, "events": bad, "hit": weight * bad, "known": weight * table.Status.notna()}
            | {"amount": weight * table.Amount, "event_amount": weight * table.Amount * bad}
        )
        .groupby(keys)
        .sum()
    )
    return sums.assign(event_rate=sums.hit / sums.known).drop(columns=["hit", "known"])


def assert_figures(ours, theirs):
    assert ours.rows.sum() == theirs.rows.sum()
    assert ours.loc[theirs.index, theirs.columns].to_numpy(float) == approx(
        theirs.to_numpy(float), nan_ok=True
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_evaluate_by_action_rule_and_month(book, loans, weighted):
    policy, table = (
        book.cutoff(loans, share=SHARES),
        loans.assign(Status=loans.Status.mask(loans.index % 9 == 0)),
    )
    result = policy.evaluate(table, amount="Amount", by="day:month", sample_weight="w" * weighted)
    scored, month = policy.score(table), table.day.dt.strftime("%Y-%m")
    assert_figures(result.actions, by_pandas(table, scored.action, weighted))
    assert_figures(result.ledger.rules, by_pandas(table, scored.action_rule, weighted))
    assert_figures(result.ledger.groups, by_pandas(table, [month, scored.action], weighted))


def test_any_file_is_judged_by_an_outcome(loans):
    decides = rulebook.parse(BY_HAND)
    older = rulebook.parse(
        BY_HAND.replace("decide", "predict").replace('outcome Status = "bad"', "")
    )
    expected = by_pandas(loans, decides.predict(loans))
    assert_figures(decides.evaluate(loans, amount="Amount").actions, expected)
    assert_figures(
        older.evaluate(loans, amount="Amount", outcome={"Status": "bad"}).actions, expected
    )
    coded = loans.assign(Status=(loans.Status == "bad").astype(int))
    assert_figures(older.evaluate(coded, amount="Amount", outcome="Status=1").actions, expected)
    with pytest.raises(RulebookError, match="no column `Status`, which holds the outcome"):
        decides.evaluate(loans.drop(columns="Status"))
    with pytest.raises(RulebookError, match="names `worse`"):
        decides.evaluate(loans, outcome="Status=worse")
    report = str(decides.report(loans[:3000], loans[3000:], baseline=older, amount="Amount"))
    assert "## Strategy" in report and "Sign-off" in report and "No row differs" in report


def test_gains_are_running_totals(book, loans):
    gains, risk = book.gains(loans, amount="Amount"), book.predict_proba(loans)["bad"]
    assert gains.score.is_monotonic_increasing and gains.approval_rate.iloc[-1] == 1
    for line in gains.itertuples():
        approved = loans[risk <= line.score]
        bad = approved.Status == "bad"
        assert (
            line.cumulative_rows,
            line.cumulative_event_rate,
            line.cumulative_event_amount,
        ) == approx((len(approved), bad.mean(), approved.Amount[bad].sum()))


def test_each_aim_gets_the_best_cut_off(book, loans):
    risk, bad = book.predict_proba(loans)["bad"], loans.Status == "bad"
    choices = [risk <= level for level in np.unique(risk)]

    def approved(**aim):
        policy = book.cutoff(loans, **aim)
        assert rulebook.parse(str(policy)).check().ok
        return policy.score(loans).action == "approve"

    assert abs(approved(share=SHARES).mean() - 0.7) == min(abs(c.mean() - 0.7) for c in choices)
    assert approved(max_rate=0.15).sum() == max(c.sum() for c in choices if bad[c].mean() <= 0.15)
    profit = loans.Amount * np.where(bad, -0.6, 0.2)
    best = max(profit[c].sum() for c in choices)
    assert profit[approved(gain=0.2, loss=0.6, amount="Amount")].sum() == approx(best)
    assert approved(threshold=0.3).equals(risk < 0.3)


def test_a_blank_that_training_never_saw_is_not_approved(book, loans):
    blank = loans.assign(Seniority=loans.Seniority.mask(loans.index % 20 == 0))
    scored = book.cutoff(blank, share=SHARES).score(blank)
    assert set(scored.action[blank.Seniority.isna()]) == {"refer", "decline"}
    assert "incomplete" in set(scored.action_rule)
    assert (scored.action == "approve").mean() == approx(0.7, abs=0.03)


def test_overrides_and_policy_rules_outlast_a_new_cut_off(book, loans):
    text = (
        str(book)
        + """override large: if Amount > 2500 then "bad"
decide action: one of ("approve", "decline")
rule young: if Age < 21 then "decline" because "Under age"
else "approve"
"""
    )
    policy = rulebook.parse(text).cutoff(loans, share={"approve": 0.8, "decline": 0.2})
    refitted = rulebook.fit(
        datasets.load("credit_data"), "Status", max_depth=2, keep=rulebook.parse(text)
    )
    assert set(policy.score(loans).action[(loans.Amount > 2500) | (loans.Age < 21)]) == {"decline"}
    assert (policy.score(loans).action == "approve").mean() == approx(0.8, abs=0.03)
    assert (refitted.score(loans).action == "decline").equals(loans.Age < 21)


def test_a_named_else_does_not_shadow_a_new_cut_off(book, loans):
    earlier = 'decide action: one of ("approve", "decline")\nrule ok: else "approve"\n'
    policy = rulebook.parse(str(book) + earlier).cutoff(loans, share=SHARES)
    assert policy.score(loans).action.equals(book.cutoff(loans, share=SHARES).score(loans).action)


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({"share": {"approve": 0.7, "decline": 0.2}}, "add up to 0.9"),
        ({"share": {"approve": 80, "decline": "rest"}}, "from 0 to 1"),
        ({"max_rate": 0.0, "gain": 1}, "one aim"),
        ({"gain": 1}, "one aim"),
    ],
)
def test_an_aim_that_makes_no_sense_is_refused(book, loans, aim, message):
    with pytest.raises(RulebookError, match=message):
        book.cutoff(loans, **aim)


def test_the_swap_set_and_its_regions(book, loans):
    old, new = rulebook.parse(BY_HAND), book.cutoff(loans, share=SHARES)
    found = rulebook.diff(
        old, new, data=loans, max_regions=5000, decisions=True, amount="Amount", sample_weight="w"
    )
    before, after = old.predict(loans), new.score(loans).action
    assert_figures(found.swaps.set_index(["old", "new"]), by_pandas(loans, [before, after], True))
    assert str(found).startswith("Old ↓ new →") and found.equivalent is False
    if book.model.rule_list:
        rows = [change.rows for change in found.changes]
        assert rows == sorted(rows, reverse=True) and sum(rows) == (before != after).sum()


def test_monitoring_is_quiet_by_chance_and_catches_real_change(book, loans):
    policy, random = book.cutoff(loans, share=SHARES), np.random.default_rng(1)
    quiet = 0
    for seed in range(40):
        mixed = loans.sample(frac=1, random_state=seed).assign(
            period=random.integers(0, 12, len(loans))
        )
        reference, new = mixed[:2000], mixed[2000:]
        quiet += policy.monitor(new, reference, by="period").ok
    assert quiet >= 38
    last = new.period == 11
    tripled = new.assign(Status=new.Status.mask(last & (random.random(len(new)) < 0.75), "bad"))
    shifted = new.assign(Income=new.Income + 80 * last, Home=new.Home.mask(last, "boat"))
    for table, old, expected in (
        (tripled, reference, {("event_rate", "(all rows)")}),
        (tripled, reference.drop(columns="Status"), {("event_rate", "(all rows)")}),
        (shifted.drop(columns="Status"), reference, {("psi", "Income"), ("unseen", "Home")}),
    ):
        with warnings.catch_warnings(action="ignore"):
            breaches = policy.monitor(table, old, by="period").breaches
        assert expected <= {(one.kind, one.subject) for one in breaches if one.period == "11"}


def test_the_index_is_the_usual_one(book, loans):
    old, new = loans[:2000], loans[2000:]
    frame = book.monitor(new, old).to_frame().set_index(["kind", "subject"])
    edges = [-np.inf, *old.Amount.quantile(np.arange(1, 10) / 10, "lower").unique(), np.inf]
    before, after = (
        pd.cut(t.Amount, edges).value_counts(normalize=True, sort=False) for t in (old, new)
    )
    assert frame.value["psi", "Amount"] == approx(((after - before) * np.log(after / before)).sum())


def test_the_commands_inside_a_database(book, loans, tmp_path):
    rules, data, url = tmp_path / "a.rules", tmp_path / "a.parquet", f"sqlite:///{tmp_path}/a.db"
    book.cutoff(loans, share=SHARES).save(rules)
    loans.to_parquet(data)
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        loans.to_sql("loans", database, index=False)
    shared = ("--by", "day:month", "--sample-weight", "w", "--json")
    for key, command in (
        ("groups", ("evaluate", rules, "--amount", "Amount")),
        ("measures", ("monitor", rules, "--reference", data)),
    ):
        here, there = (
            pd.DataFrame(json.loads(run(*command, *source, *shared).stdout)[key])
            for source in ([data], ["--db", url, "--table", "loans"])
        )
        pd.testing.assert_frame_equal(here, there)


@pytest.mark.parametrize(
    "options", [{"max_depth": 2}, {"algorithm": "boosting", "n_estimators": 9}]
)
def test_a_number_is_monitored_inside_a_database(options, tmp_path, monkeypatch):
    table = datasets.load("credit_data")[["Price", "Amount", "Age"]]
    book = rulebook.fit(table, "Price", **options)
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        table.to_sql("loans", database, index=False)
    # Fewer than there are prices or predictions.
    monkeypatch.setattr("rulebook.databases.tallies._MOST_GROUPS", 30)
    there = book.monitor("loans", table, db=f"sqlite:///{tmp_path}/a.db")
    assert there.as_json()["measures"] == book.monitor(table, table).as_json()["measures"]


def test_a_cut_on_the_calendar_gets_a_note_and_is_not_monitored_by_its_own_periods():
    days = pd.Series(pd.date_range("2024-01-01", periods=360).repeat(10))
    table = pd.DataFrame({"day": days, "y": (days.dt.month > 9) & (days.index % 3 == 0)})
    with pytest.warns(rulebook.RulebookWarning, match="cut `day` on the calendar"):
        book = rulebook.fit(table, "y")
    assert "calendar" not in str(rulebook.fit(table, "y", include=["day"]).training)
    watched = book.monitor(table, reference=table, by="day:quarter").watched
    assert watched.measures and all(one.subject != "day" for one in watched.measures)
