"""Run work on a few threads, and hand back the results in order."""

import itertools
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from leastwise.cores import usable_cores

Result = TypeVar("Result")
# Each thread holds a chunk at several times its size.
_THREAD_BYTES = 48 << 20
_MOST_THREADS = 8


def thread_count(memory: int) -> int:
    return min(usable_cores(), _MOST_THREADS, max(2, memory // 2 // _THREAD_BYTES))


def in_order(jobs: Iterable[Callable[[], Result]], threads: int) -> Generator[Result, None, None]:
    jobs = iter(jobs)
    first = list(itertools.islice(jobs, 2))
    if len(first) < 2:
        yield from (job() for job in first)
        return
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


@contextmanager
def running_ahead(
    jobs: Iterable[Callable[[], Result]], threads: int, closed: threading.Event
) -> Iterator[Iterator[Result]]:
    """For jobs that may be slow to come: work starts at once, and no result waits for the next."""
    pool = ThreadPoolExecutor(threads)
    started: queue.Queue[Future[Result] | Exception | None] = queue.Queue(max(threads, 2))

    def feed() -> None:
        try:
            for job in jobs:
                if closed.is_set():
                    break
                started.put(pool.submit(job))
            started.put(None)
        except Exception as error:
            started.put(error)

    def results() -> Iterator[Result]:
        while not closed.is_set():
            try:
                # A signal that another thread received is handled only once this one wakes.
                job = started.get(timeout=0.2)
            except queue.Empty:
                continue
            if job is None:
                return
            if isinstance(job, Exception):
                raise job
            yield job.result()

    threading.Thread(target=feed, daemon=True).start()
    try:
        yield results()
    finally:
        closed.set()
        pool.shutdown(wait=False, cancel_futures=True)
        while not started.empty():
            started.get()
