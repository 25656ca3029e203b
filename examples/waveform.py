"""Breiman's waveform experiment: bagging against one tree, with 300 rows to learn from.

Each row is a noisy blend of two of three triangular waves, and its class says which two. The
published figures are his, from other random draws.
"""

import numpy as np
import pandas as pd

import rulebook

REPEATS, TRAINING_ROWS, TEST_ROWS = 10, 300, 1500
PUBLISHED = {1: 29.5, 10: 23.1, 25: 21.8, 50: 20.7, 100: 21.1}

WAVES = np.maximum(6 - abs(np.arange(1, 22) - np.array([[11], [15], [7]])), 0)
PAIRS = np.array([[0, 1], [0, 2], [1, 2]])


def waveforms(random, rows):
    kind, blend = random.integers(3, size=rows), random.random((rows, 1))
    first, second = WAVES[PAIRS[kind].T]
    values = blend * first + (1 - blend) * second + random.normal(size=first.shape)
    return pd.DataFrame(values).add_prefix("x").assign(wave=kind)


def error_of(trees, train, test):
    options = {"algorithm": "bagging", "n_estimators": trees} if trees > 1 else {}
    book = rulebook.fit(train, target="wave", task="class", **options)
    return 100 * (book.predict(test) != test["wave"]).mean()


random = np.random.default_rng(0)
tables = [(waveforms(random, TRAINING_ROWS), waveforms(random, TEST_ROWS)) for _ in range(REPEATS)]
print(f"Test error in %, the mean of {REPEATS} repeats")
print("Trees  rulebook  Published")
for trees, published in PUBLISHED.items():
    error = np.mean([error_of(trees, train, test) for train, test in tables])
    print(f"{trees:5}  {error:8.1f}  {published:9.1f}")
