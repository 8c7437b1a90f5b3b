"""Parts on this machine: in memory, or read back from a spooled file in each pass."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from leastwise.design.block import Block, stack
from leastwise.sources.source import Other, Part, Source, Statistic, merge
from leastwise.sources.threads import Threads

MAX_LANES = 32
MAX_COARSE_ROWS = 2**17


def _merge_in_place(left: Any, right: Any) -> Any:
    return merge(left, right, operator.iadd)


class LocalSource(Source[Part]):
    """`load(k)` yields the parts of group `k`. Groups form lanes, whatever the thread count."""

    # The one part that all were cut from, if there is one.
    whole: Part | None = None

    def __init__(
        self,
        load: Callable[[int], Any],
        groups: int,
        rows: int,
        threads: Threads,
        window: int | None = None,
    ) -> None:
        """`window` is how many groups fit in memory at once, if not all of them."""
        self.load, self.groups, self.rows = load, groups, rows
        self.threads, self.window = threads, window

    @staticmethod
    def of(parts: Sequence[Other], rows: int, threads: Threads) -> "LocalSource[Other]":
        source: LocalSource[Other] = LocalSource(lambda k: (parts[k],), len(parts), rows, threads)
        source.is_stored = True
        return source

    def run(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        if self.is_stored and self.groups == 1:
            return statistic(self.load(0)[0])
        lanes = min(self.groups, MAX_LANES)

        def lane(number: int) -> Statistic:
            total: Any = None
            for group in range(self.groups * number // lanes, self.groups * (number + 1) // lanes):
                for part in self.load(group):
                    total = (
                        statistic(part)
                        if total is None
                        else _merge_in_place(total, statistic(part))
                    )
            result: Statistic = total
            return result

        return lane(0) if lanes == 1 else self.threads.fold(lane, lanes, _merge_in_place)

    def first(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        return statistic(next(self.scan()))

    def map(
        self, change: Callable[[Part], Other], keep: bool = False, rows: int | None = None
    ) -> "LocalSource[Other]":
        def load(group: int) -> Iterator[Other]:
            for part in self.load(group):
                for piece in (part,) if rows is None else part.pieces(rows):
                    changed = change(piece)
                    if not isinstance(changed, Block) or len(changed):
                        yield changed

        lazy: LocalSource[Other] = LocalSource(
            load, self.groups, self.rows, self.threads, self.window
        )
        if not keep or self.window is not None:
            return lazy
        parts = lazy.run(lambda part: [part])
        return LocalSource.of(parts, self.rows, self.threads)

    def cut(self, rows: int) -> "LocalSource[Part]":
        if self.window is not None:
            return self.map(lambda part: part, rows=rows)
        parts = [piece for part in self.scan() for piece in part.pieces(rows)]  # type: ignore[attr-defined]
        source = LocalSource.of(parts, self.rows, self.threads)
        if self.is_stored and self.groups == 1:
            source.whole = self.load(0)[0]
        return source

    def plain_whole(self: "LocalSource[Block]") -> Block | None:
        """All the rows as one block, if the compiled loops can read them where they lie."""
        if (whole := self.whole) is None or whole.sparse is not None:
            return None
        return whole if whole.dense.flags.c_contiguous and whole.dense.shape[1] >= 4 else None

    def coarse(self: "LocalSource[Block]") -> "LocalSource[Block]":
        if self.groups <= MAX_LANES or (whole := self.plain_whole()) is None:
            return self
        rows = min(-(-len(whole) // MAX_LANES), MAX_COARSE_ROWS)
        return LocalSource.of(whole.pieces(rows), self.rows, self.threads)

    def gathered(self: "LocalSource[Block]", rows: int | None = None) -> "LocalSource[Block]":
        blocks = self.run(lambda block: [block])
        count = 1 if rows is None else min(len(blocks), -(-sum(map(len, blocks)) // rows))
        edges = [len(blocks) * k // count for k in range(count + 1)]
        # Each group is let go as it is stacked, so the rows are never held twice.
        groups = {k: blocks[edges[k] : edges[k + 1]] for k in range(count)}
        blocks.clear()
        stacked = self.threads.fold(lambda k: [stack(groups.pop(k))], count, operator.add)
        return LocalSource.of(stacked, sum(map(len, stacked)), self.threads)

    def scan(self) -> Iterator[Part]:
        for group in range(self.groups):
            yield from self.load(group)
