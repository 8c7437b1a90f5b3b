"""An orthonormal basis, on which a Hessian keeps the digits that collinear terms would cost it."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.data import Data
from leastwise.solvers.triangle import triangle_among


@dataclass
class Whitening:
    """The terms times `whitener` are orthonormal."""

    whitener: Array
    inverse: Array
    # That of the terms themselves.
    condition: float

    @staticmethod
    def of(data: Data, terms: Array, ridge: Array, heft: Array) -> "Whitening":
        # Hefty terms go first, or their outliers would pass through the others into every row.
        order = np.argsort(np.where(terms > 0, -heft, 1.0), kind="stable")
        factor, back = triangle_among(data, terms[order], ridge[order]).factor, np.argsort(order)
        return Whitening(factor.inverse_root[back], factor.upper[:, back], factor.condition)
