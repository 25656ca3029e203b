"""What the benchmarks share: tables of several shapes, timing, and lines that show a ratio."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rulebook.threads import thread_count

ROOT = Path(__file__).parent.parent
THREADS = thread_count()
TARGET = "y"
SHAPES = ("numbers", "labels", "gaps", "ten_classes", "regression", "wide", "sorted", "tied")


def make_table(shape: str, rows: int, seed: int = 0) -> pd.DataFrame:
    """20 inputs (500 if `wide`), of which 8 carry a noisy signal, and the target."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((500 if shape == "wide" else 20, rows))
    signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + 0.5 * np.abs(x[4]) + x[5:8].sum(axis=0) / 3
    signal += 0.5 * random.standard_normal(rows)
    if shape == "sorted":
        order = np.argsort(x[0])
        x, signal = x[:, order], signal[order]
        x[8:].sort(axis=1)
    if shape == "tied":
        x = np.round(2 * x)
    if shape == "gaps":
        x[random.random(x.shape) < 0.1] = np.nan
    table = pd.DataFrame({f"x{i}": column for i, column in enumerate(x)})
    if shape == "labels":
        for i, count in {0: 200, 3: 50, 5: 10, 10: 1000, 11: 5}.items():
            names = pd.Series([f"label {j}" for j in random.permutation(count)])
            ranks = np.clip((x[i] + 3) / 6 * count, 0, count - 1).astype(int)
            table[f"x{i}"] = names.take(ranks).reset_index(drop=True)
    n_classes = 10 if shape == "ten_classes" else 2
    classes = np.searchsorted(np.quantile(signal, np.arange(1, n_classes) / n_classes), signal)
    return pd.concat(
        [table, pd.Series(signal if shape == "regression" else classes, name=TARGET)], axis=1
    )


def for_peers(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Inputs and target, with labels turned into codes off the peer's clock."""
    inputs = table.drop(columns=TARGET)
    text = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
    return inputs.assign(**{name: pd.factorize(inputs[name])[0] for name in text}), table[TARGET]


def seconds(work: Callable[[], object], budget: float = 1.0, warm: bool = True) -> float:
    """The quickest run, repeating until `budget` seconds are spent. `warm` adds an untimed one."""
    if warm:
        work()
    times: list[float] = []
    while not times or sum(times) < budget:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def rulebook_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "rulebook", *map(str, arguments)]


def process_seconds(command: Sequence[str], budget: float = 3.0) -> float:
    """`seconds` for a whole process. Exit code 1, a finding, counts as a run."""

    def run() -> None:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise RuntimeError(done.stderr)

    return seconds(run, budget)


def extra_peak_bytes(work: Callable[[], object]) -> int:
    """How far resident memory rises above its level at the start, sampled each millisecond."""

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    start = peak = resident()
    finished = threading.Event()

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.001):
            peak = max(peak, resident())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        finished.set()
        watcher.join()
    return peak - start


def show(case: str, ours: float, peer: str, theirs: float, target: float | None = None) -> None:
    """One line: both times, how many times faster we are, and whether that meets the target."""
    ratio = theirs / ours
    verdict = (
        "" if target is None else f"  target {target:.3g}x {'met' if ratio >= target else 'MISSED'}"
    )
    print(
        f"{case:<48} {_time(ours)}  {peer:<22} {_time(theirs)} {ratio:7.2f}x{verdict}", flush=True
    )


def _time(elapsed: float) -> str:
    scale, unit = (1, "s ") if elapsed >= 1 else (1e3, "ms") if elapsed >= 1e-3 else (1e6, "us")
    return f"{elapsed * scale:7.2f} {unit}"


def make_transactions(rows: int, seed: int = 0) -> tuple[pd.DataFrame, list[pd.Series]]:
    """Card payments with 0.3% fraud, most of it in four patterns; and the rows of each pattern."""
    random = np.random.default_rng(seed)
    countries = np.array(["GB", "US", "DE", "FR", "NG", "BR", "IN", "JP"])
    home = random.choice(countries, rows)
    table = pd.DataFrame(
        {
            "time": pd.Timestamp("2025-01-01")
            + pd.to_timedelta(random.integers(0, 90 * 86_400, rows), "s"),
            "amount": random.lognormal(3.8, 1.1, rows).round(2),
            "card_country": home,
            "ip_country": np.where(
                random.random(rows) < 0.03, random.choice(countries, rows), home
            ),
            "merchant": random.choice([f"type {i}" for i in range(20)], rows),
            "channel": random.choice(["shop", "web", "phone"], rows, p=[0.6, 0.3, 0.1]),
            "account_days": random.integers(0, 2000, rows),
            "failed_logins": random.poisson(0.3, rows),
            **{f"other_{i}": random.normal(size=rows).round(3) for i in range(4)},
        }
    )
    patterns = [
        (table.time.dt.hour < 4) & (table.amount > 500) & (table.channel == "web"),
        (table.card_country != table.ip_country) & (table.amount > 300),
        (table.account_days < 30) & (table.merchant == "type 7"),
        (table.failed_logins >= 3) & (table.channel == "web"),
    ]
    table[TARGET] = random.random(rows) < np.where(np.any(patterns, axis=0), 0.7, 0.0005)
    return table, patterns
