"""Runs every benchmark, or those named: `python -m benchmarks fitting predicting`."""

import pkgutil
import subprocess
import sys

import benchmarks

_NOT_BENCHMARKS = {"__main__", "harness"}


def main() -> None:
    found = {module.name for module in pkgutil.iter_modules(benchmarks.__path__)}
    available = sorted(found - _NOT_BENCHMARKS)
    if unknown := set(sys.argv[1:]).difference(available):
        sys.exit(f"No benchmark is named {min(unknown)}. Choose from: {', '.join(available)}.")
    for name in sys.argv[1:] or available:
        print(f"\n== {name} ==", flush=True)
        # A process each, so that none inherits another's memory or threads.
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)


main()
