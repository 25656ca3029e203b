"""Ten-fold accuracy of the ensembles on the public sets, beside other tools on the same folds.

python -m benchmarks.ensemble_accuracy
"""

from __future__ import annotations

from functools import partial

import numpy as np
from lightgbm import LGBMClassifier

import rulebook
from tests.datasets import DATASETS, SCORED, folds_of, load

# Mean accuracies in % on these sets and folds: 50 bagged rpart 4.1.27 trees (minsplit=2, cp=0),
# and Weka 3.6.14's AdaBoostM1 over 50 default J48 trees.
RPART_BAGGING, WEKA_ADABOOST = 84.58, 83.78
RPART_WAVEFORM = {10: 23.1, 25: 19.4, 50: 19.1, 100: 18.8}  # test error in %, by trees
TOLERANCE = 0.5


def ours(train, test, target, **options):
    return rulebook.fit(train, target=target, **options).predict(test).to_numpy()


def lightgbm(train, test, target):
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(train.drop(columns=target), train[target])
    return model.predict(test.drop(columns=target))


def accuracy(name, predict):
    table, folds, target = load(name), folds_of(name), DATASETS[name]["target"]
    table = table.astype(dict.fromkeys(DATASETS[name]["categorical"], "category"))
    right = 0
    for fold in np.unique(folds):
        train, test = table[folds != fold], table[folds == fold]
        right += (predict(train, test, target) == test[target].to_numpy()).sum()
    return 100 * right / len(table)


def measure(learner, predict, peer=None):
    scores = [accuracy(name, predict) for name in SCORED]
    mean = np.mean(scores)
    verdict = "" if peer is None else "met" if mean >= peer - TOLERANCE else "MISSED"
    beside = "" if peer is None else f"  peer {peer:.2f} {verdict}"
    print(f"{learner:<22}", *(f"{score:8.2f}" for score in [*scores, mean]), beside, flush=True)
    return mean


def waveform():
    train, test = load("waveform_train"), load("waveform_test")
    print("Waveform test error of bagging in %, the mean of 10 seeds")
    for trees, peer in RPART_WAVEFORM.items():
        bag = partial(ours, train, test, "class", algorithm="bagging", n_estimators=trees)
        error = 100 * np.mean([bag(random_state=seed) != test["class"] for seed in range(10)])
        print(f"{trees:4} trees {error:5.1f}  rpart {peer}")


def main():
    waveform()
    print(" " * 22, *(f"{name[:8]:>8}" for name in [*SCORED, "mean"]))
    default_lightgbm = measure("LightGBM", lightgbm)
    for learner, options, peer in [
        ("boosting", {"algorithm": "boosting"}, default_lightgbm),
        ("bagging", {"algorithm": "bagging"}, RPART_BAGGING),
        ("bagging, C4.5", {"algorithm": "bagging", "member": "c45"}, None),
        ("subagging", {"algorithm": "bagging", "bootstrap": False}, None),
        ("forest", {"algorithm": "forest"}, None),
        ("AdaBoost", {"algorithm": "adaboost"}, WEKA_ADABOOST),
        ("AdaBoost, C4.5", {"algorithm": "adaboost", "member": "c45"}, WEKA_ADABOOST),
        ("AdaBoost, resampling", {"algorithm": "adaboost", "resample": True}, WEKA_ADABOOST),
    ]:
        measure(learner, partial(ours, **options), peer)


if __name__ == "__main__":
    main()
