"""`mine`: precision at a budget of 5% on seven public tables, and speed beside Iguanas."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
import polars as pl
from iguanas.rule_combination import combine_rules_budgeted
from iguanas.rule_evaluation import apply_rules
from iguanas.rule_generation import rule_grid_search
from xgboost import XGBClassifier

import rulebook
from benchmarks.harness import TARGET, make_transactions, seconds, show
from benchmarks.risk import EVENT, TABLES, folds, load

BUDGET, FRAUD_BUDGET = 0.05, 0.005


def held_out(table: pd.DataFrame) -> tuple[float, float, float]:
    """Precision, the share flagged, and conditions. Unspent budget counts at the table's rate."""
    books = [(rulebook.mine(train, EVENT, budget=BUDGET), held) for train, held in folds(table)]
    hits = pd.concat([held[EVENT][book.predict(held)] for book, held in books])
    reviewed = max(BUDGET * len(table), len(hits))
    precision = (hits.sum() + (reviewed - len(hits)) * table[EVENT].mean()) / reviewed
    return precision, len(hits) / len(table), np.mean([book.n_conditions for book, _ in books])


def peer(inputs: pl.DataFrame, actual: pl.Series) -> object:
    trees = XGBClassifier(max_depth=4, n_estimators=30)
    rules = rule_grid_search(trees, inputs, actual, scale_pos_weights=np.geomspace(1, 100, 5))
    return combine_rules_budgeted(
        apply_rules(inputs, rules["rule"].unique().to_list()), actual, FRAUD_BUDGET
    )


def main() -> None:
    warnings.simplefilter("ignore")
    lines = {name: held_out(load((package, name))) for package, name in TABLES}
    for name, (precision, flagged, size) in (
        lines | {"mean": np.mean([*lines.values()], 0)}
    ).items():
        print(f"{name:<24}{precision:>8.1%}{flagged:>8.2%} flagged{size:>8.1f} conditions")
    for rows in (100_000, 1_000_000):
        table, _ = make_transactions(rows)
        # The peer is handed numbers, with the derived columns ready.
        ready = table.assign(
            time=table.time.dt.hour, mismatch=table.card_country != table.ip_country
        )
        inputs = pl.from_pandas(
            pd.get_dummies(ready.drop(columns=TARGET))
            .astype(float)
            .rename(columns=lambda n: n.replace(" ", "_"))
        )
        ours = seconds(lambda table=table: rulebook.mine(table, TARGET, budget=FRAUD_BUDGET))
        theirs = seconds(lambda x=inputs, y=table[TARGET]: peer(x, pl.Series(y)), warm=False)
        show(f"mine, {rows:,} rows", ours, "Iguanas", theirs, 2)


if __name__ == "__main__":
    main()
