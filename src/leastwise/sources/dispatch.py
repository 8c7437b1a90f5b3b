"""Hands tasks to Dask in as few messages as it can: a client pauses 10 ms after each one."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from time import monotonic
from typing import Any

import dask
from dask.sizeof import sizeof

# Past either, the next `compute` lets results go, and forgets where partitions lie.
TIDY_SECONDS, TIDY_BYTES = 1.0, 2**21


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)


def futures_of(delayed: Sequence[Any]) -> list[Any]:
    """The futures behind those that are persisted on a cluster."""
    return [future for one in delayed if hasattr(future := one.dask[one.key], "client")]


class Dispatcher:
    def __init__(self) -> None:
        self._unsent: list[list[Any]] = []
        # Letting results go takes messages that would hold up the next tasks.
        self._results: list[Any] = []
        self._places: dict[Any, str] = {}
        self._threads = self._bytes = 0
        self._tidied_at = monotonic()

    def _tidy(self) -> None:
        if monotonic() > self._tidied_at + TIDY_SECONDS or self._bytes > TIDY_BYTES:
            self._results, self._places, self._threads, self._bytes = [], {}, 0, 0
            self._tidied_at = monotonic()

    def placement(self, partitions: Sequence[Any]) -> tuple[dict[int, str], int]:
        """The worker of each partition that is in a cluster's memory, and the cluster's threads."""
        held = futures_of(partitions)
        if not 1 < len(held) == len(partitions):
            return {}, 1
        client, places = held[0].client, self._places
        if unknown := [future for future in held if future.key not in places]:
            places |= {key: min(at) for key, at in client.who_has(unknown).items() if at}
        self._threads = self._threads or max(sum(client.nthreads().values()), 1)
        return {k: places[f.key] for k, f in enumerate(held) if f.key in places}, self._threads

    def hold(self, tasks: Iterable[Any]) -> list[Any]:
        """A list of these tasks, which the next `compute` persists in place."""
        self._unsent.append(held := list(tasks))
        return held

    def compute(self, *tasks: Any) -> Any:
        unsent, self._unsent = self._unsent, []
        persisted = iter(dask.persist(*chain(*unsent), *tasks))
        for held in unsent:
            held[:] = islice(persisted, len(held))
        if not (futures := futures_of(results := list(persisted))):
            return dask.compute(*results, optimize_graph=False)
        self._tidy()
        self._results += futures
        try:
            values = futures[0].client.gather(futures)
        except BaseException:
            # The client keeps a failed task's traceback, which would keep the task for ever.
            for future in futures:
                future.release()
            raise
        self._bytes += sizeof(values)
        return values
