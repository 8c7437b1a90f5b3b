"""Run work on a few threads, and hand back the results in order."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

Result = TypeVar("Result")
# Each thread holds a chunk at several times its size.
_THREAD_BYTES = 48 << 20
_MOST_THREADS = 8


def thread_count(memory: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS, max(2, memory // 2 // _THREAD_BYTES))


def in_order(jobs: Iterable[Callable[[], Result]], threads: int) -> Generator[Result, None, None]:
    jobs = iter(jobs)
    first = list(itertools.islice(jobs, 2))
    if len(first) < 2:
        yield from (job() for job in first)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        running = deque(pool.submit(first.pop(0)) for _ in range(2))
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
