"""Mining against planted patterns, and its figures against pandas."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import rulebook
from benchmarks.harness import make_transactions
from rulebook import RulebookError, RulebookWarning
from tests import datasets
from tests.commands import run

LIVE = """rulebook 1
predict y: one of (false, true)
outcome y = true
input failed_logins: number
input channel: one of ("phone", "shop", "web")
input amount: number
# Agreed in March.
rule logins: if failed_logins >= 3 and channel = "web" then true because "Logins"
rule many_logins: if failed_logins >= 4 and channel = "web" then true
rule large: if amount > 2000 then true
else false
"""


@pytest.fixture(scope="module")
def payments():
    return make_transactions(150_000)


@pytest.fixture(scope="module")
def noise():
    table = make_transactions(8000)[0]
    return table.assign(y=np.random.default_rng(1).random(len(table)) < 0.05)


def test_four_planted_patterns_are_found_in_the_raw_columns(payments):
    table, patterns = payments
    book = rulebook.mine(table, "y", min_precision=0.5)
    flagged = book.predict(table)
    assert all(flagged[rows].mean() > 0.8 for rows in patterns) and table.y[flagged].mean() >= 0.5
    assert "hour(time)" in str(book) and "card_country != ip_country" in str(book)
    assert (
        book.n_rules == 4 and book.check().ok and rulebook.parse(str(book)).verify(table[:2000]).ok
    )
    assert book.training.held_out.everyone.rows == len(table) // 5


@pytest.mark.parametrize(
    ("budget", "most"), [(0.002, 300), ("0.1%", 150), (200, 200), ("3/day", 270)]
)
def test_the_budget_is_kept_and_spent(payments, budget, most):
    table, _ = payments
    flagged = rulebook.mine(table, "y", budget=budget).predict(table)
    assert 0.8 * most <= flagged.sum() <= most and table.y[flagged].mean() > 0.55


def test_money_changes_what_is_caught(payments):
    table, _ = payments
    by_count, by_money = (
        rulebook.mine(table, "y", budget=150, amount=amount).predict(table)
        for amount in (None, "amount")
    )
    assert table.amount[by_money & table.y].sum() > table.amount[by_count & table.y].sum()


def test_new_rules_join_the_live_ones(payments):
    (table, patterns), live = payments, rulebook.parse(LIVE)
    book = rulebook.mine(table, "y", budget=0.005, existing=live)
    flagged = rulebook.parse(str(book)).predict(table)
    assert flagged[live.predict(table)].all() and flagged.mean() <= 0.005
    assert all(flagged[rows].mean() > 0.8 for rows in patterns) and "# Agreed in March." in str(
        book
    )
    with pytest.warns(RulebookWarning, match="already raise"):
        assert rulebook.mine(table, "y", budget=10, existing=live).n_rules == live.n_rules


def test_each_rule_on_its_own(payments):
    table, live = payments[0], rulebook.parse(LIVE)
    result, web = live.evaluate(table, standalone=True, amount="amount"), table.channel == "web"
    flags = pd.DataFrame(
        {
            "logins": (table.failed_logins >= 3) & web,
            "many_logins": (table.failed_logins >= 4) & web,
            "large": table.amount > 2000,
        }
    )
    for name, own in flags.items():
        alone = own & (flags.sum(axis=1) == 1)
        expected = (
            own.sum(),
            table.y[own].mean(),
            table.amount[own & table.y].sum(),
            table.y[alone].sum(),
            1 - alone.sum() / own.sum(),
        )
        assert result.rules.loc[
            name, ["alerts", "precision", "event_amount", "unique_events", "overlap"]
        ].tolist() == approx(expected)
    assert [name for name, _ in result.retirable] == ["many_logins"]
    assert "Retiring many_logins would spare 0 alerts" in str(live.report(table))


def test_noise_gives_nothing_and_says_so(noise):
    with pytest.warns(RulebookWarning, match="No rule"):
        assert rulebook.mine(noise, "y", min_precision=0.5).n_rules == 0
    with pytest.warns(RulebookWarning, match="No slice"):
        assert rulebook.slices(noise.drop(columns="y"), noise.y * 1.0).empty


def test_a_precision_out_of_reach_gets_the_nearest():
    with pytest.warns(
        RulebookWarning, match="No rules reach a precision of 90.0%. The nearest have"
    ):
        rulebook.mine(
            datasets.ROOT / "examples" / "lending_club.csv.gz", "Class", min_precision=0.9
        )


def test_slices_are_the_planted_ones(noise):
    table = noise.drop(columns="y")
    first, second = (table.channel == "phone") & (table.amount > 50), table.time.dt.hour >= 22
    loss = np.random.default_rng(0).exponential(size=len(table)) + 2 * first + second
    found = rulebook.slices(table, loss)
    assert len(found) == 2 and "phone" in found.condition[0] and "hour(time)" in found.condition[1]
    assert found.rows.tolist() == approx([first.sum(), second.sum()], rel=0.05)
    assert found.mean_loss[1] == approx(loss[second].mean())
    assert ((found.low < found.held_out_loss) & (found.held_out_loss < found.high)).all()


def test_the_commands(tmp_path):
    loans, data, rules = datasets.load("credit_data"), tmp_path / "a.csv", tmp_path / "a.rules"
    loans.to_csv(data, index=False)
    done = run(
        "mine",
        data,
        "--target",
        "Status",
        "--budget",
        "5%",
        "--curve",
        "--plot",
        tmp_path / "a.svg",
        "-o",
        rules,
        "--json",
    )
    caught = [line["events_caught"] for line in json.loads(done.stdout)["curve"]]
    assert (
        caught[0] < caught[2] < caught[4]
        and "Events alone" in run("evaluate", rules, data, "--standalone").stdout
    )
    rulebook.fit(loans, "Status").save(rules)
    flipped = loans.Status.where(loans.Age < 55, loans.Status.map({"bad": "good", "good": "bad"}))
    loans.assign(Status=flipped).to_csv(data, index=False)
    assert (
        "Age > 54"
        in json.loads(run("slices", rules, data, "--json").stdout)["slices"][0]["condition"]
    )
    assert "Say how many" in run("mine", data, "--target", "Status").stderr


@pytest.mark.parametrize("algorithm", ["cart", "c45", "boosting", "distill", "scorecard"])
def test_every_learner_writes_what_it_derives_as_a_let(algorithm):
    table = make_transactions(1500)[0]
    table["y"] = (table.amount / table.account_days > 0.1) | (table.time.dt.day_of_week > 4)
    options = {
        "derive": ["burden: amount / account_days", "weekday(time)", "unused = other_0 * 0"],
        "exclude": ["time"],
    }
    learn = getattr(rulebook, algorithm, None)
    with warnings.catch_warnings(action="ignore"):
        book = (
            learn(table, "y", **options)
            if learn
            else rulebook.fit(table, "y", algorithm=algorithm, **options)
        )
    assert (
        "let burden = amount / account_days" in str(book)
        and "unused" not in str(book).partition("input")[2]
    )
    saved = rulebook.parse(str(book))
    assert (saved.predict(table) == table.y).mean() > 0.96 and saved.predict(table).equals(
        book.predict(table)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("amount +", "cannot read"),
        ("amont * 2", "Did you mean amount"),
        ("y = true", "the target"),
        ("hour(amount)", "A date"),
    ],
)
def test_a_faulty_expression_is_named(noise, text, message):
    with pytest.raises(RulebookError, match=message):
        rulebook.fit(noise, "y", derive=[text])


def test_slices_are_weighted_as_the_fit_was():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(4000), "w": random.choice([1, 2.5], 4000)})
    table["y"] = table["w"] * random.normal(size=4000) * np.where(table["x"] > 0.8, 5, 1)
    book = rulebook.fit(table, "y", sample_weight="w", max_depth=0)
    worst = book.slices(table).iloc[0]
    rows = table.query(worst["condition"])
    errors = abs(rows["y"] - book.predict(rows))
    assert worst["mean_loss"] == pytest.approx(np.average(errors, weights=rows["w"]))
