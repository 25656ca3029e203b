"""`scorecard` beside optbinning's binning and scorecard."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

import rulebook
from benchmarks.harness import ROOT, TARGET, make_table, seconds, show


def peer(table: pd.DataFrame) -> object:
    inputs = table.drop(columns=TARGET)
    labelled = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
    binning = BinningProcess(
        list(inputs), categorical_variables=labelled, selection_criteria={"iv": {"min": 0.02}}
    )
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(
        binning, LogisticRegression(), scaling_method="pdo_odds", scaling_method_params=scale
    )
    return card.fit(inputs.astype(dict.fromkeys(labelled, object)), table[TARGET])


def main() -> None:
    warnings.simplefilter("ignore")
    loans = pd.read_csv(ROOT / "examples" / "lending_club.csv.gz").drop(columns="fold")
    loans[TARGET] = (loans.pop("Class") == "bad").astype(np.int64)
    for rows in (5_000, 500_000):
        tables = {"loans": loans.sample(rows, replace=rows > len(loans), random_state=0)}
        tables |= {shape: make_table(shape, rows) for shape in ("numbers", "labels", "gaps")}
        for name, table in tables.items():
            ours = seconds(lambda table=table: rulebook.scorecard(table, TARGET))
            theirs = seconds(lambda table=table: peer(table), warm=False)
            show(f"scorecard, {name}, {rows:,} rows", ours, "optbinning", theirs, 2)


if __name__ == "__main__":
    main()
