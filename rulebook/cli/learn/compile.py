"""`rulebook compile`"""

from __future__ import annotations

import warnings

from rulebook.cli.common import note


def command() -> None:
    """Compile the kernels of every learner ahead of use, as for an image or CI.

    Example:
        rulebook compile && rulebook fit loans.csv --target Status
    """
    import numpy as np
    import pandas as pd

    import rulebook

    random, size = np.random.default_rng(0), 20_000  # large enough for histograms and draws
    x = random.normal(size=size)
    labels = {f"of {n}": [f"kind {i}" for i in random.integers(n, size=size)] for n in (4, 300)}
    large = pd.DataFrame(
        {"x": x, "noise": random.normal(size=size), **labels, "y": x + random.normal(size=size) > 1}
    )
    narrow, small = large.drop(columns="of 300"), large[:500]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for table in (small, narrow, large):
            rulebook.fit(table, "y").predict(table)
        for table in (small, narrow):
            rulebook.fit(table, "x", max_depth=3)
            rulebook.distill(table, "y", size=4)
            rulebook.scorecard(table, "y", size=4)
            rulebook.mine(table, "y", budget=0.1, size=4)
        rulebook.distill(small, "x", size=4)
        rulebook.fit(small, "y", algorithm="c45")
        rulebook.fit(small, "y", missing="surrogate")
        for algorithm in ("forest", "adaboost", "boosting"):
            book = rulebook.fit(narrow, "y", algorithm=algorithm, n_estimators=2)
            for rows in (small, small[:1]):
                book.contributions(rows, background=small)
    note("The kernels are compiled.")
