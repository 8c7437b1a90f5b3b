"""Parts on this machine: in memory, or read back from a spooled file in each pass."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, stack
from leastwise.sources.source import Other, Part, Source, Statistic, merge
from leastwise.sources.threads import Threads

MAX_LANES = 32
MAX_COARSE_ROWS = 2**17
# A shuffled block mixes this many runs of rows, spread evenly over the data.
MIXED_RUNS = 32
RUN_ROWS = 2**8
FEW_ROWS = 2**15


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

    def coarse(self: "LocalSource[Block]") -> "LocalSource[Block]":
        if self.whole is None or self.groups <= MAX_LANES or not _is_plain(self.whole):
            return self
        rows = min(-(-len(self.whole) // MAX_LANES), MAX_COARSE_ROWS)
        return LocalSource.of(self.whole.pieces(rows), self.rows, self.threads)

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

    def mixed(
        self: "LocalSource[Block]", rng: np.random.Generator
    ) -> Iterator[tuple[Block, Array]]:
        """Every row once: blocks, each with the rows to take from it in turn.

        Each lot draws on all of the data, so that sorted files mix.
        """
        whole = self.whole
        if whole is not None and len(whole) > FEW_ROWS and _is_plain(whole):
            for runs in _spread(-(-len(whole) // RUN_ROWS), 8 * MIXED_RUNS, rng):
                # The runs take turns. Each is read in order, which is quick, from a random row.
                turns = np.add.outer(np.arange(RUN_ROWS), rng.integers(RUN_ROWS, size=len(runs)))
                turns &= RUN_ROWS - 1
                turns += rng.permutation(runs) * RUN_ROWS
                yield whole, turns[turns < len(whole)]
            return
        for block in self._stacked_runs(rng):
            yield block, rng.permutation(len(block))

    def _stacked_runs(self: "LocalSource[Block]", rng: np.random.Generator) -> Iterator[Block]:
        for window in _spread(self.groups, self.window or self.groups, rng):
            blocks = [block for group in window for block in self.load(group)]
            if sum(map(len, blocks)) <= FEW_ROWS:
                yield from [stack(blocks)] if blocks else []
                continue
            runs = [(block, start) for block in blocks for start in range(0, len(block), RUN_ROWS)]
            for chosen in _spread(len(runs), MIXED_RUNS, rng):
                picked = (runs[k] for k in chosen)
                yield stack([b.take(slice(at, min(at + RUN_ROWS, len(b)))) for b, at in picked])


def _is_plain(block: Block) -> bool:
    """Whether single rows can be read where they lie, with little waste."""
    return block.sparse is None and block.dense.flags.c_contiguous and block.dense.shape[1] >= 4


def _spread(count: int, size: int, rng: np.random.Generator) -> list[list[int]]:
    """Deal 0 .. count - 1 into random sets of up to `size`, each spanning the whole range."""
    sets = -(-count // size)
    strata = -(-count // sets)
    slots = np.arange(strata * sets)
    slots[rng.choice(len(slots), len(slots) - count, replace=False)] = -1
    slots[slots >= 0] = np.arange(count)
    dealt = rng.permuted(slots.reshape(strata, sets), axis=1).T
    return [chosen for row in dealt if (chosen := row[row >= 0].tolist())]
