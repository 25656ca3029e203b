"""Ten-fold accuracy of single trees on the public data sets, beside J48 and rpart."""

from __future__ import annotations

import json
from statistics import mean

import rulebook
from tests.datasets import DATA, DATASETS, SCORED, folds_of, load

# Our options, the peer's name in the recorded scores, and how far below it we may be.
CONTESTS = {
    "default": ({}, "rpart_1se_cp0", 0.0),
    "1se": ({"prune": "1se"}, "rpart_1se_cp0", 0.0),
    "c45": ({"algorithm": "c45"}, "j48", 0.005),
}


def main() -> None:
    recorded = json.loads((DATA / "trees" / "scores.json").read_text(encoding="utf-8"))
    for title, (options, peer, slack) in CONTESTS.items():
        scores = {}
        for name in SCORED:
            target = DATASETS[name]["target"]
            result = rulebook.cross_validate(load(name), target, folds=folds_of(name), **options)
            scores[name] = result["accuracy"], mean(fold.rules for fold in result.folds)
            accuracy, rules = scores[name]
            figures = f"{accuracy:7.2%} {rules:6.1f} rules  {peer} {recorded[peer][name]:7.2%}"
            print(f"{title:<8} {name:<15} {figures}")
        ours = mean(accuracy for accuracy, _ in scores.values())
        theirs = mean(recorded[peer][name] for name in SCORED)
        verdict = "met" if ours >= theirs - slack else "MISSED"
        print(f"{title:<8} {'mean':<15} {ours:7.2%} {'':12}  {peer} {theirs:7.2%}  {verdict}")


if __name__ == "__main__":
    main()
