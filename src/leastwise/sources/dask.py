"""Parts on Dask workers. Rows stay where they are; statistics come back, merged as a tree."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import dask
import numpy as np

from leastwise.design.block import Block, stack
from leastwise.sources.local import LocalSource
from leastwise.sources.source import Other, Part, Source, Statistic, merge
from leastwise.sources.threads import Threads

FAN_IN = 8

Change = tuple[Callable[[Any], Any], int | None]


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)


class _Work:
    """A function for the workers, wrapped so that Dask does not search it for more tasks."""

    def __init__(
        self, changes: Sequence[Change], statistic: Callable[[Any], Any], empty: Any = None
    ) -> None:
        self.changes, self.statistic, self.empty = changes, statistic, empty

    def __call__(self, parts: list[Any]) -> Any:
        with np.errstate(all="ignore"):
            return reduce(merge, map(self.statistic, self._changed(parts)), self.empty)

    def first(self, parts: list[Any]) -> list[Any]:
        with np.errstate(all="ignore"):
            part = next(self._changed(parts), None)
            return [] if part is None else [self.statistic(part)]

    def _changed(self, parts: Any) -> Any:
        parts = iter(parts)
        for change, rows in self.changes:
            parts = map(change, parts if rows is None else _cut(parts, rows))
            parts = (part for part in parts if not isinstance(part, Block) or len(part))
        return parts


def _cut(parts: Any, rows: int) -> Any:
    return (piece for part in parts for piece in part.pieces(rows))


def _merge_all(*statistics: Any) -> Any:
    return reduce(merge, statistics)


def _locally(job: Callable[[Source[Any]], Any], rows: int, parts: list[Any]) -> Any:
    with Threads(1) as threads, np.errstate(all="ignore"):
        return job(LocalSource.of(parts, rows, threads))


def _stacked(rows: int | None, *groups: list[Block]) -> list[Block]:
    whole = stack([block for group in groups for block in group])
    return [whole] if rows is None else whole.pieces(rows)


class DaskSource(Source[Part]):
    """Each partition is a delayed list of parts. A lost one is made again from its lineage."""

    overhead = 0.07

    def __init__(
        self, partitions: Sequence[Any], rows: int, changes: Sequence[Change] = ()
    ) -> None:
        self.partitions, self.rows, self.changes = partitions, rows, changes

    def each(self, statistic: Callable[[Part], Any]) -> list[Any]:
        """The statistic of each partition, not yet computed."""
        return self._tasks(_Work(self.changes, statistic))

    def _lists(self) -> list[Any]:
        return self._tasks(_Work(self.changes, lambda part: [part], empty=[]))

    def _tasks(self, work: Any) -> list[Any]:
        if len(self.partitions) > FAN_IN:
            # As a task of its own it goes once to each worker, at the price of one more hop.
            work = dask.delayed(work, pure=False, traverse=False)
            return [task(_Work.__call__, work, partition) for partition in self.partitions]
        return [task(work, partition) for partition in self.partitions]

    def run(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        level = self.each(statistic)
        while len(level) > FAN_IN:
            level = [task(_merge_all, *level[k : k + FAN_IN]) for k in range(0, len(level), FAN_IN)]
        result: Statistic = _merge_all(*dask.compute(*level, optimize_graph=False))
        return result

    def first(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        work = _Work(self.changes, statistic)
        found = (task(work.first, partition).compute() for partition in self.partitions)
        result: Statistic = next(filter(None, found))[0]
        return result

    def map(
        self, change: Callable[[Part], Other], keep: bool = False, rows: int | None = None
    ) -> "DaskSource[Other]":
        lazy = DaskSource[Other](self.partitions, self.rows, [*self.changes, (change, rows)])
        if not keep:
            return lazy
        return DaskSource(dask.persist(*lazy._lists()), self.rows)

    def locally(self, job: Callable[[Source[Part]], Statistic]) -> Statistic:
        if len(self.partitions) > 1:
            return job(self)
        here = partial(_locally, job, self.rows)
        result: Statistic = task(here, *self._lists()).compute()
        return result

    def gathered(self: "DaskSource[Block]", rows: int | None = None) -> "DaskSource[Block]":
        whole = dask.persist(task(_stacked, rows, *self._lists()))
        return DaskSource(whole, DaskSource[Block](whole, 0).run(len))
