import pickle
import sqlite3
from datetime import date

import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError
from rulebook.ir.conditions import count_conditions
from tests import datasets, oracle
from tests.commands import run


@pytest.fixture(scope="module")
def credit():
    return datasets.load("credit_data")[:1500]


@pytest.fixture(scope="module")
def book(credit):
    return rulebook.distill(credit, "Status")


def loans(n_rows, seed=0):
    """Noise-free: bad if amount > 1000 and the home is rented, or if income is blank."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({
        "amount": random.uniform(0, 3000, n_rows),
        "income": np.where(random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows)),
        "home": random.choice(["own", "rent", "parents", "other"], n_rows),
        "noise": random.normal(size=n_rows),
    })  # fmt: skip
    is_bad = ((table.amount > 1000) & (table.home == "rent")) | table.income.isna()
    return table.assign(status=np.where(is_bad, "bad", "good"))


def body(book):
    return str(book).split("\nrule ", 1)[-1]


@pytest.mark.parametrize("n_rows", [1500, 30_000])
def test_planted_rules_come_back_as_they_were_written(n_rows):
    book = rulebook.distill(loans(n_rows), "status")
    assert book.n_conditions == 3
    assert "income is" in body(book) and " 1000 " in body(book).replace("\n", " ")
    fresh = loans(5000, seed=1)
    assert (book.predict(fresh) == fresh.status).all()


@pytest.mark.parametrize(
    ("kind", "bound"), [("date32", "2021-02-28"), ("timestamp[us]", "2021-03-01")]
)
def test_a_date_is_cut_between_months_if_the_rows_allow(kind, bound):
    days = pd.Series(pd.date_range("2020-01-10", periods=40, freq="20D"))
    table = pd.DataFrame({"day": days.astype(f"{kind}[pyarrow]"), "late": days > "2021-03-01"})
    assert bound in body(rulebook.distill(table, "late"))


def test_a_rare_class_in_a_narrow_band_is_found():
    table = loans(40_000).drop(columns="status")
    table["fraud"] = table.amount.between(1990, 2000)
    book = rulebook.distill(table, "fraud")
    assert book.n_conditions == 2 and (book.predict(table) == table.fraud).all()


def test_noise_in_a_rare_class_is_not_learned():
    table, random = loans(3000).drop(columns="status"), np.random.default_rng(1)
    table["shop"] = [f"s{number}" for number in random.integers(300, size=3000)]
    table["fraud"] = random.random(3000) < np.where(table.amount > 2500, 0.1, 0.01)
    book = rulebook.distill(table, "fraud")
    assert book.n_conditions <= 10 and "amount" in book.inputs and "shop" not in book.inputs


@pytest.mark.parametrize("n_rows", [200, 2000, 20_000])
@pytest.mark.parametrize("cuts", [[0], [1.5], [-0.4, 0.4]])
def test_a_column_that_separates_the_classes_needs_one_rule_for_each_cut(n_rows, cuts):
    table = pd.DataFrame(np.random.default_rng(n_rows).normal(size=(n_rows, 6))).add_prefix("x")
    table["y"] = np.array(list("abc"))[np.digitize(table.x2, cuts)]
    book = rulebook.distill(table, "y")
    assert book.n_conditions == len(cuts) and (book.predict(table) == table.y).all()


def test_it_beats_the_pruned_tree_with_fewer_conditions():
    table, held = datasets.load("mlc_churn"), datasets.folds_of("mlc_churn") < 3
    short, tree = (learn(table[~held], "churn") for learn in (rulebook.distill, rulebook.fit))
    right = [(one.predict(table[held]) == table.churn[held]).mean() for one in (short, tree)]
    assert right[0] > right[1] and short.n_conditions < tree.n_conditions


def test_every_output_agrees_and_the_file_is_clean(book, credit):
    predicted = book.predict(credit).tolist()
    reloaded = rulebook.parse(str(book))
    assert reloaded == book and reloaded.predict(credit).tolist() == predicted
    with sqlite3.connect(":memory:") as database:
        credit.to_sql("t", database)
        assert pd.read_sql(book.to_sql("sqlite", "t"), database).prediction.tolist() == predicted
    database.close()
    rows = credit.drop(columns="Status").head(300).to_dict("records")
    assert [oracle.decide(book.model, row)[0] for row in rows] == predicted[:300]
    assert book.simplify().n_conditions == book.n_conditions


def test_shares_are_the_real_rows_rates_whatever_the_class_weights(credit):
    weight = 1.0 + np.arange(len(credit)) % 3
    book = rulebook.distill(
        credit, "Status", class_weight="balanced", sample_weight=weight, smoothing=0
    )
    scored = book.score(credit).assign(bad=(credit.Status == "bad") * weight, weight=weight)
    rules = scored.groupby("rule")
    rates = rules.bad.sum() / rules.weight.sum()
    assert rules.probability_bad.first().to_numpy() == pytest.approx(rates, abs=1e-4)
    overall = scored.bad.sum() / weight.sum()
    assert ((rules.prediction.first() == "bad") == (rates > overall)).all()


def test_costs_move_the_decisions(book, credit):
    cautious = rulebook.distill(credit, "Status", costs="bad:good=5")

    def cost(one):
        wrong = one.predict(credit) != credit.Status
        return np.where(credit.Status == "bad", 5, 1) @ wrong

    assert cost(cautious) < 0.75 * cost(book)


def test_values_are_the_real_rows_means_in_half_the_trees_conditions():
    table = datasets.load("cu_summary")
    book = rulebook.distill(table, "Price")
    scored = book.score(table)
    means = table.Price.groupby(scored.rule).transform("mean")
    assert scored.prediction.to_numpy() == pytest.approx(means, rel=1e-5)
    assert 0 < book.n_conditions <= rulebook.fit(table, "Price", prune="1se").n_conditions / 2


def test_limits_hold(credit):
    limits = {"max_rules": 3, "max_conditions_per_rule": 2, "min_samples_leaf": 0.08}
    book = rulebook.distill(credit, "Status", exclude=["Records"], **limits)
    assert 0 < book.n_rules <= 3 and "Records" not in book.inputs
    assert max(count_conditions(rule.condition) for rule in book.model.body.rules) <= 2
    assert book.score(credit).rule.value_counts().min() >= 0.08 * len(credit)


@pytest.mark.parametrize(("size", "least"), [(0, 0), (2, 2), (30, 24)])
def test_a_size_is_spent_and_never_passed(size, least):
    book = rulebook.distill(datasets.load("diabetes"), "class", size=size)
    assert least <= book.n_conditions <= size


def test_the_seed_alone_settles_the_bytes(book, credit):
    assert str(rulebook.distill(credit, "Status", n_jobs=1)) == str(book)
    assert body(rulebook.distill(credit, "Status", random_state=1)) != body(book)


@pytest.mark.parametrize(
    "values",
    [
        [2e-9, 6e-9],
        [1.0000000000000002, 1.0000000000000004],
        [1.2e308, 1.6e308],
        [-np.inf, np.inf],
        [np.nan, 1.0],
        [False, True],
        [date(2020, 1, 1), date(2020, 1, 2)],
        pd.to_datetime(["2020-01-01 10:00", "2020-01-01 10:01"]),
        pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
    ],
    ids=str,
)
def test_two_values_of_any_kind_are_told_apart(values):
    table = pd.DataFrame({"x": values, "y": [10, 2]})
    table = pd.concat([table] * 3, ignore_index=True)
    book = rulebook.parse(str(rulebook.distill(table, "y")))
    assert book.n_conditions == 1 and book.predict(table).tolist() == table.y.tolist()


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1], "y": ["a"]},
        {"x": [1, 2, 3], "y": ["a", "a", "a"]},
        {"x": [1, 1, 1], "blank": [None] * 3, "y": ["a", "b", "a"]},
        {"y": ["a", "b", "a"]},
        {"x": [1, 2, 3], "y": [0.5, 0.5, 0.5]},
    ],
    ids=str,
)
def test_where_nothing_splits_there_is_only_an_else(table):
    book = rulebook.distill(pd.DataFrame(table), "y")
    assert book.n_rules == 0 and book.predict({"x": 1}) == table["y"][0]


def test_more_labels_than_bins():
    random = np.random.default_rng(0)
    shop = np.where(random.random(6000) < 0.3, random.integers(6, size=6000), 6)
    shop = np.where(shop == 6, random.integers(6, 600, size=6000), shop)
    table = pd.DataFrame({"shop": [f"s{number}" for number in shop], "risky": shop < 3})
    book = rulebook.distill(table, "risky")
    assert '("s0", "s1", "s2")' in body(book) and (book.predict(table) == table.risky).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": -1}, "max_rules=` cannot be -1"),
        ({"size": 10_000}, "from 0 to 400"),
        ({"task": "poisson"}, "`distill` does not apply to the task `poisson`"),
        ({"max_depth": 3}, "max_depth"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(RulebookError, match=message):
        rulebook.distill(loans(50), "status", **options)


POLICY = """rulebook 1
predict status: one of ("bad", "good")
input income: number
# Agreed with credit policy.
override no_income: if income is missing then "good" because "Reviewed by hand"
else "bad"
"""


def test_the_list_is_learned_beneath_kept_overrides():
    table = loans(1500)
    book = rulebook.distill(table, "status", keep=rulebook.parse(POLICY))
    assert "# Agreed with credit policy." in str(book) and "income" not in body(book)
    assert (book.predict(table) == table.status.where(table.income.notna(), "good")).all()
    with pytest.raises(RulebookError, match="decide every row"):
        rulebook.distill(table[table.income.isna()], "status", keep=rulebook.parse(POLICY))


def test_a_pickle_keeps_the_rules_and_not_the_rows(book):
    copy = pickle.loads(pickle.dumps(book))
    assert copy == book and len(pickle.dumps(book)) < 20_000
    with pytest.raises(RulebookError, match="which a pickle leaves out"):
        copy.training.rules()


def test_the_command_writes_the_list_the_tradeoff_and_its_plot(tmp_path, monkeypatch):
    monkeypatch.setattr("rulebook.distillation.tradeoff.SIZES", (0, 1, 3, 8))
    data, rules, plot = (tmp_path / name for name in ("loans.csv", "short.rules", "sizes.svg"))
    loans(25_000).assign(amount=lambda table: table.amount.round()).to_csv(data, index=False)
    result = run("distill", data, "--target", "status", "-o", rules, "--tradeoff", "--plot", plot)
    assert result.exit_code == 0 and "3 conditions" in result.stderr
    lines = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line}
    assert lines["default"][0] == "3.0" and float(lines["default"][2]) < 0.01
    assert float(lines["0"][2]) > float(lines["1"][2]) > float(lines["3"][2])
    assert rulebook.load(rules).n_conditions == 3 and "Held-out log loss" in plot.read_text()
