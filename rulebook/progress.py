"""Progress of long work, shown on standard error when that is a terminal."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5
_showing = threading.Lock()  # held by the outermost job, so nested jobs stay silent


class _Bar:
    def __init__(self, description: str, total: int | None) -> None:
        self._description, self._total = description, total
        self._done = 0
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self.display: Progress | None = None

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self._done += steps
            if self.display is None and time.monotonic() - self._started > _QUIET_SECONDS:
                self.display = self._open()
            if self.display is not None:
                self.display.update(self.display.task_ids[0], completed=self._done)

    def _open(self) -> Progress:
        from rich.console import Console
        from rich.progress import Progress

        display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        display.add_task(self._description, total=self._total)
        display.start()
        return display


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yields `advance(steps=1)`, which any thread may call."""
    if not (sys.stderr and sys.stderr.isatty() and _showing.acquire(blocking=False)):
        yield lambda steps=1: None
        return
    bar = _Bar(description, total)
    try:
        yield bar.advance
    finally:
        if bar.display is not None:
            bar.display.stop()
        _showing.release()
