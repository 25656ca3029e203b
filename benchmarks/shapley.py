"""Shapley values of 100 trees beside the libraries' own, and shap and woodelf if they are
installed.
"""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import xgboost

import rulebook
from benchmarks.harness import extra_peak_bytes, for_peers, make_table, seconds, show


def _peers(fitted: Any) -> dict[str, Callable[[Any], object]]:
    if isinstance(fitted, xgboost.XGBClassifier):
        booster = fitted.get_booster()
        peers: dict[str, Any] = {
            "XGBoost": lambda rows: booster.predict(xgboost.DMatrix(rows), pred_contribs=True)
        }
    else:
        peers = {"LightGBM": partial(fitted.booster_.predict, pred_contrib=True)}
    if importlib.util.find_spec("shap"):
        explainer = importlib.import_module("shap").TreeExplainer(fitted)
        peers["shap"] = partial(explainer.shap_values, check_additivity=False)
    if importlib.util.find_spec("woodelf"):
        peers["woodelf"] = importlib.import_module("woodelf").WoodelfExplainer(fitted).shap_values
    return peers


def main() -> None:
    inputs, target = for_peers(make_table("numbers", 20_000))
    for model in (xgboost.XGBClassifier(), lightgbm.LGBMClassifier(verbose=-1)):
        book = rulebook.from_model(fitted := model.fit(inputs, target))
        for rows in (inputs, inputs[:1]):
            ours = seconds(partial(book.contributions, rows))
            times = {
                name: seconds(partial(peer, rows), warm=len(rows) == 1)
                for name, peer in _peers(fitted).items()
            }
            fastest = min(times, key=times.__getitem__)
            show(f"{type(model).__name__}, {len(rows):,} rows", ours, fastest, times[fastest], 2)
    many = for_peers(make_table("numbers", 1_000_000))[0]
    extra = extra_peak_bytes(partial(book.contributions, many))
    print(f"1,000,000 rows: {extra >> 20} MiB, of which the result is {many.size * 8 >> 20}")


if __name__ == "__main__":
    main()
