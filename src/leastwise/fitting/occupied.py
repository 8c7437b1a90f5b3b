"""Sparse data whose columns are mostly empty, as hashed words are. A penalty keeps those at 0."""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Array
from leastwise.design.basis import Basis
from leastwise.design.schema import Schema
from leastwise.fitting.problem import Problem
from leastwise.fitting.reduction import Reduction
from leastwise.limits import MAX_HESSIAN_SIDE

# With more values than this for each term, passes take the time, and a copy would be large.
MAX_VALUES_PER_TERM = 8


class Occupied(Reduction):
    """The terms that hold any value, as they are."""

    @classmethod
    def of(cls, outer: Problem, terms: Array) -> "Occupied | None":
        data, layout = outer.data, outer.data.layout
        values = data.source.rows * (layout.dense + layout.stored_per_row)
        if layout.sizes is not None or layout.width <= MAX_HESSIAN_SIDE:
            return None
        if values > MAX_VALUES_PER_TERM * layout.width or outer.settings.solver == "normal":
            return None
        kept = np.flatnonzero(data.moments.squares)
        if not 1 < len(kept) <= layout.width / 2:
            return None
        self = cls(outer, kept)
        self.problem = replace(
            outer, data=data.among(kept), basis=Basis(), schema=Schema(len(kept) - 1), raw=None
        )
        self.problem.scale, self.centre = outer.scale[kept], np.zeros(len(kept) - 1)
        return self

    def standardized(self, coef: Array) -> Array:
        slopes: Array = coef * self.scale
        return slopes
