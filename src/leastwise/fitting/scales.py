"""The size of each term, and the scale on which penalties, PCA and descent see it."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Array
from leastwise.design.basis import Basis
from leastwise.design.block import Block
from leastwise.solvers.data import Data
from leastwise.solvers.descent import Standardization


@dataclass
class Scales:
    """One entry per term, in the coordinates of a basis."""

    rows: int
    total: float
    mean: Array
    variance: Array
    # The sample deviation, or one of the user's units for a constant or an indicator.
    deviation: Array
    indicator: Array

    @staticmethod
    def of(data: Data, basis: Basis, counts: bool) -> "Scales":
        """`counts` says that the weights are whole numbers, which stand for repeated rows."""
        rows, total, variance = data.moments.rows, data.total, data.variance
        size = total if counts else rows
        deviation = np.sqrt(variance * (size / (size - 1) if size > 1 else 0.0))
        indicator = _indicators(data, basis)
        unscaled = indicator | (deviation == 0)
        deviation[unscaled] = 1.0 if basis.unit is None else 1 / basis.unit[unscaled]
        return Scales(rows, total, data.mean, variance, deviation, indicator)

    def scale(self, basis: Basis, standardize: bool) -> Array:
        """A coefficient times this is what the penalty sees."""
        if standardize:
            return self.deviation
        return np.ones(len(self.mean)) if basis.unit is None else np.minimum(1 / basis.unit, 1e150)

    def standardization(
        self, basis: Basis, terms: Array, standardize: bool, intercept: bool
    ) -> Standardization:
        """The textbook's scaling: none for indicators, and the raw values if not standardizing."""
        centre = np.zeros(len(self.mean))
        if basis.origin is not None:
            centre = -basis.origin / (1.0 if basis.unit is None else basis.unit)
        if standardize and intercept:
            centre = np.where(self.indicator, centre, self.mean)
        return Standardization(centre[terms], self.scale(basis, standardize)[terms])


def _indicators(data: Data, basis: Basis) -> Array:
    """The terms that hold only 0 and 1. Their sums equal their squares, which rules out most."""
    sums, squares, layout = data.moments.sums, data.moments.squares, data.layout
    possible: Array = np.abs(squares - sums) <= 1e-9 * squares
    if basis.origin is not None:
        possible &= basis.origin == 0
    if basis.unit is not None:
        possible &= basis.unit == 1
    stored = layout.width if layout.sizes is None else 1 + layout.dense
    doubtful = 1 + np.flatnonzero(possible[1:stored] & (squares[1:stored] > 0))
    if not len(doubtful):
        return possible

    def other_values(block: Block) -> Array:
        block = block.live()
        if block.sparse is None or layout.sizes is not None:
            dense = block.dense if len(doubtful) == layout.dense else block.dense[:, doubtful - 1]
            other: Array = ((dense != 0) & (dense != 1)).any(axis=0)
            return other
        data = block.sparse.data
        columns = block.sparse.indices[(data != 0) & (data != 1)]
        return np.bincount(columns, minlength=layout.sparse)[doubtful - 1] > 0

    possible[doubtful] = ~data.source.run(other_values)
    return possible
