"""The rows to fit, and the statistics of them that are worth computing only once."""

from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from leastwise.arrays import Array, count_codes
from leastwise.caching import cached_property
from leastwise.design.block import Block, Layout, block_rows
from leastwise.loops import calls
from leastwise.solvers.ball import Ball, enclosing_ball
from leastwise.solvers.passes import column_sums, gram_with_target, rough_gram
from leastwise.sources import Source


class NotFiniteError(ArithmeticError):
    """A pass met NaN or infinity. Whoever knows the input finds the cell."""


@dataclass
class Gram:
    """X'WX, X'Wy and y'Wy, where y is measured from `Data.y_origin`."""

    rows: int
    xx: Array
    xy: Array
    yy: float

    def __add__(self, other: "Gram") -> "Gram":
        return Gram(
            self.rows + other.rows, self.xx + other.xx, self.xy + other.xy, self.yy + other.yy
        )

    def squared_error(self, coef: Array) -> Array:
        """The residual sum of squares of each row of `coef`."""
        error: Array = self.yy + ((coef @ self.xx - 2 * self.xy) * coef).sum(axis=1)
        return error


@dataclass
class Moments:
    """Weighted sums of each term and its square; for y, the same or the total of each class."""

    rows: int
    sums: Array
    squares: Array
    y_sums: Array
    # The first sums again, within each class, where that came at no cost.
    class_sums: Array | None = None


def live_rows(block: Block) -> int:
    return len(block) if block.weights is None else int(np.count_nonzero(block.weights))


def gram_pieces(block: Block, y_origin: float) -> tuple[Any, ...]:
    return live_rows(block), *gram_with_target(block, block.y - y_origin)


def _block_moments(
    block: Block, classes: int, y_origin: float, fast: bool
) -> tuple[int, Array, Array, Array, Array | None]:
    if classes and block.weights is None:
        y_sums = count_codes(block.y, classes)[1:].astype(float)
    elif classes:
        y_sums = np.bincount(block.y, block.weights, classes).astype(float)
    else:
        y = block.y - y_origin
        y_sums = np.array([block.weigh(y).sum(), block.weigh(y) @ y])
    if not (fast and classes == 2 and block.sparse is not None and calls.has_loop(block)):
        return live_rows(block), *column_sums(block, fast), y_sums, None
    by_class = [calls.column_sums(block, np.flatnonzero(block.y == k)) for k in (0, 1)]
    sums, squares = zip(*by_class, strict=True)
    return live_rows(block), sums[0] + sums[1], squares[0] + squares[1], y_sums, np.array(sums)


def _checked(moments: Moments) -> Moments:
    if not isfinite(np.add.reduce(moments.squares) + moments.y_sums[-1]):
        raise NotFiniteError
    return moments


