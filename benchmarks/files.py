"""The size of an ensemble's file, and its loading beside that of the same rules without groups.

Release 0.1.0 wrote them that way.
"""

from __future__ import annotations

import re
import resource
import tempfile
from pathlib import Path

from lightgbm import LGBMClassifier

import rulebook
from benchmarks.harness import TARGET, for_peers, make_table, seconds, show


def _compare(case: str, book: rulebook.Rulebook) -> None:
    nested, flat = str(book), re.sub(r" support \S+", "", str(book.flat()))
    print(f"{case}: {len(nested) // 1000:,} kB, and flat {len(flat) // 1000:,} kB")
    ours, theirs = (
        seconds(lambda text=text: rulebook.parse(text), warm=False) for text in (nested, flat)
    )  # type: ignore[misc]
    show(f"{case}, loading", ours, "flat", theirs, 5)


def main() -> None:
    table = make_table("regression", 100_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forest.rules")
        rulebook.fit(table[[*table.columns[:8], TARGET]], TARGET, algorithm="forest").save(path)
        n_rules, peak = (
            rulebook.load(path).n_rules,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        print(
            f"A forest of {n_rules:,} rules: {path.stat().st_size >> 20} MiB, fitted, saved and "
            f"loaded in {peak >> 10} MiB"
        )
    table = make_table("numbers", 20_000)
    _compare("LightGBM", rulebook.from_model(LGBMClassifier(verbose=-1).fit(*for_peers(table))))
    _compare("forest", rulebook.fit(table[:2000], TARGET, algorithm="forest", n_estimators=100))


if __name__ == "__main__":
    main()
