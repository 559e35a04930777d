"""Short jobs on several processors. That pays for solvers which let go of Python's lock while they run."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ppa_arrays.progress import tracked

_MOST_THREADS = 4
"""The Python between a solver's calls takes turns, so more would only add memory."""


def in_threads[Job, Result](function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """In the jobs' order. Ctrl-C waits for those that have begun, unless there is only one."""
    if len(jobs) < 2:
        return [function(job) for job in jobs]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        return [future.result() for future in tracked([pool.submit(function, job) for job in jobs])]
    finally:
        pool.shutdown(cancel_futures=True)
