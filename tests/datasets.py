"""The public data sets in tests/data; datasets.json holds their sources and credits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
DATASETS = json.loads((DATA / "datasets.json").read_text(encoding="utf-8"))
# The classification sets on which accuracy and size are compared with other learners.
SCORED = [
    name for name, about in DATASETS.items() if about["task"] == "class" and about["rows"] >= 100
]


def path_of(name):
    return (ROOT / "examples" if name == "credit_data" else DATA) / f"{name}.csv"


def load(name):
    return pd.read_csv(path_of(name))


def folds_of(name):
    return np.loadtxt(DATA / "folds" / f"{name}.txt", dtype=int)


def task_options(name):
    """The `fit` options that say what a set predicts."""
    about = DATASETS[name]
    return {key: about[key] for key in ("target", "task", "exposure", "time") if key in about}


def lending_club():
    """The loans, of which 5% went bad, and each one's fold from 0 to 4."""
    table = pd.read_csv(ROOT / "examples" / "lending_club.csv.gz")
    return table, table.pop("fold")
