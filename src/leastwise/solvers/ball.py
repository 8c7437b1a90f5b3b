"""How far rows lie from their centre, which bounds how far a step can move any score."""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.sources.source import Largest, Source


class Ball(NamedTuple):
    """No row's `(x - centre) / radii` is longer than 1."""

    centre: Array
    radii: Array

    def reach(self, step: Array) -> float:
        """A bound on how far this change of all coefficients moves any score."""
        return float((np.abs(step @ self.centre) + np.linalg.norm(step * self.radii, axis=1)).max())


def squared_distances(block: Block, centre: Array, inverse_squares: Array) -> Array:
    """Each row's distance from `centre`, expanded so that sparse rows stay sparse."""
    cross = -2 * (centre * inverse_squares)[None]
    cross[0, 0] += centre**2 @ inverse_squares
    distances: Array = block.squared().matvec(inverse_squares[None]) + block.matvec(cross)
    return distances[0]  # type: ignore[no-any-return]


def enclosing_ball(source: Source[Block], centre: Array, variance: Array) -> Ball:
    """`variance` gives its shape, and may be 0 only for a term that is always at its centre."""
    inverse = np.divide(1.0, variance, out=np.zeros(len(centre)), where=variance > 0)
    furthest = source.run(lambda block: Largest(squared_distances(block, centre, inverse).max()))
    # The expanded form loses digits in proportion to this.
    rounding = 1e-13 * (centre**2 @ inverse)
    return Ball(centre, np.sqrt((furthest + rounding) * variance))
