"""Parts on Dask workers. Rows stay where they are; statistics come back, merged as a tree."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial, reduce
from typing import Any

import dask
import numpy as np

from leastwise.design.block import Block, stack
from leastwise.sources.bundles import FAN_IN, bundled
from leastwise.sources.dispatch import Dispatcher, task
from leastwise.sources.local import LocalSource
from leastwise.sources.source import Other, Part, Source, Statistic, merge
from leastwise.sources.threads import Threads

Change = tuple[Callable[[Any], Any], int | None]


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


def _numbered(numbers: list[int], work: _Work, *partitions: list[Any]) -> dict[int, Any]:
    return dict(zip(numbers, map(work, partitions), strict=True))


def _merged(*numbered: dict[int, Any]) -> dict[int, Any]:
    """Merge in the partitions' order, so that where each was worked on changes no digit."""
    statistics = dict(ChainMap(*numbered))
    numbers = sorted(statistics)
    return {numbers[0]: reduce(merge, map(statistics.get, numbers))}


def _locally(job: Callable[[Source[Any]], Any], listing: _Work, parts: list[Any]) -> Any:
    with Threads(1) as threads, np.errstate(all="ignore"):
        blocks = listing(parts)
        return job(LocalSource.of(blocks, sum(map(len, blocks)), threads))


def _stacked(rows: int | None, *numbered: dict[int, list[Block]]) -> list[Block]:
    whole = stack(_merged(*numbered)[0])
    return [whole] if rows is None else whole.pieces(rows)


class DaskSource(Source[Part]):
    """Each partition is a delayed list of parts. A lost one is made again from its lineage."""

    overhead = 0.07

    def __init__(self, partitions: Sequence[Any], rows: int, dispatcher: Dispatcher) -> None:
        self.partitions, self.rows, self.dispatcher = partitions, rows, dispatcher
        self.changes: Sequence[Change] = ()

    def _derived(self, partitions: Sequence[Any], changes: Sequence[Change]) -> "DaskSource[Any]":
        source = copy(self)
        source.partitions, source.changes = partitions, changes
        return source

    def _held(self, partitions: list[Any]) -> "DaskSource[Any]":
        return self._derived(self.dispatcher.hold(partitions), ())

    def each(self, statistic: Callable[[Part], Any]) -> list[Any]:
        """The statistic of each partition, not yet computed."""
        return self._tasks(_Work(self.changes, statistic))

    @property
    def _listing(self) -> _Work:
        return _Work(self.changes, lambda part: [part], empty=[])

    def _tasks(self, work: _Work) -> list[Any]:
        sent = self._sent(work)
        return [task(_Work.__call__, sent, partition) for partition in self.partitions]

    def _sent(self, work: _Work) -> Any:
        """As a task of its own, work goes once to each worker, at the price of one more hop."""
        many = len(self.partitions) > FAN_IN
        return dask.delayed(work, pure=False, traverse=False) if many else work

    def _treetop(self, work: _Work) -> list[Any]:
        """Tasks whose results are left for `_merged` to make into one."""
        sent, partitions = self._sent(work), self.partitions

        def shared(numbers: list[int]) -> Any:
            return task(partial(_numbered, numbers), sent, *(partitions[k] for k in numbers))

        bundles = bundled(len(partitions), *self.dispatcher.placement(partitions))
        runs = [[shared(numbers) for numbers in run] for run in bundles]
        while len(runs) > 1:
            level = [task(_merged, *run) for run in runs]
            runs = [level[k : k + FAN_IN] for k in range(0, len(level), FAN_IN)]
        return runs[0]

    def run(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        top = self._treetop(_Work(self.changes, statistic))
        result: Statistic = _merged(*self.dispatcher.compute(*top))[0]
        return result

    def first(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        work = _Work(self.changes, statistic)
        found = (
            self.dispatcher.compute(task(work.first, partition))[0] for partition in self.partitions
        )
        result: Statistic = next(filter(None, found))[0]
        return result

    def map(
        self, change: Callable[[Part], Other], keep: bool = False, rows: int | None = None
    ) -> "DaskSource[Other]":
        lazy = self._derived(self.partitions, [*self.changes, (change, rows)])
        return self._held(lazy._tasks(lazy._listing)) if keep else lazy

    def locally(self: "DaskSource[Block]", job: Callable[[Source[Block]], Statistic]) -> Statistic:
        if len(self.partitions) > 1:
            return job(self)
        here = partial(_locally, job, self._listing)
        result: Statistic = self.dispatcher.compute(task(here, *self.partitions))[0]
        return result

    def gathered(self: "DaskSource[Block]", rows: int | None = None) -> "DaskSource[Block]":
        return self._held([task(_stacked, rows, *self._treetop(self._listing))])
