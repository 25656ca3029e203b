"""Running kernels that release the GIL on several cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None = None) -> int:
    """All usable cores by default; a negative `n_jobs` counts back from them, -1 being all."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> list[Result]:
    """`work` on each job, with the results in the jobs' order."""
    jobs = list(jobs)
    if threads == 1 or len(jobs) < 2:
        return [work(job) for job in jobs]
    pool = ThreadPoolExecutor(min(threads, len(jobs)))
    try:
        return list(pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)
