"""`evaluate`, `cutoff` and `monitor` beside a careful pandas script for the same figures.

Both sides must first score the rows, which the script does with `book.score`.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

import rulebook
from benchmarks.harness import ROOT, seconds, show

ROWS = 1_000_000
SHARES = {"approve": 0.7, "refer": 0.1, "decline": "rest"}


def sums_of(loans: pd.DataFrame) -> pd.DataFrame:
    bad = loans.Status == "bad"
    return pd.DataFrame(
        {"rows": 1, "events": bad, "amount": loans.Amount, "lost": loans.Amount * bad}
    )


def evaluate(loans: pd.DataFrame, scored: pd.DataFrame) -> object:
    keys = [loans.day.dt.to_period("M"), scored.action_rule, scored.action]
    cells = sums_of(loans).groupby(keys).sum()
    ranking = sums_of(loans).groupby(scored.probability_bad).sum().cumsum()
    return [cells.groupby(level=level).sum() for level in (2, 1, [0, 2])], ranking


def cutoff(loans: pd.DataFrame, scored: pd.DataFrame, never_blank: list[str]) -> object:
    sums, risk = sums_of(loans), scored.probability_bad
    gains = sums.groupby(risk).sum().cumsum()
    refer, decline = ((gains.rows / len(loans) - share).abs().idxmin() for share in (0.7, 0.8))
    blank = loans[never_blank].isna().any(axis=1)
    return gains, sums.groupby(np.select([risk > decline, blank, risk > refer], [3, 2, 1])).sum()


def monitor(loans: pd.DataFrame, scored: pd.DataFrame, inputs: tuple[str, ...]) -> object:
    month, bad, tables = loans.day.dt.to_period("M"), loans.Status == "bad", []
    for column in (*(loans[name] for name in inputs), scored.probability_bad):
        old = new = column
        if pd.api.types.is_numeric_dtype(column):
            edges = np.unique([-np.inf, *column.quantile(np.arange(1, 10) / 10), np.inf])
            old, new = (pd.cut(column, edges, labels=False) for _ in range(2))
        tables += [old.value_counts(dropna=False), new.groupby([month, new], dropna=False).size()]
    for rules in (scored.rule, scored.action_rule):
        tables += [bad.groupby(keys).agg(["size", "mean"]) for keys in (rules, [month, rules])]
    return tables


def main() -> None:
    few = pd.read_csv(ROOT / "examples" / "credit_data.csv")
    book = rulebook.fit(few, "Status")
    policy = book.cutoff(few, share=SHARES)
    loans = few.sample(ROWS, replace=True, random_state=0).reset_index(drop=True)
    loans["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(loans.index % 366, "D")
    scored = policy.score(loans)
    never_blank = [name for name in book.inputs if few[name].notna().all()]
    cases = {
        "evaluate": (
            lambda: policy.evaluate(loans, amount="Amount", by="day:month").actions,
            lambda: evaluate(loans, scored),
        ),
        "cutoff": (
            lambda: book.cutoff(loans, share=SHARES, amount="Amount"),
            lambda: cutoff(loans, scored, never_blank),
        ),
        "monitor": (
            lambda: policy.monitor(loans, loans, by="day:month"),
            lambda: monitor(loans, scored, book.inputs),
        ),
    }
    scoring = seconds(lambda: policy.score(loans))
    for name, (ours, theirs) in cases.items():
        scorings = 2 if name == "monitor" else 1
        show(
            f"{name}, {ROWS:,} rows",
            seconds(ours, 2),
            "score, then pandas",
            scorings * scoring + seconds(theirs, 2),
            2,
        )
    print(f"Of the peer's time, each scoring is {scoring * 1e3:.0f} ms.")


if __name__ == "__main__":
    main()
