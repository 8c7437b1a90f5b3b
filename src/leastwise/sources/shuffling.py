"""Rows in a random order that still reads memory, or a spooled file, in long runs."""

from collections.abc import Iterator

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block, stack
from leastwise.sources.local import LocalSource

RUN_ROWS = 2**8
# How many runs are mixed at once: where they lie, or copied into one block.
RUNS_IN_PLACE, RUNS_STACKED = 256, 32
# Up to this many rows are simply shuffled as one.
FEW_ROWS = 2**15


def shuffled(source: LocalSource[Block], rng: np.random.Generator) -> Iterator[tuple[Block, Array]]:
    """Every row once: blocks, each with the rows to take from it in turn.

    Each lot draws on all of the data, so that sorted files mix.
    """
    whole = source.plain_whole()
    if whole is None or len(whole) <= FEW_ROWS:
        for block in _stacked_runs(source, rng):
            yield block, rng.permutation(len(block))
        return
    for runs in _spread(-(-len(whole) // RUN_ROWS), RUNS_IN_PLACE, rng):
        # The runs take turns. Each is read in order, which is quick, from a random row.
        turns = np.add.outer(np.arange(RUN_ROWS), rng.integers(RUN_ROWS, size=len(runs)))
        turns &= RUN_ROWS - 1
        turns += rng.permutation(runs) * RUN_ROWS
        yield whole, turns[turns < len(whole)]


def _stacked_runs(source: LocalSource[Block], rng: np.random.Generator) -> Iterator[Block]:
    for window in _spread(source.groups, source.window or source.groups, rng):
        blocks = [block for group in window for block in source.load(group)]
        if sum(map(len, blocks)) <= FEW_ROWS:
            yield from [stack(blocks)] if blocks else []
            continue
        runs = [(block, start) for block in blocks for start in range(0, len(block), RUN_ROWS)]
        for chosen in _spread(len(runs), RUNS_STACKED, rng):
            picked = (runs[k] for k in chosen)
            yield stack([b.take(slice(at, min(at + RUN_ROWS, len(b)))) for b, at in picked])


def _spread(count: int, size: int, rng: np.random.Generator) -> list[list[int]]:
    """Deal 0 .. count - 1 into random sets of up to `size`, each spanning the whole range."""
    sets = -(-count // size)
    strata = -(-count // sets)
    slots = np.arange(strata * sets)
    slots[rng.choice(len(slots), len(slots) - count, replace=False)] = -1
    slots[slots >= 0] = np.arange(count)
    dealt = rng.permuted(slots.reshape(strata, sets), axis=1).T
    return [chosen for row in dealt if (chosen := row[row >= 0].tolist())]
