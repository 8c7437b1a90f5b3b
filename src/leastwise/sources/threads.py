"""The thread pool of one call, and the BLAS limit that goes with it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import numpy as np

from leastwise.cores import usable_cores

Result = TypeVar("Result")


class _BlasLimit:
    """BLAS thread counts are process-wide, so concurrent fits share one limit."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), 0
        self.controller: Any = None
        self.limit: Any = None

    def hold(self) -> None:
        with self.lock:
            if self.controller is None:
                import scipy.linalg  # noqa: F401  Its own BLAS must be loaded to be found.
                from threadpoolctl import ThreadpoolController

                self.controller = ThreadpoolController().select(user_api="blas")
            if not self.holders:
                self.limit = self.controller.limit(limits=1)
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.limit.restore_original_limits()


_blas = _BlasLimit()


class Threads:
    """Starts nothing and limits nothing until there is more than one task."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None
            _blas.release()

    @property
    def count(self) -> int:
        jobs = self.n_jobs or -1
        return jobs if jobs > 0 else max(1, usable_cores() + 1 + jobs)

    def start(self) -> ThreadPoolExecutor:
        """The pool. From now until this call ends, BLAS has one thread."""
        if self._pool is None:
            _blas.hold()
            self._pool = ThreadPoolExecutor(max(1, self.count - 1), "leastwise")
        return self._pool

    def fold(
        self, task: Callable[[int], Result], tasks: int, join: Callable[[Result, Result], Result]
    ) -> Result:
        """Join the results of tasks 0, 1, ... in that order, whichever thread ran them."""
        if tasks == 1:
            return task(0)
        pending, lock = iter(range(tasks)), threading.Lock()
        finished: dict[int, Result] = {}
        failures: dict[int, BaseException] = {}
        total: list[Result] = []
        joined, errors = 0, np.geterr()

        def work() -> None:
            nonlocal joined
            number = tasks
            try:
                with np.errstate(**errors):
                    while not failures and (number := next(pending, tasks)) < tasks:
                        finished[number] = task(number)
                        with lock:
                            while joined in finished:
                                result = finished.pop(joined)
                                total[:] = [join(total[0], result) if total else result]
                                joined += 1
            except BaseException as error:
                failures[number] = error

        pool = self.start()
        helpers = [pool.submit(work) for _ in range(min(self.count, tasks) - 1)]
        work()
        wait(helpers)
        if failures:
            raise failures[min(failures)]
        return total[0]

    def ahead(self, items: Iterator[Result]) -> Iterator[Result]:
        """Make the next item while the caller works on this one."""
        if self.count == 1:
            yield from items
            return
        coming = self.start().submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = self.start().submit(next, items, None)
            yield item


@contextmanager
def all_blas_threads() -> Iterator[None]:
    """Lift the limit for one large factorization between passes."""
    with _blas.lock:
        lifted = _blas.holders == 1
        if lifted:
            _blas.limit.restore_original_limits()
    try:
        yield
    finally:
        if lifted:
            _blas.controller.limit(limits=1)
