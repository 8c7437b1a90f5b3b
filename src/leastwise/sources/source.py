"""What a solver may ask of the data."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from leastwise.design.block import Block

Part = TypeVar("Part")
Other = TypeVar("Other")
Statistic = TypeVar("Statistic")


def merge(left: Any, right: Any, add: Callable[[Any, Any], Any] = operator.add) -> Any:
    """Add two statistics: tuples by position, dicts by key, None as nothing, the rest by `+`."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple([merge(a, b, add) for a, b in zip(left, right, strict=True)])
    if isinstance(left, dict):
        return left | {key: merge(left.get(key), value, add) for key, value in right.items()}
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return add(left, right)
    return left + right


class Largest(float):
    """A statistic that merges by maximum."""

    def __add__(self, other: float) -> "Largest":
        return Largest(max(self, other))


class Source(ABC, Generic[Part]):
    """Parts of the data, in order. A part is a block, or a batch that is yet to become one."""

    # An upper bound: parts may have dropped rows since they were counted.
    rows: int
    # Whether the parts stay in memory, rather than being made anew in each pass.
    is_stored = False
    # About what it costs to start a pass and collect its result, in seconds of one core.
    overhead = 50e-6

    @abstractmethod
    def run(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        """One pass. `statistic` returns arrays of its own, as merging may write to them."""

    @abstractmethod
    def first(self, statistic: Callable[[Part], Statistic]) -> Statistic:
        """The statistic of the first part alone."""

    @abstractmethod
    def map(
        self, change: Callable[[Part], Other], keep: bool = False, rows: int | None = None
    ) -> "Source[Other]":
        """Changed parts: made once if `keep`, else in each pass, at most `rows` at a time."""

    @abstractmethod
    def gathered(self: "Source[Block]", rows: int | None = None) -> "Source[Block]":
        """The same rows, stacked into blocks of `rows` or into a single one."""

    def sample(
        self: "Source[Block]", share: float, seed: int, rows: int | None = None
    ) -> "Source[Block]":
        """One row from each stretch of `1 / share`, so that order and period do not matter."""

        jitters = np.random.default_rng(seed).random(4099)

        def pick(block: Block) -> Block:
            count = int(np.ceil(len(block) * share))
            edges = np.arange(count + 1) * len(block) // count
            jitter = jitters.take(block.first_row % len(jitters) + np.arange(count), mode="wrap")
            return block.take(edges[:-1] + (jitter * (edges[1:] - edges[:-1])).astype(np.intp))

        return (self if share >= 1 else self.map(pick)).gathered(rows)

    def locally(self: "Source[Block]", job: Callable[["Source[Block]"], Statistic]) -> Statistic:
        """A job of many passes. If all the parts lie in one place, it is done there."""
        return job(self)

    def coarse(self: "Source[Block]") -> "Source[Block]":
        """Fewer and larger blocks if that costs nothing, for a pass that copies no rows."""
        return self

    def cut(self, rows: int) -> "Source[Part]":
        """The same data in parts of at most `rows`, for good."""
        return self.map(lambda part: part, rows=rows)

    def split(self: "Source[Block]", rows: int) -> "Source[Block]":
        """Smaller blocks, for a pass that makes many values from each row."""
        return self.map(lambda block: block, rows=rows)