@dataclass
class Data:
    source: Source[Block]
    layout: Layout
    # How many classes y indexes; 0 if it is a number.
    classes: int = 0
    y_origin: float = 0.0
    seed: int = 0
    # The least weight that is not 0.
    lightest: float = 1.0
    # For each term, a deviation this small is only the rounding of its raw values.
    grain: Array | None = None
    # Whether passes may use compiled loops.
    fast: bool = False
    # Set by `enclose`. It holds any subset of these rows, but only in these terms.
    ball: Ball | None = None

    @property
    def has_gram(self) -> bool:
        return "gram" in self.__dict__

    @cached_property
    def gram(self) -> Gram:
        y_origin = self.y_origin
        return self.lay_out(self.source.run(lambda block: gram_pieces(block, y_origin)))

    def lay_out(self, merged: tuple[Any, ...]) -> Gram:
        rows, pieces, xy, yy = merged
        gram = Gram(rows, self.layout.gram(pieces), xy, yy)
        if not isfinite(gram.xx.trace() + yy):
            raise NotFiniteError
        return gram

    def rough_gram(self) -> Gram:
        """The Gram matrix from float32 products, in half the time. The same pass gives moments."""
        y_origin = self.y_origin

        def statistic(block: Block) -> tuple[Any, ...]:
            y = block.y - y_origin
            return live_rows(block), *rough_gram(block, y), float(block.weigh(y) @ y)

        rows, inner, (sums, squares, self.xy), yy = self.source.coarse().run(statistic)
        self.moments = _checked(Moments(rows, sums, squares, np.array([self.xy[0], yy])))
        return Gram(rows, self.layout.gram((sums[0], sums[1:], inner)), self.xy, yy)

    @cached_property
    def xy(self) -> Array:
        """X'Wy as in `Gram`."""
        if self.has_gram:
            return self.gram.xy
        origin = self.y_origin
        return self.source.run(
            lambda block: block.rmatvec(block.weigh(block.y - origin)[None])
        ).ravel()

    @cached_property
    def moments(self) -> Moments:
        if self.has_gram and not self.classes:
            gram = self.gram
            return Moments(
                gram.rows, gram.xx[0], gram.xx.diagonal(), np.array([gram.xy[0], gram.yy])
            )
        statistic = partial(
            _block_moments, classes=self.classes, y_origin=self.y_origin, fast=self.fast
        )
        source = self.source.coarse() if self.fast else self.source
        return _checked(Moments(*source.run(statistic)))

    @cached_property
    def class_sums(self) -> Array:
        """The weighted sum of each term within each class."""
        if self.moments.class_sums is not None:
            return self.moments.class_sums
        classes = np.arange(self.classes)[:, None]

        def statistic(block: Block) -> Array:
            return block.rmatvec(block.weigh((block.y == classes).astype(float)))

        return self.source.split(2**21 // self.classes).run(statistic)

    @property
    def total(self) -> float:
        return float(self.moments.sums[0])

    @cached_property
    def mean(self) -> Array:
        return self.moments.sums / self.total

    @cached_property
    def variance(self) -> Array:
        """Exactly 0 for a term that is constant to within rounding."""
        mean_square = self.moments.squares / self.total
        variance: Array = mean_square - self.mean * self.mean
        variance[variance <= 1e-14 * mean_square] = 0.0
        if self.grain is not None:
            variance[variance <= self.grain**2] = 0.0
        return variance

    @cached_property
    def spread(self) -> Array:
        """How much a unit of each coefficient moves a typical score."""
        return np.sqrt(np.where(self.variance > 0, self.variance, self.mean * self.mean))

    @cached_property
    def most_variance(self) -> Array:
        """The variance, or as much of it as rounding could have hidden."""
        hidden = 2e-14 * self.moments.squares / self.total
        hidden[0] = 0.0
        most: Array = np.maximum(self.variance, hidden)
        return most if self.grain is None else np.maximum(most, self.grain**2)

    @cached_property
    def nearly_collinear(self) -> dict[bytes, Array]:
        """What `Stiffness` found among each set of terms, which a path of penalties asks often."""
        return {}

    def enclose(self) -> None:
        """Spend a pass on a bound that spares many, if many fits are to come."""
        self.ball = enclosing_ball(self.source, self.mean, self.most_variance)

    def among(self, terms: Array, keep: bool = True) -> "Data":
        """The same rows with only these terms, given in rising order from the intercept."""
        chosen, moments = terms[1:], self.moments
        source = self.source.map(lambda block: block.select(chosen), keep)
        grain = None if self.grain is None else self.grain[terms]
        data = replace(
            self, source=source, layout=self.layout.among(chosen), grain=grain, ball=None
        )
        data.moments = replace(
            moments,
            sums=moments.sums[terms],
            squares=moments.squares[terms],
            class_sums=None if moments.class_sums is None else moments.class_sums[:, terms],
        )
        return data

    def sample(self, rows: float) -> tuple["Data", float]:
        """About this many rows, and how many rows of the whole each stands for."""
        share = min(1.0, rows / self.source.rows)
        size = block_rows(self.layout.dense + int(self.layout.stored_per_row))
        source = self.source.sample(share, self.seed, size)
        return replace(self, source=source), 1 / share
