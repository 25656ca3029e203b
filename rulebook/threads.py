"""Running kernels that release the GIL on several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")
_MOST_THREADS = 1024  # each is started only when no other is idle


def thread_count(n_jobs: int | None = None) -> int:
    """All usable cores by default; a negative `n_jobs` counts back from them, -1 being all."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


@cache
def _helpers() -> ThreadPoolExecutor:
    """Threads are kept, since a new one needs about a millisecond to reach a core of its own."""
    return ThreadPoolExecutor(_MOST_THREADS, "rulebook")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.cache_clear)


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> list[Result]:
    """`work` on each job, with the results in the jobs' order.

    The caller works too, so a job may itself call this.
    """
    waiting = deque(enumerate(jobs))
    if threads == 1 or len(waiting) < 2:
        return [work(job) for _, job in waiting]
    results, failures = dict[int, Result](), dict[int, BaseException]()

    def take_jobs() -> None:
        with suppress(IndexError):  # none is left
            while not failures:
                number, job = waiting.popleft()
                try:
                    results[number] = work(job)
                except BaseException as error:
                    failures[number] = error

    helpers = [_helpers().submit(take_jobs) for _ in range(min(threads, len(waiting)) - 1)]
    try:
        take_jobs()
    finally:
        waiting.clear()
        wait([helper for helper in helpers if not helper.cancel()])
    if failures:
        raise failures[min(failures)]
    return [results[number] for number in range(len(results))]
