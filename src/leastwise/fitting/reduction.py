"""A smaller problem on combinations of the terms, whose answer maps back to them."""

from abc import ABC, abstractmethod
from copy import copy

import numpy as np

from leastwise.arrays import Array
from leastwise.design.basis import Basis
from leastwise.design.block import Block, Layout
from leastwise.design.schema import Schema
from leastwise.fitting.problem import Problem
from leastwise.intake.piece import NUMBER
from leastwise.solvers.data import Data
from leastwise.sources import Source


class Reduction(ABC):
    """The combinations are orthonormal in `(x - centre) / scale`, so an L2 penalty carries over."""

    problem: Problem
    explained: Array | None = None

    def __init__(self, outer: Problem, terms: Array) -> None:
        self.outer, self.terms = outer, terms[terms > 0]
        self.centre = outer.data.mean[self.terms] * outer.settings.fit_intercept
        self.scale = outer.scale[self.terms]

    @classmethod
    @abstractmethod
    def of(cls, outer: Problem, terms: Array) -> "Reduction | None": ...

    @abstractmethod
    def standardized(self, coef: Array) -> Array:
        """From coefficients on the combinations to those on the standardized terms."""

    def restore(self, coef: Array) -> Array:
        """From all of the smaller problem's coefficients to all of the outer one's."""
        slopes = self.standardized(coef[:, 1:]) / self.scale
        restored = np.zeros((len(coef), self.outer.data.layout.width))
        restored[:, self.terms], restored[:, 0] = slopes, coef[:, 0] - slopes @ self.centre
        return restored

    def pose(self, source: Source[Block], count: int) -> None:
        outer, settings = self.outer, copy(self.outer.settings)
        settings.pca = None
        rows, layout = outer.data, Layout(count, 0, None, 0.0)
        data = Data(source, layout, rows.classes, rows.y_origin, rows.seed, rows.lightest)
        schema = Schema(count, {f"PC{k + 1}": NUMBER for k in range(count)})
        self.problem = Problem(data, Basis(), schema, outer.target, settings, False, outer.counts)
